// SPDX-License-Identifier: GPL-2.0-only
#include "model/plan.h"

#define READ_WRITE     (JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE)
#define SNAPSHOT_MARKS (MARK_SNAPSHOT | MARK_CACHED | MARK_SCRUB)

static struct span memory_span(u64 start, u64 size)
{
	return span_of(JAILHOUSE_SPACE_MEMORY, start, size);
}

static const struct holding *holding_of(const struct ledger *ledger, enum jailhouse_space space,
					u64 value)
{
	return ledger_find(ledger, key_of(space, value));
}

static bool finish(struct ledger *next, struct jailhouse_diag *why)
{
	ledger_merge(next);
	return !next->overflowed || REFUSE(why, LEDGER_FULL, .values = { LEDGER_CAPACITY });
}

static void hand_over(struct holding *entry, u32 owner, u32 marks)
{
	if (entry->owner != owner)
		entry->marks &= ~MARKS_OF_OWNER;
	entry->owner = owner;
	entry->marks |= marks;
}

void plan_move(struct ledger *next, struct span span, u32 owner, u32 marks)
{
	ledger_edit_each(entry, next, span)
		hand_over(entry, owner, marks);
}

static void move_with_cpu(struct ledger *next, struct span span, bool is_spare, u32 id, u32 marks)
{
	ledger_edit_each(entry, next, span) {
		hand_over(entry, is_spare ? OWNER_SPARE : id, marks);
		entry->sharers |= is_spare ? BIT(id) : 0;
	}
}

static void move_cpus_and_irqs(struct ledger *next, const struct config *config, u32 id, u32 marks)
{
	const u64 *pages = config->limits->cpu_pages.addresses;

	for (u32 cpu = 0; cpu < JAILHOUSE_MAX_CPUS; cpu++) {
		bool is_spare = config_is_spare(config, cpu);

		if (!bitmap_test(config->cpus, cpu))
			continue;
		move_with_cpu(next, span_of(JAILHOUSE_SPACE_CPU, cpu, 1), is_spare, id, marks);
		if (pages)
			move_with_cpu(next, memory_span(pages[cpu], PAGE_SIZE), is_spare, id,
				      marks | MARK_CPU_PAGE);
	}
	for (u32 irq = 0; irq < MAX_IRQS; irq++)
		if (bitmap_test(config->irqs, irq) &&
		    !(holding_of(next, JAILHOUSE_SPACE_IRQ, irq)->marks & MARK_PAIRED))
			plan_move(next, span_of(JAILHOUSE_SPACE_IRQ, irq, 1), id, marks);
}

/* Where root's regions overlap, the later one counts. */
static void give_to_root(struct ledger *next, u64 start, u64 size, u64 flags)
{
	ledger_edit_each(entry, next, memory_span(start, size)) {
		entry->marks &= ~MARK_ROOT_SUBPAGE;
		hand_over(entry, OWNER_ROOT,
			  MARK_ROOT_LISTED | (page_offset(start | size) ? MARK_ROOT_SUBPAGE : 0));
		entry->root_flags = flags & ~(JAILHOUSE_MEM_LOADABLE | JAILHOUSE_MEM_ROOTSHARED);
	}
}

/* So that root's accesses trap. The physical range stays open to other cells. */
static void unlist(struct ledger *next, u64 start, u64 size)
{
	ledger_edit_each(entry, next, memory_span(start, size))
		*entry = (struct holding){ .key = entry->key,
					   .owner = OWNER_NOBODY,
					   .marks = entry->marks & (MARK_RAM | MARK_LINUX) };
}

/* Bus 0, and the window for BARs behind it. */
static u64 virtual_bus_size(const struct config *root, const struct platform *platform)
{
	u64 size = PCI_BUS_SIZE;

	for_each_ivshmem(device, root)
		size += 2ULL * ivshmem_bar_size(device);
	return root->num_ivshmem && !platform->ecam_is_real ? pages_for(size) * PAGE_SIZE : 0;
}

