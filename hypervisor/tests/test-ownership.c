// SPDX-License-Identifier: GPL-2.0-only
/* Who may have what, and what a refusal says. */
#include <stdio.h>

#include "audit.h"

#define MOTOR	     2
#define MOTOR_RAM    (HIGH_RAM + 2 * MIB)
#define MOTOR_SHARES (HIGH_RAM + 8 * MIB)

static struct spec spec;
static struct snapshot before;

/* Its ID differs from its CPU, and from every index in the tests. */
static void enable_with_motor(void)
{
	enable();
	spec_init(&spec, "gone", 1);
	must_create(&spec);
	spec_init(&spec, "motor", 4);
	add_region(&spec, MOTOR_RAM, 0, MIB, IMAGE);
	add_identity(&spec, MOTOR_SHARES, 8 * KIB, RW | SHARED);
	add_identity(&spec, DEVICES + 0x100, 0x10, DEVICE | MEM(IO_32));
	add_irqs(&spec, 70, 71);
	EXPECT_EQ(must_run(&spec), MOTOR);
	EXPECT_OK(destroy(1, 0));
	before = snapshot();
	spec_init(&spec, "vision", 1);
}

static long claim(u64 start, u64 size, u64 flags)
{
	spec_init(&spec, "vision", 1);
	add_region(&spec, FREE_RAM, 0, MIB, IMAGE);
	add_region(&spec, start, GIB + page_offset(start), size, flags);

	long result = create(&spec, 0);

	if (!result)
		EXPECT_OK(destroy(driver.created, KEEP_MEMORY));
	expect_restored(&before);
	return result;
}

TEST(cpus)
{
	enable_with_motor();
	bitmap_set(spec.cpus, 9);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, CPU_ABSENT, .values = { 9, NUM_CPUS - 1 });
	spec.cpus[0] = BIT(1) | BIT(4);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, CPU_TAKEN, .other_cell = MOTOR, .values = { 4 });
	spec.cpus[0] = 0x2f;
	EXPECT_REFUSED(create(&spec, DRY_RUN), EBUSY, CPU_LAST, .values = { 5 });

	driver.cpu = 3;
	spec.cpus[0] = BIT(3);
	EXPECT_OK(create(&spec, DRY_RUN));
	EXPECT_REFUSED(create(&spec, 0), EBUSY, CPU_CALLER, .values = { 3 });
	expect_unchanged(&before);
}

TEST_EACH(memory_that_nobody_may_take_or_share, 2)
{
	u64 flags = RW | (variant ? SHARED : 0);

	enable_with_motor();
	EXPECT_REFUSED(
		claim(MOTOR_RAM - MIB, MIB + 4 * KIB, flags), EBUSY, MEM_TAKEN, .item = 1,
		.other_cell = MOTOR,
		.values = { MOTOR_RAM - MIB, MOTOR_RAM + 0xfff, MOTOR_RAM, MOTOR_RAM + MIB - 1 });
	EXPECT_REFUSED(
		claim(DEVICES + 0x10f, 1, flags | MEM(IO)), EBUSY, MEM_TAKEN, .item = 1,
		.other_cell = MOTOR,
		.values = { DEVICES + 0x10f, DEVICES + 0x10f, DEVICES + 0x100, DEVICES + 0x10f });
	EXPECT_REFUSED(
		claim(HIGH_RAM - 4 * KIB, 8 * KIB, flags), EINVAL, MEM_HYPERVISOR, .item = 1,
		.values = { HIGH_RAM - 4 * KIB, HIGH_RAM + 0xfff, HYPERVISOR, HIGH_RAM - 1 });
	EXPECT_REFUSED(claim(0, DEVICES, flags), EINVAL, MEM_IRQCHIP, .item = 1,
		       .values = { 0, DEVICES - 1, FAKE_IRQCHIP, FAKE_IRQCHIP + 0xffff });
	EXPECT_REFUSED(claim(FREE_RAM - 4 * KIB, 4 * KIB, flags), EBUSY, MEM_LINUX, .item = 1,
		       .values = { FREE_RAM - 4 * KIB, FREE_RAM - 1, LINUX_RAM, FREE_RAM - 1 });

	EXPECT_OK(claim(MOTOR_RAM - MIB, MIB, flags));
	EXPECT_OK(claim(MOTOR_RAM + MIB, MIB, flags));
	EXPECT_OK(claim(DEVICES + 0x110, 1, flags | MEM(IO)));
	EXPECT_OK(claim(HOLE, GIB, flags));
}

