/* SPDX-License-Identifier: GPL-2.0-only */
/* The image header, and the ways from and to native Linux. <jailhouse/boot.h> has the protocol. */
#include "header.inc"

	image_header

function entry
	lla	t0, setup_cpu
	beqz	a0, 1f
	lla	t0, hypervisor + HYPERVISOR_CPUS
	slli	t1, a1, 3
	add	t0, t0, t1
	ld	t0, (t0)
1:	other_registers sd, t0
	sd	sp, X(2)(t0)
	sd	a3, CPU_PC(t0)
	mv	sp, t0
	mv	tp, t0
	mv	a1, a2
	beqz	a0, setup
	mv	a0, sp
	call	riscv_join
	j	resume_guest

setup:	relocate
	mv	a0, sp
	tail	riscv_setup

/* Linux's tables do not map this code, so the fetch after the switch traps to where it goes on. */
function return_natively
	mv	t0, a0
	mv	t1, a1
	other_registers ld, t0
	ld	sp, X(2)(t0)
	ld	t0, CPU_PC(t0)
	csrw	stvec, t0
	sfence.vma
	csrw	satp, t1
	jr	t0

	setup_stack
