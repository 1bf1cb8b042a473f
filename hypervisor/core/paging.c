// SPDX-License-Identifier: GPL-2.0-only
#include "core/hypervisor.h"
#include "core/paging.h"

#define LEVEL_BITS    9
#define TABLE_ENTRIES BIT(LEVEL_BITS)

struct walk {
	struct cell *cell;
	const struct view *view;
	struct reserve *reserve; /* NULL while only counting */
	u64 new_tables;
	u64 cached_at; /* neighbouring slots mostly lie in one extent */
	struct extent cached;
};

struct table {
	u64 *entries; /* NULL if it is only being counted */
	u64 count;
	u64 base;
	u32 shift;
	bool for_dma;
};

static struct table top_shape(u64 *entries, bool for_dma)
{
	u32 bits = for_dma ? hypervisor.limits.dma_bits
			   : arch_table_bits(hypervisor.limits.address_bits);
	u32 shift = arch_top_shift(bits, for_dma);

	return (struct table){ entries, BIT(MAX(bits, shift) - shift), 0, shift, for_dma };
}

static struct table top_table(const struct cell *cell, bool for_dma)
{
	return top_shape(for_dma ? cell->dma.table : cell->page_table, for_dma);
}

static u64 pages_of(struct table table)
{
	return pages_for(table.count * sizeof(u64));
}

static struct table child_table(struct table parent, u64 index, u64 *entries)
{
	return (struct table){ entries, TABLE_ENTRIES, parent.base + (index << parent.shift),
			       parent.shift - LEVEL_BITS, parent.for_dma };
}

/* The table that a slot leads to; without entries if there is none. */
static struct table child_of(struct table table, u64 index)
{
	bool linked = table.entries &&
		      arch_pte_is_table(table.entries[index], table.shift, table.for_dma);

	return child_table(table, index,
			   linked ? arch_phys_to_virt(arch_pte_address(table.entries[index]))
				  : NULL);
}

static void free_table(struct table table)
{
	if (!table.entries)
		return;
	for (u64 i = 0; i < table.count && table.shift > PAGE_SHIFT; i++)
		free_table(child_of(table, i));
	pool_free(table.entries, pages_of(table));
}

static struct extent extent_at(struct walk *walk, u64 address)
{
	if (address - walk->cached_at >= walk->cached.size) {
		walk->cached = view_at(walk->view, GPA(address));
		walk->cached_at = address;
	}

	struct extent extent = walk->cached;

	extent.pa.raw += address - walk->cached_at;
	extent.size -= address - walk->cached_at;
	return extent;
}

static u32 largest_leaf(struct extent extent, bool for_dma)
{
	if (extent.flags & JAILHOUSE_MEM_NO_HUGEPAGES)
		return PAGE_SHIFT;
	return extent.flags & EXTENT_DIVIDED ? PAGE_SHIFT + LEVEL_BITS
					     : arch_max_leaf_shift(for_dma);
}

/* Sets the entry for a slot, or returns false if the slot needs a table below it. */
static bool leaf_for(struct walk *walk, u64 address, u32 shift, u64 *pte)
{
	struct extent extent = extent_at(walk, address);
	bool for_dma = walk->view->is_for_dma;

	*pte = 0;
	if (extent.size < BIT(shift))
		return shift == PAGE_SHIFT;
	if (!(extent.flags & (EXTENT_PRESENT | EXTENT_LATENT)))
		return true;
	if (shift > PAGE_SHIFT &&
	    (shift > largest_leaf(extent, for_dma) || extent.pa.raw % BIT(shift)))
		return false;
	if (extent_has(extent, 0) && !(extent.flags & EXTENT_SUBPAGE))
		*pte = arch_pte_leaf(extent.pa, extent.flags, shift, for_dma);
	return true;
}

static void clean_entries(struct table table, u64 first, u64 last)
{
	if (HAS_IOMMU && table.for_dma && first <= last)
		arch_clean_dma_table(&table.entries[first], (last + 1 - first) * sizeof(u64));
}

static void set_entry(struct walk *walk, struct table table, u64 index, u64 pte)
{
	struct table former = child_of(table, index);
	u64 *slot = &table.entries[index];

	if (*slot == pte)
		return;
	/* Break before make. A leaf that just goes can wait for the flush at the end. */
	if (*slot && (pte || former.entries) && HAS_IOMMU && walk->view->is_for_dma) {
		/* Only root's are split or joined while in use, and what stays does not move. */
		store_release(*slot, hypervisor.limits.dma_needs_no_break ? pte : 0);
		clean_entries(table, index, index);
		dma_flush(walk->cell);
	} else if (*slot && (pte || former.entries)) {
		store_release(*slot, 0);
		arch_flush_tlb(walk->cell);
	}
	/* The release orders a new table's contents before the link, for the table walkers. */
	store_release(*slot, pte);
	clean_entries(table, index, index);
	free_table(former);
}