TEST(shared_memory_can_only_be_shared)
{
	enable_with_motor();
	EXPECT_REFUSED(claim(MOTOR_SHARES, 4 * KIB, RW), EBUSY, MEM_SHARED, .item = 1,
		       .other_cell = MOTOR,
		       .values = { MOTOR_SHARES, MOTOR_SHARES + 0xfff, MOTOR_SHARES,
				   MOTOR_SHARES + 0x1fff });
	EXPECT_OK(claim(MOTOR_SHARES, 4 * KIB, RW | SHARED));
}

TEST(loadable_memory_must_exist)
{
	const u64 end = SRAM + SRAM_SIZE;

	enable_with_motor();
	EXPECT_REFUSED(claim(SRAM - MIB, 2 * MIB, IMAGE), EINVAL, MEM_ABSENT, .item = 1,
		       .values = { SRAM - MIB, SRAM + MIB - 1, SRAM - MIB });
	EXPECT_REFUSED(claim(end - MIB, 2 * MIB, IMAGE), EINVAL, MEM_ABSENT, .item = 1,
		       .values = { end - MIB, end + MIB - 1, end + MIB - 1 });
	EXPECT_OK(claim(end - MIB, MIB, IMAGE));
}

TEST(interrupts)
{
	enable_with_motor();
	add_irqs(&spec, 40, 69);
	add_irqs(&spec, 72, 170);
	EXPECT_OK(create(&spec, DRY_RUN));
	add_irqs(&spec, 300, 300);
	add_irqs(&spec, 71, 71);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, IRQ_TAKEN, .item = 3, .other_cell = MOTOR,
		       .values = { 71 });
	expect_unchanged(&before);

	spec.desc.num_irqchips--;
	must_create(&spec);
	EXPECT(fake_irq_owners[LAST_ROOT_IRQ] == 1 && fake_irq_owners[300] == 1);
	EXPECT_OK(destroy(1, 0));
	EXPECT(fake_irq_owners[LAST_ROOT_IRQ] == OWNER_ROOT &&
	       fake_irq_owners[300] == OWNER_NOBODY);
}

TEST(as_many_cells_as_there_are_ids)
{
	board_set_cpus(JAILHOUSE_MAX_CPUS);
	board.boot.memory_start = HYPERVISOR - 8 * MIB;
	board.boot.memory_size = 12 * MIB;
	enable();
	before = snapshot();

	for (u32 id = 1; id <= JAILHOUSE_MAX_CELLS; id++) {
		char name[8];

		snprintf(name, sizeof(name), "%u", id);
		spec_init(&spec, name, JAILHOUSE_MAX_CPUS - id);
		add_identity(&spec, HIGH_RAM, 4 * KIB, RW | SHARED);
		if (id < JAILHOUSE_MAX_CELLS)
			EXPECT_EQ(must_create(&spec), id);
	}
	EXPECT_REFUSED(create(&spec, 0), E2BIG, TOO_MANY_CELLS, .values = { 64, 64 });
	EXPECT_EQ(ledger_find(ledger_now(), HIGH_RAM)->sharers, ~1ULL);

	u64 instance = info_of(40).instance;

	EXPECT_OK(destroy(40, 0));
	EXPECT_EQ(must_create(&spec), 40);
	EXPECT(info_of(40).instance != instance);
	for (u32 id = 1; id < JAILHOUSE_MAX_CELLS; id++)
		EXPECT_OK(destroy(id, 0));
	expect_restored(&before);
}

/* Each region costs two entries. */
static void scatter(u32 regions)
{
	spec_init(&spec, "scattered", 1);
	for (u32 i = 0; i < regions; i++)
		add_region(&spec, FREE_RAM + (2 * i + 1) * PAGE_SIZE, i * PAGE_SIZE, PAGE_SIZE,
			   IMAGE);
}

TEST(ledger_overflow)
{
	u32 regions = LEDGER_CAPACITY / 2;

	enable();
	before = snapshot();
	for (scatter(regions); create(&spec, 0); scatter(--regions)) {
		EXPECT_DIAG(&why, LEDGER_FULL, .values = { LEDGER_CAPACITY });
		expect_unchanged(&before);
	}
	EXPECT(regions < LEDGER_CAPACITY / 2 && ledger_now()->count >= LEDGER_CAPACITY - 4);

	/* A full ledger is no obstacle to these. */
	EXPECT_OK(load(1, 0));
	audit();
	EXPECT_OK(start(1, 0));
	EXPECT_OK(destroy(1, 0));
	expect_restored(&before);
}

