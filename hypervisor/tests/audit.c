// SPDX-License-Identifier: GPL-2.0-only
#include "allocations.h"
#include "audit.h"

static void audit_colors(const struct holding *entry)
{
	u64 taken = 0;

	EXPECT(entry->owner == OWNER_NOBODY && entry->sharers);
	for (u64 left = entry->sharers; left; left &= left - 1) {
		u64 colors = hypervisor.cells[__builtin_ctzll(left)]->config.colors;

		EXPECT(colors && !(colors & taken));
		taken |= colors;
	}
}

static void audit_own_memory(const struct holding *entry)
{
	EXPECT_EQ(!!entry->sharers, !!(entry->marks & MARK_SERVED));
	if (!entry->sharers)
		return;
	EXPECT_EQ(entry->key,
		  arch_virt_to_phys(hypervisor.cells[__builtin_ctzll(entry->sharers)]->fifo).raw);
	EXPECT_EQ(entry[1].key, entry->key + PAGE_SIZE);
}

static void audit_entry(const struct holding *entry)
{
	bool has_cell = entry->owner != OWNER_ROOT && entry->owner < JAILHOUSE_MAX_CELLS;

	EXPECT(entry->key < entry[1].key);
	EXPECT(entry[1].key == ~0ULL || !holdings_agree(entry, entry + 1));
	EXPECT(!has_cell || hypervisor.cells[entry->owner]);
	for (u64 left = entry->sharers; left; left &= left - 1)
		EXPECT(hypervisor.cells[__builtin_ctzll(left)]);
	EXPECT(!(entry->sharers & BIT(OWNER_ROOT)) || root_cell()->config.num_ivshmem);

	if (has_cell)
		EXPECT_EQ(entry->sharers & ~BIT(entry->owner), 0);
	else
		EXPECT_EQ(entry->marks & (MARK_SCRUB | MARK_LOADABLE | MARK_LENT), 0);
	if (entry->marks & MARK_LINUX)
		EXPECT((entry->owner == OWNER_ROOT || (entry->marks & MARK_SNAPSHOT)) &&
		       !entry->sharers);
	if (entry->marks & MARK_SNAPSHOT)
		EXPECT(has_cell && !entry->sharers);
	if (entry->marks & MARK_PAIRED)
		EXPECT(has_cell && hypervisor.cells[entry->owner]->partner &&
		       !hypervisor.cells[entry->owner]->stands_by);
	if (entry->owner == OWNER_HYPERVISOR)
		audit_own_memory(entry);
	if ((entry->marks & MARK_POOLED) || entry->owner == OWNER_SPARE)
		EXPECT(entry->sharers && !has_cell);
	if (entry->marks & MARK_SERVED)
		EXPECT(entry->sharers || has_cell);
	if (entry->marks & MARK_COLORED)
		audit_colors(entry);
}

static void audit_ledger(const struct ledger *ledger)
{
	const struct jailhouse_boot *boot = hypervisor.boot;

	EXPECT(!ledger->overflowed && ledger->count <= LEDGER_CAPACITY);
	EXPECT(ledger->entries[0].key == 0 && ledger->entries[ledger->count - 1].key == ~0ULL);
	for (u32 i = 0; i < ledger->count - 1; i++)
		audit_entry(&ledger->entries[i]);
	for (u32 id = 1; id < JAILHOUSE_MAX_CELLS; id++)
		EXPECT_EQ(ledger->colors[id],
			  hypervisor.cells[id] ? hypervisor.cells[id]->config.colors : 0);
	ledger_for_each(own, ledger,
			span_of(JAILHOUSE_SPACE_MEMORY, boot->memory_start, boot->memory_size))
		EXPECT(own->owner == OWNER_HYPERVISOR);
}

/* No other cell has that page of a pool. */
static void audit_frame(const struct cell *cell, const struct fake_leaf *leaf)
{
	struct fake_leaf theirs;

	EXPECT_EQ(leaf->size, PAGE_SIZE);
	for_each_cell(other) {
		const struct jailhouse_memory *region = other->config.pooled;

		for (u64 at = 0; other != cell && region && at < region->size; at += PAGE_SIZE)
			EXPECT(!fake_translate(other, region->virt_start + at, &theirs) ||
			       theirs.pa != leaf->pa);
	}
}

static u32 owner_of(enum jailhouse_space space, u64 value)
{
	return ledger_find(ledger_now(), key_of(space, value))->owner;
}

/* Returns whether it is the page of one of the cell's own CPUs. */
static bool audit_cpu_page(const struct cell *cell, const struct fake_leaf *leaf)
{
	for (u32 cpu = 0; fake_has_cpu_pages && cpu < NUM_CPUS; cpu++) {
		if (leaf->pa != FAKE_CPU_PAGE(cpu) + PAGE_SIZE)
			continue;
		EXPECT(leaf->address == FAKE_CPU_PAGE(cpu) && leaf->size == PAGE_SIZE);
		EXPECT_EQ(owner_of(JAILHOUSE_SPACE_CPU, cpu), cell->id);
		return true;
	}
	return false;
}

