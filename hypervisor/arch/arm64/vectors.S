/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Exits from a guest, and the fast path for its interrupts.
 *
 * SP points at the CPU's struct arch_cpu, whose first field takes the guest's registers. Each path
 * saves only what it will change. "make bench" counts the instructions.
 */
#include "asm.inc"

/* Puts x1 into list register n if x0 says that it is free, and returns to the guest. */
.macro try_list_register n
	tbz	x0, #\n, .Loccupied\@
	msr	ich_lr\n\()_el2, x1
	count	CPU_STAT_VIRQ, x0
	ldp	x0, x1, [sp]
	exception_return
.Loccupied\@:
.endm

.macro guest_sync
	sync_vector
	cmp	x1, #CLASS_SYSREG
	b.eq	sysreg_trap
	scratch_registers stp, str
	b.hi	abort_trap
	cmp	x1, #CLASS_HVC
	b.eq	hvc_call
	b.lo	other_trap
	mov	x0, sp
	mov	x1, x3
	bl	smccc_call
	b	return_to_guest
.endm

/*
 * The physical interrupt stays active, and the guest's deactivation of the virtual one ends it
 * with no further exit. Until then the hardware holds back, and remembers, the next one.
 */
.macro guest_irq
	vector
	stp	x0, x1, [sp]
	mrs	x0, icc_iar1_el1
	ldr	x1, [sp, #CPU_FAST_LIMIT]
	cmp	x0, x1
	b.hs	irq_beyond_limit
	msr	icc_eoir1_el1, x0
	add	x1, sp, #CPU_IRQ_LRS
	ldr	x1, [x1, x0, lsl #3]
	cbz	x1, irq_not_the_guests
	mrs	x0, ich_elrsr_el2
	try_list_register 0
	b	irq_lr0_occupied
.endm

	.section .vectors, "ax"
	.balign	0x800
function vectors
	unexpected 8
	guest_sync
	guest_irq
	unexpected 2
	guest_sync_aarch32
	guest_irq
	unexpected 2

irq_lr0_occupied:
	try_list_register 1
	try_list_register 2
	try_list_register 3
	mov	w0, w1
	b	irq_slow

irq_not_the_guests:
	stp	x2, x3, [sp, #16]
	cbz	x0, sgi_receive			/* SGI_MAIL */
	b	irq_slow_saved

irq_beyond_limit:
	sub	x1, x0, #FIRST_SPECIAL_INTID
	cmp	x1, #4
	b.lo	irq_slow
	msr	icc_eoir1_el1, x0
	cbz	x0, sgi_receive_slowly		/* SGI_MAIL */
/* x0 is an INTID that has been acknowledged, and its priority dropped. */
irq_slow:
	stp	x2, x3, [sp, #16]
irq_slow_saved:
	scratch_registers stp, str
	mov	x1, x0
	mov	x0, sp
	bl	vgic_interrupt
	b	return_to_guest

/* x0 to x3 are saved. */
function mail_to_c
	scratch_registers stp, str
	mov	x0, sp
	bl	vgic_deliver_mail
	b	return_to_guest

function hvc_call
	mov	w1, #HVC_CODE
	cmp	w1, w3, uxth
	b.ne	2f
	ldr	x1, [sp, #8]
	mov	x3, sp
	bl	hypercall
	cmp	x0, #REPEAT
	b.eq	1f
	str	x0, [sp]
function return_to_guest
	return_from_c

1:	mrs	x0, elr_el2
	sub	x0, x0, #4
	msr	elr_el2, x0
	b	return_to_guest

2:	mov	x0, sp
	bl	arm64_bad_hvc
	b	return_to_guest

/* No class from here up names a register but a data abort, which seldom names one from x16 up. */
function abort_trap
	tbnz	x3, #20, other_trap
	mov	x0, sp
	mov	x1, x3
	bl	arm64_trap
	return_from_c

sysreg_trap:
	ldr	w1, =ESR_SGI1R_WRITE
	bic	w2, w3, #0x1f << 5		/* any source register */
	cmp	w1, w2
	b.eq	sgi_send
	scratch_registers stp, str
/* The instruction may name any register. */
function other_trap
	preserved_registers stp
	mov	x0, sp
	mov	x1, x3
	bl	arm64_trap
	preserved_registers ldp
	return_from_c

function return_otherwise
	str	xzr, [sp, #CPU_AFTER]
	cmp	x0, #AFTER_LEAVE
	b.eq	1f
	b.lo	2f
	preserved_registers stp
	mov	x0, sp
	bl	arm64_park
2:	preserved_registers ldp
	b	return_to_guest
1:	scratch_registers ldp, ldr
	ldr	x0, [sp]
	ldr	x1, [sp, #CPU_NATIVE_VBAR]
	ldr	x2, [sp, #CPU_NATIVE_SCTLR]
	b	leave_el2

/* Returns only if the exception was foreseen. */
function firmware_exception
	sub	sp, sp, #256
	stp	x0, x1, [sp]
	stp	x2, x3, [sp, #16]
	scratch_registers stp, str
	bl	arm64_firmware_exception
	scratch_registers ldp, ldr
	ldp	x2, x3, [sp, #16]
	ldp	x0, x1, [sp]
	add	sp, sp, #256
	exception_return

	.ltorg