/* Has a loop of its own, since a failover waits for each page of a device. */
static void update_pages(struct walk *walk, struct table table, u64 index, u64 last)
{
	while (index <= last) {
		u64 address = table.base + index * PAGE_SIZE, pte;
		u64 end = MIN(index + MAX(extent_at(walk, address).size / PAGE_SIZE, 1), last + 1);

		leaf_for(walk, address, PAGE_SHIFT, &pte);

		/* Every format has the address as a number in some field. */
		u64 step = pte ? arch_pte_table(PA(PAGE_SIZE), PAGE_SHIFT, false) -
					   arch_pte_table(PA(0), PAGE_SHIFT, false)
			       : 0;

		for (; index < end; index++, pte += step) {
			if (pte && table.entries[index])
				set_entry(walk, table, index, pte);
			else
				store_release(table.entries[index], pte);
		}
	}
}

static void update_table(struct walk *walk, struct table table, struct span span)
{
	u64 first = span.first > table.base ? (span.first - table.base) >> table.shift : 0;
	u64 last = MIN((span.last - table.base) >> table.shift, table.count - 1);

	if (table.shift == PAGE_SHIFT) {
		if (walk->reserve) {
			update_pages(walk, table, first, last);
			clean_entries(table, first, last);
		}
		return;
	}

	for (u64 i = first; i <= last && walk->new_tables <= pool.size; i++) {
		struct table child = child_of(table, i);
		u64 pte;

		if (leaf_for(walk, child.base, table.shift, &pte)) {
			if (walk->reserve)
				set_entry(walk, table, i, pte);
		} else if (child.entries) {
			update_table(walk, child, span);
		} else if (walk->reserve) {
			child.entries = reserve_take(walk->reserve);
			clean_entries(child, 0, child.count - 1);
			update_table(walk, child, SPAN_ALL);
			set_entry(walk, table, i,
				  arch_pte_table(arch_virt_to_phys(child.entries), table.shift,
						 table.for_dma));
		} else {
			walk->new_tables++;
			update_table(walk, child, SPAN_ALL);
		}
	}
}

static u64 update(struct cell *cell, struct view view, struct span span, struct reserve *reserve)
{
	struct walk walk = { .cell = cell, .view = &view, .reserve = reserve };

	update_table(&walk, top_table(cell, false), span);
	if (cell_has_dma(cell)) {
		view.is_for_dma = true;
		walk.cached.size = 0;
		update_table(&walk, top_table(cell, true), span);
	}
	return walk.new_tables;
}

u64 paging_count(struct cell *cell, const struct view *view, struct span span)
{
	return config_is_fenced(&cell->config) ? 0 : update(cell, *view, span, NULL);
}

void paging_edit(struct cell *cell, const struct view *view, struct span span,
		 struct reserve *reserve)
{
	if (config_is_fenced(&cell->config))
		arch_fence_set(cell, view);
	else
		update(cell, *view, span, reserve);
}

void paging_flush(const struct cell *cell)
{
	arch_flush_tlb(cell);
	if (cell_has_dma(cell))
		dma_flush(cell);
}

u64 paging_top_pages(bool for_dma)
{
	return pages_of(top_shape(NULL, for_dma));
}

static u64 *new_top_table(bool for_dma, struct jailhouse_diag *why)
{
	u64 pages = paging_top_pages(for_dma), *table = pool_alloc(pages, pages, why);

	if (table && for_dma)
		arch_clean_dma_table(table, pages * PAGE_SIZE);
	return table;
}

bool paging_init(struct cell *cell, struct jailhouse_diag *why)
{
	bool has_streams = cell_is_root(cell) ? HAS_IOMMU && hypervisor.limits.num_streams
					      : config_num_streams(&cell->config);

	if (config_is_fenced(&cell->config))
		return true;
	return (cell->page_table = new_top_table(false, why)) &&
	       (!has_streams || (cell->dma.table = new_top_table(true, why)));
}

void paging_free(struct cell *cell)
{
	free_table(top_table(cell, false));
	if (cell_has_dma(cell))
		free_table(top_table(cell, true));
}
