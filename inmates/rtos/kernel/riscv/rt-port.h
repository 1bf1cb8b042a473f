/* SPDX-License-Identifier: BSD-2-Clause */
/* Programs run in U-mode, in the last GiB of Sv39. */
#ifndef RT_PORT_H
#define RT_PORT_H

#include "../../../lib/riscv/port.h"

#undef NEVER

#define PORT_TABLES	    1
#define PORT_HOLDS_MESSAGES true

#define PROGRAMS_STATUS (2UL << 32 | SSTATUS_FS | 0x20) /* 64 bits, and interrupts on */

struct frame {
	u64 x[32], pc, status;
};

struct fpu {
	u64 f[32], control;
};

/* The write to sstatus before it has. A fence.i would only empty the instruction cache. */
static inline void port_let_irqs_in(void)
{
}

static inline void port_fpu_reset(struct fpu *fpu)
{
	memset(fpu, 0, sizeof(*fpu));
}

static inline void port_start_frame(struct frame *frame, u64 pc, u64 sp, u64 first, u64 second)
{
	*frame = (struct frame){ { [2] = sp, [10] = first, second }, pc, PROGRAMS_STATUS };
}

/* For registers that come from another cell. */
static inline void port_make_harmless(struct frame *frame, struct fpu *fpu)
{
	frame->status = PROGRAMS_STATUS;
	fpu->control &= 0xff;
}

static inline u64 frame_pc(const struct frame *frame)
{
	return frame->pc;
}

static inline u64 frame_call(const struct frame *frame, u64 *args)
{
	for (unsigned int n = 0; n < 4; n++)
		args[n] = frame->x[10 + n];
	return frame->x[17];
}

static inline void frame_set_result(struct frame *frame, u64 result)
{
	frame->x[10] = result;
}

#endif
