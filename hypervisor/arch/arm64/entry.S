/* SPDX-License-Identifier: GPL-2.0-only */
/* The image header, and the ways into and out of EL2. <jailhouse/boot.h> has the protocol. */
#include <jailhouse/boot.h>

#include "asm.inc"

#define BOOT_STACK_SIZE	0x2000
/* The EL2 tables, the root cell, and root's tables on an ordinary board. */
#define FIXED_SIZE	0x40000

/* Attribute 0 is write-back memory, attribute 1 Device-nGnRE. */
#define MAIR		0x04ff
/* The RES1 bits, and M, C, SA, I and WXN. */
#define SCTLR_ON	(0x30c50830 | 1 << 0 | 1 << 2 | 1 << 3 | 1 << 12 | 1 << 19)
#define ENODEV		19

	.section .entry, "ax"

	.ascii	JAILHOUSE_IMAGE_SIGNATURE
	.long	JAILHOUSE_IMAGE_REVISION
	.long	ARCHITECTURE
	.long	entry - . + 16
	.long	log_offset
	.long	boot_offset
	.long	FIXED_SIZE
	.long	CPU_SIZE
	.long	file_size

/* From the hyp stub, with the MMU off: x0 is the operation, x1 the CPU. */
function entry
	cbnz	x0, join

	adr_far	x0, boot_stack + BOOT_STACK_SIZE
	mov	sp, x0
	mrs	x1, vbar_el2
	mrs	x2, sctlr_el2
	stp	x1, x2, [sp, #-32]!
	str	x30, [sp, #16]
	adr	x0, mmu_off
	bl	mmu_bootstrap
	tbnz	w0, #0, 1f
	ldr	x30, [sp, #16]
	mov	x0, #-ENODEV
	exception_return

1:	bl	mmu_on
	adr_far	x0, boot_stack + BOOT_STACK_SIZE - 32
	mov	sp, x0
	msr	tpidr_el2, xzr
	bl	arm64_setup
	ldp	x1, x2, [sp]
	ldr	x30, [sp, #16]
	b	leave_el2

/* Other CPUs have their caches on by now, so nothing may be written before this one has. */
join:
	mov	w0, w1
	mov	x15, x30
	mrs	x16, vbar_el2
	mrs	x17, sctlr_el2
	msr	tpidr_el2, x0
	bl	mmu_on
	adr_far	x1, hypervisor + HYPERVISOR_CPUS
	ldr	x0, [x1, x0, lsl #3]
	mov	sp, x0
	str	x15, [sp, #240]
	mov	x1, x16
	mov	x2, x17
	bl	arm64_join
	ldr	x30, [sp, #240]
	mov	x0, #0
	exception_return

/* Returns to the caller's virtual address. Changes x1 to x3. */
mmu_on:
	adr_far	x1, el2_translation
	ldp	x2, x3, [x1]
	msr	ttbr0_el2, x2
	msr	tcr_el2, x3
	mov	x2, #MAIR
	msr	mair_el2, x2
	ldr	x2, =vectors
	msr	vbar_el2, x2
	isb
	/* An earlier firmware may have left entries for these addresses. */
	tlbi	alle2
	ic	iallu
	dsb	nsh
	isb
	ldr	x2, =SCTLR_ON
	msr	sctlr_el2, x2
	isb
	and	x30, x30, #0xfff
	mov	x2, #FIRMWARE_BASE
	add	x30, x30, x2
	ret

/* Hands EL2 back to the stub: x1 is its VBAR_EL2, x2 its SCTLR_EL2. Changes x3. */
function leave_el2
	adr_far	x3, el2_translation
	ldr	x3, [x3, #16]
	br	x3

mmu_off:
	dsb	sy
	msr	sctlr_el2, x2
	msr	vbar_el2, x1
	isb
	tlbi	alle2
	dsb	nsh
	exception_return

	.ltorg

	.bss
	.balign	64
boot_stack:
	.skip	BOOT_STACK_SIZE
