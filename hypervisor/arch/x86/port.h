/* SPDX-License-Identifier: GPL-2.0-only */
/* The x86 port's types and inline functions. core/arch.h says what they are for. */
#ifndef X86_PORT_H
#define X86_PORT_H

#include <jailhouse/x86.h>

#include "fetch.h"
#include "layout.h"
#include "processor.h"
#include "rdt.h"

#define ARCH_NUM_STATS	     JAILHOUSE_NUM_CPU_STATS
#define ARCH_CPU_STACK_PAGES STACK_PAGES

#define CACHE_ALIGNED __attribute__((aligned(64)))
#define PAGE_ALIGNED  __attribute__((aligned(PAGE_SIZE)))

#define NUM_PORTS 0x10000

/* What a guest has beside its general registers, as far as anything but its vendor's code looks. */
struct guest_state {
	u64 rip, rflags, rsp;
	u64 cr0, cr2, cr3, cr4, efer;
	u64 cs_base, fs_base, gs_base;
	struct table_register gdtr, idtr;
	u16 cs, ss, tr, ldtr;
};

/* While a guest runs, the hypervisor's RSP points here, with the stack below. */
struct arch_cpu {
	u64 gpr[NUM_GPRS]; /* the guest's, but for RSP */
	bool has_work;	   /* before the guest goes on; an NMI sets it */
	u32 num_nmis;	   /* that have not been looked at */
	u64 alarm;
	u64 vcpu_address;

	/* For other CPUs. */
	u32 apic_id CACHE_ALIGNED;
	u8 flat_id; /* its logical ID in xAPIC mode */
	bool is_kicked CACHE_ALIGNED;
	bool is_tlb_stale;
	bool is_awake; /* it has joined, and is not suspended */
	u32 num_looks; /* at its NMIs */

	bool has_guest_nmi CACHE_ALIGNED;
	bool is_leaving;
	u32 icr_high;
	struct fetcher fetcher;
	struct guest_state state; /* Linux's as it enters; then of the guest when it last parked */
	u64 linux_tss[2], linux_ldt[2];
	u64 gdt[GDT_ENTRIES];
	struct rdt_cpu rdt;

	/* The VMCS or the VMCB, and the page in which the CPU keeps the hypervisor's state. */
	u8 vcpu[PAGE_SIZE] PAGE_ALIGNED;
	u8 host[PAGE_SIZE];
};

struct arch_cell {
	u8 trapped_ports[3 * PAGE_SIZE] PAGE_ALIGNED; /* SVM reads beyond the last */
	u8 trapped_msrs[2 * PAGE_SIZE];
	u32 pci_address;
	u32 num_mistakes; /* in this run */
	u8 ioapic_indexes[JAILHOUSE_MAX_IOAPICS];
};

void arch_relax(void);

static inline u64 arch_ticks(void)
{
	u32 low, high;

	__asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high));
	return (u64)high << 32 | low;
}

extern u32 tsc_khz, apic_khz;

static inline u64 arch_ticks_per_ms(void)
{
	return tsc_khz;
}

/* EPT, NPT, VT-d's tables and AMD-Vi's differ only in these. */
struct pte_format {
	u64 table;
	u64 level;	    /* times the level of the table that an entry leads to */
	u64 large;	    /* marks a leaf above the last level, if level does not */
	u64 memory, device; /* one of them is in every leaf */
	u64 read, write;    /* nothing is allowed without the first */
	u64 execute, no_execute;
	u32 top_shift;
	u32 max_leaf_shift;
};

/* For CPUs and for DMA. arch_setup() fills them in. */
extern struct pte_format pte_formats[2];

static inline u32 arch_max_leaf_shift(bool for_dma)
{
	return pte_formats[for_dma].max_leaf_shift;
}

static inline u32 arch_table_bits(u32 address_bits)
{
	return address_bits;
}

static inline u32 arch_top_shift(UNUSED u32 address_bits, bool for_dma)
{
	return pte_formats[for_dma].top_shift;
}

static inline u64 arch_pte_leaf(pa_t address, u64 flags, u32 shift, bool for_dma)
{
	const struct pte_format *format = &pte_formats[for_dma];
	u64 pte = address.raw | (flags & JAILHOUSE_MEM_IO ? format->device : format->memory) |
		  (shift > PAGE_SHIFT ? format->large : 0);

	if (for_dma && (~flags & (JAILHOUSE_MEM_DMA | JAILHOUSE_MEM_READ)))
		return 0;
	if (!(flags & JAILHOUSE_MEM_READ))
		return pte;
	return pte | format->read | (flags & JAILHOUSE_MEM_WRITE ? format->write : 0) |
	       (flags & JAILHOUSE_MEM_EXECUTE ? format->execute : format->no_execute);
}

static inline u64 arch_pte_table(pa_t address, u32 shift, bool for_dma)
{
	const struct pte_format *format = &pte_formats[for_dma];

	return address.raw | format->table | format->level * ((shift - PAGE_SHIFT) / 9);
}

static inline bool arch_pte_is_table(u64 pte, u32 shift, bool for_dma)
{
	const struct pte_format *format = &pte_formats[for_dma];

	return shift > PAGE_SHIFT && pte &&
	       (format->level ? pte & 7 * format->level : !(pte & format->large));
}

static inline pa_t arch_pte_address(u64 pte)
{
	return PA(pte & PTE_ADDRESS);
}

extern bool dma_walks_miss_caches;

void arch_clean_dma_table(const void *start, u64 size);

bool arch_has_console(const struct jailhouse_console *console);
void arch_console_write(const struct jailhouse_console *console, const char *text, u64 size);

#endif
