// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "reference.h"

#define VERDICT(name, ...) ((struct jailhouse_diag){ .code = JAILHOUSE_DIAG_##name, __VA_ARGS__ })

struct reference_cell reference[NUM_CPUS];

static bool is_in(u64 address, u64 start, u64 size)
{
	return address >= start && address < start + size;
}

static bool has_color(const struct spec *spec, u64 pa)
{
	return spec->colors >> pa / PAGE_SIZE % spec->num_colors & 1;
}

static bool colors_meet(const struct spec *a, const struct spec *b)
{
	for (u64 pa = 0; pa < 64 * PAGE_SIZE; pa += PAGE_SIZE)
		if (has_color(a, pa) && has_color(b, pa))
			return true;
	return false;
}

static bool is_colored(const struct jailhouse_memory *region)
{
	return region->size && (region->flags & COLORED);
}

u64 reference_address(const struct spec *spec, const struct jailhouse_memory *region, u64 offset)
{
	u64 pa = region->phys_start;

	for (; is_colored(region) && !(has_color(spec, pa) && offset < PAGE_SIZE); pa += PAGE_SIZE)
		offset -= has_color(spec, pa) ? PAGE_SIZE : 0;
	return pa + offset;
}

u64 reference_last(const struct spec *spec, const struct jailhouse_memory *region)
{
	return reference_address(spec, region, region->size - 1);
}

static bool backs(const struct spec *spec, const struct jailhouse_memory *region, u64 pa)
{
	/* The first of these only saves time. */
	return is_in(pa, region->phys_start, 64 * region->size) &&
	       !(region->flags & MEM(COMM_REGION)) && pa <= reference_last(spec, region);
}

static bool is_subpage(const struct jailhouse_memory *region)
{
	return region->virt_start % PAGE_SIZE || region->size % PAGE_SIZE;
}

/* NULL if there is no such cell. */
static const struct spec *spec_of(u32 id)
{
	if (id == OWNER_ROOT)
		return &board.root;
	return reference[id].exists ? &reference[id].spec : NULL;
}

static void apply(struct reference_byte *byte, u32 id, const struct jailhouse_memory *region,
		  u64 pa)
{
	u64 flags = region->flags;

	if (id == OWNER_ROOT) {
		byte->owner = id;
		byte->root_flags = flags & ~(MEM(LOADABLE) | SHARED);
		byte->root_subpage = is_subpage(region);
	} else if (flags & COLORED) {
		byte->owner = OWNER_NOBODY;
		byte->sharers |= BIT(id);
		byte->is_colored = true;
		if (!has_color(spec_of(id), pa))
			return;
		EXPECT(byte->user == OWNER_NOBODY);
		byte->user = id;
		byte->is_scrubbed = flags & MEM(WRITE);
	} else if (flags & SHARED) {
		byte->sharers |= BIT(id);
	} else {
		byte->owner = id;
		byte->is_lent |= (flags & MEM(LOADABLE)) && reference[id].lent;
		/* A sub-page region stands for registers, whether it says so or not. */
		byte->is_scrubbed |= (flags & MEM(WRITE)) && !(flags & MEM(IO)) &&
				     !is_subpage(region) &&
				     ((flags & MEM(LOADABLE)) || byte->is_ram);
	}
}

struct reference_byte reference_byte(u64 pa)
{
	struct reference_byte byte = { .owner = OWNER_NOBODY, .user = OWNER_NOBODY };

	if (is_in(pa, board.boot.memory_start, board.boot.memory_size) ||
	    is_in(pa, FAKE_IRQCHIP, FAKE_IRQCHIP_SIZE))
		return (struct reference_byte){ .owner = OWNER_HYPERVISOR,
						.user = OWNER_HYPERVISOR };

	for (u32 i = 0; i < board.boot.num_ram_ranges; i++) {
		const struct jailhouse_ram *ram = &board.boot.ram[i];

		byte.is_ram |= is_in(pa, ram->start, ram->size);
		byte.is_linux |= is_in(pa, ram->start, ram->size) && ram->flags;
	}
	for (u32 id = 0; id < NUM_CPUS; id++)
		for (u32 i = 0; spec_of(id) && i < spec_of(id)->desc.num_memory_regions; i++)
			if (backs(spec_of(id), &spec_of(id)->regions[i], pa))
				apply(&byte, id, &spec_of(id)->regions[i], pa);
	if (!byte.is_colored)
		byte.user = byte.owner;
	return byte;
}

