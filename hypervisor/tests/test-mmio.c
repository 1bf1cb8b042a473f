// SPDX-License-Identifier: GPL-2.0-only
/* Accesses that trap: sub-page regions and emulated devices. */
#include "audit.h"
#include "core/change.h"

#define REGISTERS (DEVICES + 0x100)
#define SEEN_AT	  0x5200
#define CPU	  1

#define UNMAPPED    JAILHOUSE_FAULT_UNMAPPED
#define PERMISSION  JAILHOUSE_FAULT_PERMISSION
#define WIDTH	    JAILHOUSE_FAULT_WIDTH
#define UNDECODABLE JAILHOUSE_FAULT_UNDECODABLE

static struct spec spec;

static void run_with(u64 phys, u64 virt, u64 size, u64 flags)
{
	enable();
	spec_init(&spec, "cell", CPU);
	add_region(&spec, phys, virt, size, flags);
	must_run(&spec);
}

static const struct {
	u64 flags;
	s64 offset;
	u32 size;
	bool is_write;
	int outcome;
} rules[] = {
	{ RW | MEM(IO_8), 3, 1, true, MMIO_DONE },
	{ RW | MEM(IO_16), 6, 2, true, MMIO_DONE },
	{ RW | MEM(IO_32), 16, 4, true, MMIO_DONE },
	{ RW | MEM(IO_64), 8, 8, true, MMIO_DONE },
	{ MEM(READ) | MEM_WIDTHS, 8, 8, false, MMIO_DONE },
	{ MEM(READ) | MEM_WIDTHS, 0, 4, true, PERMISSION },
	{ MEM(WRITE) | MEM_WIDTHS, 0, 4, false, PERMISSION },
	{ RW, 0, 4, false, WIDTH },
	{ RW | (MEM_WIDTHS & ~MEM(IO_16)), 0, 2, true, WIDTH },
	{ RW | MEM_WIDTHS, 2, 4, true, WIDTH },
	{ RW | MEM_WIDTHS | MEM(IO_UNALIGNED), 2, 4, true, MMIO_DONE },
	{ RW | MEM_WIDTHS | MEM(IO_UNALIGNED), 3, 8, false, MMIO_DONE },
	{ RW | MEM_WIDTHS, -1, 1, true, UNMAPPED },
	{ RW | MEM_WIDTHS, 20, 1, true, UNMAPPED },
	{ RW | MEM_WIDTHS, 16, 8, true, UNMAPPED },
};

TEST_EACH(subpage_rules, ARRAY_SIZE(rules))
{
	const u64 value = 0x1122334455667788, offset = rules[variant].offset;
	const u32 size = rules[variant].size;
	u8 expected[PAGE_SIZE], *registers = fake_page(DEVICES)->cached;
	u64 read = 0;

	for (u32 i = 0; i < PAGE_SIZE; i++)
		expected[i] = registers[i] = i;
	run_with(REGISTERS, SEEN_AT, 20, rules[variant].flags | MEM(IO));

	struct fake_access access = rules[variant].is_write
					    ? fake_store(CPU, SEEN_AT + offset, size, value)
					    : fake_load(CPU, SEEN_AT + offset, size);

	EXPECT_EQ(access.outcome, rules[variant].outcome);
	EXPECT_EQ(fake_page(DEVICES)->as_device, access.outcome == MMIO_DONE);
	if (access.outcome == MMIO_DONE && rules[variant].is_write)
		memcpy(expected + 0x100 + offset, &value, size);
	if (access.outcome == MMIO_DONE && !rules[variant].is_write)
		memcpy(&read, expected + 0x100 + offset, size);
	EXPECT(rules[variant].is_write || access.mmio.value == read);
	EXPECT(!memcmp(registers, expected, PAGE_SIZE));
}

TEST(an_aligned_access_stays_whole)
{
	run_with(REGISTERS, SEEN_AT, 20, DEVICE | MEM_WIDTHS);
	EXPECT_EQ(fake_store(CPU, SEEN_AT, 8, 1).outcome, MMIO_DONE);
	EXPECT_EQ(fake_page(DEVICES)->windows, 1);
}

TEST(alignment_counts_from_the_start_of_the_region)
{
	run_with(DEVICES + PAGE_SIZE - 2, SEEN_AT + 1, 8, DEVICE | MEM(IO_32));
	EXPECT_EQ(fake_store(CPU, SEEN_AT + 1, 4, 0x04030201).outcome, MMIO_DONE);
	EXPECT_EQ(fake_page(DEVICES + PAGE_SIZE)->cached[1], 4);
	EXPECT_EQ(fake_load(CPU, SEEN_AT + 4, 4).outcome, WIDTH);
}

