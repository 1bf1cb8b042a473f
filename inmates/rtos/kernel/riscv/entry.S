/* SPDX-License-Identifier: BSD-2-Clause */
/* The trap vector and switches. sscratch is 0 in the kernel, and else the end of its stack. */
#define FRAME_PC     (32 * 8)
#define FRAME_STATUS (33 * 8)
#define FRAME_SIZE   (34 * 8)

#define SCRATCH	  1, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31 /* and t0 */
#define PRESERVED 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27

.macro function name
	.balign	4
	.globl	\name
	.type	\name, %function
\name:
.endm

.macro registers op, numbers:vararg
	.irp	n, \numbers
	\op	x\n, \n * 8(sp)
	.endr
.endm

.macro save_return_state
	csrr	t0, sepc
	csrr	t1, sstatus
	sd	t0, FRAME_PC(sp)
	sd	t1, FRAME_STATUS(sp)
.endm

.macro restore_return_state
	ld	t0, FRAME_PC(sp)
	ld	t1, FRAME_STATUS(sp)
	csrw	sstatus, t1
	csrw	sepc, t0
.endm

/* Any conditional store ends a reservation that another thread has made. */
.macro end_reservation
	sc.d	zero, zero, (sp)
.endm

	.text
function rt_vector
	csrrw	sp, sscratch, sp
	bnez	sp, from_program
	csrrw	sp, sscratch, sp
	addi	sp, sp, -FRAME_SIZE
	registers sd, 5
	csrr	t0, scause
	bgez	t0, kernel_exception
	registers sd, SCRATCH
	mv	a0, t0
	save_return_state
	call	port_interrupt
	restore_return_state
	end_reservation
	registers ld, 5, SCRATCH
	addi	sp, sp, FRAME_SIZE
	sret

kernel_exception:
	registers ld, 5
	addi	sp, sp, FRAME_SIZE
	j	inmate_vector

from_program:
	addi	sp, sp, -FRAME_SIZE
	registers sd, 3, 4, 5, SCRATCH, PRESERVED
	csrrw	t0, sscratch, zero
	sd	t0, 2 * 8(sp)
	save_return_state
	lla	tp, boot_cpu
	mv	a0, sp
	call	port_trap
	mv	a0, sp
function port_enter_program
	mv	sp, a0
	addi	t0, sp, FRAME_SIZE
	csrw	sscratch, t0
	restore_return_state
	end_reservation
	registers ld, 3, 4, 5, SCRATCH, PRESERVED, 2
	sret

function port_switch
	addi	sp, sp, -28 * 8
	registers sd, 1, PRESERVED
	sd	sp, (a0)
	mv	sp, a1
	registers ld, 1, PRESERVED
	addi	sp, sp, 28 * 8
	ret

.macro floats op
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\op	f\n, \n * 8(a0)
	.endr
.endm

function port_fpu_save
	floats	fsd
	frcsr	t0
	sd	t0, 32 * 8(a0)
	ret

function port_fpu_load
	floats	fld
	ld	t0, 32 * 8(a0)
	fscsr	t0
	ret
