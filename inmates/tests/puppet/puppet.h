/* SPDX-License-Identifier: BSD-2-Clause */
/* The memory that the puppet shares with root. ci/system/puppet.py has the same numbers. */
#ifndef PUPPET_H
#define PUPPET_H

#define SHARED_BASE   0x200000 /* a mailbox for each CPU */
#define SHARED_REPORT 0x201000 /* see state.c */
#define SHARED_END    0x204000

#ifdef __ASSEMBLER__
/* clang-format off */

/* Lists a function in the image, where root finds its address by name. */
.macro export name
	.subsection 1
	.balign	8
	.quad	\name
	.asciz	"action \name"
	.subsection 0
.endm

.macro function name
	.globl	\name
\name:
.endm

.macro action name
	export	\name
	function \name
.endm

/* clang-format on */
#else

#include <inmate.h>

#include "../origin.h"

#define GIB (1UL << 30)

enum order_state {
	ORDER_NONE,
	ORDER_POSTED,
	ORDER_TAKEN,
	ORDER_DONE,
};

struct mailbox {
	u64 state;
	u64 result;
	u64 function;
	u64 args[4];
	u64 unused;
};

/* As configs count. Which hart Linux boots on is a race. */
#ifdef __riscv
#define cpu_number() (this_hart()->cpu)
#else
#define cpu_number() ((u8)cpu_id())
#endif

static inline volatile struct mailbox *own_mailbox(void)
{
	return (struct mailbox *)(ORIGIN + SHARED_BASE) + cpu_number();
}

/* What a port supplies, beside its actions. */

void prepare_naps(void);
/* Sleeps for about that long, and serves what else is pending. */
void nap(unsigned long ns);
/* Calls the mailbox's function with its arguments. */
u64 perform(volatile struct mailbox *mailbox);

void spin(void);

#endif

#endif
