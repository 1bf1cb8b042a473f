/* SPDX-License-Identifier: GPL-2.0-only */
/* What the hypervisor's entry and the monitor's have in common. */
#include <jailhouse/boot.h>

#include "asm.inc"

/* The root cell, and its tables on an ordinary board. */
#define FIXED_SIZE	0x40000
#define RELOCATION_SIZE	24

.macro image_header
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
.endm

/* Each relocation is a place, a kind and a value. The linker leaves empty ones at the end. */
.macro relocate
	lla	t0, relocations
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
.endm

.macro setup_stack
	.bss
	.balign	64
	.skip	STACK_PAGES * 4096
setup_cpu:
	.skip	CPU_BYTES
.endm
