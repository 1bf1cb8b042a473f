/* SPDX-License-Identifier: GPL-2.0-only */
/* The vectors and fast paths for a cell with direct interrupts. direct.h explains the method. */
#include "asm.inc"

#define HCR_IMO		(1 << 4)
#define ISS_WFX_KIND	3	/* 0 for WFI */
#define PSR_AARCH32_BIT	4
#define IDLE_PRIORITY	0xff

.macro fetch_operand
	ubfx	x3, x3, #5, #5
	fetch_register_and_advance
.endm

	.section .vectors, "ax"
	.balign	0x800
function direct_vectors
	unexpected 8
	sync_vector
	cmp	x1, #CLASS_SYSREG
	b.eq	sysreg_trap
	cmp	x1, #CLASS_WFX
	b.eq	wfi_trap
	scratch_registers stp, str
	cmp	x1, #CLASS_SMC
	b.hi	abort_or_recall
	b.eq	1f
	cmp	x1, #CLASS_HVC
	b.eq	hvc_call
	b	other_trap
1:	mov	x0, sp
	mov	x1, x3
	bl	smccc_call
	b	return_to_guest
	unexpected 1
	/* The wake, where it is an FIQ. It is never acknowledged, only withdrawn. */
	vector
	stp	x0, x1, [sp]
	stp	x2, x3, [sp, #16]
	scratch_registers stp, str
	b	recalled
	/* No EL1 is in AArch32. */
	unexpected 5

/* If the CPU is wanted, the abort may be for that. The instruction runs again afterwards. */
abort_or_recall:
	mov	x0, #CPU_HOLDERS
	ldr	w0, [sp, x0]
	cbz	w0, abort_trap
recalled:
	count	CPU_STAT_MANAGEMENT, x0
	mov	x0, #AFTER_PARK
	b	return_otherwise

/* The guest's interrupt follows the return. Little may be left to do after the WFI. */
wfi_trap:
	count	CPU_STAT_WFI, x0
	mrs	x0, icc_igrpen1_el1
	tbz	x0, #0, .Lblocked
	mrs	x0, icc_rpr_el1
	cmp	x0, #IDLE_PRIORITY
	b.ne	.Lblocked
	mrs	x0, spsr_el2
	tbnz	x0, #PSR_AARCH32_BIT, .Lblocked
	mrs	x0, elr_el2
	add	x0, x0, #4
	msr	elr_el2, x0
	tst	x3, #ISS_WFX_KIND
	b.ne	.Lreturn			/* WFIT may end early */
	mrs	x0, hcr_el2
	orr	x1, x0, #HCR_IMO
	msr	hcr_el2, x1
	isb
	ldr	x1, [sp, #8]
	ldp	x2, x3, [sp, #16]
	wfi
	msr	hcr_el2, x0
	ldr	x0, [sp]
	exception_return

.Lblocked:
	scratch_registers stp, str
	mov	x0, x3
	bl	arm64_blocked_wfi
	b	return_to_guest

sysreg_trap:
	bic	w2, w3, #0x1f << 5		/* any source register */
	ldr	w1, =ESR_DIR_WRITE
	cmp	w1, w2
	b.ne	.Lnot_deactivation
	fetch_operand
	count	CPU_STAT_DEACTIVATE, x1
	cmp	w0, #FIRST_SPECIAL_INTID
	b.hs	.Lreturn
	add	x1, sp, #CPU_IRQ_LRS
	ldr	x1, [x1, w0, uxtw #3]
	cbz	x1, 2f
1:	msr	icc_dir_el1, x0
.Lreturn:
	restore_and_return
2:	cmp	w0, #NUM_SGIS
	b.lo	1b
	scratch_registers stp, str
	mov	w1, w0
	mov	x0, sp
	bl	direct_foreign_deactivation
	b	return_to_guest

.Lnot_deactivation:
	ldr	w1, =ESR_SGI1R_WRITE
	cmp	w1, w2
	b.eq	.Lsend
	ldr	w1, =ESR_PMR_WRITE
	cmp	w1, w2
	b.eq	.Lpriority_mask
	scratch_registers stp, str
	b	other_trap

/* The guest can mask all of its own interrupts, and not ours. */
.Lpriority_mask:
	fetch_operand
	count	CPU_STAT_OTHER, x1
	and	x0, x0, #0xff
	adrp	x1, direct_mask_floor
	ldr	x1, [x1, :lo12:direct_mask_floor]
	cmp	x0, x1
	csel	x0, x0, x1, hs
	msr	icc_pmr_el1, x0
	restore_and_return

/* Only the routes of the cell's own CPUs are ever written, so no value can reach another cell. */
.Lsend:
	fetch_operand
	count	CPU_STAT_VSGI, x1
	and	x2, x0, #0xf << SGI1R_INTID_SHIFT
	bic	x0, x0, #0xf << SGI1R_INTID_SHIFT
	find_sgi_target
	b.ne	.Lto_several
	orr	x3, x3, x2
	msr	icc_sgi1r_el1, x3
	restore_and_return

.macro send_physical temp
	orr	x3, x3, x2
	msr	icc_sgi1r_el1, x3
.endm

.Lto_several:
	send_to_several send_physical

	.ltorg