struct range plan_virtual_bus(const struct config *root, const struct platform *platform)
{
	return (struct range){ platform->ecam.start, virtual_bus_size(root, platform) };
}

/* On a real bus, only the emulated functions' pages. */
static void expose_virtual_pci(struct ledger *next, const struct config *root,
			       const struct platform *platform)
{
	u64 size = virtual_bus_size(root, platform);

	for_each_ivshmem(device, root)
		if (device->bdf * PAGE_SIZE < platform->ecam.size)
			unlist(next, platform->ecam.start + device->bdf * PAGE_SIZE, PAGE_SIZE);
	if (size)
		unlist(next, platform->ecam.start, size);
}

static void keep_for_hypervisor(struct ledger *next, u64 start, u64 size, u32 marks)
{
	ledger_edit_each(entry, next, memory_span(start, size))
		*entry = (struct holding){ .key = entry->key,
					   .owner = OWNER_HYPERVISOR,
					   .marks = marks };
}

static bool check_root_cpus(const struct config *root, const struct jailhouse_boot *boot,
			    struct jailhouse_diag *why)
{
	for (u32 cpu = 0; cpu < JAILHOUSE_MAX_CPUS; cpu++) {
		bool online = bitmap_test(boot->online_cpus, cpu);

		if (online != bitmap_test(root->cpus, cpu))
			return online ? REFUSE(why, ROOT_CPU_UNLISTED, .values = { cpu })
				      : REFUSE(why, ROOT_CPU_OFFLINE, .values = { cpu });
	}
	return true;
}

/* Linux would die on its first use of RAM that it has lost. */
static bool check_root_ram(const struct ledger *next, struct jailhouse_diag *why)
{
	ledger_for_each(entry, next, span_of_space(JAILHOUSE_SPACE_MEMORY)) {
		bool usable = (entry->root_flags & (READ_WRITE | JAILHOUSE_MEM_IO)) == READ_WRITE &&
			      !(entry->marks & MARK_ROOT_SUBPAGE);

		if ((entry->marks & MARK_LINUX) && !usable)
			return REFUSE(why, ROOT_RAM_UNLISTED,
				      .values = { entry->key, holding_last(entry) });
	}
	return true;
}

static bool is_addressable(u64 start, u64 size, u32 address_bits)
{
	return size && start < BIT(address_bits) && size <= BIT(address_bits) - start;
}

static bool check_cpus(const struct ledger *ledger, const struct config *config,
		       struct jailhouse_diag *why)
{
	u32 highest = 0, last_wanted = 0;
	bool root_keeps_one = false;

	if (config->limits->keeps_cpu_0 && bitmap_test(config->cpus, 0))
		return REFUSE(why, CPU_FIRST);
	ledger_for_each(entry, ledger, span_of_space(JAILHOUSE_SPACE_CPU))
		if (entry->owner != OWNER_NOBODY)
			highest = key_value(holding_last(entry));

	for (u32 cpu = 0; cpu < JAILHOUSE_MAX_CPUS; cpu++) {
		const struct holding *entry = holding_of(ledger, JAILHOUSE_SPACE_CPU, cpu);
		u32 owner = entry->owner;

		if (!bitmap_test(config->cpus, cpu))
			root_keeps_one |= owner == OWNER_ROOT;
		else if (owner == OWNER_SPARE && config_is_spare(config, cpu))
			continue;
		else if (owner == OWNER_SPARE)
			return REFUSE(why, CPU_SPARE, .other_cell = __builtin_ctzll(entry->sharers),
				      .values = { cpu });
		else if (owner == OWNER_NOBODY)
			return REFUSE(why, CPU_ABSENT, .values = { cpu, highest });
		else if (owner != OWNER_ROOT)
			return REFUSE(why, CPU_TAKEN, .other_cell = owner, .values = { cpu });
		else
			last_wanted = cpu;
	}
	return root_keeps_one ||
	       REFUSE(why, CPU_LAST, .other_cell = OWNER_ROOT, .values = { last_wanted });
}

