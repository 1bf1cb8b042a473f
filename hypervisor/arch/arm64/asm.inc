/* SPDX-License-Identifier: GPL-2.0-only */
/* Macros for the assembly files. */
#include "layout.h"
#include "offsets.h"

.macro function name
	.global \name
	.type \name, %function
\name:
.endm

/* PC-relative, so right with the MMU off too. */
.macro adr_far reg, symbol
	adrp	\reg, \symbol
	add	\reg, \reg, :lo12:\symbol
.endm

/* Some cores speculate past an ERET. */
.macro exception_return
	eret
	dsb	nsh
	isb
.endm

/* Stores or loads the guest registers that C may change, from x4 up. It leaves x18 alone. */
.macro scratch_registers pair, single
	\pair	x4, x5, [sp, #32]
	\pair	x6, x7, [sp, #48]
	\pair	x8, x9, [sp, #64]
	\pair	x10, x11, [sp, #80]
	\pair	x12, x13, [sp, #96]
	\pair	x14, x15, [sp, #112]
	\pair	x16, x17, [sp, #128]
	\single	x30, [sp, #240]
.endm

.macro preserved_registers pair
	\pair	x18, x19, [sp, #144]
	\pair	x20, x21, [sp, #160]
	\pair	x22, x23, [sp, #176]
	\pair	x24, x25, [sp, #192]
	\pair	x26, x27, [sp, #208]
	\pair	x28, x29, [sp, #224]
.endm

.macro count counter, temp
	ldr	\temp, [sp, #\counter]
	add	\temp, \temp, #1
	str	\temp, [sp, #\counter]
.endm

.macro vector
	.balign	0x80
.endm

/* FIQs are never enabled, SErrors go to the guest, and EL2 runs with interrupts off. */
.macro unexpected count
	.rept	\count
	vector
	b	firmware_exception
	.endr
.endm

.macro return_from_c
	ldr	x0, [sp, #CPU_AFTER]
	cbnz	x0, return_otherwise
	scratch_registers ldp, ldr
	ldp	x2, x3, [sp, #16]
	ldp	x0, x1, [sp]
	exception_return
.endm

.macro restore_and_return
	ldp	x2, x3, [sp, #16]
	ldp	x0, x1, [sp]
	exception_return
.endm

/* Loads x0 with the guest's register that x3 numbers, and moves its PC on. Changes x1. */
.macro fetch_register_and_advance
	adr	x1, .Ltable\@
	add	x1, x1, x3, lsl #3
	br	x1
.Ltable\@:
	.irp	n, 0,1,2,3
	ldr	x0, [sp, #\n * 8]
	b	.Lfetched\@
	.endr
	.irp	n, 4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,zr
	mov	x0, x\n
	b	.Lfetched\@
	.endr
.Lfetched\@:
	mrs	x1, elr_el2
	add	x1, x1, #4
	msr	elr_el2, x1
.endm

/*
 * x0 is a value of ICC_SGI1R_EL1 without its INTID. Sets Z if it names just one CPU of the cell,
 * which is found by sgi_slot(): then x1 is that CPU, and x3 its route.
 */
.macro find_sgi_target
	rbit	w3, w0
	clz	w3, w3
	ubfx	x1, x0, #16, #4
	add	x3, x3, x1, lsl #4
	add	x3, x3, x0, lsr #32
	and	x3, x3, #NUM_SGI_SLOTS - 1
	add	x3, sp, x3, lsl #3
	ldr	x1, [x3, #CPU_SGI_SLOTS]
	ldr	x3, [x1, #CPU_SGI_ROUTE]
	cmp	x3, x0
.endm

/* For any other x0: x1 walks the ring, and ends on this CPU. Returns to the guest. */
.macro send_to_several send
	str	x4, [sp, #32]
	mov	x1, sp
1:	ldr	x1, [x1, #CPU_SGI_NEXT]
	ldp	x3, x4, [x1, #CPU_SGI_ROUTE]
	tbnz	x0, #SGI1R_IRM, 5f
	and	x4, x4, x0
	cmp	x4, x3
	b.ne	3f
2:	\send	x4
3:	cmp	sp, x1
	b.ne	1b
4:	ldr	x4, [sp, #32]
	restore_and_return
	/* To all but this CPU. */
5:	cmp	sp, x1
	b.ne	2b
	b	4b
.endm

/* Begins a trap: x0 to x3 are saved, x3 is the syndrome and x1 its class. */
.macro sync_vector
	vector
	stp	x0, x1, [sp]
	stp	x2, x3, [sp, #16]
	mrs	x3, esr_el2
	lsr	x1, x3, #26
.endm

/* From an EL1 in AArch32. An EL0 in that state comes through the vectors of its EL1. */
.macro guest_sync_aarch32
#ifdef CONFIG_NO_AARCH32
	unexpected 1
#else
	vector
	stp	x0, x1, [sp]
	stp	x2, x3, [sp, #16]
	scratch_registers stp, str
	preserved_registers stp
	mov	x0, sp
	bl	aarch32_trap
	preserved_registers ldp
	b	return_to_guest
#endif
.endm
