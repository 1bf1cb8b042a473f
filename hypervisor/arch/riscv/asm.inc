/* SPDX-License-Identifier: GPL-2.0-only */
/* What the assembly files share. */
#include "csr.h"
#include "layout.h"
#include "offsets.h"

#define X(n) ((n) * 8)

.macro function name
	.balign	4
	.globl	\name
\name:
.endm

/* Applies ld or sd to all registers but sp, t0 and t1, in the struct cpu at base. */
.macro other_registers op, base
	.irp	n, 1,3,4,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\op	x\n, X(\n)(\base)
	.endr
.endm
