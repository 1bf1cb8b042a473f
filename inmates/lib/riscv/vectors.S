/* SPDX-License-Identifier: BSD-2-Clause */
/* The trap vector. */
#include <asm/csr.h>

#include "port.h"

/* Apply ld or sd to the registers that a C function may change, and to the others. */
.macro scratch_registers op
	.irp	n, 1, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31
	\op	x\n, \n * 8(sp)
	.endr
.endm

.macro preserved_registers op
	.irp	n, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27
	\op	x\n, \n * 8(sp)
	.endr
.endm

	.text
	.balign	4
	.globl	stamping_vector, inmate_vector
stamping_vector:
	csrr	gp, time
inmate_vector:
	addi	sp, sp, -FRAME_SIZE
	scratch_registers sd
	/* On the stack, these survive a nested trap. */
	csrr	t0, sepc
	csrr	t1, sstatus
	sd	t0, FRAME_SEPC(sp)
	sd	t1, FRAME_SSTATUS(sp)
	csrr	a0, scause
	bgez	a0, exception
	call	irq_dispatch
resume:
	ld	t0, FRAME_SEPC(sp)
	ld	t1, FRAME_SSTATUS(sp)
	csrw	sstatus, t1
	csrw	sepc, t0
	scratch_registers ld
	addi	sp, sp, FRAME_SIZE
	sret

exception:
	preserved_registers sd
	addi	t0, sp, FRAME_SIZE
	csrr	t1, stval
	sd	zero, 0 * 8(sp)
	sd	t0, 2 * 8(sp)
	sd	gp, 3 * 8(sp)
	sd	tp, 4 * 8(sp)
	sd	a0, FRAME_SCAUSE(sp)
	sd	t1, FRAME_STVAL(sp)
	mv	a0, sp
	call	exception_dispatch
	preserved_registers ld
	j	resume