static struct span span_of_region(const struct config *config,
				  const struct jailhouse_memory *region)
{
	return (struct span){ region->phys_start, region_last(config, region) };
}

static bool check_colors(const struct ledger *ledger, u64 sharers, u64 colors,
			 struct jailhouse_diag *why)
{
	for (; sharers; sharers &= sharers - 1)
		if (ledger->colors[__builtin_ctzll(sharers)] & colors)
			return REFUSE(why, MEM_COLORED, .other_cell = __builtin_ctzll(sharers));
	return true;
}

/*
 * Whether a new cell may have the pages of those colours in this entry; if not, sets the code and
 * the other cell.
 */
static bool check_holding(const struct ledger *ledger, const struct holding *entry, u64 flags,
			  u64 colors, struct jailhouse_diag *why)
{
	if (entry->marks & MARK_IOMMU)
		return REFUSE(why, MEM_IOMMU);
	if (entry->marks & MARK_IRQCHIP)
		return REFUSE(why, MEM_IRQCHIP);
	if (HAS_FENCE && (entry->marks & MARK_FIRMWARE))
		return REFUSE(why, MEM_FIRMWARE);
	if (entry->owner == OWNER_HYPERVISOR)
		return REFUSE(why, MEM_HYPERVISOR);
	if (is_nonroot_cell(entry->owner))
		return REFUSE(why, MEM_TAKEN, .other_cell = entry->owner);
	if (entry->marks & MARK_LINUX)
		return REFUSE(why, MEM_LINUX, .other_cell = OWNER_ROOT);
	if (entry->marks & MARK_COLORED)
		return check_colors(ledger, entry->sharers, colors, why);
	if (entry->marks & MARK_POOLED)
		return (flags & JAILHOUSE_MEM_POOLED) ||
		       REFUSE(why, MEM_POOLED, .other_cell = __builtin_ctzll(entry->sharers));
	if (entry->sharers && !(flags & JAILHOUSE_MEM_ROOTSHARED))
		return REFUSE(why, MEM_SHARED, .other_cell = __builtin_ctzll(entry->sharers));
	return true;
}

static bool check_region(const struct ledger *ledger, const struct config *config,
			 const struct jailhouse_memory *region, u32 item,
			 struct jailhouse_diag *why)
{
	struct span span = span_of_region(config, region);
	u64 colors = region_is_colored(region) ? config->colors : ~0ULL;

	ledger_for_each(entry, ledger, span) {
		if (check_holding(ledger, entry, region->flags, colors, why))
			continue;
		if (why->code == JAILHOUSE_DIAG_MEM_IRQCHIP)
			why->code = config->limits->irqchip_refusal ?: why->code;
		why->item = item;
		why->values[0] = span.first;
		why->values[1] = span.last;
		why->values[2] = entry->key;
		why->values[3] = holding_last(entry);
		return false;
	}
	return true;
}

static bool is_paired_irq(const struct config *config, const struct config *partner, u32 irq)
{
	return HAS_RECOVERY && partner && config_pairs_irq(config, partner, irq);
}

static bool is_paired_region(const struct config *config, const struct config *partner, u32 item)
{
	return HAS_RECOVERY && partner && config_pairs_region(config, partner, item);
}

static bool check_regions(const struct ledger *ledger, const struct config *config,
			  const struct config *partner, struct jailhouse_diag *why)
{
	for (u32 i = 0; i < config->desc->num_memory_regions; i++) {
		if (!region_is_physical(&config->regions[i]) ||
		    is_paired_region(config, partner, i) ||
		    check_region(ledger, config, &config->regions[i], i, why))
			continue;
		if (partner && why->code == JAILHOUSE_DIAG_MEM_TAKEN &&
		    why->other_cell == partner->desc->id &&
		    (config->regions[i].flags & JAILHOUSE_MEM_IO))
			why->code = JAILHOUSE_DIAG_PARTNER_REGION;
		return false;
	}
	return true;
}

static bool check_snapshot(const struct ledger *ledger,
			   const struct jailhouse_snapshot_record *record,
			   struct jailhouse_diag *why)
{
	struct span span = memory_span(record->phys_start, record->size);