TEST(a_large_subpage_region_is_never_mapped)
{
	run_with(DEVICES, 0, 4 * MIB + 8, DEVICE | MEM(IO_32));
	EXPECT(fake_load(CPU, MIB, 4).trapped);
	EXPECT_EQ(fake_load(CPU, MIB, 2).outcome, WIDTH);
}

TEST(the_bus_refuses)
{
	run_with(HOLE, SEEN_AT, 8, DEVICE | MEM_WIDTHS);
	EXPECT_EQ(fake_load(CPU, SEEN_AT, 4).outcome, JAILHOUSE_FAULT_BUS);
}

TEST(root_keeps_the_rest_of_the_page)
{
	run_with(REGISTERS, SEEN_AT, 20, DEVICE | MEM(IO_32));
	EXPECT_EQ(fake_store(0, REGISTERS - 8, 8, 0).outcome, MMIO_DONE);
	EXPECT_EQ(fake_store(0, REGISTERS + 20, 1, 0).outcome, MMIO_DONE);
	EXPECT_EQ(fake_store(0, REGISTERS - 7, 8, 0).outcome, UNMAPPED);
	EXPECT_EQ(fake_store(0, REGISTERS + 19, 1, 0).outcome, UNMAPPED);
	EXPECT_EQ(fake_load(CPU, SEEN_AT, 4).mmio.value, 0xa5a5a5a5);
	EXPECT_OK(destroy(1, 0));
	EXPECT(!fake_load(0, REGISTERS, 1).trapped);
}

TEST(the_rest_of_a_comm_page_is_still_there)
{
	enable();
	spec_init(&spec, "cell", CPU);
	add_region(&spec, 0, 0, 4 * KIB, COMM);
	add_region(&spec, REGISTERS, 0x800, 8, DEVICE | MEM(IO_8));
	must_run(&spec);
	EXPECT_EQ(fake_load(CPU, 0, 1).mmio.value, 'J');
	EXPECT_EQ(fake_load(CPU, 0x800, 1).mmio.value, FAKE_FRESH_BYTE);
}

TEST(a_share_in_a_register_takes_it_from_nobody)
{
	add_identity(&board.root, REGISTERS, 8, DEVICE | MEM(IO_32));
	run_with(REGISTERS, SEEN_AT, 8, DEVICE | MEM(IO_32) | SHARED);
	spec_init(&spec, "other", 2);
	add_identity(&spec, REGISTERS + 1, 1, MEM(READ) | MEM(IO_8) | SHARED);
	must_create(&spec);
	EXPECT_EQ(fake_load(CPU, SEEN_AT, 4).outcome, MMIO_DONE);
	EXPECT_EQ(fake_load(0, REGISTERS, 4).outcome, MMIO_DONE);
	EXPECT_EQ(fake_load(0, REGISTERS, 2).outcome, WIDTH);
}

TEST(emulated_devices)
{
	const u64 last = FAKE_IRQCHIP_SIZE - 4;

	enable();
	EXPECT_EQ(fake_load(0, FAKE_IRQCHIP + last, 4).mmio.value, FAKE_IRQCHIP_READS + last);
	EXPECT_EQ(fake_load(0, FAKE_IRQCHIP + 2, 4).outcome, WIDTH);
	EXPECT_EQ(fake_load(0, FAKE_IRQCHIP + last + 4, 4).outcome, UNMAPPED);
	EXPECT_EQ(fake_load(0, FAKE_IRQCHIP - 1, 1).outcome, UNMAPPED);
}

static int explain(u64 address, enum jailhouse_access kind)
{
	return mmio_explain(hypervisor.cpus[CPU], GPA(address), kind);
}

TEST(accesses_that_cannot_be_emulated)
{
	run_with(REGISTERS, SEEN_AT, 8, DEVICE | MEM_WIDTHS);
	EXPECT_EQ(explain(SEEN_AT, JAILHOUSE_ACCESS_READ), UNDECODABLE);
	EXPECT_EQ(explain(SEEN_AT, JAILHOUSE_ACCESS_EXECUTE), PERMISSION);
	EXPECT_EQ(explain(FAKE_IRQCHIP, JAILHOUSE_ACCESS_WRITE), UNDECODABLE);
	EXPECT_EQ(explain(SEEN_AT + 8, JAILHOUSE_ACCESS_EXECUTE), UNMAPPED);
	EXPECT_EQ(explain(~0ULL, JAILHOUSE_ACCESS_READ), UNMAPPED);
}

