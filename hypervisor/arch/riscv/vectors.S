/* SPDX-License-Identifier: GPL-2.0-only */
/* Traps. Interrupts and a PLIC's claims and completions are served here, the rest in C. */
#include "asm.inc"

/* A transformed instruction, as htinst has it, without its data register and its length. */
#define LOAD_MASK	0xfb07d	/* lw and lwu */
#define LOAD_WORD	0x02001
#define STORE_MASK	0xff07d
#define STORE_WORD	0x02021

.macro count counter
	ld	t0, \counter(sp)
	addi	t0, t0, 1
	sd	t0, \counter(sp)
.endm

.macro back_to_guest
	ld	t0, X(5)(sp)
	csrrw	sp, sscratch, sp
	sret
.endm

/* Goes on for an external interrupt. */
.macro vector name, on_exception
function \name
	csrrw	sp, sscratch, sp
	sd	t0, X(5)(sp)
	csrr	t0, scause
	bgez	t0, \on_exception
	andi	t0, t0, 8
	beqz	t0, other_interrupt
.endm

	.text
/* The guest's line goes up, and stays so until it claims. */
	vector	plic_vector, plic_exception
	li	t0, IRQ_EXTERNAL
	csrc	sie, t0
	li	t0, GUESTS(IRQ_EXTERNAL)
	csrs	HVIP, t0
	count	CPU_STAT_VIRQ
	back_to_guest

/* A device that no IOMMU redirects has sent its message to the file of HS-mode. */
	vector	aia_vector, exception
	sd	t1, X(6)(sp)
	csrrw	t0, STOPEI, zero
	srli	t0, t0, 16
	ld	t1, CPU_GUEST_FILE(sp)
	sw	t0, (t1)
	ld	t1, X(6)(sp)
	count	CPU_STAT_VIRQ
	back_to_guest

other_interrupt:
	csrr	t0, scause
	andi	t0, t0, 4
	bnez	t0, interrupt
	csrci	sip, IRQ_SOFTWARE
	fence	o, rw
	lw	t0, CPU_MAIL(sp)
	addi	t0, t0, -MAIL_IPI
	bnez	t0, interrupt
	sd	t1, X(6)(sp)
	addi	t0, sp, CPU_MAIL
	li	t1, ~MAIL_IPI
	amoand.w.aq zero, t1, (t0)
	ld	t1, X(6)(sp)
	csrsi	HVIP, MAIL_IPI
	count	CPU_STAT_VIPI
	back_to_guest

/* After t0 and t1. A trap in the hypervisor finds sscratch as a guest's does. */
.macro save_guest
	other_registers sd, sp
	csrrw	t0, sscratch, sp
	sd	t0, X(2)(sp)
	csrr	t0, sepc
	sd	t0, CPU_PC(sp)
	mv	tp, sp
	mv	a0, sp
	csrr	a1, scause
.endm

interrupt:
	sd	t1, X(6)(sp)
	save_guest
	call	riscv_interrupt
	j	resume_guest

exception:
	sd	t1, X(6)(sp)
slow_exception:
	save_guest
	call	riscv_trap
	ld	t1, CPU_AFTER(sp)
	bnez	t1, after_exception
	.globl	resume_guest
resume_guest:
	ld	t0, CPU_PC(sp)
	csrw	sepc, t0
	other_registers ld, sp
	ld	t0, X(5)(sp)
	ld	t1, X(6)(sp)
	ld	sp, X(2)(sp)
	sret

after_exception:
	sd	zero, CPU_AFTER(sp)
	mv	a0, sp
	jalr	t1
	j	resume_guest

/* Jumps to the entry of 8 bytes for the register in t0, from that bit on. Changes t0 and t2. */
.macro by_register table, first_bit
	srli	t0, t0, \first_bit - 3
	andi	t0, t0, 31 << 3
1:	auipc	t2, %pcrel_hi(\table)
	add	t0, t0, t2
	jalr	zero, %pcrel_lo(1b)(t0)
.endm

plic_exception:
	sd	t1, X(6)(sp)
	csrr	t0, HTVAL
	ld	t1, CPU_CLAIM_HTVAL(sp)
	bne	t0, t1, slow_exception
	sd	t2, X(7)(sp)
	csrr	t0, HTINST
	li	t1, LOAD_MASK
	and	t1, t1, t0
	li	t2, LOAD_WORD
	bne	t1, t2, not_a_claim
	lbu	t1, CPU_HAS_SOFT_IRQ(sp)
	bnez	t1, give_up
	ld	t1, CPU_CLAIM(sp)
	lw	t1, (t1)
	fence	i, ir
	li	t2, GUESTS(IRQ_EXTERNAL)
	csrc	HVIP, t2
	li	t2, IRQ_EXTERNAL
	csrs	sie, t2
	by_register set_register, 7

not_a_claim:
	li	t1, STORE_MASK
	and	t1, t1, t0
	li	t2, STORE_WORD
	bne	t1, t2, give_up
	by_register get_register, 20

complete:
	li	t0, NUM_SOURCES
	bgeu	t1, t0, give_up
	lla	t0, plic_completers
	add	t0, t0, t1
	lbu	t0, (t0)
	lbu	t2, CPU_CELL_ID(sp)
	bne	t0, t2, give_up
	ld	t0, CPU_CLAIM(sp)
	sw	t1, (t0)
access_done:
	csrr	t0, HTINST
	andi	t0, t0, 2	/* clear for a compressed instruction */
	csrr	t1, sepc
	add	t0, t0, t1
	addi	t0, t0, 2
	csrw	sepc, t0
	count	CPU_STAT_MMIO
	ld	t1, X(6)(sp)
	ld	t2, X(7)(sp)
	back_to_guest

give_up:
	ld	t2, X(7)(sp)
	j	slow_exception

/* Both move between t1 and the guest's register. */
	.option	push
	.option	norvc
	.option	norelax
set_register:
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	.if	\n == 2
	csrw	sscratch, t1
	.elseif	\n >= 5 && \n <= 7
	sd	t1, X(\n)(sp)
	.else
	mv	x\n, t1
	.endif
	j	access_done
	.endr

get_register:
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	.if	\n == 2
	csrr	t1, sscratch
	.elseif	\n >= 5 && \n <= 7
	ld	t1, X(\n)(sp)
	.else
	mv	t1, x\n
	.endif
	j	complete
	.endr
	.option	pop

	guard_handler sepc, sret
