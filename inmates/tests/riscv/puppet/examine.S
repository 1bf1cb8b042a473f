/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An entry point that reports what it finds in all that a guest can write, and leaves a trace in
 * each. The report is a count, and 32 bytes for each register: its name, what was found, and what
 * was left. A register that the hart lacks has 0 for both.
 */
#include <asm/csr.h>

#include "../../puppet/puppet.h"

#define ALL	    0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
#define UNASSIGNED  1,2,3,4,5,6,7,8,9,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
#define PATTERN	    0x5a5a5a50
#define SSTATUS_VS  0x600
#define SOME_STATUS 0xc6720 /* MXR, SUM, FS, VS, SPP and SPIE */
#define SBI_TIME    0x54494d45
#define SV39	    (8 << 60)
#define TABLE	    0x80000
#define LEAF	    0xcf

/* Of t0 and t1. */
.macro line name
	.pushsection .rodata
	.balign	16
9:	.asciz	"\name"
	.balign	16
	.popsection
	lla	t2, 9b
	ld	t3, 0(t2)
	ld	t4, 8(t2)
	sd	t3, 0(s0)
	sd	t4, 8(s0)
	sd	t0, 16(s0)
	sd	t1, 24(s0)
	addi	s0, s0, 32
	addi	s1, s1, 1
	li	t0, 0
	li	t1, 0
.endm

/* For one that this code has had to change, and has saved there. */
.macro early name, saved, value
	mv	t0, \saved
	li	t1, \value
	csrw	\name, t1
	csrr	t1, \name
	line	\name
.endm

.macro csr name, number, value
	li	t2, \value
	csrrw	t0, \number, t2
	csrr	t1, \number
	line	\name
.endm

.macro of_file name, number, value
	li	t2, \number
	csrw	SISELECT, t2
	csr	\name, SIREG, \value
.endm

	.text
	.option	arch, +d, +v
	.balign	4
skip:	csrr	t6, sepc
	addi	t6, t6, 4
	csrw	sepc, t6
	sret

	.globl	examine
examine:
	.irp	n, UNASSIGNED
	or	x1, x1, x\n
	.endr
	lla	s0, image_start + SHARED_REPORT + 8
	li	s1, 0
	csrr	s2, sstatus
	csrr	s3, sepc
	csrr	s4, scause
	csrr	s5, stval
	lla	t0, skip
	csrrw	s6, stvec, t0
	csrr	s7, sip
	li	t0, SSTATUS_FS | SSTATUS_VS
	csrs	sstatus, t0

	mv	t0, x1
	li	t1, PATTERN
	line	others
	.irp	name, a0, a1, a2
	mv	t0, \name
	li	t1, PATTERN
	line	\name
	.endr

	/* The upper half may be all ones, as for a single-precision 0. */
	li	t1, PATTERN
	.irp	n, ALL
	fmv.x.w	t2, f\n
	or	t0, t0, t2
	fmv.d.x	f\n, t1
	.endr
	line	floats
	csr	fcsr, fcsr, 0x5a

	csr	vcsr, vcsr, 7
	csrr	t0, vl
	vsetvli	t1, zero, e64, m8, tu, mu
	line	vl
	li	t3, -1
	.irp	n, 0, 8, 16, 24
	li	t2, 0
	vredor.vs v\n, v\n, v\n
	vmv.x.s	t2, v\n
	or	t0, t0, t2
	vmv.v.x	v\n, t3
	vmv.x.s	t1, v\n
	.endr
	line	vectors

	csr	sscratch, sscratch, PATTERN
	csr	scounteren, scounteren, 1
	csr	senvcfg, 0x10a, 0xc1
	csr	sie, sie, SIE_SOFTWARE | SIE_TIMER | SIE_EXTERNAL
	csr	stimecmp, STIMECMP, 1
	csr	siselect, SISELECT, 0x70
	of_file	eidelivery, 0x70, 1
	of_file	eithreshold, 0x72, 100
	of_file	eip0, 0x80, PATTERN
	of_file	eip6, 0x86, PATTERN
	of_file	eie0, 0xc0, PATTERN
	of_file	eie6, 0xc6, PATTERN

	li	a7, SBI_TIME
	li	a6, 0
	li	a0, 1
	ecall
	csrsi	sip, SIE_SOFTWARE
	mv	t0, s7
	csrr	t1, sip
	line	sip

	/* A table that maps this GiB, as it is. */
	lla	t2, image_start + TABLE
	srli	t3, t2, 30
	slli	t4, t3, 3
	add	t4, t4, t2
	slli	t3, t3, 28
	ori	t3, t3, LEAF
	sd	t3, (t4)
	srli	t2, t2, 12
	li	t3, SV39
	or	t2, t2, t3
	csrrw	t0, satp, t2
	csrr	t1, satp
	line	satp
	early	sstatus, s2, SOME_STATUS
	early	sepc, s3, PATTERN
	early	scause, s4, 5
	early	stval, s5, PATTERN
	early	stvec, s6, PATTERN

	fence
	lla	t0, image_start + SHARED_REPORT
	sd	s1, (t0)
	li	a0, PATTERN
	.irp	n, UNASSIGNED, 11, 12
	mv	x\n, a0
	.endr
1:	j	1b