/* A hart says only that it has faulted, and not whether the page was absent. */
TEST(a_mapped_page_that_lacks_the_right_is_not_tried_again)
{
	struct mmio store = { GPA(0), 0, 4, true, NULL };

	run_with(FREE_RAM, 0, PAGE_SIZE, MEM(READ));
	EXPECT_EQ(mmio_access(hypervisor.cpus[CPU], &store), PERMISSION);
	EXPECT_EQ(explain(0, JAILHOUSE_ACCESS_WRITE), PERMISSION);
	EXPECT_EQ(explain(0, JAILHOUSE_ACCESS_READ), MMIO_RETRY);
	EXPECT_EQ(explain(0, JAILHOUSE_ACCESS_EXECUTE), MMIO_RETRY);
	hypervisor.limits.executes_any_ram = false;
	EXPECT_EQ(explain(0, JAILHOUSE_ACCESS_EXECUTE), PERMISSION);
}

/* Not every page table can say that. */
TEST(a_page_that_can_only_be_written_is_not_tried_again)
{
	run_with(FREE_RAM, 0, PAGE_SIZE, MEM(WRITE));
	EXPECT_EQ(explain(0, JAILHOUSE_ACCESS_READ), PERMISSION);
	EXPECT_EQ(explain(0, JAILHOUSE_ACCESS_WRITE), UNDECODABLE);
}

TEST(no_address_is_taken_for_the_key_of_a_cpu)
{
	enable();
	EXPECT_EQ(fake_load(0, key_of(JAILHOUSE_SPACE_CPU, 0), 1).outcome, UNMAPPED);
}

static bool job_read_mapped(struct cpu *self, void *argument)
{
	struct fake_access *access = argument;

	if (fake_job_access(self, access))
		EXPECT(access->outcome == MMIO_DONE && !access->trapped);
	return access->outcome == MMIO_DONE;
}

static bool job_move_a_page(struct cpu *self, void *argument)
{
	struct change change;

	(void)self, (void)argument;
	change_begin(&change);
	plan_move(change.next, span_of(JAILHOUSE_SPACE_MEMORY, HIGH_RAM, PAGE_SIZE), OWNER_NOBODY,
		  0);
	ledger_merge(change.next);
	EXPECT(change_prepare(&change, root_cell(), &why));
	change_commit(&change);
	return true;
}

static bool job_take_from_the_cell(struct cpu *self, void *argument)
{
	struct change change;

	(void)self, (void)argument;
	change_begin(&change);
	plan_move(change.next, span_of(JAILHOUSE_SPACE_MEMORY, FREE_RAM + MIB, PAGE_SIZE),
		  OWNER_ROOT, 0);
	ledger_merge(change.next);
	EXPECT(change_prepare(&change, hypervisor.cells[1], &why));
	EXPECT(change_prepare(&change, root_cell(), &why));
	change_commit(&change);
	return true;
}

TEST(the_ledger_counts_for_more_than_a_cells_config)
{
	run_with(FREE_RAM, 0, 2 * MIB, RAM);
	fake_run(0, job_take_from_the_cell, NULL);
	audit();
	EXPECT_EQ(fake_load(0, FREE_RAM + MIB, 1).outcome, MMIO_DONE);
	EXPECT(!fake_load(CPU, MIB - 1, 1).trapped && !fake_load(CPU, MIB + PAGE_SIZE, 1).trapped);
	EXPECT_EQ(fake_load(CPU, MIB, 1).outcome, UNMAPPED);
}

/* No request does this yet: they hold a cell whose blocks they split. */
TEST(a_running_cell_retries_while_its_block_is_split)
{
	struct fake_access access = { .mmio = { GPA(HIGH_RAM + MIB), 0, 4, false } };
	struct fake_leaf leaf;

	enable();
	fake_preemption = 1;
	fake_post(0, job_move_a_page, NULL);
	while (fake_translate(root_cell(), HIGH_RAM + MIB, &leaf))
		EXPECT(fake_step());

	fake_cpus[0].stuck = true;
	fake_post(1, job_read_mapped, &access);
	while (!access.retries)
		EXPECT(fake_step());
	fake_cpus[0].stuck = false;
	audit();
	EXPECT_EQ(fake_load(1, HIGH_RAM, 4).outcome, UNMAPPED);
}

TEST_EACH(a_piece_of_ram_is_kept_coherent, 2)
{
	static struct spec cell;

	enable();
	spec_init(&cell, "piece", 1);
	add_identity(&cell, FREE_RAM, 8, RW | SHARED | MEM(IO_8) | (variant ? MEM(IO) : 0));
	must_run(&cell);
	EXPECT_EQ(fake_store(1, FREE_RAM + 3, 1, 7).outcome, MMIO_DONE);
	EXPECT_EQ(fake_page(FREE_RAM)->behind[3], variant ? FAKE_FRESH_BYTE : 7);
}
