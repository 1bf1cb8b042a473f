// SPDX-License-Identifier: GPL-2.0-only
/* JAILHOUSE_SYS_LEARN: what root gets by touching it, and what it does not. */
#include <string.h>

#include "allocations.h"
#include "audit.h"
#include "core/learn.h"

#define ECAM	 (SRAM + MIB)
#define CELL_CPU 1
#define UNMAPPED JAILHOUSE_FAULT_UNMAPPED

static struct spec spec;
static struct jailhouse_holding runs[MAX_LEARNED + 1];

static void enable_learning(void)
{
	board.system.flags |= JAILHOUSE_SYS_LEARN;
	enable();
}

static u32 run_cell_with(u64 start, u64 size, u64 flags)
{
	spec_init(&spec, "cell", CELL_CPU);
	add_identity(&spec, start, size, flags);
	return must_run(&spec);
}

static u64 num_runs(void)
{
	return query(JAILHOUSE_REQ_LEARNED, OWNER_ROOT, runs, sizeof(runs)) / sizeof(runs[0]);
}

static void expect_one_run(u64 start, u64 size)
{
	audit();
	EXPECT_EQ(num_runs(), 1);
	EXPECT_EQ(runs[0].first, start);
	EXPECT_EQ(runs[0].last, start + size - 1);
}

struct opaque {
	u64 address;
	enum jailhouse_access kind;
	int outcome;
};

static bool opaque_job(struct cpu *self, void *argument)
{
	struct opaque *access = argument;

	access->outcome = mmio_explain(self, GPA(access->address), access->kind);
	return true;
}

/* One attempt by an instruction that cannot be emulated. */
static int opaque_access(u32 cpu, u64 address, enum jailhouse_access kind)
{
	struct opaque access = { address, kind, MMIO_DONE };

	fake_run(cpu, opaque_job, &access);
	return access.outcome;
}

static void expect_refused(u32 cpu, u64 address, int outcome)
{
	struct snapshot before = snapshot();

	EXPECT_EQ(opaque_access(cpu, address, JAILHOUSE_ACCESS_WRITE), outcome);
	expect_unchanged(&before);
	EXPECT_EQ(fake_store(cpu, address, 4, 1).outcome, outcome);
	EXPECT_EQ(snapshot().ledger, before.ledger);
}

TEST(nothing_is_learned_unasked)
{
	enable();
	expect_refused(0, SRAM, UNMAPPED);
	EXPECT_EQ(num_runs(), 0);
}

TEST(first_access_is_the_only_one_that_the_device_sees)
{
	struct fake_leaf leaf;

	enable_learning();
	EXPECT_EQ(fake_store(0, SRAM + 0x1006, 2, 0x1234).outcome, MMIO_DONE);
	EXPECT_EQ(fake_page(SRAM + 0x1000)->windows, 1);
	EXPECT(strstr(log_of(JAILHOUSE_LOG_HYPERVISOR), "learned 0xe001000-0xe001fff\n"));
	EXPECT(fake_translate(root_cell(), SRAM + 0x1000, &leaf) && leaf.flags == DEVICE);

	struct fake_access again = fake_load(2, SRAM + 0x1006, 2);

	EXPECT(!again.trapped && again.mmio.value == 0x1234);
	EXPECT_EQ(fake_load(0, SRAM, 1).mmio.value, FAKE_FRESH_BYTE);
	expect_one_run(SRAM, 2 * PAGE_SIZE);
	EXPECT_EQ(info_of(OWNER_ROOT).num_faults, 0);
}

TEST(instruction_that_cannot_be_emulated_runs_again)
{
	enable_learning();
	EXPECT_EQ(opaque_access(0, SRAM, JAILHOUSE_ACCESS_EXECUTE), UNMAPPED);
	EXPECT_EQ(num_runs(), 0);
	EXPECT_EQ(opaque_access(0, SRAM + 8, JAILHOUSE_ACCESS_READ), MMIO_RETRY);
	EXPECT(!fake_load(0, SRAM, 8).trapped);
	expect_one_run(SRAM, PAGE_SIZE);
}

/* Nobody owns it, and the driver does not know that it is RAM. */
TEST(never_a_colored_range)
{
	enable_learning();
	spec_init(&spec, "cell", CELL_CPU);
	add_colors(&spec, 1, 2);
	add_identity(&spec, SRAM, 2 * PAGE_SIZE, RAM | COLORED);
	must_run(&spec);
	expect_refused(0, SRAM, UNMAPPED);
	expect_refused(0, SRAM + PAGE_SIZE, UNMAPPED);
}

TEST(never_ram_the_hypervisor_or_a_hole)
{
	enable_learning();
	expect_refused(0, SPARE_RAM, UNMAPPED);
	expect_refused(0, HYPERVISOR, UNMAPPED);
	expect_refused(0, BIT(board.boot.address_bits), UNMAPPED);
	expect_refused(0, HOLE, JAILHOUSE_FAULT_BUS);
}

