/* SPDX-License-Identifier: GPL-2.0-only */
/* The RISC-V port's types and inline functions. core/arch.h says what they are for. */
#ifndef RISCV_PORT_H
#define RISCV_PORT_H

#include "csr.h"
#include "layout.h"

/* The same port also makes the monitor, which runs in M-mode and fences guests with PMP. */
#ifdef CONFIG_MONITOR
#include "model/fence.h"
#define IS_MONITOR true
#else
#define IS_MONITOR false
#endif

#define ARCH_NUM_STATS	     JAILHOUSE_NUM_CPU_STATS
#define ARCH_CPU_STACK_PAGES STACK_PAGES

#define CACHE_ALIGNED __attribute__((aligned(64)))

struct cpu;

/* See guard_begin(). */
struct guard {
	bool has_failed;
	u64 spilled[2];
	u64 vector, sstatus, hstatus;
};

/* What a suspended guest has beside its general registers, as struct jailhouse_registers does. */
struct parked {
	u64 is_user, sstatus, satp, scause, sepc, stval, stvec;
};

/* While a guest runs, sscratch or mscratch points here; otherwise tp does too. The stack lies
 * below. */
struct arch_cpu {
	u64 x[32], pc;
#ifdef CONFIG_MONITOR
	u64 status, unused, trap_info[6]; /* so far, this is OpenSBI's record of a trap */
	u64 board_scratch, board_vector;
	bool has_joined, is_fence_stale, is_under_g_stage;
#endif
	void (*after)(struct cpu *self); /* once C is done with an exception; or NULL */
	struct guard guard;

	/* For the fast paths. */
	u32 *claim;	 /* the register of its context at the PLIC */
	u64 claim_htval; /* how htval names that */
	u32 *guest_file; /* or that of its IMSIC */
	u8 cell_id;
	bool has_soft_irq; /* one that software has made pending is why the guest's line is up */

	u64 alarm, guest_deadline; /* the second only without Sstc */
	u64 native_sie;
	bool keeps_misaligned; /* it has asked the board to delegate those */
	struct parked parked;

	/* For other harts. */
	u32 mail CACHE_ALIGNED;
	u64 hart CACHE_ALIGNED;
	u32 index; /* its context at the PLIC, or its index at the APLIC */

	/* That context, as the guest has written it. */
	u32 is_context_busy;
	u32 threshold;
	u32 enabled[MAX_IRQS / 32];

#ifdef CONFIG_MONITOR
	u64 board_index;
	u32 fence_wanted, fence_promised; /* see arch_flush_tlb() */
	struct fence fence;		  /* as installed */
	struct {
		struct fence fence;
		u64 envcfg, counters, exceptions, irqs; /* the last two as delegated */
	} native;
#endif
};

struct arch_cell {
	u32 sources[MAX_IRQS / 32]; /* those that it owns and the machine has */
	bool is_domain_on;	    /* its view of the APLIC's domaincfg */
#ifdef CONFIG_MONITOR
	struct fence fence; /* under the cell's fault_lock */
	bool opens_context;
#endif
};

extern struct jailhouse_boot boot_info;

#ifdef CONFIG_MONITOR
void arch_relax(void);
u64 arch_ticks(void);
#else
static inline void arch_relax(void)
{
	pause();
}

static inline u64 arch_ticks(void)
{
	return csr_read(time);
}
#endif

static inline u64 arch_ticks_per_ms(void)
{
	return (boot_info.riscv.ticks_per_s + 999) / 1000;
}

#define arch_has_console(console)		false
#define arch_console_write(console, text, size) ((void)0)

/* Sv39x4 and Sv48x4, for harts and for IOMMUs. The platform decides what is cached. */
#define SV39X4_BITS 41
#define SV48X4_BITS 50

#define PTE_VALID   BIT(0)
#define PTE_READ    BIT(1)
#define PTE_WRITE   BIT(2)
#define PTE_EXECUTE BIT(3)
#define PTE_LEAF    (BIT(4) | BIT(6) | BIT(7)) /* user, accessed and dirty */

static inline u32 arch_max_leaf_shift(UNUSED bool for_dma)
{
	return 30;
}

/* Under the monitor, addresses have only as many bits as PMP. */
static inline u32 arch_table_bits(u32 address_bits)
{
	return address_bits > SV39X4_BITS ? SV48X4_BITS : SV39X4_BITS;
}

static inline u32 arch_top_shift(u32 address_bits, UNUSED bool for_dma)
{
	return address_bits - 11;
}

static inline u64 arch_pte_table(pa_t address, UNUSED u32 shift, UNUSED bool for_dma)
{
	return address.raw >> 2 | PTE_VALID;
}

static inline u64 arch_pte_leaf(pa_t address, u64 flags, u32 shift, bool for_dma)
{
	if (!(flags & JAILHOUSE_MEM_READ) || (for_dma && !(flags & JAILHOUSE_MEM_DMA)))
		return 0;
	return arch_pte_table(address, shift, for_dma) | PTE_LEAF | PTE_READ |
	       (flags & JAILHOUSE_MEM_WRITE ? PTE_WRITE : 0) |
	       (flags & JAILHOUSE_MEM_EXECUTE ? PTE_EXECUTE : 0);
}

static inline bool arch_pte_is_table(u64 pte, UNUSED u32 shift, UNUSED bool for_dma)
{
	return (pte & (PTE_VALID | PTE_READ)) == PTE_VALID;
}

static inline pa_t arch_pte_address(u64 pte)
{
	return PA(pte >> 10 << PAGE_SHIFT);
}

void arch_clean_dma_table(const void *start, u64 size);

#endif
