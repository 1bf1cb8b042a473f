// SPDX-License-Identifier: GPL-2.0-only
/*
 * A page-table walker that shares no code with the core's, and the worst TLB that hardware could
 * have: it loads every entry of a cell that has CPUs, and keeps each until it is flushed.
 */
#include <stdlib.h>

#include "core/pool.h"
#include "fake.h"

#define ENTRIES 512

struct table {
	const u64 *entries;
	u64 count;
	u64 base;
	u32 shift;
};

struct cached_table {
	struct cached_table *next;
	struct table table;
	u64 copy[];
};

u32 fake_max_leaf_shift = 30;

/* By cell ID, as hardware tags entries: what one cell leaves, the next with its ID would use. */
static struct cached_table *tlbs[2 * JAILHOUSE_MAX_CELLS];

#define DMA_TAG(id) (JAILHOUSE_MAX_CELLS + (id))

static bool is_allocated(const void *page)
{
	u64 index = ((u64)page - (u64)pool.start) / PAGE_SIZE;

	return index < pool.size && bitmap_test(pool.taken, index);
}

static struct table top_at(const u64 *entries, u32 bits)
{
	u32 shift = arch_top_shift(bits, false);
	struct table top = { entries, BIT(bits - shift), 0, shift };

	EXPECT(arch_virt_to_phys(top.entries).raw % (top.count * sizeof(u64)) == 0);
	/* The hardware goes by physical addresses. */
	for (u64 i = ENTRIES; i < top.count; i += ENTRIES)
		EXPECT(arch_virt_to_phys(top.entries + i).raw ==
		       arch_virt_to_phys(top.entries).raw + i * sizeof(u64));
	return top;
}

static struct table top_of(const struct cell *cell)
{
	return top_at(cell->page_table, hypervisor.limits.address_bits);
}

static struct table dma_top_of(const struct cell *cell)
{
	return top_at(cell->dma.table, hypervisor.limits.dma_bits);
}

static struct table below(struct table table, u64 index)
{
	pa_t address = arch_pte_address(table.entries[index]);

	EXPECT(table.shift > PAGE_SHIFT && !page_offset(address.raw));
	EXPECT(is_allocated(arch_phys_to_virt(address)));
	return (struct table){ arch_phys_to_virt(address), ENTRIES,
			       table.base + (index << table.shift), table.shift - 9 };
}

static struct fake_leaf leaf_of(struct table table, u64 index)
{
	u64 pte = table.entries[index];
	struct fake_leaf leaf = { table.base + (index << table.shift), BIT(table.shift),
				  arch_pte_address(pte).raw, pte & PTE_FLAGS };

	EXPECT(pte >> PTE_SHIFT_AT == (PTE_LEAF >> PTE_SHIFT_AT | table.shift));
	EXPECT(table.shift <= fake_max_leaf_shift && leaf.pa % leaf.size == 0);
	return leaf;
}

static bool translate(struct table table, u64 address, struct fake_leaf *leaf)
{
	for (;;) {
		u64 index = (address - table.base) >> table.shift;

		if (index >= table.count || !table.entries[index])
			return false;
		if (!(table.entries[index] & PTE_TABLE)) {
			*leaf = leaf_of(table, index);
			return true;
		}
		table = below(table, index);
	}
}

bool fake_translate(const struct cell *cell, u64 address, struct fake_leaf *leaf)
{
	return translate(top_of(cell), address, leaf);
}

bool fake_translate_dma(const struct cell *cell, u64 address, struct fake_leaf *leaf)
{
	return translate(dma_top_of(cell), address, leaf);
}

static u64 walk(struct table table, fake_visitor_t *visitor, void *context)
{
	u64 pages = pages_for(table.count * sizeof(u64));

	for (u64 i = 0; i < table.count && (visitor || table.shift > PAGE_SHIFT); i++) {
		if (table.entries[i] & PTE_TABLE) {
			pages += walk(below(table, i), visitor, context);
		} else if (table.entries[i] && visitor) {
			struct fake_leaf leaf = leaf_of(table, i);

			visitor(&leaf, context);
		}
	}
	return pages;
}

u64 fake_walk(const struct cell *cell, fake_visitor_t *visitor, void *context)
{
	return walk(top_of(cell), visitor, context);
}

u64 fake_walk_dma(const struct cell *cell, fake_visitor_t *visitor, void *context)
{
	return cell->dma.table ? walk(dma_top_of(cell), visitor, context) : 0;
}

static void load(u32 id, struct table table)
{
	struct cached_table *cached = malloc(sizeof(*cached) + table.count * sizeof(u64));

	cached->next = tlbs[id];
	cached->table = table;
	memcpy(cached->copy, table.entries, table.count * sizeof(u64));
	tlbs[id] = cached;
	for (u64 i = 0; i < table.count && table.shift > PAGE_SHIFT; i++)
		if (table.entries[i] & PTE_TABLE)
			load(id, below(table, i));
}

static void compare(u32 id, const struct cached_table *cached, bool flushing)
{
	const struct table *table = &cached->table;

	if (!is_allocated(table->entries))
		FAIL("cell %u: the table for %#llx was freed before a flush", id, table->base);
	if (!memcmp(cached->copy, table->entries, table->count * sizeof(u64)))
		return;
	for (u64 i = 0; i < table->count; i++) {
		u64 before = cached->copy[i], now = table->entries[i];
		bool needs_break = id < DMA_TAG(0) || !hypervisor.limits.dma_needs_no_break;

		if (before && now != before && ((now && needs_break) || !flushing))
			FAIL("cell %u: %s at %#llx", id, now ? "no break before make" : "no flush",
			     table->base + (i << table->shift));
	}
}

static void reload(u32 id, const struct cell *cell, bool flushing)
{
	while (tlbs[id]) {
		struct cached_table *cached = tlbs[id];

		compare(id, cached, flushing);
		tlbs[id] = cached->next;
		free(cached);
	}
	if (cell && id < DMA_TAG(0) && cell->first_cpu)
		load(id, top_of(cell));
	if (cell && id >= DMA_TAG(0) && fake_has_streams(cell->id))
		load(id, dma_top_of(cell));
}

void fake_flush_dma(u32 id)
{
	reload(DMA_TAG(id), hypervisor.cells[id], true);
}

void arch_fence_set(UNUSED struct cell *cell, UNUSED const struct view *view)
{
	FAIL("this machine has no PMP");
}

void arch_flush_tlb(const struct cell *cell)
{
	reload(cell->id, cell, true);
	fake_preempt();
}

void fake_tlb_check(void)
{
	for (u32 id = 0; id < JAILHOUSE_MAX_CELLS; id++) {
		reload(id, hypervisor.cells[id], false);
		reload(DMA_TAG(id), hypervisor.cells[id], false);
	}
}
