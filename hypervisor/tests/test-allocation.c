// SPDX-License-Identifier: GPL-2.0-only
/* Running out of memory at every point where that can happen. */
#include "allocations.h"
#include "audit.h"

static const u32 address_bits[] = { 36, 40, 43, 44, 48 };

static struct spec spec;

/* Needs new tables of its own and in root, at every level. */
static void make_demanding_cell(void)
{
	spec_init(&spec, "demanding", 2);
	add_region(&spec, HIGH_RAM + 3 * MIB, 0, 3 * MIB, IMAGE);
	add_region(&spec, SPARE_RAM + 4 * KIB, 5 * GIB, 8 * KIB, IMAGE);
	add_region(&spec, FREE_RAM, 7 * GIB, 4 * MIB, RAM | MEM(NO_HUGEPAGES));
	add_region(&spec, 0, 9 * GIB, 4 * KIB, RW | MEM(COMM_REGION));
	add_identity(&spec, DEVICES + 0x100, 0x20, DEVICE | MEM(IO_32));
	add_identity(&spec, HIGH_RAM + 64 * MIB, 4 * KIB, RW | SHARED);
	add_irqs(&spec, 150, 170);
}

static void enable_with_neighbour(u32 variant)
{
	board.boot.address_bits = address_bits[variant];
	enable();
	spec_init(&spec, "neighbour", 1);
	add_identity(&spec, HIGH_RAM + 2 * MIB, 64 * KIB, IMAGE);
	must_run(&spec);
	make_demanding_cell();
}

TEST_EACH(create_fails_at_each_allocation, ARRAY_SIZE(address_bits))
{
	enable_with_neighbour(variant);

	struct snapshot before = snapshot();
	u32 nth = 1;

	for (;; nth++) {
		failing_allocation = allocations + nth;
		if (!create(&spec, 0))
			break;
		EXPECT_EQ(why.code, JAILHOUSE_DIAG_NO_MEMORY);
		expect_unchanged(&before);
	}
	/* The copy, the cell, its comm page, its top table, and the two reserves. */
	EXPECT_EQ(nth - 1, 6);
	EXPECT_OK(destroy(driver.created, 0));
	expect_restored(&before);
}

TEST_EACH(create_fails_with_each_number_of_free_pages, ARRAY_SIZE(address_bits))
{
	enable_with_neighbour(variant);

	struct snapshot before = snapshot();

	for (u64 left = 0;; left++, pool_refill()) {
		pool_exhaust(left);

		long dry = create(&spec, DRY_RUN);

		expect_unchanged(&before);
		EXPECT_EQ(create(&spec, 0), dry);
		if (!dry)
			break;
		EXPECT_EQ(dry, -ERR_ENOMEM);
		EXPECT(why.values[0] && why.values[1] <= left && why.values[2] == pool.size);
		expect_unchanged(&before);
	}
	audit();
}

TEST_EACH(only_create_needs_memory, ARRAY_SIZE(address_bits))
{
	enable_with_neighbour(variant);

	struct snapshot before = snapshot();
	u32 id = must_create(&spec);

	pool_exhaust(0);
	for (u32 round = 0; round < 2; round++) {
		EXPECT_OK(load(id, 0));
		audit();
		EXPECT_OK(start(id, 0));
		audit();
	}
	EXPECT_OK(load(id, 0));
	EXPECT_OK(destroy(id, 0));
	expect_restored(&before);
}

TEST(a_loan_of_what_root_does_not_list_needs_no_memory)
{
	fake_max_leaf_shift = 21;
	fake_add_memory(HOLE, GIB);
	enable();
	spec_init(&spec, "large", 1);
	add_identity(&spec, HOLE, GIB, IMAGE);
	must_create(&spec);
	pool_exhaust(0);
	EXPECT_OK(load(1, 0));
	EXPECT_EQ(fake_load(0, HOLE + GIB - 1, 1).outcome, MMIO_DONE);
}

TEST(no_memory_says_how_much)
{
	enable();
	make_demanding_cell();
	pool_exhaust(3);
	EXPECT_REFUSED(create(&spec, 0), ENOMEM, NO_MEMORY,
		       .values = { pages_for(sizeof(struct cell)), 2, pool.size });
}

TEST(counting_the_tables_of_a_vast_region_ends)
{
	board.boot.address_bits = 48;
	enable();

	struct snapshot before = snapshot();

	spec_init(&spec, "vast", 1);
	add_identity(&spec, HOLE, BIT(47), DEVICE | MEM(NO_HUGEPAGES));
	EXPECT_EQ(create(&spec, 0), -ERR_ENOMEM);
	EXPECT(why.values[0] > pool.size && why.values[0] < pool.size + 8);
	expect_unchanged(&before);
}

/* The firmware is loaded afresh after a refusal, so only the hardware has to be untouched. */
static void expect_native(void)
{
	for (u32 cpu = 0; cpu < NUM_CPUS; cpu++)
		EXPECT(!fake_cpus[cpu].kicks && !fake_cpus[cpu].stops);
	for (u32 irq = 0; irq < MAX_IRQS; irq++)
		EXPECT_EQ(fake_irq_owners[irq], OWNER_NOBODY);
	EXPECT_EQ(uart_text[0], 0);
	EXPECT_EQ(diag_error(&why), -ERR_EINVAL);
	EXPECT_DIAG(&why, HYPERVISOR_TOO_SMALL,
		    .values = { board.boot.memory_size, why.values[1] });
	EXPECT(why.values[1] > board.boot.memory_size);
}

static bool enables_if_this_fails(u64 allocation)
{
	failing_allocation = allocation;
	if (try_enable())
		return true;
	expect_native();
	return false;
}

TEST(setup_fails_at_each_allocation)
{
	u32 nth = 1;

	while (!in_new_process(enables_if_this_fails, nth))
		nth++;
	EXPECT_EQ(nth - 1, NUM_CPUS + 4);
}

static u64 enough_pages;

static bool enables_with_pages(u64 pages)
{
	board.boot.memory_size = pages * PAGE_SIZE;
	if (try_enable()) {
		audit();
		return true;
	}
	expect_native();
	EXPECT(!enough_pages || why.values[1] <= enough_pages * PAGE_SIZE);
	return false;
}

TEST(setup_fails_with_each_size_and_never_asks_for_too_much)
{
	const u64 least = pages_for(sizeof(board.boot) + 1 * KIB) + 1;
	u64 pages = least;

	while (!in_new_process(enables_with_pages, pages))
		pages++;
	EXPECT(pages > least + NUM_CPUS);
	enough_pages = pages;
	while (pages-- > least)
		EXPECT(!in_new_process(enables_with_pages, pages));
}