	ledger_for_each(entry, ledger, span)
		if (!check_holding(ledger, entry, 0, ~0ULL, why))
			return REFUSE(why, SNAPSHOT_TAKEN,
				      .values = { span.first, span.last, entry->key,
						  holding_last(entry) });
	return true;
}

static bool check_irqs(const struct ledger *ledger, const struct config *config,
		       const struct config *partner, struct jailhouse_diag *why)
{
	for (u32 irq = 0; irq < MAX_IRQS; irq++) {
		if (!bitmap_test(config->irqs, irq))
			continue;

		u32 owner = holding_of(ledger, JAILHOUSE_SPACE_IRQ, irq)->owner;

		if (is_nonroot_cell(owner) && !is_paired_irq(config, partner, irq))
			return REFUSE(why, IRQ_TAKEN,
				      .item = config_irqchip_of(config, config->limits, irq),
				      .other_cell = owner, .values = { irq });
	}
	return true;
}

static u32 marks_for(const struct jailhouse_memory *region, const struct holding *entry)
{
	/* Root loads through its caches, however the cell maps the region. */
	u32 marks = region->flags & JAILHOUSE_MEM_LOADABLE ? MARK_LOADABLE | MARK_CACHED : 0;

	if ((region->flags & JAILHOUSE_MEM_IO) || region_is_subpage(region))
		return marks;
	if (marks || (entry->marks & MARK_RAM))
		marks |= MARK_CACHED | (region->flags & JAILHOUSE_MEM_WRITE ? MARK_SCRUB : 0);
	return marks;
}

static void take_region(struct ledger *next, const struct config *config,
			const struct jailhouse_memory *region, u32 id)
{
	u32 served = region->flags & JAILHOUSE_MEM_VIRTIO ? MARK_SERVED : 0;

	ledger_edit_each(entry, next, span_of_region(config, region)) {
		if (region->flags & (JAILHOUSE_MEM_ROOTSHARED | MEM_SCATTERED))
			entry->sharers |= BIT(id);
		if (region->flags & MEM_SCATTERED)
			hand_over(entry, OWNER_NOBODY,
				  region_is_colored(region) ? MARK_COLORED : MARK_POOLED | served);
		else if (!(region->flags & JAILHOUSE_MEM_ROOTSHARED))
			hand_over(entry, id, marks_for(region, entry) | served);
	}
}

/* The hypervisor writes to them for root, so no cell may have one for itself. */
static bool share_state_tables(struct ledger *next, const struct config *root,
			       struct jailhouse_diag *why)
{
	for_each_ivshmem(device, root) {
		struct jailhouse_memory table = root->regions[device->shmem_regions_start];

		table.flags |= JAILHOUSE_MEM_ROOTSHARED;
		if (!check_region(next, root, &table, device->shmem_regions_start, why))
			return false;
		take_region(next, root, &table, OWNER_ROOT);
	}
	return true;
}

static void protect_tables(struct ledger *next, const struct platform *platform,
			   const struct stand_in *shadow)
{
	for (u32 i = 0; i < platform->num_tables; i++) {
		ledger_edit_each(entry, next,
				 memory_span(platform->tables[i].start, platform->tables[i].size)) {
			entry->marks |= MARK_LINUX;
			entry->root_flags &= ~JAILHOUSE_MEM_WRITE;
		}
	}
	if (shadow->size)
		plan_move(next, memory_span(shadow->at.raw, shadow->size), OWNER_ROOT,
			  MARK_SHADOWED);
}

