/* SPDX-License-Identifier: BSD-2-Clause */

/* Applies ld1 or st1 to all vector registers, at the address in `base`. */
.macro vectors op, base
	\op	{v0.2d-v3.2d}, [\base], #64
	\op	{v4.2d-v7.2d}, [\base], #64
	\op	{v8.2d-v11.2d}, [\base], #64
	\op	{v12.2d-v15.2d}, [\base], #64
	\op	{v16.2d-v19.2d}, [\base], #64
	\op	{v20.2d-v23.2d}, [\base], #64
	\op	{v24.2d-v27.2d}, [\base], #64
	\op	{v28.2d-v31.2d}, [\base], #64
.endm

/*
 * void fpu_hold(const struct fpu *in, struct fpu *out, volatile unsigned long *turn,
 *		 unsigned long me);
 *
 * Its caller is compiled without those registers, so none has to be preserved.
 */
	.text
	.globl	fpu_hold
fpu_hold:
	vectors	ld1, x0
	ldp	x4, x5, [x0]
	msr	fpcr, x4
	msr	fpsr, x5

	str	x3, [x2]
1:	yield
	ldr	x4, [x2]
	cmp	x4, x3
	b.eq	1b

	vectors	st1, x1
	mrs	x4, fpcr
	mrs	x5, fpsr
	stp	x4, x5, [x1]
	ret