static void audit_leaf(const struct fake_leaf *leaf, void *context)
{
	const struct cell *cell = context;
	struct span span = { leaf->pa, leaf->pa + leaf->size - 1 };

	if (audit_cpu_page(cell, leaf))
		return;
	if (cell_is_root(cell))
		EXPECT_EQ(leaf->pa, leaf->address);
	else if (leaf->pa == arch_virt_to_phys(cell->comm_region).raw && leaf->size == PAGE_SIZE)
		return;
	ledger_for_each(entry, ledger_now(), span) {
		if (entry->owner != cell->id && !(entry->sharers & BIT(cell->id)) &&
		    !(cell_is_root(cell) && (entry->marks & (MARK_LENT | MARK_SERVED))))
			FAIL("cell %u reaches %#llx of owner %u", cell->id,
			     MAX(entry->key, leaf->pa), entry->owner);
		EXPECT(!(entry->marks & MARK_SNAPSHOT));
		EXPECT(entry->owner != OWNER_HYPERVISOR || cell_is_root(cell));
		if ((entry->marks & MARK_POOLED) && !cell_is_root(cell))
			audit_frame(cell, leaf);
		if (!(entry->marks & MARK_COLORED))
			continue;
		if (leaf->size > PAGE_SIZE ? ~cell->config.colors
					   : ~cell->config.colors & BIT(leaf->pa / PAGE_SIZE % 64))
			FAIL("cell %u reaches another colour at %#llx", cell->id, leaf->pa);
	}
}

/* A device reaches what its cell's CPUs do, less what root is only lent. */
static void audit_dma_leaf(const struct fake_leaf *leaf, void *context)
{
	const struct cell *cell = context;

	if ((leaf->pa == FAKE_DOORBELL && leaf->size == PAGE_SIZE) || audit_cpu_page(cell, leaf))
		return;
	audit_leaf(leaf, context);
	ledger_for_each(entry, ledger_now(), span_of(JAILHOUSE_SPACE_MEMORY, leaf->pa, leaf->size))
		EXPECT(entry->owner != OWNER_HYPERVISOR && holding_is_open_to(entry, cell->id));
}

static void audit_streams(void)
{
	for (u32 stream = 0; stream < hypervisor.limits.num_streams; stream++) {
		u32 owner = owner_of(JAILHOUSE_SPACE_STREAM, stream);
		u32 state = owner < JAILHOUSE_MAX_CELLS ? hypervisor.cells[owner]->state
							: JAILHOUSE_CELL_SHUT_DOWN;

		if (state == JAILHOUSE_CELL_RUNNING || fake_stream_owner(stream) != OWNER_NOBODY)
			EXPECT_EQ(fake_stream_owner(stream), owner);
	}
}

/* Each takes a page, which counts for its owner. */
static u64 function_pages(const struct cell *cell)
{
	u64 pages = !!cell->config.num_functions;

	/* The tests' MSI-X tables are small. */
	for_each_function(device, &cell->config)
		pages += hypervisor.limits.filters_messages && function_has_table(device);
	for_each_function(device, &cell->config)
		pages +=
			owner_of(JAILHOUSE_SPACE_MEMORY,
				 config_function(&cell->config, device).config_address) == cell->id;
	return pages;
}

static bool is_free(const struct lock *lock)
{
	return lock->next == lock->serving;
}

/* Returns how many it has. */
static u32 audit_cpus(const struct cell *cell)
{
	u32 count = 0;

	for_each_cpu(cpu, cell) {
		EXPECT(cpu->cell == cell && cpu == hypervisor.cpus[cpu->id]);
		EXPECT(cpu->next == cell->first_cpu || cpu->next->id > cpu->id);
		EXPECT_EQ(owner_of(JAILHOUSE_SPACE_CPU, cpu->id),
			  config_is_spare(&cell->config, cpu->id) ? OWNER_SPARE : cell->id);
		EXPECT(!cpu->holders && is_free(&cpu->lock));
		if (cell->state != JAILHOUSE_CELL_RUNNING)
			EXPECT(cpu->power == CPU_OFF ||
			       (cpu->power == CPU_FAILED && cell->state == JAILHOUSE_CELL_FAILED));
		if (!fake_cpus[cpu->id].stuck)
			EXPECT_EQ(fake_cpus[cpu->id].suspended, cpu->power != CPU_ON);
		count++;
	}
	EXPECT((count || cell == hypervisor.spares) && count == cell->arch.num_cpus);
	return count;
}

/* Each link takes two pages, which count for the first cell that has it. */
static u64 link_pages(const struct cell *cell, u64 *bdfs_seen)
{
	u64 pages = 0;

	for_each_ivshmem(device, &cell->config) {
		pages += bitmap_test(bdfs_seen, device->bdf) ? 0 : 2;
		bitmap_set(bdfs_seen, device->bdf);
	}
	return pages;
}

