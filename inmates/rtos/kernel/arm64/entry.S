/* SPDX-License-Identifier: BSD-2-Clause */
/* Vectors and switches. What is neither an interrupt nor a program's goes to the library. */
#define FRAME_SP   (31 * 8)
#define FRAME_PC   (32 * 8)
#define FRAME_TLS  (34 * 8)
#define FRAME_SIZE (36 * 8)

#define KERNEL_IRQ   5
#define PROGRAM_SYNC 8
#define PROGRAM_IRQ  9

.macro function name
	.globl	\name
	.type	\name, %function
\name:
.endm

.macro pairs op, kind, size, base, first, numbers:vararg
	.irp	n, \numbers
	.altmacro
	pair	\op, \kind, \n, %(\n + 1), \base, %((\n - \first) * \size)
	.noaltmacro
	.endr
.endm

.macro pair op, kind, one, other, base, offset
	\op	\kind\one, \kind\other, [\base, #\offset]
.endm

.macro scratch_registers op
	pairs	\op, x, 8, sp, 0, 0, 2, 4, 6, 8, 10, 12, 14, 16
.endm

.macro other_registers op
	pairs	\op, x, 8, sp, 0, 18, 20, 22, 24, 26, 28
.endm

.macro enter
	sub	sp, sp, #FRAME_SIZE
	scratch_registers stp
	mrs	x0, elr_el1
	mrs	x1, spsr_el1
	stp	x0, x1, [sp, #FRAME_PC]
.endm

.macro leave
	ldp	x0, x1, [sp, #FRAME_PC]
	msr	elr_el1, x0
	msr	spsr_el1, x1
	scratch_registers ldp
	add	sp, sp, #FRAME_SIZE
	eret
	/* Some cores speculate past that. */
	dsb	nsh
	isb
.endm

	.section .text.rt_vectors, "ax"
	.balign	2048
function rt_vectors
	.irp	index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	.balign	128
	.if	\index == KERNEL_IRQ
	enter
	str	x30, [sp, #30 * 8]
	bl	port_interrupt
	ldr	x30, [sp, #30 * 8]
	b	leave_to_kernel
	.elseif	\index == PROGRAM_SYNC || \index == PROGRAM_IRQ
	enter
	other_registers stp
	mov	x1, #\index - PROGRAM_SYNC
	b	from_program
	.else
	b	inmate_vectors + \index * 128
	.endif
	.endr

leave_to_kernel:
	leave

from_program:
	mrs	x0, sp_el0
	stp	x30, x0, [sp, #30 * 8]
	mrs	x0, tpidr_el0
	str	x0, [sp, #FRAME_TLS]
	mov	x0, sp
	bl	port_trap
	mov	x0, sp
function port_enter_program
	mov	sp, x0
	ldr	x0, [sp, #FRAME_TLS]
	msr	tpidr_el0, x0
	ldp	x30, x0, [sp, #30 * 8]
	msr	sp_el0, x0
	other_registers ldp
	leave

.macro preserved_registers op
	pairs	\op, x, 8, sp, 19, 19, 21, 23, 25, 27, 29
.endm

function port_switch
	sub	sp, sp, #12 * 8
	preserved_registers stp
	mov	x2, sp
	str	x2, [x0]
	mov	sp, x1
	preserved_registers ldp
	add	sp, sp, #12 * 8
	ret

.macro vector_registers op
	pairs	\op, q, 16, x0, 0, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
	add	x0, x0, #32 * 16
.endm

function port_fpu_save
	vector_registers stp
	mrs	x1, fpsr
	mrs	x2, fpcr
	stp	x1, x2, [x0]
	ret

function port_fpu_load
	vector_registers ldp
	ldp	x1, x2, [x0]
	msr	fpsr, x1
	msr	fpcr, x2
	ret
