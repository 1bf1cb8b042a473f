// SPDX-License-Identifier: GPL-2.0-only
/* A page of registers that goes wherever its CPU goes, as RISC-V's interrupt files do. */
#include "allocations.h"
#include "audit.h"
#include "core/paging.h"
#include "core/spares.h"

#define CPU   2
#define SPARE 4
#define PAGE  FAKE_CPU_PAGE(CPU)

static struct spec spec;

/* Who is to have each CPU's page. */
static u32 owners[NUM_CPUS];

static void begin(void)
{
	fake_has_cpu_pages = true;
	board.system.platform_info.iommu_units[0] = (struct jailhouse_iommu){
		.type = JAILHOUSE_IOMMU_SMMUV3, .base = SRAM, .size = MIB
	};
	enable();
	spec_init(&spec, "cell", CPU);
}

static void expect_page(const struct cell *cell, u32 cpu)
{
	u64 at = FAKE_CPU_PAGE(cpu);
	bool has_it = owners[cpu] == cell->id;
	struct view view = cell_view(cell, ledger_now());
	struct fake_leaf leaf;

	EXPECT_EQ(fake_translate(cell, at, &leaf), has_it);
	EXPECT(!has_it || (leaf.pa == at + PAGE_SIZE && (leaf.flags & DEVICE) == DEVICE));
	EXPECT(!fake_translate(cell, at + PAGE_SIZE, &leaf));
	if (cell_is_root(cell) || cell->config.desc->num_stream_ids)
		EXPECT_EQ(fake_translate_dma(cell, at, &leaf), has_it);
	/* Root gets it back without an allocation. */
	EXPECT_EQ(view_at(&view, GPA(at + 8)).flags & (EXTENT_PRESENT | EXTENT_LATENT),
		  has_it ? EXTENT_PRESENT : cell_is_root(cell) * EXTENT_LATENT);
}

static void expect_pages(void)
{
	for_each_cell(cell)
		for (u32 cpu = 0; cpu < NUM_CPUS; cpu++)
			expect_page(cell, cpu);
	audit();
}

TEST_EACH(a_page_follows_its_cpu, 2)
{
	begin();
	expect_pages();

	struct snapshot before = snapshot();

	spec.desc.num_stream_ids = variant;
	owners[CPU] = must_run(&spec);
	expect_pages();
	EXPECT_OK(destroy(owners[CPU], 0));
	owners[CPU] = OWNER_ROOT;
	expect_pages();
	/* A stream would not return to root. */
	if (!variant)
		expect_restored(&before);
}

static bool job_claim(struct cpu *self, void *cpu)
{
	return spares_claim(self, cpu);
}

TEST(the_page_of_a_spare_is_in_no_view)
{
	begin();
	bitmap_set(spec.cpus, SPARE);
	add_spares(&spec, BIT(SPARE), 1);
	owners[CPU] = must_run(&spec);
	owners[SPARE] = OWNER_SPARE;
	expect_pages();
	fake_run(CPU, job_claim, hypervisor.cpus[SPARE]);
	fake_settle();
	EXPECT_EQ(hypervisor.cpus[SPARE]->cell->id, owners[CPU]);
	expect_pages();
}

TEST_EACH(no_region_can_have_the_page_of_a_cpu, 4)
{
	u64 at = FAKE_CPU_PAGE(variant & 1 ? CPU : 0) + (variant & 2 ? PAGE_SIZE : 0);

	begin();
	add_region(&spec, at, 0, PAGE_SIZE, DEVICE);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, MEM_IRQCHIP,
		       .values = { at, at + PAGE_SIZE - 1, at, at + PAGE_SIZE - 1 });
	hypervisor.limits.irqchip_refusal = JAILHOUSE_DIAG_MEM_HART_IRQCHIP;
	create(&spec, 0);
	EXPECT_EQ(why.code, JAILHOUSE_DIAG_MEM_HART_IRQCHIP);
}

TEST(a_region_of_roots_gives_it_no_more)
{
	add_identity(&board.root, FAKE_CPU_PAGE(0), MIB, DEVICE);
	begin();
	expect_pages();
	owners[CPU] = must_create(&spec);
	expect_pages();
}

/* In the ledger, the two differ only by the mark. */
TEST(a_region_without_rights_does_not_run_on_into_the_page_of_a_cpu)
{
	add_identity(&board.root, FAKE_CPU_PAGE(0) - PAGE_SIZE, PAGE_SIZE, 0);
	begin();

	struct view view = cell_view(root_cell(), ledger_now());

	EXPECT_EQ(view_at(&view, GPA(FAKE_CPU_PAGE(0) - PAGE_SIZE)).flags & RW, 0);
	expect_pages();
}

TEST_EACH(a_region_hides_the_page_of_a_cpu, 2)
{
	const u64 offset = variant ? 0x100 : 0;
	struct fake_leaf leaf;

	begin();
	add_region(&spec, DEVICES, PAGE + offset, variant ? 8 : PAGE_SIZE, DEVICE | MEM_WIDTHS);

	const struct cell *cell = hypervisor.cells[must_create(&spec)];
	struct view view = cell_view(cell, ledger_now());

	EXPECT_EQ(view_at(&view, GPA(PAGE + offset)).pa.raw, DEVICES);
	EXPECT(variant ? !fake_translate(cell, PAGE, &leaf)
		       : fake_translate(cell, PAGE, &leaf) && leaf.pa == DEVICES);
	audit();
}

static void create_at_random(u64 *listed)
{
	u32 first = 1 + random_below(NUM_CPUS - 1);
	u64 cpus = BIT(first) | (random_bits() & random_bits() & (BIT(NUM_CPUS) - 2));
	u64 spares = one_in(2) ? cpus & ~BIT(first) : 0;
	struct snapshot before = snapshot();

	spec_init(&spec, (char[]){ 'a' + first, 0 }, first);
	spec.cpus[0] = cpus;
	if (spares)
		add_spares(&spec, spares, 1);
	if (one_in(2))
		spec.streams[spec.desc.num_stream_ids++] = first;
	failing_allocation = one_in(4) ? allocations + 1 + random_below(12) : 0;
	create(&spec, 0);
	failing_allocation = 0;
	if (why.code)
		return expect_unchanged(&before);
	listed[driver.created] = cpus;
	for (u32 cpu = 0; cpu < NUM_CPUS; cpu++)
		if (cpus & BIT(cpu))
			owners[cpu] = spares & BIT(cpu) ? OWNER_SPARE : driver.created;
}

TEST_EACH(pages_follow_cpus_through_random_lives, 4)
{
	u64 listed[NUM_CPUS] = { 0 }, destroyed = 0;

	begin();
	for (u32 step = 0; step < 100; step++) {
		u32 id = 1 + random_below(3);
		u64 taken = 0;

		if (listed[id]) {
			EXPECT_OK(destroy(id, 0));
			listed[id] = 0;
			destroyed++;
		} else {
			create_at_random(listed);
		}
		for (u32 each = 0; each < NUM_CPUS; each++)
			taken |= listed[each];
		for (u32 cpu = 0; cpu < NUM_CPUS; cpu++)
			owners[cpu] = taken & BIT(cpu) ? owners[cpu] : OWNER_ROOT;
		expect_pages();
	}
	EXPECT(destroyed);
}
