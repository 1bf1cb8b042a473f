/* SPDX-License-Identifier: GPL-2.0-only */
/* The image header, and the ways between the guest and M-mode. */
#include "header.inc"

	image_header

/* It keeps to the C convention, and moves to a stack that has room. */
function entry
	addi	sp, sp, -32
	sd	ra, 0(sp)
	sd	s0, 8(sp)
	sd	tp, 16(sp)
	mv	s0, sp
	beqz	a2, setup
	call	monitor_join
	j	return
setup:	relocate
	lla	sp, setup_cpu
	mv	tp, sp
	call	monitor_setup
return:	mv	sp, s0
	ld	ra, 0(sp)
	ld	s0, 8(sp)
	ld	tp, 16(sp)
	addi	sp, sp, 32
	ret

	.text

.macro take_traps
	lla	t0, monitor_vector
	csrw	mtvec, t0
	csrw	mscratch, a0
.endm

.macro restore_guest
	mv	sp, a0
	other_registers ld, sp
	ld	t0, X(5)(sp)
	ld	t1, X(6)(sp)
	ld	sp, X(2)(sp)
.endm

/* While C runs, mscratch and mtvec are OpenSBI's, so that it can be called and can trap. */
function monitor_vector
	csrrw	sp, mscratch, sp
	sd	t0, X(5)(sp)
	sd	t1, X(6)(sp)
	other_registers sd, sp
	ld	t0, CPU_BOARD_SCRATCH(sp)
	csrrw	t0, mscratch, t0
	sd	t0, X(2)(sp)
	ld	t0, CPU_BOARD_VECTOR(sp)
	csrw	mtvec, t0
	csrr	t0, mepc
	sd	t0, CPU_PC(sp)
	li	t0, MSTATUS_MDT
	csrrc	t0, mstatus, t0
	sd	t0, CPU_STATUS(sp)
	mv	tp, sp
	mv	a0, sp
	csrr	a1, mcause
	call	monitor_trap
	mv	a0, sp
function resume_guest
	take_traps
function resume_natively
	ld	t0, CPU_PC(a0)
	csrw	mepc, t0
	ld	t0, CPU_STATUS(a0)
	csrw	mstatus, t0
	restore_guest
	mret

function resume_by_sret
	take_traps
	restore_guest
	sret

	guard_handler mepc, mret

	setup_stack
