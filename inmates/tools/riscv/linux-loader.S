/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Enters Linux as its Documentation/arch/riscv/boot.rst asks. It runs at the cell's reset address,
 * whatever that is, and finds "kernel=0x... dtb=0x..." 0x1000 bytes further on. The hart starts with
 * its ID in a0, without translation, and with its instruction fetches fenced.
 *
 * With "program=0x..." in place of the kernel, it enters in the same way what has no Image header,
 * such as U-Boot.
 */
#define PARAMETERS	0x1000
#define IMAGE_MAGIC_AT	0x38
#define IMAGE_MAGIC	0x05435352
#define TREE_MAGIC	0xedfe0dd0
#define SBI_PUTCHAR	1

	.option	norelax
	.text
.Lstart:
	mv	s0, a0
	lla	a0, .Ldtb_key
	jal	.Lparameter
	mv	a1, a0
	lla	a0, .Lprogram_key
	lla	s3, .Lkernel
	jal	.Loptional
	mv	s1, a0
	j	.Ltree

.Lkernel:
	lla	a0, .Lkernel_key
	jal	.Lparameter
	mv	s1, a0
	lla	s2, .Lno_kernel
	andi	t0, s1, 3
	bnez	t0, .Lfail
	lwu	t0, IMAGE_MAGIC_AT(s1)
	li	t1, IMAGE_MAGIC
	bne	t0, t1, .Lfail

.Ltree:
	lla	s2, .Lno_tree
	andi	t0, a1, 7
	bnez	t0, .Lfail
	lwu	t0, (a1)
	li	t1, TREE_MAGIC
	bne	t0, t1, .Lfail

	mv	a0, s0
	jr	s1

/* Returns in a0 the hexadecimal number after the key at a0, which must begin a word. */
.Lparameter:
	lla	s3, .Lfail
/* The same, but if the key is not there, it goes on at s3. */
.Loptional:
	lla	s2, .Lno_parameters
	lla	t0, .Lstart + PARAMETERS
	li	t4, ' '
1:	mv	t1, a0
2:	lbu	t2, (t1)
	beqz	t2, 4f
	lbu	t3, (t0)
	addi	t0, t0, 1
	addi	t1, t1, 1
	beq	t2, t3, 2b
3:	beqz	t3, 8f
	beq	t3, t4, 1b
	lbu	t3, (t0)
	addi	t0, t0, 1
	j	3b

4:	li	a0, 0
5:	lbu	t3, (t0)
	addi	t0, t0, 1
	bleu	t3, t4, 7f
	addi	t2, t3, -'0'
	li	t1, 9
	bleu	t2, t1, 6f
	ori	t2, t3, 0x20		/* lower case */
	addi	t2, t2, -'a'
	li	t1, 5
	bgtu	t2, t1, .Lfail
	addi	t2, t2, 10
6:	slli	a0, a0, 4
	or	a0, a0, t2
	j	5b
7:	ret
8:	jr	s3

/* Prints the text at s2. Then it faults, which leaves a record. */
.Lfail:
	lbu	a0, (s2)
	addi	s2, s2, 1
	beqz	a0, 1f
	li	a7, SBI_PUTCHAR
	ecall
	j	.Lfail
1:	lw	zero, -4(zero)
	j	1b

.Lkernel_key:
	.asciz	"kernel=0x"
.Lprogram_key:
	.asciz	"program=0x"
.Ldtb_key:
	.asciz	"dtb=0x"
.Lno_parameters:
	.asciz	"linux-loader: expected \"kernel=0x... dtb=0x...\" at offset 0x1000\n"
.Lno_kernel:
	.asciz	"linux-loader: no uncompressed RISC-V Image at kernel=\n"
.Lno_tree:
	.asciz	"linux-loader: no 8-byte aligned device tree at dtb=\n"

	/* Loading this ends earlier parameters. It also proves that the code stays clear of them. */
	.org	PARAMETERS
	.byte	0