u32 reference_cpu_owner(u32 cpu)
{
	for (u32 id = NUM_CPUS; id--;)
		if (spec_of(id) && bitmap_test(spec_of(id)->cpus, cpu))
			return id;
	return OWNER_NOBODY;
}

/* Returns the entry that lists it, or -1. */
static int irqchip_of(const struct spec *spec, u32 irq)
{
	for (u32 i = 0; i < spec->desc.num_irqchips; i++) {
		const struct jailhouse_irqchip *chip = &spec->irqchips[i];

		if (chip->address == FAKE_IRQCHIP && is_in(irq, chip->pin_base, 128) &&
		    (chip->pin_bitmap[(irq - chip->pin_base) / 32] >> irq % 32 & 1))
			return i;
	}
	return -1;
}

u32 reference_irq_owner(u32 irq)
{
	for (u32 id = NUM_CPUS; irq >= FAKE_FIRST_IRQ && irq <= FAKE_LAST_IRQ && id--;)
		if (spec_of(id) && irqchip_of(spec_of(id), irq) >= 0)
			return id;
	return OWNER_NOBODY;
}

static void cut(u64 *cuts, u32 *count, u64 start, u64 size)
{
	EXPECT(*count + 2 <= MAX_CUTS);
	cuts[(*count)++] = start;
	cuts[(*count)++] = start + size;
}

static void cut_region(u64 *cuts, u32 *count, const struct spec *spec, u32 item)
{
	const struct jailhouse_memory *region = &spec->regions[item];

	cut(cuts, count, region->phys_start, reference_last(spec, region) + 1 - region->phys_start);
}