TEST(neighbours_in_the_ledger_cost_one_entry)
{
	enable();

	u32 entries = ledger_now()->count;

	scatter(600);
	for (u32 i = 0; i < 600; i++)
		spec.regions[i].phys_start += 64 * MIB;
	must_create(&spec);

	/* Uncombined, these would not fit. */
	spec_init(&spec, "contiguous", 2);
	for (u32 i = 0; i < 1000; i++)
		add_identity(&spec, HIGH_RAM + (i + 1) * PAGE_SIZE, PAGE_SIZE, RAM);
	must_create(&spec);
	EXPECT_EQ(ledger_now()->count, entries + 2 * 600 + 2 + 3);
	audit();
}

static u64 block_size(u32 id, u64 address)
{
	struct fake_leaf leaf;

	return fake_translate(hypervisor.cells[id], address, &leaf) ? leaf.size : 0;
}

TEST(blocks_split_and_come_back)
{
	enable();
	EXPECT_EQ(block_size(OWNER_ROOT, HIGH_RAM), GIB);
	spec_init(&spec, "cell", 1);
	add_region(&spec, HIGH_RAM + 2 * MIB, 0, 2 * MIB + 4 * KIB, RAM);
	add_region(&spec, HOLE, GIB, GIB, DEVICE);
	add_region(&spec, HIGH_RAM + 8 * MIB, 8 * MIB, 2 * MIB, RAM | MEM(NO_HUGEPAGES));
	add_region(&spec, HIGH_RAM + 11 * MIB, 12 * MIB, 4 * MIB, RAM);
	must_create(&spec);

	EXPECT(block_size(1, 0) == 2 * MIB && block_size(1, 2 * MIB) == 4 * KIB);
	EXPECT(block_size(1, GIB) == GIB);
	EXPECT(block_size(1, 8 * MIB) == 4 * KIB && block_size(1, 14 * MIB) == 4 * KIB);
	EXPECT_EQ(block_size(OWNER_ROOT, HIGH_RAM), 2 * MIB);
	EXPECT_EQ(block_size(OWNER_ROOT, HIGH_RAM + 4 * MIB), 0);
	EXPECT_EQ(block_size(OWNER_ROOT, HIGH_RAM + 5 * MIB), 4 * KIB);
	EXPECT_OK(destroy(1, KEEP_MEMORY));
	EXPECT_EQ(block_size(OWNER_ROOT, HIGH_RAM), GIB);
}

TEST(a_share_splits_nobody_elses_block)
{
	enable();
	spec_init(&spec, "little", 1);
	add_region(&spec, HIGH_RAM + 4 * KIB, 0, 4 * KIB, RW | SHARED);
	must_create(&spec);
	spec_init(&spec, "much", 2);
	add_region(&spec, HIGH_RAM, 0, 2 * MIB, RW | SHARED);
	must_create(&spec);
	EXPECT_EQ(block_size(OWNER_ROOT, HIGH_RAM), GIB);
	EXPECT_EQ(block_size(2, 0), 2 * MIB);
}

TEST(holdings)
{
	static const struct jailhouse_holding expected[] = {
		{ JAILHOUSE_SPACE_MEMORY, 0, DEVICES + 0x100, DEVICES + 0x10f },
		{ JAILHOUSE_SPACE_MEMORY, JAILHOUSE_HOLDING_LENT, MOTOR_RAM, MOTOR_RAM + MIB - 1 },
		{ JAILHOUSE_SPACE_MEMORY, JAILHOUSE_HOLDING_SHARED, MOTOR_SHARES,
		  MOTOR_SHARES + 0x1fff },
		{ JAILHOUSE_SPACE_CPU, 0, 4, 4 },
		{ JAILHOUSE_SPACE_IRQ, 0, 70, 71 },
	};
	struct jailhouse_holding found[8];

	enable_with_motor();
	add_identity(&spec, MOTOR_SHARES, 4 * KIB, RW | SHARED);
	must_create(&spec);
	EXPECT_OK(load(MOTOR, 0));
	EXPECT_EQ(query(JAILHOUSE_REQ_HOLDINGS, MOTOR, found, sizeof(found)), sizeof(expected));
	EXPECT(!memcmp(found, expected, sizeof(expected)));
}