bool plan_boot(struct ledger *next, const struct config *root, const struct jailhouse_boot *boot,
	       const struct platform *platform, struct jailhouse_diag *why)
{
	const struct range *pci = &platform->ecam;

	if (!check_root_cpus(root, boot, why))
		return false;

	ledger_init(next);
	for (u32 i = 0; i < MIN(boot->num_ram_ranges, JAILHOUSE_MAX_RAM_RANGES); i++) {
		const struct jailhouse_ram *ram = &boot->ram[i];

		if (is_addressable(ram->start, ram->size, boot->address_bits))
			plan_move(next, memory_span(ram->start, ram->size), OWNER_NOBODY,
				  MARK_RAM | (ram->flags & JAILHOUSE_RAM_LINUX ? MARK_LINUX : 0));
	}

	if (platform->ecam_is_real && is_addressable(pci->start, pci->size, boot->address_bits))
		give_to_root(next, pci->start, pci->size, READ_WRITE | JAILHOUSE_MEM_IO);
	for (u32 i = 0; i < root->desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &root->regions[i];

		if (region_is_physical(region))
			give_to_root(next, region->phys_start, region->size, region->flags);
	}
	if (is_addressable(pci->start, pci->size, boot->address_bits))
		expose_virtual_pci(next, root, platform);

	keep_for_hypervisor(next, boot->memory_start, boot->memory_size, 0);
	for (u32 i = 0; i < MAX_IRQCHIP_RANGES && platform->irqchips[i].size; i++)
		keep_for_hypervisor(next, platform->irqchips[i].start, platform->irqchips[i].size,
				    MARK_IRQCHIP);
	for (u32 i = 0; i < ARRAY_SIZE(platform->iommus) && platform->iommus[i].size; i++)
		keep_for_hypervisor(next, platform->iommus[i].start, platform->iommus[i].size,
				    MARK_IOMMU);
	for (u32 i = 0; HAS_FENCE && i < platform->num_firmware; i++)
		keep_for_hypervisor(next, platform->firmware[i].start, platform->firmware[i].size,
				    MARK_FIRMWARE);
	move_cpus_and_irqs(next, root, OWNER_ROOT, MARK_ROOT_LISTED);
	plan_boot_dma(next, root);
	if (HAS_PORTS)
		plan_boot_ports(next, root, platform);
	if (HAS_WAYS)
		plan_boot_ways(next, root);

	if (!share_state_tables(next, root, why) || !finish(next, why) ||
	    !check_root_ram(next, why))
		return false;
	protect_tables(next, platform, &root->limits->shadow);
	return finish(next, why);
}

void plan_pair(struct ledger *next, struct span span)
{
	ledger_edit_each(entry, next, span)
		entry->marks |= MARK_PAIRED;
}

bool plan_create(struct ledger *next, const struct config *config, u32 id,
		 const struct config *partner, struct jailhouse_diag *why)
{
	const struct jailhouse_snapshot_record *snapshot = HAS_RECOVERY ? config->snapshot : NULL;

	/* All checks come first, since a cell's regions may overlap each other. */
	if (!check_cpus(next, config, why) || !plan_check_dma(next, config, partner, why) ||
	    !check_regions(next, config, partner, why) || !check_irqs(next, config, partner, why) ||
	    (HAS_PORTS && !plan_check_ports(next, config, partner, why)) ||
	    (snapshot && !check_snapshot(next, snapshot, why)) ||
	    (HAS_WAYS && !plan_take_ways(next, config, id, why)))
		return false;

	for (u32 i = 0; i < config->desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &config->regions[i];

		if (is_paired_region(config, partner, i))
			plan_pair(next, span_of_region(config, region));
		else if (region_is_physical(region))
			take_region(next, config, region, id);
	}
	for (u32 irq = 0; irq < MAX_IRQS; irq++)
		if (is_paired_irq(config, partner, irq))
			plan_pair(next, span_of(JAILHOUSE_SPACE_IRQ, irq, 1));
	if (snapshot)
		plan_move(next, memory_span(snapshot->phys_start, snapshot->size), id,
			  SNAPSHOT_MARKS);
	move_cpus_and_irqs(next, config, id, 0);
	plan_take_dma(next, config, id, partner);
	if (HAS_PORTS)
		plan_take_ports(next, config, id, partner);
	next->colors[id] = config->colors;
	return finish(next, why);
}

