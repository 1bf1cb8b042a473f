/* SPDX-License-Identifier: BSD-2-Clause */
/* Programs run in ring 3, in the last GiB. */
#ifndef RT_PORT_H
#define RT_PORT_H

#include "../../../lib/x86/port.h"

#define PORT_TABLES	    0
#define PORT_HOLDS_MESSAGES false

#define USER_DS 0x23
#define USER_CS 0x2b

#define FLAGS_OF_PROGRAMS 0xcd5 /* the arithmetic ones, and the direction */
#define FLAGS_ALWAYS	  0x202

enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI
};

struct frame {
	struct exception_frame saved;
	u64 sp, ss;
};

/* As FXSAVE has it. */
struct fpu {
	u16 control, rest[11];
	u32 mxcsr;
	u8 registers[484];
} __attribute__((aligned(16)));

static inline void port_let_irqs_in(void)
{
	instruction_barrier();
}

static inline void port_fpu_reset(struct fpu *fpu)
{
	*fpu = (struct fpu){ .control = 0x37f, .mxcsr = 0x1f80 };
}

/* As after a call. */
static inline void port_start_frame(struct frame *frame, u64 pc, u64 sp, u64 first, u64 second)
{
	*frame = (struct frame){
		{ { [DI] = first, [SI] = second }, .ip = pc, .cs = USER_CS, .flags = FLAGS_ALWAYS },
		sp - sizeof(u64),
		USER_DS
	};
}

/* For registers that come from another cell. IRET and FXRSTOR would fault in the kernel. */
static inline void port_make_harmless(struct frame *frame, struct fpu *fpu)
{
	frame->saved.ip |= RT_PROGRAM_BASE;
	frame->saved.cs = USER_CS;
	frame->saved.flags = (frame->saved.flags & FLAGS_OF_PROGRAMS) | FLAGS_ALWAYS;
	frame->ss = USER_DS;
	fpu->mxcsr &= 0xffff;
}

static inline u64 frame_pc(const struct frame *frame)
{
	return frame->saved.ip;
}

static inline u64 frame_call(const struct frame *frame, u64 *args)
{
	const unsigned long *gpr = frame->saved.gpr;

	args[0] = gpr[DI];
	args[1] = gpr[SI];
	args[2] = gpr[DX];
	args[3] = gpr[CX];
	return gpr[AX];
}

static inline void frame_set_result(struct frame *frame, u64 result)
{
	frame->saved.gpr[AX] = result;
}

#endif
