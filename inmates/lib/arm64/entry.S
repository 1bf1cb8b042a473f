/* SPDX-License-Identifier: BSD-2-Clause */
/* From a CPU's reset state to C with caches on. */
#include "port.h"

#define CPACR_FPEN	(3 << 20)
#define SCTLR_RES1	0x30d00800
#define SCTLR_M		(1 << 0)
#define SCTLR_C		(1 << 2)
#define SCTLR_SA	(1 << 3)
#define SCTLR_I		(1 << 12)
#define SCTLR_NTWI	(1 << 16)
#define SCTLR_NTWE	(1 << 18)

/* 4 KiB pages; cached, inner-shareable walks; nothing through TTBR1. */
#define TCR_T0SZ	(64 - ADDRESS_BITS)
#define TCR_WALK	((1 << 8) | (1 << 10) | (3 << 12))
#define TCR_NO_TTBR1	((TCR_T0SZ << 16) | (1 << 23) | (2 << 30))
#define TCR_IPS_SHIFT	32
#define PARANGE_48_BITS	5

.macro address_of reg, symbol
	adrp	\reg, \symbol
	add	\reg, \reg, :lo12:\symbol
.endm

	.section .boot, "ax"

	.globl	inmate_entry
inmate_entry:
	bl	cpu_setup

	/* Until the MMU is on, stores bypass the caches. No old line may be evicted over them. */
	address_of x19, image_start
	address_of x20, stack_top
	mov	x0, x19
	sub	x1, x20, x19
	bl	cache_flush

	address_of x0, bss_start
	address_of x1, bss_end
1:	stp	xzr, xzr, [x0], #16
	cmp	x0, x1
	b.lo	1b

	mov	sp, x20
	address_of x0, boot_cpu
	msr	tpidr_el1, x0
	bl	paging_init

	/* Nor may a line that was fetched meanwhile, through another mapping, hide them. */
	address_of x1, heap_pos
	ldr	x1, [x1]
	mov	x0, x19
	sub	x1, x1, x19
	bl	cache_flush

	bl	mmu_enable
	b	inmate_start

/* x0 is a struct cpu. It may be in another CPU's cache, so it is read only with the MMU on. */
	.globl	secondary_entry
secondary_entry:
	mov	x19, x0
	bl	cpu_setup
	bl	mmu_enable
	ldr	x0, [x19]
	mov	sp, x0
	msr	tpidr_el1, x19
	mov	x0, x19
	b	secondary_start

cpu_setup:
	msr	daifset, #0xf
	msr	spsel, #1
	address_of x0, inmate_vectors
	msr	vbar_el1, x0
	mov	x0, #CPACR_FPEN
	msr	cpacr_el1, x0
	isb
	mov	x29, #0
	ret

mmu_enable:
	mov	x0, #MAIR_VALUE
	msr	mair_el1, x0

	mrs	x1, id_aa64mmfr0_el1
	and	x1, x1, #0xf
	mov	x2, #PARANGE_48_BITS
	cmp	x1, x2
	csel	x1, x1, x2, lo
	ldr	x0, =TCR_T0SZ | TCR_WALK | TCR_NO_TTBR1
	orr	x0, x0, x1, lsl #TCR_IPS_SHIFT
	msr	tcr_el1, x0

	adrp	x0, root_table
	msr	ttbr0_el1, x0
	isb
	tlbi	vmalle1
	ic	iallu
	dsb	nsh
	isb

	ldr	x0, =SCTLR_RES1 | SCTLR_M | SCTLR_C | SCTLR_SA | SCTLR_I | SCTLR_NTWI | SCTLR_NTWE
	msr	sctlr_el1, x0
	isb
	ret

/* void cache_flush(const void *start, unsigned long size); it needs no stack. */
	.globl	cache_flush
cache_flush:
	cbz	x1, 2f
	mrs	x2, ctr_el0
	ubfx	x2, x2, #16, #4		/* DminLine: the log2 of a line's words */
	mov	x3, #4
	lsl	x2, x3, x2
	add	x1, x0, x1
	sub	x3, x2, #1
	bic	x0, x0, x3
	dsb	sy
1:	dc	civac, x0
	add	x0, x0, x2
	cmp	x0, x1
	b.lo	1b
	dsb	sy
2:	ret

	.section .stack, "aw", %nobits
	.balign	16
	.space	CONFIG_INMATE_STACK_SIZE
