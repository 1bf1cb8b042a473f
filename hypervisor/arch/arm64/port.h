/* SPDX-License-Identifier: GPL-2.0-only */
/* The arm64 port's types and inline functions. core/arch.h says what they are for. */
#ifndef ARM64_PORT_H
#define ARM64_PORT_H

#include "layout.h"
#include "sysreg.h"

#define ARCH_NUM_STATS	     JAILHOUSE_NUM_CPU_STATS
#define ARCH_CPU_STACK_PAGES 2

#define CACHE_ALIGNED __attribute__((aligned(64)))

/* The EL2 registers as Linux had them. It has set up all the others for EL1, and they stay. */
struct native_el2 {
	u64 vbar;
	u64 sctlr;
	u64 hcr;
	u64 hcrx;
	u64 cptr;
	u64 mdcr;
};

/* What a parked guest has beside its general registers. */
struct parked {
	u64 sp, pc, pstate;
	u64 sctlr, tcr, ttbr0, ttbr1, esr, far, elr;
};

/* While a guest runs, SP_EL2 points here, with the stack below. */
struct arch_cpu {
	u64 x[31];	/* the guest's registers; each exit saves only those that it needs to */
	u64 after;	/* AFTER_* */
	u64 fast_limit; /* INTIDs below it take the fast paths; 0 while any wait in the queue */

	/* For the fast paths of a GICv2. */
	u8 *gicv2_interface;
	u64 distributor_page; /* as HPFAR_EL2 names it */
	u8 interface;	      /* this CPU's bit in ITARGETSR and GICD_SGIR */
	u32 sgi_source;	      /* the number of that bit, where a list register has it */

	/* Read by siblings that send SGIs, and rarely written. */
	u64 sgi_route CACHE_ALIGNED; /* the ICC_SGI1R_EL1 value that sends SGI 0 here */
	u64 sgi_route_mask;	     /* the bits of such a value that have to match */
	struct cpu *sgi_next;

	/*
	 * Non-zero for each virtual SGI that is pending and not yet in a list register. On a GICv2
	 * it has a bit for each source, and so changes atomically.
	 */
	union {
		u8 mail[NUM_SGIS];
		u64 mail_words[NUM_SGIS / 8];
	} CACHE_ALIGNED;

	/* The length of the queue below. Up here, these take fewer instructions to reach. */
	u32 queued CACHE_ALIGNED;

	/* What is in the queue while the guest runs, so that an arrival need not search it. */
	struct {
		u64 irqs[MAX_IRQS / 64];
		u64 urgency; /* of the most urgent one that is pending */
	} left_out;

	/* For each interrupt, what to write to a list register; 0 if disabled or not the cell's. */
	u64 sgi_lrs[NUM_SGIS];
	u64 irq_lrs[FIRST_SPECIAL_INTID];

	/* The cell's CPUs by sgi_slot(). Where two collide or there is none, any of them. */
	struct cpu *sgi_slots[NUM_SGI_SLOTS];

	/* List register values that do not fit into the hardware; while suspended, all of them. */
	u64 queue[FIRST_SPECIAL_INTID + MAX_QUEUED_LPIS + NUM_LRS];

	/* The cell's view of its redistributor. */
	u32 sgis_enabled;
	u32 ppis_latched; /* made pending by a write, not by the line */
	u8 priorities[32];
	bool asleep;

	bool direct;	      /* its cell has direct interrupts */
	bool tlb_stale;	      /* see tlb.c */
	bool stop_unfinished; /* see gic_finish_stop() */
	bool traps_dir;	      /* see gicv2_trap_dir() */

	u8 *redistributor;
	u8 *private_frame; /* the registers of its SGIs and PPIs */
	u32 native_ppi_config;
	u64 period_end; /* of its budget */
	u64 native_pmcr;
	u64 common_events[2]; /* that its PMU counts */
	u32 event_bits;	      /* the width of their numbers; 0 without a PMU fit for budgets */
	u64 alarm;
	struct parked parked;
	u64 mpidr;
	struct native_el2 native;
};

struct arch_cell {
	u32 spis[MAX_IRQS / 32]; /* by INTID: those that it owns and the GIC has */
	bool gic_busy;		 /* one of its CPUs reads or changes the state of interrupts */
	u32 own_ppis;		 /* a mask of those that the hypervisor keeps */
	u32 gicd_typer;
	u32 recalls; /* see direct_recall() */

	/* GICv2 */
	u8 interfaces;	 /* of its CPUs */
	bool dir_mapped; /* may be, that is */
};

static inline void arch_relax(void)
{
	__asm__ volatile("yield" : : : "memory");
}

static inline u64 arch_ticks(void)
{
	isb();
	return read_sysreg(cntpct_el0);
}

#define arch_has_console(console)		false
#define arch_console_write(console, text, size) ((void)0)

static inline u64 arch_ticks_per_ms(void)
{
	/* Some boot firmware leaves the register 0; 24 MHz is the usual rate then. */
	return (read_sysreg(cntfrq_el0) ?: 24000000) / 1000;
}

/* VMSAv8-64 with a 4 KiB granule. */
#define PTE_BLOCK	    1ULL
#define PTE_TABLE_OR_PAGE   3ULL
#define PTE_INNER_SHAREABLE (3ULL << 8)
#define PTE_AF		    BIT(10)
#define PTE_XN		    BIT(54)
#define PTE_ADDRESS	    (BIT(48) - PAGE_SIZE)

#define S2_DEVICE_NGNRE (0x1ULL << 2)
#define S2_WRITE_BACK	(0xfULL << 2)
#define S2_READ		BIT(6)
#define S2_WRITE	BIT(7)

static inline u32 arch_max_leaf_shift(UNUSED bool for_dma)
{
	return 30;
}

static inline u32 arch_table_bits(u32 address_bits)
{
	return address_bits;
}

/* Below 44 bits, stage 2 may not start at level 0: it joins level 1 tables instead. */
static inline u32 arch_top_shift(u32 address_bits, UNUSED bool for_dma)
{
	return address_bits >= 44 ? 39 : 30;
}

static inline u64 arch_pte_leaf(pa_t address, u64 flags, u32 shift, UNUSED bool for_dma)
{
	u64 pte = address.raw | PTE_AF | (shift == PAGE_SHIFT ? PTE_TABLE_OR_PAGE : PTE_BLOCK);

	if (flags & JAILHOUSE_MEM_READ)
		pte |= S2_READ;
	if (flags & JAILHOUSE_MEM_WRITE)
		pte |= S2_WRITE;
	/* Existing Arm configs execute from RAM without saying so. */
	if (!(flags & JAILHOUSE_MEM_IO))
		return pte | S2_WRITE_BACK | PTE_INNER_SHAREABLE;
	/* Only XN keeps speculative instruction fetches away from a device. */
	return pte | S2_DEVICE_NGNRE | (flags & JAILHOUSE_MEM_EXECUTE ? 0 : PTE_XN);
}

static inline u64 arch_pte_table(pa_t address, UNUSED u32 shift, UNUSED bool for_dma)
{
	return address.raw | PTE_TABLE_OR_PAGE;
}

/* Also while a recall has made the entry invalid, since what lies below it may change meanwhile. */
static inline bool arch_pte_is_table(u64 pte, u32 shift, UNUSED bool for_dma)
{
	return shift > PAGE_SHIFT && (pte & PTE_TABLE_OR_PAGE) > PTE_BLOCK;
}

static inline void arch_clean_dma_table(UNUSED const void *start, UNUSED u64 size)
{
}

static inline pa_t arch_pte_address(u64 pte)
{
	return PA(pte & PTE_ADDRESS);
}

#endif
