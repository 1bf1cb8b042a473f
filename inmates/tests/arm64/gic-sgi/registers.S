/* SPDX-License-Identifier: BSD-2-Clause */

#define PSR_EL1T_MASKED 0x3c4

.macro pair op, base, first, second
	\op	x\first, x\second, [\base, #\first * 8]
.endm

.macro x1_to_x30 op, base
	pair	\op, \base, 1, 2
	pair	\op, \base, 3, 4
	pair	\op, \base, 5, 6
	pair	\op, \base, 7, 8
	pair	\op, \base, 9, 10
	pair	\op, \base, 11, 12
	pair	\op, \base, 13, 14
	pair	\op, \base, 15, 16
	pair	\op, \base, 17, 18
	pair	\op, \base, 19, 20
	pair	\op, \base, 21, 22
	pair	\op, \base, 23, 24
	pair	\op, \base, 25, 26
	pair	\op, \base, 27, 28
	pair	\op, \base, 29, 30
.endm

/* ERET jumps without using a register, and SP_EL0 holds the address of GICD_SGIR. */
	.text
	.globl	send_from_register
send_from_register:
	sub	sp, sp, #256
	str	x0, [sp]
	x1_to_x30 stp, sp
	msr	sp_el0, x2
	adr	x3, 1f
	cbz	x2, 3f
	adr	x3, 4f
3:	mov	x2, x3
	add	x2, x2, x1, lsl #3
	msr	elr_el1, x2
	mov	x2, #PSR_EL1T_MASKED
	msr	spsr_el1, x2
	x1_to_x30 ldp, x0
	ldr	x0, [x0]
	eret

1:	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,zr
	msr	icc_sgi1r_el1, x\n
	b	2f
	.endr

4:	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,zr
	str	w\n, [sp]
	b	2f
	.endr

2:	msr	spsel, #1
	isb
	str	x0, [sp, #248]
	ldr	x0, [sp]
	x1_to_x30 stp, x0
	ldr	x1, [sp, #248]
	str	x1, [x0]
	x1_to_x30 ldp, sp
	add	sp, sp, #256
	ret
