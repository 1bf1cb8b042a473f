/* SPDX-License-Identifier: BSD-2-Clause */
/* Programs run at EL0, in the half of the addresses that TTBR1_EL1 translates. */
#ifndef RT_PORT_H
#define RT_PORT_H

#include "../../../lib/arm64/port.h"

#define PORT_TABLES	    0
#define PORT_HOLDS_MESSAGES true

#define SPSR_CONDITIONS 0xf0000000

struct frame {
	u64 x[31], sp, pc, status, tls, unused;
};

struct fpu {
	u64 vectors[64], status, control;
} __attribute__((aligned(16)));

static inline void port_let_irqs_in(void)
{
	instruction_barrier();
}

static inline void port_fpu_reset(struct fpu *fpu)
{
	memset(fpu, 0, sizeof(*fpu));
}

static inline void port_start_frame(struct frame *frame, u64 pc, u64 sp, u64 first, u64 second)
{
	*frame = (struct frame){ { first, second }, sp, pc, .status = 0 };
}

/* For registers that come from another cell. */
static inline void port_make_harmless(struct frame *frame, struct fpu *fpu)
{
	(void)fpu;
	frame->status &= SPSR_CONDITIONS;
}

static inline u64 frame_pc(const struct frame *frame)
{
	return frame->pc;
}

static inline u64 frame_call(const struct frame *frame, u64 *args)
{
	for (unsigned int n = 0; n < 4; n++)
		args[n] = frame->x[n];
	return frame->x[8];
}

static inline void frame_set_result(struct frame *frame, u64 result)
{
	frame->x[0] = result;
}

#endif
