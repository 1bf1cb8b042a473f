/* SPDX-License-Identifier: GPL-2.0-only */
/* Zeroing the registers that C does not have. */
#include "asm.inc"

.macro return_if_trapped
	lbu	t0, CPU_GUARD_FAILED(tp)
	beqz	t0, 1f
	ret
1:
.endm

	.text
/* A single-precision move fills the rest of a wider register with ones. */
function scrub_fp
	.option	arch, +f
	fscsr	zero
	return_if_trapped
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	fmv.w.x	f\n, zero
	.endr
	ret

function scrub_vectors
	.option	arch, +v
	vsetvli	t0, zero, e8, m8, tu, mu
	return_if_trapped
	.irp	n, 0, 8, 16, 24
	vmv.v.i	v\n, 0
	.endr
	csrw	vcsr, zero
	li	t0, -1
	vsetvl	zero, zero, t0	/* no valid type, and a length of 0 */
	ret
