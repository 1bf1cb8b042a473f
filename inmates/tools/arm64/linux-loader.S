/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Enters Linux as its Documentation/arch/arm64/booting.rst asks. It runs at the cell's reset
 * address, whatever that is, and finds "kernel=0x... dtb=0x..." 0x1000 bytes further on.
 *
 * A cell starts at EL1 with the MMU and caches off and all exceptions masked, and its RAM has been
 * cleaned and invalidated to the point of coherency. That leaves the instruction cache and the
 * registers. With the MMU off all data is Device memory, so every access here is aligned.
 */
#define PARAMETERS	 0x1000
#define IMAGE_MAGIC_AT	 0x38
#define HC_CONSOLE_PUTC	 8

	.text
.Lstart:
	adr	x0, .Lkernel_key
	bl	.Lparameter
	mov	x19, x0
	adr	x0, .Ldtb_key
	bl	.Lparameter
	mov	x20, x0

	adr	x21, .Lno_kernel
	tst	x19, #3
	b.ne	.Lfail
	ldr	w0, [x19, #IMAGE_MAGIC_AT]
	ldr	w1, .Limage_magic
	cmp	w0, w1
	b.ne	.Lfail

	adr	x21, .Lno_tree
	tst	x20, #7
	b.ne	.Lfail
	ldr	w0, [x20]
	ldr	w1, .Ltree_magic
	cmp	w0, w1
	b.ne	.Lfail

	ic	iallu
	dsb	nsh
	isb
	mov	x0, x20
	mov	x1, xzr
	mov	x2, xzr
	mov	x3, xzr
	br	x19

/* Returns in x0 the hexadecimal number after the key at x0, which must begin a word. */
.Lparameter:
	adr	x21, .Lno_parameters
	adr	x1, .Lstart + PARAMETERS
1:	mov	x2, x0
2:	ldrb	w3, [x2], #1
	cbz	w3, 4f
	ldrb	w4, [x1], #1
	cmp	w3, w4
	b.eq	2b
3:	cbz	w4, .Lfail
	cmp	w4, #' '
	b.eq	1b
	ldrb	w4, [x1], #1
	b	3b

4:	mov	x0, xzr
5:	ldrb	w4, [x1], #1
	cmp	w4, #' '
	b.ls	7f
	sub	w3, w4, #'0'
	cmp	w3, #9
	b.ls	6f
	orr	w3, w4, #0x20		/* lower case */
	sub	w3, w3, #'a'
	cmp	w3, #5
	b.hi	.Lfail
	add	w3, w3, #10
6:	orr	x0, x3, x0, lsl #4
	b	5b
7:	ret

/* Prints the text at x21 if the cell may. Then it faults, which leaves a record in any case. */
.Lfail:
	ldrb	w1, [x21], #1
	cbz	w1, 1f
	mov	x0, #HC_CONSOLE_PUTC
	hvc	#0x4a48
	b	.Lfail
1:	hvc	#0
	b	1b

.Limage_magic:
	.ascii	"ARM\x64"
.Ltree_magic:
	.byte	0xd0, 0x0d, 0xfe, 0xed
.Lkernel_key:
	.asciz	"kernel=0x"
.Ldtb_key:
	.asciz	"dtb=0x"
.Lno_parameters:
	.asciz	"linux-loader: expected \"kernel=0x... dtb=0x...\" at offset 0x1000\n"
.Lno_kernel:
	.asciz	"linux-loader: no uncompressed arm64 Image at kernel=\n"
.Lno_tree:
	.asciz	"linux-loader: no 8-byte aligned device tree at dtb=\n"

	/* Loading this ends earlier parameters. It also proves that the code stays clear of them. */
	.org	PARAMETERS
	.byte	0
