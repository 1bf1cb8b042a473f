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

/* Notes the trap, and skips the instruction. */
.macro guard_handler epc, return
function guard_vector
	sd	t0, CPU_GUARD_SPILLED(tp)
	sd	t1, CPU_GUARD_SPILLED + 8(tp)
	csrr	t0, \epc
	lbu	t1, (t0)
	not	t1, t1
	andi	t1, t1, 3
	bnez	t1, 1f
	addi	t0, t0, 2
1:	addi	t0, t0, 2
	csrw	\epc, t0
	li	t0, 1
	sb	t0, CPU_GUARD_FAILED(tp)
	ld	t0, CPU_GUARD_SPILLED(tp)
	ld	t1, CPU_GUARD_SPILLED + 8(tp)
	\return
.endm