/* The bitmap of a pool takes a page, which counts for the first cell that has it. */
static u64 sharing_pages(const struct cell *cell)
{
	u64 pages = cell->config.virtio ? 3 : 0;

	if (!cell->config.pooled)
		return pages;
	pages += pages_for(cell->config.pooled->size / PAGE_SIZE * sizeof(u32));
	for_each_cell(other)
		if (other->frame_pool == cell->frame_pool)
			return pages + (other == cell);
	return pages;
}

void audit(void)
{
	u64 pages = pool_hoarded(), taken = 0, bdfs_seen[0x10000 / 64] = { 0 };
	u32 num_cells = 0, num_cpus = 0;

	fake_settle();
	fake_tlb_check();
	EXPECT(is_free(&hypervisor.lock));
	audit_ledger(ledger_now());

	for_each_cell(cell) {
		EXPECT(is_free(&cell->sibling_lock) && is_free(&cell->fault_lock));
		pages += fake_walk(cell, audit_leaf, cell);
		pages += pages_for(sizeof(*cell)) + 1 + cell->descriptor_pages;
		pages += link_pages(cell, bdfs_seen) + !!cell->config.uart + sharing_pages(cell) +
			 !!cell->snapshot;
		pages += fake_walk_dma(cell, audit_dma_leaf, cell) + function_pages(cell);
		num_cpus += audit_cpus(cell);
		num_cells++;
	}
	if (hypervisor.spares) {
		pages += pages_for(sizeof(struct cell));
		num_cpus += audit_cpus(hypervisor.spares);
	}
	EXPECT_EQ(hypervisor.num_cells, num_cells);
	EXPECT_EQ(hypervisor.num_cpus, num_cpus);
	for (u32 irq = 0; irq < MAX_IRQS; irq++)
		EXPECT_EQ(fake_irq_owners[irq], owner_of(JAILHOUSE_SPACE_IRQ, irq));

	audit_streams();

	pages += fake_iommu_pages();
	pages += num_cpus * (ARCH_CPU_STACK_PAGES + pages_for(sizeof(struct cpu)));
	for (u64 word = 0; word < (pool.size + 63) / 64; word++)
		taken += __builtin_popcountll(pool.taken[word]);
	EXPECT_EQ(pool.used, pages);
	EXPECT_EQ(pool.used, taken);
}

static void mix(u64 *digest, u64 value)
{
	*digest = (*digest ^ *digest >> 29 ^ value) * 0x9e3779b97f4a7c15 + 1;
}

static void mix_leaf(const struct fake_leaf *leaf, void *digest)
{
	mix(digest, leaf->address | leaf->flags);
	mix(digest, leaf->size);
	mix(digest, leaf->pa);
}

struct snapshot snapshot(void)
{
	audit();

	struct snapshot now = { .pool_used = pool.used - pool_hoarded() };

	ledger_for_each(entry, ledger_now(), SPAN_ALL) {
		mix(&now.ledger, entry->key);
		mix(&now.ledger, entry->sharers);
		mix(&now.ledger, (u64)entry->root_flags << 32 | entry->marks << 8 | entry->owner);
	}
	for_each_cell(cell) {
		u64 pages = fake_walk(cell, mix_leaf, &now.tables);

		pages += fake_walk_dma(cell, mix_leaf, &now.tables);
		mix(&now.tables, pages);
		mix(&now.cells, cell->instance << 8 | cell->id);
		mix(&now.runs, (u64)cell->arch.stops << 16 | cell->phase << 8 | cell->state);
		for_each_cpu(cpu, cell) {
			mix(&now.cpus, cpu->id << 8 | cell->id);
			mix(&now.runs, fake_cpus[cpu->id].stops << 8 | cpu->power);
			mix(&now.runs, fake_cpus[cpu->id].resets);
		}
	}
	for (u32 irq = 0; irq < MAX_IRQS; irq++)
		mix(&now.irqs, fake_irq_owners[irq]);
	for (u32 stream = 0; stream < hypervisor.limits.num_streams; stream++)
		mix(&now.irqs, fake_stream_owner(stream) << 8 | fake_message_owner(stream));
	return now;
}

static struct snapshot compare(const struct snapshot *before)
{
	struct snapshot now = snapshot();

	EXPECT_EQ(now.ledger, before->ledger);
	EXPECT_EQ(now.tables, before->tables);
	EXPECT_EQ(now.pool_used, before->pool_used);
	EXPECT_EQ(now.cells, before->cells);
	EXPECT_EQ(now.cpus, before->cpus);
	EXPECT_EQ(now.irqs, before->irqs);
	return now;
}

void expect_unchanged(const struct snapshot *before)
{
	EXPECT_EQ(compare(before).runs, before->runs);
}

void expect_restored(const struct snapshot *before)
{
	compare(before);
}
