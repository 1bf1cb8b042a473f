/* SPDX-License-Identifier: GPL-2.0-only */
/* The fake port's types and page-table format. core/arch.h says what they are for. */
#ifndef FAKE_PORT_H
#define FAKE_PORT_H

#define ARCH_NUM_STATS	     5
#define ARCH_CPU_STACK_PAGES 1

/* The simulated hardware keeps its state outside the hypervisor's memory. */
struct arch_cpu {
	u64 hardware_id;
};

struct arch_cell {
	u32 num_cpus; /* when the port was last told */
	u32 stops;
	u32 recalls;
};

void arch_relax(void);
u64 arch_ticks(void);

#define arch_has_console(console)		false
#define arch_console_write(console, text, size) ((void)0)

static inline u64 arch_ticks_per_ms(void)
{
	return 1000;
}

/* Unlike any real format, so that the core cannot lean on one. A leaf says how much it covers. */
#define PTE_FLAGS \
	(JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE | JAILHOUSE_MEM_IO)
#define PTE_ADDRESS_AT	 5
#define PTE_ADDRESS_BITS 48
#define PTE_SHIFT_AT	 56
#define PTE_TABLE	 BIT(62)
#define PTE_LEAF	 BIT(63)

extern u32 fake_max_leaf_shift;

static inline u32 arch_max_leaf_shift(UNUSED bool for_dma)
{
	return fake_max_leaf_shift;
}

static inline u32 arch_table_bits(u32 address_bits)
{
	return address_bits;
}

/* Three levels, with up to 16 top tables side by side; or four. */
static inline u32 arch_top_shift(u32 address_bits, UNUSED bool for_dma)
{
	return address_bits > 43 ? 39 : 30;
}

static inline u64 arch_pte_leaf(pa_t address, u64 flags, u32 shift, UNUSED bool for_dma)
{
	return PTE_LEAF | (u64)shift << PTE_SHIFT_AT | address.raw << PTE_ADDRESS_AT |
	       (flags & PTE_FLAGS);
}

static inline u64 arch_pte_table(pa_t address, UNUSED u32 shift, UNUSED bool for_dma)
{
	return PTE_TABLE | address.raw << PTE_ADDRESS_AT;
}

static inline bool arch_pte_is_table(u64 pte, u32 shift, UNUSED bool for_dma)
{
	(void)shift;
	return pte & PTE_TABLE;
}

static inline void arch_clean_dma_table(UNUSED const void *start, UNUSED u64 size)
{
}

static inline pa_t arch_pte_address(u64 pte)
{
	return PA(pte >> PTE_ADDRESS_AT & (BIT(PTE_ADDRESS_BITS) - 1));
}

#endif
