/* SPDX-License-Identifier: GPL-2.0-only */
/* An SMC with all the argument and result registers of SMCCC 1.2. */
#include "asm.inc"

.macro x0_to_x17 pair
	\pair	x0, x1, [x19]
	\pair	x2, x3, [x19, #16]
	\pair	x4, x5, [x19, #32]
	\pair	x6, x7, [x19, #48]
	\pair	x8, x9, [x19, #64]
	\pair	x10, x11, [x19, #80]
	\pair	x12, x13, [x19, #96]
	\pair	x14, x15, [x19, #112]
	\pair	x16, x17, [x19, #128]
.endm

	.text

function smc_exchange
	stp	x19, x30, [sp, #-32]!
	mrs	x1, elr_el2
	mrs	x2, spsr_el2
	stp	x1, x2, [sp, #16]
	mov	x19, x0
	x0_to_x17 ldp
function smc_exchange_call
	smc	#0
1:	x0_to_x17 stp
	ldp	x19, x30, [sp], #32
	ret

/* On a board whose firmware takes no SMC, the exception leads here. It has overwritten these. */
function smc_exchange_undefined
	ldr	x0, [sp, #16]
	msr	elr_el2, x0
	ldr	x0, [sp, #24]
	msr	spsr_el2, x0
	mov	x0, #-1				/* NOT_SUPPORTED */
	b	1b