bool plan_donate(struct ledger *next, u32 id, pa_t start, u64 size, const struct limits *limits,
		 struct jailhouse_diag *why)
{
	bool is_linuxs = !page_offset(start.raw | size) &&
			 is_addressable(start.raw, size, limits->address_bits);

	if (is_linuxs)
		ledger_for_each(entry, next, memory_span(start.raw, size))
			is_linuxs &= entry->owner == OWNER_ROOT && (entry->marks & MARK_LINUX) &&
				     (entry->root_flags & JAILHOUSE_MEM_WRITE) && !entry->sharers;
	if (!is_linuxs)
		return REFUSE(why, DONATION, .values = { start.raw, size });
	plan_move(next, memory_span(start.raw, size), id, SNAPSHOT_MARKS);
	return finish(next, why);
}

bool plan_share_fifo(struct ledger *next, u32 id, pa_t page, struct jailhouse_diag *why)
{
	ledger_edit_each(entry, next, memory_span(page.raw, PAGE_SIZE)) {
		entry->sharers = BIT(id);
		entry->marks |= MARK_SERVED;
	}
	return finish(next, why);
}

bool plan_learn(struct ledger *next, const struct config *root, const struct platform *platform,
		u64 address, struct span *span)
{
	const struct holding *entry = holding_of(next, JAILHOUSE_SPACE_MEMORY, address);
	u64 page = address - page_offset(address);

	if (entry->owner != OWNER_NOBODY || entry->sharers || (entry->marks & MARK_RAM) ||
	    page - platform->ecam.start < virtual_bus_size(root, platform))
		return false;

	*span = (struct span){ MAX(entry->key, page),
			       MIN(holding_last(entry), page + PAGE_SIZE - 1) };

	u64 size = span->last + 1 - span->first;

	give_to_root(next, span->first, size,
		     READ_WRITE | JAILHOUSE_MEM_IO | (size < PAGE_SIZE ? MEM_WIDTHS : 0));
	plan_move(next, *span, OWNER_ROOT, MARK_LEARNED);
	ledger_merge(next);
	return true;
}

void plan_lend(struct ledger *next, u32 id, bool lent)
{
	for (struct holding *entry = next->entries; entry < &next->entries[next->count]; entry++)
		if (entry->owner == id && (entry->marks & MARK_LOADABLE))
			entry->marks = lent ? entry->marks | MARK_LENT : entry->marks & ~MARK_LENT;
}

void plan_hand_over(struct ledger *next, u32 from, u32 to)
{
	for (struct holding *entry = next->entries; entry < &next->entries[next->count]; entry++)
		if (entry->owner == from && (entry->marks & MARK_PAIRED))
			entry->owner = to;
}

void plan_unpair(struct ledger *next, u32 survivor)
{
	for (struct holding *entry = next->entries; entry < &next->entries[next->count]; entry++)
		if (entry->owner == survivor)
			entry->marks &= ~MARK_PAIRED;
}

/* Any device but a PCI one may still be running, and its stream would lead it into root's RAM. */
static bool returns_to_root(const struct holding *entry)
{
	return (entry->marks & MARK_ROOT_LISTED) ||
	       (entry->key >> KEY_SPACE_SHIFT == JAILHOUSE_SPACE_STREAM &&
		(entry->marks & MARK_FUNCTION));
}

void plan_destroy(struct ledger *next, u32 id)
{
	for (struct holding *entry = next->entries; entry < &next->entries[next->count]; entry++) {
		const u32 divided = MARK_COLORED | MARK_POOLED;
		bool was_last = entry->sharers == BIT(id);

		entry->sharers &= ~BIT(id);
		if (was_last && entry->owner == OWNER_HYPERVISOR)
			entry->marks &= ~MARK_SERVED;
		if (entry->owner != id &&
		    !(was_last && ((entry->marks & divided) || entry->owner == OWNER_SPARE)))
			continue;
		entry->marks &= ~(divided | MARK_SERVED);
		hand_over(entry, returns_to_root(entry) ? OWNER_ROOT : OWNER_NOBODY, 0);
	}
	next->colors[id] = 0;
	ledger_merge(next);
}
