/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fast paths for a cell's SGIs. Both are entered with x0 to x3 saved.
 *
 * SGIs are virtual, because on most boards half of the physical ones belong to the secure world.
 * The sender sets the SGI's byte in the target's mailbox, and sends the physical SGI_MAIL. Only the
 * CPUs of the sender's own cell are ever looked at, so no value can reach another cell.
 */
#include "asm.inc"

#define LR_PENDING		(1 << 62)

/* x1 is the target, x2 the SGI plus 1, and x3 the target's route. */
.macro post_mail temp
	add	\temp, x1, x2
	strb	w2, [\temp, #CPU_MAIL - 1]
	dsb	ishst				/* the target sees the mail before the SGI */
	msr	icc_sgi1r_el1, x3
.endm

	.section .vectors, "ax"

/* A write to ICC_SGI1R_EL1. x3 is ESR_EL2. */
function sgi_send
	ubfx	x3, x3, #5, #5
	fetch_register_and_advance
	count	CPU_STAT_VSGI, x1
	ubfx	x2, x0, #SGI1R_INTID_SHIFT, #4
	bic	x0, x0, #0xf << SGI1R_INTID_SHIFT
	ldr	x1, [sp, #CPU_SGI_ROUTE]
	cmp	x0, x1
	b.ne	.Lto_others

	/* To this CPU alone, which needs no mail if the fast path is open. */
	ldr	x3, [sp, #CPU_FAST_LIMIT]
	cbz	x3, .Lleave_to_c
	add	x3, sp, x2, lsl #3
	ldr	x1, [x3, #CPU_SGI_LRS]
	cbnz	x1, .Linject
	b	.Lleave_to_c

/* x2 is made non-zero, to serve as the mail too. */
.Lto_others:
	add	x2, x2, #1
	find_sgi_target
	b.ne	.Lto_several
	post_mail x1
	restore_and_return

.Lto_several:
	send_to_several post_mail

/* x0 is SGI_MAIL, whose priority has been dropped. */
.macro end_mail_sgi
	isb
	msr	icc_dir_el1, x0
	/* The acknowledgement is complete before the mail is read, so later mail signals anew. */
	dsb	sy
	count	CPU_STAT_VSGI, x1
.endm

/* While the fast path is closed. Only x0 and x1 are saved. */
function sgi_receive_slowly
	stp	x2, x3, [sp, #16]
	end_mail_sgi
	b	mail_to_c

function sgi_receive
	end_mail_sgi
	ldp	x0, x1, [sp, #CPU_MAIL]
.Lnext_mail:
	mov	x2, #0
	cbnz	x0, 1f
	cbz	x1, .Lreturn
	mov	x0, x1
	mov	x2, #8
1:	rbit	x0, x0
	clz	x0, x0
	add	x2, x2, x0, lsr #3
	add	x3, sp, x2, lsl #3
	ldr	x1, [x3, #CPU_SGI_LRS]
	cbz	x1, mail_to_c	/* disabled, so it stays in the mailbox */
	add	x3, sp, x2
	strb	wzr, [x3, #CPU_MAIL]
	/* Mail that this store swallows was sent before the guest's handler reads anything. */
	dmb	ish

/* x2 is the SGI, x1 its list register value. */
.Linject:
	mrs	x0, ich_elrsr_el2
	mvn	x3, x0
	tst	x3, #(1 << NUM_LRS) - 1
	b.ne	.Lsearch
	msr	ich_lr0_el2, x1
.Linjected:
	ldp	x0, x1, [sp, #CPU_MAIL]
	orr	x2, x0, x1
	cbnz	x2, 1f
.Lreturn:
	restore_and_return
1:	isb					/* for ICH_ELRSR_EL2 to show the last write */
	b	.Lnext_mail

/* An SGI may be in one list register only. If it is active there, it becomes pending as well. */
.Lsearch:
	.irp	n, 0,1,2,3
	tbnz	x0, #\n, 1f
	mrs	x3, ich_lr\n\()_el2
	cmp	w3, w1
	b.eq	.Lmerge\n
1:
	.endr
	.irp	n, 0,1,2,3
	tbz	x0, #\n, 1f
	msr	ich_lr\n\()_el2, x1
	b	.Linjected
1:
	.endr
.Lleave_to_c:
	add	x3, sp, x2
	mov	w1, #1
	strb	w1, [x3, #CPU_MAIL]
	b	mail_to_c

	.irp	n, 0,1,2,3
.Lmerge\n:
	orr	x3, x3, #LR_PENDING
	msr	ich_lr\n\()_el2, x3
	b	.Linjected
	.endr
