// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "generate.h"

#define ARENA_SIZE (8 * MIB)

/* Several reach across the edge of RAM, of root's regions, or of what answers. */
static const u64 arenas[] = {
	FREE_RAM, HIGH_RAM, HIGH_RAM + 512 * MIB, SPARE_RAM - 4 * MIB, SRAM, DEVICES,
};

static const u64 forbidden_arenas[] = {
	FREE_RAM - 4 * MIB,
	HYPERVISOR - 2 * MIB,
	FAKE_IRQCHIP - 2 * MIB,
	FAKE_IRQCHIP,
};

static u64 sometimes(u64 count, u64 flags)
{
	return one_in(count) ? flags : 0;
}

static u64 random_flags(void)
{
	return sometimes(8, MEM(IO)) | sometimes(2, MEM(EXECUTE)) | sometimes(4, MEM(DMA)) |
	       sometimes(3, MEM(LOADABLE)) | sometimes(3, SHARED) | sometimes(8, MEM(IO_32)) |
	       sometimes(6, MEM(NO_HUGEPAGES)) | (one_in(5) ? random_below(RW + 1) : RW);
}

static struct jailhouse_memory pages_in(u64 arena)
{
	static const u64 granules[] = { 4 * KIB, 4 * KIB, 64 * KIB, 512 * KIB, 2 * MIB };
	u64 granule = PICK(granules), slot = random_below(ARENA_SIZE / (2 * MIB));
	u64 start = arena + slot * 2 * MIB + random_below(3) * (granule % (2 * MIB));

	return (struct jailhouse_memory){ start, start, granule * (1 + random_below(3)),
					  random_flags() };
}

static struct jailhouse_memory registers_in(u64 arena)
{
	struct jailhouse_memory region = pages_in(arena);
	u64 granule = one_in(3) ? 1 : 8;

	region.virt_start = region.phys_start += granule * random_below(8);
	region.size = granule * (1 + random_below(8)) + sometimes(6, 2 * PAGE_SIZE);
	region.flags &= ~(u64)MEM(LOADABLE);
	region.flags |= (random_bits() & MEM_WIDTHS) | sometimes(3, MEM(IO_UNALIGNED));
	if (!(region.flags & MEM_WIDTHS) || !one_in(4))
		region.flags |= MEM(IO);
	return region;
}

/* Too large to map page by page, or to sweep. */
static struct jailhouse_memory gigabytes(void)
{
	u64 start = HOLE + random_below(4) * GIB + sometimes(3, 2 * MIB);

	return (struct jailhouse_memory){ start, start, (1 + random_below(2)) * GIB,
					  random_flags() & ~(MEM(LOADABLE) | MEM(NO_HUGEPAGES)) };
}

static struct jailhouse_memory physical_region(u64 arena)
{
	if (one_in(12))
		return gigabytes();
	return one_in(4) ? registers_in(arena) : pages_in(arena);
}

void generate_board(void)
{
	static const u32 address_bits[] = { 36, 39, 40, 42, 44, 48 };

	board.boot.address_bits = PICK(address_bits);
	/* With room for the largest top-level table. */
	if (one_in(2))
		board_color_hypervisor((u32)random_bits() | 0xffULL << 8 * random_below(4), 32);
	fake_max_leaf_shift = one_in(4) ? 21 : 30;
	for (u32 left = random_below(8); left; left--) {
		/* Linux's own RAM, in the first forbidden arena, has to stay as it is. */
		u64 arena = one_in(4) ? forbidden_arenas[1 + random_below(3)] : PICK(arenas);

		board.root.regions[board.root.desc.num_memory_regions++] = physical_region(arena);
	}
}

static void place(struct jailhouse_memory *region)
{
	u64 top = BIT(board.boot.address_bits);
	const u64 bases[] = { 0, 0, 0, 2 * MIB, GIB - 2 * MIB, top / 2 - 2 * MIB, top - 4 * GIB };
	bool is_subpage = page_offset(region->phys_start | region->size);

	if (one_in(3))
		return;
	region->virt_start = PICK(bases);
	if (region->size >= GIB)
		region->virt_start = one_in(2) ? top - region->size : top / 2 - GIB;
	else if (is_subpage)
		region->virt_start +=
			one_in(3) ? random_below(PAGE_SIZE) : page_offset(region->phys_start);
	else
		region->virt_start += sometimes(2, random_below(4) * PAGE_SIZE);
}

static struct jailhouse_memory cell_region(void)
{
	struct jailhouse_memory region =
		physical_region(one_in(30) ? PICK(forbidden_arenas) : PICK(arenas));

	if (one_in(10))
		region = (struct jailhouse_memory){ HYPERVISOR, 2 * GIB, PAGE_SIZE,
						    random_flags() | MEM(COMM_REGION) };
	else if (one_in(20))
		region = (struct jailhouse_memory){ HYPERVISOR, 0, 0, random_bits() };
	place(&region);
	return region;
}

/* Mostly within one class out of four, so that cells often fit into one range. */
static void add_colored_regions(struct spec *spec)
{
	u32 count = one_in(8) ? 1 << random_below(3) : 4 << random_below(5);
	u64 class = 0x0303030303030303ULL << 2 * random_below(4);
	u64 mask = (one_in(6) ? ~0ULL : class) & (random_bits() | random_bits());

	add_colors(spec, (mask & ~0ULL >> (64 - count)) ?: BIT(random_below(count)), count);
	for (u32 left = one_in(10) ? 0 : 1 + one_in(4); left; left--) {
		u64 arena = one_in(30)	? PICK(forbidden_arenas)
			    : one_in(4) ? PICK(arenas)
					: FREE_RAM;
		u64 start =
			arena + (one_in(3) ? 4 * MIB - 64 * KIB : 0) + random_below(24) * PAGE_SIZE;
		struct jailhouse_memory region = { start, start, (1 + random_below(20)) * PAGE_SIZE,
						   (random_flags() & ~(MEM(IO) | SHARED)) |
							   sometimes(2, IMAGE) | COLORED };

		place(&region);
		spec->regions[spec->desc.num_memory_regions++] = region;
	}
}

void generate_cell(struct spec *spec)
{
	static const u32 first_irqs[] = { 0, 32, 60, 150, 1010 };
	char name[8];

	snprintf(name, sizeof(name), "cell%llu", random_below(30));
	spec_init(spec, one_in(50) ? "root" : name, random_below(NUM_CPUS));
	while (one_in(4))
		bitmap_set(spec->cpus, random_below(NUM_CPUS + one_in(4)));
	spec->desc.flags = sometimes(2, JAILHOUSE_CELL_PASSIVE_COMMREG) |
			   sometimes(4, JAILHOUSE_CELL_NO_FORCE);
	spec->desc.cpu_reset_address = random_bits();
	spec->desc.num_cache_regions = random_below(2);
	spec->desc.num_pio_regions = random_below(2);
	spec->desc.num_stream_ids = random_below(2);

	if (one_in(2))
		add_colored_regions(spec);
	for (u32 left = random_below(spec->colors ? 3 : 7); left; left--)
		spec->regions[spec->desc.num_memory_regions++] = cell_region();
	for (u32 left = random_below(3); left; left--) {
		u32 first = PICK(first_irqs) + random_below(10);

		add_irqs(spec, first, first + random_below(5));
		spec->irqchips[spec->desc.num_irqchips - 1].address += sometimes(8, 1);
	}
	if (one_in(8))
		add_budget(spec, 1 + random_below(1000), 20 + random_below(1000));
	if (one_in(8))
		add_record(spec, 77, JAILHOUSE_RECORD_OPTIONAL, random_below(9));
}
