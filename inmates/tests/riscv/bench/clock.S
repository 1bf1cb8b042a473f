/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A clock that counts single instructions, from one that ticks every 100. A loop of 101 finds the
 * counter one instruction later in each turn, so the turn in which it jumps by two tells the phase.
 */
#include <asm/csr.h>

#define TICK	     100
#define SSTATUS_SPIE 0x20

/* Leaves the time of its first instruction in t0, and in t1 one that is a fixed way before its end. */
.macro read_clock
	csrr	t0, time
	mv	t1, t0
	li	t2, 0
	.rept	3
	nop
	.endr
1:	.rept	TICK - 5
	nop
	.endr
	csrr	t3, time
	addi	t2, t2, 1
	sub	t4, t3, t1
	mv	t1, t3
	addi	t4, t4, -1
	beqz	t4, 1b
	li	t3, TICK
	addi	t0, t0, 1
	mul	t0, t0, t3
	sub	t0, t0, t2
	mul	t1, t1, t3
.endm

	.text
	.globl	clock_before, clock_after, clock_vector, slide

/* The time at which it returns, and that at which it was called; each but for a constant. */
clock_before:
	read_clock
	mv	a0, t1
	ret

clock_after:
	read_clock
	mv	a0, t0
	ret

/* Notes when it was entered, and returns with interrupts masked. It changes t0 to t4. */
	.balign	4
clock_vector:
	read_clock
	sd	t0, entered, t1
	li	t0, SSTATUS_SPIE
	csrc	sstatus, t0
	sret

/* Takes a0 instructions more than with 0, up to TICK. */
	.option	norvc
slide:	lla	t0, 1f
	slli	a0, a0, 2
	sub	t0, t0, a0
	jr	t0
	.rept	TICK
	nop
	.endr
1:	ret
