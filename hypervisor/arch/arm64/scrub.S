/* SPDX-License-Identifier: GPL-2.0-only */
/* Zeroing the registers that can only be named in an instruction. */
#include "asm.inc"

#define SIXTEEN 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15

	.arch	armv8.2-a+sve
	.text

/* Writing a vector register zeroes the rest of the SVE register around it. */
function scrub_fp
	.irp	n, SIXTEEN,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	movi	v\n\().2d, #0
	.endr
	msr	fpcr, xzr
	msr	fpsr, xzr
	ret

function scrub_sve
	.irp	n, SIXTEEN
	pfalse	p\n\().b
	.endr
	wrffr	p0.b
	ret

/* w0 breakpoints and w1 watchpoints. */
function scrub_debug
	.irp	n, SIXTEEN
	cmp	w0, #\n
	b.ls	1f
	msr	dbgbcr\n\()_el1, xzr
	msr	dbgbvr\n\()_el1, xzr
1:	cmp	w1, #\n
	b.ls	2f
	msr	dbgwcr\n\()_el1, xzr
	msr	dbgwvr\n\()_el1, xzr
2:
	.endr
	ret

/* w0 list registers. */
function scrub_lrs
	.irp	n, SIXTEEN
	cmp	w0, #\n
	b.ls	1f
	msr	ich_lr\n\()_el2, xzr
	.endr
1:	ret