static int by_value(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

u32 reference_cuts(u64 cuts[MAX_CUTS])
{
	u32 count = 0;

	cut(cuts, &count, board.boot.memory_start, board.boot.memory_size);
	cut(cuts, &count, FAKE_IRQCHIP, FAKE_IRQCHIP_SIZE);
	for (u32 i = 0; i < board.boot.num_ram_ranges; i++)
		cut(cuts, &count, board.boot.ram[i].start, board.boot.ram[i].size);
	for (u32 id = 0; id < NUM_CPUS; id++)
		for (u32 i = 0; spec_of(id) && i < spec_of(id)->desc.num_memory_regions; i++)
			cut_region(cuts, &count, spec_of(id), i);
	qsort(cuts, count, sizeof(*cuts), by_value);
	return count;
}

static bool root_run(struct run *run)
{
	struct reference_byte byte = reference_byte(run->start);

	run->pa = run->start;
	run->flags = byte.root_flags;
	if (byte.is_lent)
		run->flags = (reference_byte(run->start & -PAGE_SIZE).root_flags | RW) & ~MEM(IO);
	run->is_subpage = byte.root_subpage && !byte.is_lent;
	run->is_lent = byte.is_lent;
	return byte.owner == OWNER_ROOT || byte.is_lent;
}

static bool cell_run(u32 id, struct run *run)
{
	for (u32 i = spec_of(id)->desc.num_memory_regions; i--;) {
		const struct jailhouse_memory *region = &spec_of(id)->regions[i];

		if (!is_in(run->start, region->virt_start, region->size))
			continue;
		run->pa = reference_address(spec_of(id), region, run->start - region->virt_start);
		run->flags = region->flags;
		run->origin = region->virt_start;
		run->is_subpage = is_subpage(region);
		if (region->flags & MEM(COMM_REGION)) {
			run->pa = arch_virt_to_phys(hypervisor.cells[id]->comm_region).raw;
			run->pa += run->start - region->virt_start;
			run->flags &= ~MEM(IO);
		}
		/* Two regions are never one run, however alike. */
		run->flags |= (u64)i << 48;
		return true;
	}
	return false;
}

static bool continues(const struct run *a, const struct run *b)
{
	return a->end == b->start && a->flags == b->flags && a->is_subpage == b->is_subpage &&
	       a->is_lent == b->is_lent && a->pa - a->start == b->pa - b->start;
}

u32 reference_runs(u32 id, struct run runs[MAX_CUTS])
{
	const struct spec *spec = spec_of(id);
	u64 cuts[MAX_CUTS];
	u32 num_cuts = id == OWNER_ROOT ? reference_cuts(cuts) : 0, count = 0;

	for (u32 i = num_cuts; i--;)
		if (page_offset(cuts[i]))
			cut(cuts, &num_cuts, cuts[i] & -PAGE_SIZE, PAGE_SIZE);
	for (u32 i = 0; id != OWNER_ROOT && i < spec->desc.num_memory_regions; i++) {
		const struct jailhouse_memory *region = &spec->regions[i];

		cut(cuts, &num_cuts, region->virt_start, region->size);
		for (u64 at = 0; is_colored(region) && at < region->size; at += 2 * PAGE_SIZE)
			cut(cuts, &num_cuts, region->virt_start + at, PAGE_SIZE);
	}
	qsort(cuts, num_cuts, sizeof(*cuts), by_value);

	for (u32 i = 0; i + 1 < num_cuts; i++) {
		struct run run = { .start = cuts[i], .end = cuts[i + 1] };

		if (run.start == run.end ||
		    !(id == OWNER_ROOT ? root_run(&run) : cell_run(id, &run)))
			continue;
		if (count && continues(&runs[count - 1], &run))
			runs[count - 1].end = run.end;
		else
			runs[count++] = run;
	}
	return count;
}

static int outcome_in(const struct run *run, const struct mmio *access, u64 pa)
{
	static const u64 widths[] = {
		[1] = MEM(IO_8), [2] = MEM(IO_16), [4] = MEM(IO_32), [8] = MEM(IO_64)
	};
	bool is_aligned = (access->address.raw - run->origin) % access->size == 0;

	if (!(run->flags & (access->is_write ? MEM(WRITE) : MEM(READ))))
		return JAILHOUSE_FAULT_PERMISSION;
	if (access->address.raw + access->size > run->end)
		return JAILHOUSE_FAULT_UNMAPPED;
	if (run->is_subpage && !(run->flags & widths[access->size]))
		return JAILHOUSE_FAULT_WIDTH;
	if (run->is_subpage && !is_aligned && !(run->flags & MEM(IO_UNALIGNED)))
		return JAILHOUSE_FAULT_WIDTH;
	return fake_page(pa) && fake_page(pa + access->size - 1) ? MMIO_DONE : JAILHOUSE_FAULT_BUS;
}

int reference_access(u32 id, const struct mmio *access, u64 *pa)
{
	struct run runs[MAX_CUTS];

	for (u32 i = reference_runs(id, runs); i--;) {
		if (is_in(access->address.raw, runs[i].start, runs[i].end - runs[i].start)) {
			*pa = runs[i].pa + (access->address.raw - runs[i].start);
			return outcome_in(&runs[i], access, *pa);
		}
	}
	return JAILHOUSE_FAULT_UNMAPPED;
}

static struct jailhouse_diag cpu_verdict(const struct spec *spec)
{
	u32 last = 0, left = 0;

	for (u32 cpu = 0; cpu < JAILHOUSE_MAX_CPUS; cpu++) {
		u32 owner = reference_cpu_owner(cpu);

		if (!bitmap_test(spec->cpus, cpu))
			left += owner == OWNER_ROOT;
		else if (owner == OWNER_NOBODY)
			return VERDICT(CPU_ABSENT, .values = { cpu, NUM_CPUS - 1 });
		else if (owner != OWNER_ROOT)
			return VERDICT(CPU_TAKEN, .other_cell = owner, .values = { cpu });
		else
			last = cpu;
	}
	return left ? VERDICT(NONE) : VERDICT(CPU_LAST, .values = { last });
}

static struct jailhouse_diag byte_verdict(const struct spec *spec,
					  const struct jailhouse_memory *region, u64 pa)
{
	struct reference_byte byte = reference_byte(pa);

	if (is_in(pa, FAKE_IRQCHIP, FAKE_IRQCHIP_SIZE))
		return VERDICT(MEM_IRQCHIP);
	if (byte.owner == OWNER_HYPERVISOR)
		return VERDICT(MEM_HYPERVISOR);
	if (byte.owner != OWNER_ROOT && byte.owner != OWNER_NOBODY)
		return VERDICT(MEM_TAKEN, .other_cell = byte.owner);
	if (byte.is_linux)
		return VERDICT(MEM_LINUX);
	for (u32 id = 1; byte.is_colored && id < NUM_CPUS; id++)
		if ((byte.sharers & BIT(id)) &&
		    (!is_colored(region) || colors_meet(spec, spec_of(id))))
			return VERDICT(MEM_COLORED, .other_cell = id);
	if (byte.sharers && !byte.is_colored && !(region->flags & SHARED))
		return VERDICT(MEM_SHARED, .other_cell = __builtin_ctzll(byte.sharers));
	return VERDICT(NONE);
}

static struct jailhouse_diag memory_verdict(const struct spec *spec)
{
	u64 cuts[MAX_CUTS];
	u32 num_cuts = reference_cuts(cuts);

	for (u32 item = 0; item < spec->desc.num_memory_regions; item++) {
		const struct jailhouse_memory *region = &spec->regions[item];

		for (u32 i = 0; i <= num_cuts; i++) {
			u64 pa = i ? cuts[i - 1] : region->phys_start;

			if (!backs(spec, region, pa))
				continue;

			struct jailhouse_diag verdict = byte_verdict(spec, region, pa);

			verdict.item = item;
			verdict.values[0] = region->phys_start;
			verdict.values[1] = reference_last(spec, region);
			verdict.values[2] = pa;
			if (verdict.code)
				return verdict;
		}
	}
	return VERDICT(NONE);
}

static struct jailhouse_diag irq_verdict(const struct spec *spec)
{
	for (u32 irq = 0; irq < MAX_IRQS; irq++) {
		int item = irqchip_of(spec, irq);
		u32 owner = item < 0 ? OWNER_NOBODY : reference_irq_owner(irq);

		if (owner != OWNER_ROOT && owner != OWNER_NOBODY)
			return VERDICT(IRQ_TAKEN, .item = item, .other_cell = owner,
				       .values = { irq });
	}
	return VERDICT(NONE);
}

static struct jailhouse_diag backing_verdict(const struct spec *spec)
{
	for (u32 item = 0; item < spec->desc.num_memory_regions; item++) {
		const struct jailhouse_memory *region = &spec->regions[item];
		u64 first = region->phys_start, last = reference_last(spec, region);

		if (backs(spec, region, first) && (region->flags & (MEM(LOADABLE) | COLORED)) &&
		    !(fake_page(first) && fake_page(last)))
			return VERDICT(MEM_ABSENT, .item = item,
				       .values = { first, last, fake_page(first) ? last : first });
	}
	return VERDICT(NONE);
}

static struct jailhouse_diag overlap_verdict(const struct spec *spec)
{
	for (u32 item = 0; item < spec->desc.num_memory_regions; item++) {
		const struct jailhouse_memory *region = &spec->regions[item];

		for (u32 i = 0; is_colored(region) && i < spec->desc.num_memory_regions; i++) {
			u64 pa = MAX(region->phys_start, spec->regions[i].phys_start);

			if (i != item && backs(spec, region, pa) &&
			    backs(spec, &spec->regions[i], pa))
				return VERDICT(COLORED_OVERLAP, .item = item,
					       .values = { region->phys_start,
							   reference_last(spec, region), i });
		}
	}
	return VERDICT(NONE);
}

static struct jailhouse_diag name_verdict(const struct spec *spec)
{
	for (u32 id = 0; id < NUM_CPUS; id++)
		if (spec_of(id) && !strcmp(spec_of(id)->desc.name, spec->desc.name))
			return VERDICT(NAME_TAKEN, .other_cell = id);
	return VERDICT(NONE);
}

struct jailhouse_diag reference_verdict(const struct spec *spec)
{
	static struct jailhouse_diag (*const rules[])(const struct spec *) = {
		overlap_verdict, name_verdict, cpu_verdict,
		memory_verdict,	 irq_verdict,  backing_verdict,
	};
	struct jailhouse_diag verdict = VERDICT(NONE);

	for (u32 i = 0; i < ARRAY_SIZE(rules) && !verdict.code; i++)
		verdict = rules[i](spec);
	return verdict;
}