TEST_EACH(never_what_a_cell_owns_or_shares, 2)
{
	enable_learning();

	u32 id = run_cell_with(SRAM, PAGE_SIZE, DEVICE | (variant ? SHARED : 0));

	expect_refused(0, SRAM, UNMAPPED);
	EXPECT_OK(destroy(id, 0));
	EXPECT_EQ(fake_load(0, SRAM, 4).outcome, MMIO_DONE);
}

TEST(never_for_another_cell)
{
	enable_learning();
	run_cell_with(SRAM, PAGE_SIZE, DEVICE);
	expect_refused(CELL_CPU, SRAM + PAGE_SIZE, UNMAPPED);
}

TEST(never_where_devices_are_emulated)
{
	const u64 window = ECAM + MIB;

	board.system.platform_info.pci_mmconfig_base = ECAM;
	board.system.platform_info.pci_is_virtual = true;
	add_link(&board.root, 0, HIGH_RAM, 0, 2);
	enable_learning();
	expect_refused(0, window, UNMAPPED);

	mmio_register(root_cell(), GPA(SRAM + 0x800), 0x100, NULL, NULL);
	expect_refused(0, SRAM, UNMAPPED);
}

TEST(only_the_free_part_of_a_page)
{
	enable_learning();
	run_cell_with(SRAM + 0x100, 0x100, DEVICE | MEM_WIDTHS);
	EXPECT_EQ(fake_load(0, SRAM + 0x800, 4).outcome, MMIO_DONE);
	EXPECT_EQ(fake_load(0, SRAM + 0x200, 1).outcome, MMIO_DONE);
	expect_one_run(SRAM + 0x200, PAGE_SIZE - 0x200);
	expect_refused(0, SRAM + 0x1fc, UNMAPPED);

	/* An access that runs from free bytes into the cell's. */
	EXPECT_EQ(fake_store(0, SRAM + 0xfe, 4, 0).outcome, UNMAPPED);
	EXPECT_EQ(fake_page(SRAM)->cached[0x100], FAKE_FRESH_BYTE);
}

TEST(cell_claims_a_learned_page_and_gives_it_back)
{
	enable_learning();
	for (u64 page = 0; page < 3; page++)
		fake_load(0, SRAM + page * PAGE_SIZE, 4);

	struct snapshot before = snapshot();
	u32 id = run_cell_with(SRAM + PAGE_SIZE, PAGE_SIZE, DEVICE);

	expect_refused(0, SRAM + PAGE_SIZE, UNMAPPED);
	EXPECT_EQ(fake_load(CELL_CPU, SRAM + PAGE_SIZE, 4).outcome, MMIO_DONE);
	expect_one_run(SRAM, 3 * PAGE_SIZE);
	pool_exhaust(0);
	EXPECT_OK(destroy(id, 0));
	expect_restored(&before);
}

TEST(room_runs_out)
{
	enable_learning();
	pool_exhaust(0);
	expect_refused(0, SRAM, UNMAPPED);
	EXPECT(strstr(log_of(OWNER_ROOT), "no room to learn 0xe000000"));
	pool_refill();

	for (u64 n = 0; n < MAX_LEARNED; n++)
		EXPECT_EQ(fake_load(0, SRAM + 2 * n * PAGE_SIZE, 4).outcome, MMIO_DONE);
	expect_refused(0, SRAM + 3 * MIB, UNMAPPED);
	EXPECT_EQ(num_runs(), MAX_LEARNED);
	/* A page that joins two runs needs no room. */
	EXPECT_EQ(fake_load(0, SRAM + PAGE_SIZE, 4).outcome, MMIO_DONE);
	EXPECT_EQ(num_runs(), MAX_LEARNED - 1);
}

static bool late_job(struct cpu *self, void *outcome)
{
	*(int *)outcome = learn_access(self, GPA(SRAM), NULL);
	return true;
}

TEST(cpu_that_comes_second_tries_again)
{
	int outcome = UNMAPPED;

	enable_learning();
	fake_load(0, SRAM, 4);
	fake_run(2, late_job, &outcome);
	EXPECT_EQ(outcome, MMIO_RETRY);
}

TEST_EACH(cpus_learn_at_once_while_a_cell_is_created, 20)
{
	struct fake_access accesses[NUM_CPUS] = { 0 };

	enable_learning();
	fake_preemption = 1 + variant;
	for (u32 cpu = 2; cpu < NUM_CPUS; cpu++) {
		accesses[cpu].mmio =
			(struct mmio){ .address = GPA(SRAM + cpu / 4 * PAGE_SIZE), .size = 4 };
		fake_post(cpu, fake_job_access, &accesses[cpu]);
	}
	run_cell_with(SRAM + MIB, PAGE_SIZE, DEVICE);
	expect_one_run(SRAM, 2 * PAGE_SIZE);
	for (u32 cpu = 2; cpu < NUM_CPUS; cpu++)
		EXPECT_EQ(accesses[cpu].outcome, MMIO_DONE);
}
