/* SPDX-License-Identifier: BSD-2-Clause */
/* Exception vectors. */
#include "port.h"

#define VECTOR_IRQ 5	/* an IRQ from EL1 on SP_EL1 */

.macro vector_table name, stamped
	.balign	2048
	.globl	\name
\name:
	.irp	index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	.balign	128
	.if	\index == VECTOR_IRQ
	.if	\stamped
	mrs	x18, cntvct_el0
	.endif
	b	irq_entry
	.else
	sub	sp, sp, #FRAME_SIZE
	stp	x0, x1, [sp]
	mov	x1, #\index
	b	exception_entry
	.endif
	.endr
.endm

/* Applies ldp or stp to the registers from x2 up that a C function may change. */
.macro scratch_registers op
	\op	x2, x3, [sp, #2 * 8]
	\op	x4, x5, [sp, #4 * 8]
	\op	x6, x7, [sp, #6 * 8]
	\op	x8, x9, [sp, #8 * 8]
	\op	x10, x11, [sp, #10 * 8]
	\op	x12, x13, [sp, #12 * 8]
	\op	x14, x15, [sp, #14 * 8]
	\op	x16, x17, [sp, #16 * 8]
	\op	x18, x19, [sp, #18 * 8]
.endm

.macro preserved_registers op
	\op	x20, x21, [sp, #20 * 8]
	\op	x22, x23, [sp, #22 * 8]
	\op	x24, x25, [sp, #24 * 8]
	\op	x26, x27, [sp, #26 * 8]
	\op	x28, x29, [sp, #28 * 8]
.endm

/* On the stack, ELR and SPSR survive a nested exception. */
.macro save_return_state
	mrs	x2, elr_el1
	mrs	x3, spsr_el1
	stp	x2, x3, [sp, #FRAME_ELR]
.endm

	.section .vectors, "ax"
	vector_table inmate_vectors, 0

	.section .text.stamping_vectors, "ax"
	vector_table stamping_vectors, 1

	.text
irq_entry:
	sub	sp, sp, #FRAME_SIZE
	stp	x0, x1, [sp]
	scratch_registers stp
	str	x30, [sp, #FRAME_X30]
	save_return_state
	bl	irq_dispatch
	b	resume

/* x0 and x1 are saved, and x1 is the vector's index. */
exception_entry:
	scratch_registers stp
	preserved_registers stp
	add	x2, sp, #FRAME_SIZE
	stp	x30, x2, [sp, #FRAME_X30]
	save_return_state
	mrs	x2, esr_el1
	mrs	x3, far_el1
	stp	x2, x3, [sp, #FRAME_ESR]
	mov	x0, sp
	bl	exception_dispatch
	preserved_registers ldp

resume:
	msr	daifset, #0xf
	ldp	x2, x3, [sp, #FRAME_ELR]
	msr	elr_el1, x2
	msr	spsr_el1, x3
	ldr	x30, [sp, #FRAME_X30]
	scratch_registers ldp
	ldp	x0, x1, [sp]
	add	sp, sp, #FRAME_SIZE
	eret
