/* SPDX-License-Identifier: GPL-2.0-only */
/* The image header, and the ways from and to native Linux. <jailhouse/boot.h> has the protocol. */
#include <jailhouse/boot.h>

#include "asm.inc"

/* The root cell, and its tables on an ordinary board. */
#define FIXED_SIZE	0x40000

#define RELOCATION_SIZE	24

	.section .entry, "ax"
header:	.ascii	JAILHOUSE_IMAGE_SIGNATURE
	.long	JAILHOUSE_IMAGE_REVISION
	.long	ARCHITECTURE
	.long	entry - header
	.long	shared_log - header
	.long	boot_info - header
	.long	FIXED_SIZE
	.long	CPU_SIZE
	.long	file_end - header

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

/* Each relocation is a place, a kind and a value. The linker leaves empty ones at the end. */
setup:	lla	t0, relocations
	lla	t1, relocations_end
	lla	t2, header
	li	t3, FIRMWARE_BASE
	sub	t2, t2, t3
1:	ld	t3, 0(t0)
	ld	t4, 16(t0)
	beqz	t3, 2f
	add	t3, t3, t2
	add	t4, t4, t2
	sd	t4, (t3)
2:	addi	t0, t0, RELOCATION_SIZE
	bltu	t0, t1, 1b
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

	.bss
	.balign	64
	.skip	STACK_PAGES * 4096
setup_cpu:
	.skip	CPU_BYTES
