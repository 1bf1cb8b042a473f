/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The vectors and fast paths for a GICv2. vectors.S and sgi.S explain the method.
 *
 * x0 to x3 are saved throughout, and x2 mostly points to the CPU interface.
 */
#include "asm.inc"
#include "gicv2.h"

.macro try_list_register n
	tbz	x0, #\n, .Loccupied\@
	str	w1, [x2, #GICH_LR + 4 * \n]
	count	CPU_STAT_VIRQ, x0
	restore_and_return
.Loccupied\@:
.endm

.macro guest_sync
	sync_vector
	cmp	x1, #CLASS_DATA_ABORT
	b.eq	data_abort
	scratch_registers stp, str
	cmp	x1, #CLASS_HVC
	b.eq	hvc_call
	cmp	x1, #CLASS_SMC
	b.ne	other_trap
	mov	x0, sp
	mov	x1, x3
	bl	smccc_call
	b	return_to_guest
.endm

.macro guest_irq
	vector
	stp	x0, x1, [sp]
	stp	x2, x3, [sp, #16]
	ldp	x1, x2, [sp, #CPU_FAST_LIMIT]	/* and CPU_GICV2 */
	ldr	w0, [x2, #GICC_IAR]
	cmp	x0, x1
	b.hs	irq_beyond_limit
	str	w0, [x2, #GICC_EOIR]
	add	x1, sp, #CPU_IRQ_LRS
	ldr	x1, [x1, x0, lsl #3]
	cbz	x1, irq_not_the_guests
	ldr	w0, [x2, #GICH_ELRSR]
	try_list_register 0
	b	irq_lr0_occupied
.endm

/* Changes a byte that other CPUs change too. */
.macro atomic_byte operation, bits, address, value, status
.Lagain\@:
	ldxrb	\value, [\address]
	\operation \value, \value, \bits
	stxrb	\status, \value, [\address]
	cbnz	\status, .Lagain\@
.endm

	.if	CPU_GICV2 != CPU_FAST_LIMIT + 8
	.error	"one instruction loads both fields"
	.endif

	.section .vectors, "ax"
	.balign	0x800
function gicv2_vectors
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
	and	w0, w1, #GICV2_INTID
	b	irq_slow

/* So is an SGI from any CPU interface but the first. */
irq_beyond_limit:
	sub	x1, x0, #FIRST_SPECIAL_INTID
	cmp	x1, #4
	b.lo	irq_slow
	str	w0, [x2, #GICC_EOIR]
irq_not_the_guests:
	tst	w0, #GICV2_INTID
	b.eq	sgi_receive			/* SGI_MAIL */
irq_slow:
	scratch_registers stp, str
	mov	x1, x0
	mov	x0, sp
	bl	vgic_interrupt_v2
	b	return_to_guest

/* x3 is ESR_EL2. This looks for an AArch64 store of a word to GICD_SGIR. */
data_abort:
	mrs	x0, far_el2
	and	x0, x0, #0xfff
	cmp	x0, #GICD_SGIR
	b.eq	1f
.Lother_abort:
	scratch_registers stp, str
	b	abort_trap
1:	ldr	w0, =ESR_ACCESS_MASK
	ldr	w1, =ESR_WORD_WRITE
	and	w0, w0, w3
	cmp	w0, w1
	b.ne	.Lother_abort
	mrs	x0, hpfar_el2
	ldr	x1, [sp, #CPU_DISTRIBUTOR_PAGE]
	cmp	x0, x1
	b.ne	.Lother_abort
	mrs	x0, spsr_el2
	tbnz	x0, #4, .Lother_abort

	ubfx	x3, x3, #16, #5
	fetch_register_and_advance
	count	CPU_STAT_VSGI, x1

	/* w2 is this CPU's interface, and w1 becomes the targets. */
	ldrb	w2, [sp, #CPU_INTERFACE]
	lsr	w1, w0, #SGIR_TARGETS_SHIFT
	tst	w0, #3 << SGIR_FILTER_SHIFT
	b.ne	.Lfiltered
.Ltargets:
	ldr	x3, [sp, #CPU_CELL]
	ldrb	w3, [x3, #CELL_INTERFACES]
	and	w1, w1, w3			/* no value can reach another cell */
	and	x0, x0, #NUM_SGIS - 1
	cmp	w1, w2
	b.ne	.Lto_others

	/* To this CPU alone, which needs no mail if the fast path is open. */
	ldp	x1, x2, [sp, #CPU_FAST_LIMIT]
	add	x3, sp, x0, lsl #3
	ldr	x3, [x3, #CPU_SGI_LRS]
	ldr	w0, [sp, #CPU_SGI_SOURCE]
	orr	w3, w3, w0
	cbnz	x1, .Linject
	b	.Lleave_to_c

/* Filter 1 is all others, 2 this CPU, and 3 is reserved. */
.Lfiltered:
	mvn	w1, w2
	tbz	w0, #SGIR_FILTER_SHIFT + 1, .Ltargets
	mov	w1, w2
	tbz	w0, #SGIR_FILTER_SHIFT, .Ltargets
	b	.Lreturn

.Lto_others:
	cbz	w1, .Lreturn
	stp	x4, x5, [sp, #32]
	str	x6, [sp, #48]
	lsl	w6, w1, #SGIR_TARGETS_SHIFT	/* and SGI_MAIL */
	add	x0, x0, #CPU_MAIL
1:	rbit	w3, w1
	clz	w3, w3
	adr_far	x4, gicv2
	ldr	x3, [x4, x3, lsl #3]
	add	x3, x3, x0
	atomic_byte orr, w2, x3, w4, w5
	sub	w3, w1, #1
	ands	w1, w1, w3
	b.ne	1b
	ldr	x3, [sp, #CPU_PRIVATE_FRAME]
	dsb	ishst				/* the targets see the mail before the SGI */
	str	w6, [x3, #GICD_SGIR]
	ldp	x4, x5, [sp, #32]
	ldr	x6, [sp, #48]
	restore_and_return

/* x0 is SGI_MAIL with its source, whose priority has been dropped. */
sgi_receive:
	str	w0, [x2, #GICC_DIR]
	/* The acknowledgement is complete before the mail is read, so later mail signals anew. */
	dsb	sy
	count	CPU_STAT_VSGI, x1
	ldr	x1, [sp, #CPU_FAST_LIMIT]
	cbz	x1, .Lmail_to_c
	ldp	x0, x1, [sp, #CPU_MAIL]
.Lnext_mail:
	mov	x3, #0
	cbnz	x0, 1f
	cbz	x1, .Lreturn
	mov	x0, x1
	mov	x3, #64
	/* The lowest bit of the mailbox: eight times the SGI, plus the source. */
1:	rbit	x0, x0
	clz	x0, x0
	add	x0, x0, x3
	lsr	x1, x0, #3
	and	w0, w0, #7
	stp	x4, x5, [sp, #32]
	add	x3, sp, x1, lsl #3
	ldr	x3, [x3, #CPU_SGI_LRS]
	orr	w3, w3, w0, lsl #GICV2_SOURCE_SHIFT
	mov	w4, #1
	lsl	w0, w4, w0
	add	x1, sp, x1
	add	x1, x1, #CPU_MAIL
	atomic_byte bic, w0, x1, w4, w5
	ldp	x4, x5, [sp, #32]
	/* Mail that this swallows was sent before the guest's handler reads anything. */
	dmb	ish

/* w3 is the SGI's list register value, with its source. */
.Linject:
	ldr	w0, [x2, #GICH_ELRSR]
	mvn	w1, w0
	tst	w1, #(1 << NUM_LRS) - 1
	b.ne	.Lsearch
	str	w3, [x2, #GICH_LR]
.Linjected:
	ldp	x0, x1, [sp, #CPU_MAIL]
	orr	x3, x0, x1
	cbnz	x3, .Lnext_mail
.Lreturn:
	restore_and_return

.Lsearch:
	dsb	sy				/* the guest's last EOI has arrived */
	.irp	n, 0,1,2,3
	tbnz	x0, #\n, 1f
	ldr	w1, [x2, #GICH_LR + 4 * \n]
	eor	w1, w1, w3
	tst	w1, #GICV2_INTID
	b.eq	.Lmerge\n
1:
	.endr
	.irp	n, 0,1,2,3
	tbz	x0, #\n, 1f
	str	w3, [x2, #GICH_LR + 4 * \n]
	b	.Linjected
1:
	.endr
.Lleave_to_c:
	ubfx	w0, w3, #GICV2_SOURCE_SHIFT, #3
	mov	w1, #1
	lsl	w0, w1, w0
	and	x3, x3, #NUM_SGIS - 1
	add	x3, sp, x3
	add	x3, x3, #CPU_MAIL
	atomic_byte orr, w0, x3, w1, w2
.Lmail_to_c:
	scratch_registers stp, str
	mov	x0, sp
	bl	vgic_deliver_mail_v2
	b	return_to_guest

/* List register n has this SGI, and w1 is how it differs. Another source has to wait. */
	.irp	n, 0,1,2,3
.Lmerge\n:
	tst	w1, #7 << GICV2_SOURCE_SHIFT
	b.ne	.Lleave_to_c
	eor	w1, w1, w3
	orr	w1, w1, #GICV2_LR_PENDING
	str	w1, [x2, #GICH_LR + 4 * \n]
	b	.Linjected
	.endr

	.ltorg
