// SPDX-License-Identifier: GPL-2.0-only
#include "conformance.h"
#include "driver.h"

#define MAX_REACHES 1024

/* Physical addresses that a cell's page tables lead to. */
struct reach {
	u32 id;
	u64 start;
	u64 end;
};

struct comparison {
	u32 id;
	struct run runs[MAX_CUTS];
	u32 num_runs;
	u32 next_run;
	u64 mapped;
};

static struct reach reaches[MAX_REACHES];
static u32 num_reaches;

static void compare_byte(u64 pa)
{
	const struct holding *entry = ledger_find(ledger_now(), pa);
	struct reference_byte byte = reference_byte(pa);

	if (entry->owner != byte.owner || entry->sharers != byte.sharers ||
	    !!(entry->marks & MARK_LENT) != byte.is_lent ||
	    !!(entry->marks & MARK_COLORED) != byte.is_colored)
		FAIL("the ledger gives %#llx to %u and %#llx, not to %u and %#llx", pa,
		     entry->owner, entry->sharers, byte.owner, byte.sharers);
}

static void compare_ledger(void)
{
	u64 cuts[MAX_CUTS];

	for (u32 i = reference_cuts(cuts); i--;)
		compare_byte(cuts[i]);
	ledger_for_each(entry, ledger_now(), span_of_space(JAILHOUSE_SPACE_MEMORY)) {
		compare_byte(entry->key);
	}
	for (u32 cpu = 0; cpu < NUM_CPUS; cpu++)
		EXPECT_EQ(hypervisor.cpus[cpu]->cell->id, reference_cpu_owner(cpu));
	for (u32 irq = 0; irq < MAX_IRQS; irq++)
		EXPECT_EQ(fake_irq_owners[irq], reference_irq_owner(irq));
}

static void compare_holdings(u32 id)
{
	static struct jailhouse_holding holdings[MAX_CUTS];
	u64 count =
		query(JAILHOUSE_REQ_HOLDINGS, id, holdings, sizeof(holdings)) / sizeof(*holdings);
	u64 cuts[MAX_CUTS];

	for (u32 i = reference_cuts(cuts); i--;) {
		struct reference_byte byte = reference_byte(cuts[i]);
		u64 users = byte.sharers | (byte.owner < NUM_CPUS ? BIT(byte.owner) : 0);
		u32 found = ~0U, expected = ~0U;

		for (u64 n = 0; n < count; n++)
			if (holdings[n].space == JAILHOUSE_SPACE_MEMORY &&
			    cuts[i] >= holdings[n].first && cuts[i] <= holdings[n].last)
				found = holdings[n].flags;
		if (users & BIT(id))
			expected = (users != BIT(id) ? JAILHOUSE_HOLDING_SHARED : 0) |
				   (byte.is_lent ? JAILHOUSE_HOLDING_LENT : 0);
		if ((users & BIT(id)) && byte.is_colored)
			expected = JAILHOUSE_HOLDING_COLORED;
		EXPECT_EQ(found, expected);
	}
}

static bool fits_block(const struct run *run, u64 address, u32 shift)
{
	u64 start = address & -BIT(shift);

	return shift <= fake_max_leaf_shift && !(run->flags & MEM(NO_HUGEPAGES)) &&
	       start >= run->start && start + BIT(shift) <= run->end &&
	       (run->pa - run->start) % BIT(shift) == 0;
}

static void note_reach(u32 id, const struct fake_leaf *leaf)
{
	struct reach *last = &reaches[num_reaches ? num_reaches - 1 : 0];

	if (num_reaches && last->id == id && last->end == leaf->pa) {
		last->end += leaf->size;
	} else {
		EXPECT(num_reaches < MAX_REACHES);
		reaches[num_reaches++] = (struct reach){ id, leaf->pa, leaf->pa + leaf->size };
	}
}

static void compare_leaf(const struct fake_leaf *leaf, void *context)
{
	struct comparison *comparison = context;
	const struct run *run = &comparison->runs[comparison->next_run];
	const struct run *end = &comparison->runs[comparison->num_runs];
	u32 shift = __builtin_ctzll(leaf->size);

	for (; run < end && run->end <= leaf->address; run++)
		comparison->next_run++;
	if (run == end || run->is_subpage || leaf->address < run->start ||
	    leaf->address + leaf->size > run->end ||
	    leaf->pa - leaf->address != run->pa - run->start ||
	    leaf->flags != (run->flags & PTE_FLAGS) ||
	    (shift > PAGE_SHIFT && !fits_block(run, leaf->address, shift)))
		FAIL("cell %u maps %#llx to %#llx, size %#llx, flags %#llx", comparison->id,
		     leaf->address, leaf->pa, leaf->size, leaf->flags);
	/* A loan keeps the shape that the tables had before it. */
	if (!run->is_lent && fits_block(run, leaf->address, shift + 9))
		FAIL("cell %u could map %#llx with a larger block", comparison->id, leaf->address);
	comparison->mapped += leaf->size;
	note_reach(comparison->id, leaf);
}

static void compare_tables(const struct cell *cell)
{
	struct comparison comparison = { .id = cell->id };
	u64 mappable = 0;

	comparison.num_runs = reference_runs(cell->id, comparison.runs);
	for (u32 i = 0; i < comparison.num_runs; i++) {
		const struct run *run = &comparison.runs[i];
		u64 first = pages_for(run->start), end = run->end / PAGE_SIZE;

		if (!run->is_subpage && first < end)
			mappable += (end - first) * PAGE_SIZE;
	}
	fake_walk(cell, compare_leaf, &comparison);
	EXPECT_EQ(comparison.mapped, mappable);
}

static void expect_meant_for_both(u64 pa, u32 lower, u32 higher)
{
	struct reference_byte byte = reference_byte(pa);
	bool both_share = !byte.is_colored && (byte.sharers & BIT(higher)) &&
			  (lower == OWNER_ROOT || (byte.sharers & BIT(lower)));

	if (!both_share && !(lower == OWNER_ROOT && byte.is_lent && byte.owner == higher))
		FAIL("cells %u and %u both reach %#llx", lower, higher, pa);
}

static void expect_isolation(void)
{
	u64 cuts[MAX_CUTS];
	u32 num_cuts = reference_cuts(cuts);

	for (const struct reach *a = reaches; a < &reaches[num_reaches]; a++) {
		for (const struct reach *b = a + 1; b < &reaches[num_reaches]; b++) {
			u64 start = MAX(a->start, b->start), end = MIN(a->end, b->end);

			if (a->id == b->id || start >= end)
				continue;
			expect_meant_for_both(start, a->id, b->id);
			for (u32 i = 0; i < num_cuts; i++)
				if (cuts[i] > start && cuts[i] < end)
					expect_meant_for_both(cuts[i], a->id, b->id);
		}
	}
}

void expect_conformance(void)
{
	for (u32 id = 1; id < NUM_CPUS; id++)
		EXPECT_EQ(!!hypervisor.cells[id], reference[id].exists);
	compare_ledger();
	num_reaches = 0;
	for_each_cell(cell) {
		compare_tables(cell);
		compare_holdings(cell->id);
	}
	expect_isolation();
}
