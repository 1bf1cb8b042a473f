// SPDX-License-Identifier: GPL-2.0-only
/* Cache colours, budgets, and the flags that are about timing. */
#include <stdlib.h>

#include "allocations.h"
#include "audit.h"

#define CELL(name) JAILHOUSE_CELL_##name
#define LOW_HALF   0x0f
#define HIGH_HALF  0xf0

#define EXPECT_INVALID(...) EXPECT_REFUSED(create(&spec, 0), EINVAL, __VA_ARGS__)

static struct spec spec;

static void begin_as(const char *name, u32 cpu)
{
	if (!fake_is_booted())
		enable();
	spec_init(&spec, name, cpu);
}

static void begin(void)
{
	begin_as("cell", 1);
}

/* Of eight colours. */
static void begin_colored(u32 cpu, u64 mask, u64 size)
{
	begin_as((const char[]){ 'c', '0' + cpu, 0 }, cpu);
	add_colors(&spec, mask, 8);
	add_region(&spec, FREE_RAM, 0, size, IMAGE | COLORED);
}

TEST(color_arithmetic)
{
	for (u32 round = 0; round < 300; round++) {
		u64 pattern =
			(random_bits() & random_bits() >> random_below(64)) ?: BIT(round % 64);
		u64 start = random_below(BIT(36)) * PAGE_SIZE, offset = random_below(PAGE_SIZE);
		u64 below = jailhouse_colors_below(pattern, start);

		for (u64 pa = start; pa < start + 200 * PAGE_SIZE; pa += PAGE_SIZE) {
			EXPECT_EQ(jailhouse_colors_below(pattern, pa), below + offset / PAGE_SIZE);
			if (!(pattern & BIT(pa / PAGE_SIZE % 64)))
				continue;
			EXPECT_EQ(jailhouse_colors_address(pattern, start, offset),
				  pa + page_offset(offset));
			offset += PAGE_SIZE;
		}
	}
}

TEST(flags_that_need_each_other)
{
	for (u32 set = 0; set < 8; set++) {
		begin();
		spec.desc.flags = (set & 1 ? CELL(DIRECT_IRQ) : 0) |
				  (set & 2 ? CELL(TRUSTED_EOI) : 0) |
				  (set & 4 ? CELL(TRUSTED_SGI) : 0);
		if (set & (set + 1))
			EXPECT_INVALID(TRUST_FLAGS_ALONE);
		else
			EXPECT_OK(create(&spec, DRY_RUN));
	}
}

TEST(flags_that_exclude_each_other)
{
	begin();
	spec.desc.flags = CELL(AARCH32) | CELL(DIRECT_IRQ);
	EXPECT_INVALID(AARCH32_FLAGS);
	spec.desc.flags = CELL(AARCH32) | CELL(LOCAL_TLBI);
	EXPECT_INVALID(AARCH32_FLAGS);
	spec.desc.flags = CELL(DIRECT_IRQ) | CELL(LOCAL_TLBI);
	EXPECT_INVALID(DIRECT_LOCAL_TLBI);
	spec.desc.flags = CELL(DIRECT_IRQ);
	add_budget(&spec, 1000, 1000);
	EXPECT_INVALID(DIRECT_BUDGET);
	hypervisor.limits.has_direct_irqs = false;
	EXPECT_INVALID(NO_DIRECT_IRQ);
}

TEST(a_direct_cells_uart_needs_an_interrupt_that_exists)
{
	begin();
	spec.desc.flags = CELL(DIRECT_IRQ);
	add_irqs(&spec, FAKE_LAST_WIRED_IRQ, FAKE_LAST_WIRED_IRQ + 1);
	add_uart(&spec, GIB, FAKE_LAST_WIRED_IRQ + 1);
	EXPECT_INVALID(DIRECT_IRQ_ABSENT,
		       .values = { FAKE_LAST_WIRED_IRQ + 1, FAKE_LAST_WIRED_IRQ });
	spec.records_size = 0;
	add_uart(&spec, GIB, FAKE_LAST_WIRED_IRQ);
	EXPECT_OK(create(&spec, 0));
}

TEST_EACH(records_are_whole_and_come_once, 2)
{
	u16 type = variant ? JAILHOUSE_RECORD_BUDGET : JAILHOUSE_RECORD_COLORS;

	for (u32 length = 0; length < 24; length += length == 11 ? 2 : 1) {
		begin();
		add_record(&spec, type, JAILHOUSE_RECORD_OPTIONAL, length);
		EXPECT_INVALID(RECORD_FORM, .values = { type, length, 12 });
	}
	begin();
	add_colors(&spec, 1, 2);
	add_budget(&spec, 1, 1000);
	EXPECT_OK(create(&spec, DRY_RUN));
	variant ? add_budget(&spec, 1, 1000) : add_colors(&spec, 1, 2);
	EXPECT_INVALID(RECORD_FORM, .item = 2, .values = { type, 12, 12 });
}

static long create_with_budget(u32 count, u32 period_us)
{
	begin();
	add_budget(&spec, count, period_us);
	return create(&spec, DRY_RUN);
}

TEST(budget_ranges)
{
	static const u32 wrong[][2] = { { 0, 1000 }, { 1, 0 }, { 1, 19 }, { 1, 100001 } };

	EXPECT_OK(create_with_budget(1, 20));
	EXPECT_OK(create_with_budget(~0U, 100000));
	for (u32 i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_REFUSED(create_with_budget(wrong[i][0], wrong[i][1]), EINVAL, BUDGET_RANGE,
			       .values = { wrong[i][0], wrong[i][1], 20, 100000 });
}

static long create_with_colors(u64 mask, u32 count)
{
	begin();
	add_colors(&spec, mask, count);
	return create(&spec, DRY_RUN);
}

TEST_EACH(counts_and_masks, 2)
{
	u32 available = board.boot.num_colors = variant ? 16 : 64;

	for (u32 count = 0; count <= 128; count++) {
		if (__builtin_popcount(count) != 1 || count > available) {
			EXPECT_REFUSED(create_with_colors(1, count), EINVAL, COLORS_COUNT,
				       .values = { count, available });
			continue;
		}
		EXPECT_OK(create_with_colors(~0ULL >> (64 - count), count));
		EXPECT_REFUSED(create_with_colors(0, count), EINVAL, COLORS_MASK,
			       .values = { 0, count });
		if (count < 64)
			EXPECT_REFUSED(create_with_colors(BIT(count), count), EINVAL, COLORS_MASK,
				       .values = { BIT(count), count });
	}
}

TEST(only_own_ram_is_colored)
{
	static const struct jailhouse_memory wrong[] = {
		{ HIGH_RAM, GIB, PAGE_SIZE, DEVICE | COLORED },
		{ HIGH_RAM, GIB, PAGE_SIZE, RAM | SHARED | COLORED },
		{ 0, GIB, PAGE_SIZE, COMM | COLORED },
		{ HIGH_RAM, GIB, 8, RW | MEM(IO_32) | COLORED },
	};

	for (u32 i = 0; i < ARRAY_SIZE(wrong); i++) {
		begin_colored(1, LOW_HALF, MIB);
		spec.regions[spec.desc.num_memory_regions++] = wrong[i];
		EXPECT_INVALID(COLORED_KIND, .item = 1);
	}
}

/* The link would zero the page at phys_start, which is the other cell's. */
TEST(a_state_table_is_not_colored)
{
	begin_colored(1, LOW_HALF, MIB);
	must_run(&spec);
	begin_as("peer", 2);
	add_colors(&spec, HIGH_HALF, 8);
	add_link(&spec, 0, HIGH_RAM, 0, 1);
	spec.regions[0] = (struct jailhouse_memory){ FREE_RAM, 0, PAGE_SIZE, MEM(READ) | COLORED };
	EXPECT_INVALID(COLORED_KIND, .item = 0);
}

TEST(a_colored_region_spreads)
{
	const u64 last = FREE_RAM + 2 * MIB - 4 * PAGE_SIZE - 1;

	begin_colored(1, LOW_HALF, MIB);
	add_region(&spec, last + 1, GIB, PAGE_SIZE, RAM);
	EXPECT_OK(create(&spec, DRY_RUN));
	spec.regions[1].phys_start -= PAGE_SIZE;
	EXPECT_INVALID(COLORED_OVERLAP, .values = { FREE_RAM, last, 1 });

	begin_colored(1, HIGH_HALF, MIB);
	spec.regions[0].phys_start = BIT(40) - MIB;
	EXPECT_INVALID(MEM_RANGE, .values = { BIT(40) - MIB, BIT(40) + MIB - 1, 40 });
	spec.regions[0].phys_start = HYPERVISOR - MIB;
	EXPECT(create(&spec, 0) && why.code == JAILHOUSE_DIAG_MEM_HYPERVISOR);
	spec.regions[0].phys_start = SRAM + SRAM_SIZE - MIB;
	spec.regions[0].flags = RAM | COLORED;
	EXPECT(create(&spec, 0) && why.code == JAILHOUSE_DIAG_MEM_ABSENT);
}

TEST(tables_that_outgrow_the_pool_change_nothing)
{
	begin_colored(1, LOW_HALF, 256 * MIB);
	spec.regions[0].phys_start = HIGH_RAM;
	pool_exhaust(100);

	struct snapshot before = snapshot();

	EXPECT(create(&spec, 0) && why.code == JAILHOUSE_DIAG_NO_MEMORY);
	expect_unchanged(&before);
}

TEST(with_all_colors_it_is_mapped_in_blocks)
{
	struct fake_leaf leaf;

	begin_colored(1, 0xff, 4 * MIB);
	EXPECT(fake_translate(hypervisor.cells[must_create(&spec)], 2 * MIB, &leaf));
	EXPECT(leaf.pa == FREE_RAM + 2 * MIB && leaf.size == 2 * MIB);
	audit();
}

static u8 pattern_at(u32 id, u64 address)
{
	return 1 + (address * 7 + address / PAGE_SIZE + id * 100) % 255;
}

/* As the driver does it. */
static void send_image(u32 id, u64 address, u64 end)
{
	struct jailhouse_request locate = {
		.op = JAILHOUSE_REQ_LOCATE, .cell = id, .address = address, .size = end - address
	};

	EXPECT_OK(request(&locate));
	EXPECT_EQ(locate.address, JAILHOUSE_ADDRESS_BY_WRITE);
	EXPECT_OK(load(id, 0));
	for (u64 size; address < end; address += size) {
		u8 piece[PAGE_SIZE];

		size = 1 + random_below(MIN(end - address, PAGE_SIZE));
		for (u64 i = 0; i < size; i++)
			piece[i] = pattern_at(id, address + i);
		fake_write(BUFFER_AT, piece, size);
		EXPECT_OK(write_image(id, address, &size));
	}
}

/* Four pages in a row are the first cell's, and the next four the second's. */
static const u8 *in_memory(u32 id, u64 address)
{
	u64 page = address / PAGE_SIZE;
	u64 pa = FREE_RAM + (page / 4 * 8 + (id - 1) * 4 + page % 4) * PAGE_SIZE;

	return &fake_page(pa)->behind[page_offset(address)];
}

TEST(two_cells_live_in_one_range)
{
	const u64 size = 400 * KIB, first = 5, end = size - 3;
	struct fake_leaf leaf;

	enable();

	struct snapshot before = snapshot();

	for (u32 id = 1; id <= 2; id++) {
		begin_colored(id, id == 1 ? LOW_HALF : HIGH_HALF, size);
		send_image(must_create(&spec), first, end);
		EXPECT(!fake_translate(root_cell(), FREE_RAM, &leaf));
		EXPECT_OK(start(id, 0));
	}
	for (u32 id = 1; id <= 2; id++)
		for (u64 at = 0; at < size; at++)
			EXPECT_EQ(*in_memory(id, at),
				  at >= first && at < end ? pattern_at(id, at) : FAKE_FRESH_BYTE);

	pool_exhaust(0);
	EXPECT_OK(destroy(1, 0));
	audit();
	for (u64 at = first; at < end; at++)
		EXPECT(!*in_memory(1, at) && *in_memory(2, at) == pattern_at(2, at));
	EXPECT(!fake_translate(root_cell(), FREE_RAM, &leaf));
	EXPECT_OK(destroy(2, 0));
	expect_restored(&before);
}

TEST(a_destroy_that_kept_memory_starts_over_to_scrub)
{
	begin_colored(1, LOW_HALF, MIB);
	must_create(&spec);
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, 1, KEEP_MEMORY), -ERR_EAGAIN);
	EXPECT_OK(destroy(1, 0));
	for (u64 at = 0; at < MIB; at += PAGE_SIZE)
		EXPECT_EQ(*in_memory(1, at), 0);
}

TEST(when_a_write_is_refused)
{
	struct jailhouse_request foreign = {
		.op = JAILHOUSE_REQ_WRITE, .cell = 1, .buffer = FREE_RAM + 4 * PAGE_SIZE, .size = 8
	};
	u64 size = 8;

	begin_colored(1, LOW_HALF, MIB);
	must_create(&spec);
	EXPECT_REFUSED(write_image(OWNER_ROOT, LINUX_RAM, &size), EINVAL, ROOT_CELL);
	EXPECT_REFUSED(write_image(1, 0, &size), EINVAL, NOT_LOADABLE, .other_cell = 1);

	EXPECT_OK(load(1, 0));
	EXPECT(request(&foreign));
	EXPECT_DIAG(&why, BAD_BUFFER, .values = { foreign.buffer, 8 });
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_START, 1, 0), -ERR_EAGAIN);
	EXPECT_REFUSED(write_image(1, 0, &size), EINVAL, NOT_LOADABLE, .other_cell = 1);

	/* It would outlast the scrubbing. */
	EXPECT_OK(load(1, 0));
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, 1, 0), -ERR_EAGAIN);
	EXPECT_REFUSED(write_image(1, 0, &size), EINVAL, NOT_LOADABLE, .other_cell = 1);
}

TEST(root_has_no_colored_region)
{
	board_color_hypervisor(LOW_HALF, 8);
	board.root.regions[2].flags |= COLORED;
	EXPECT(!try_enable());
	EXPECT_DIAG(&why, COLORED_ROOT, .item = 2);
}

TEST_EACH(the_hypervisors_colors_take_a_flag_and_a_record, 2)
{
	if (variant)
		add_colors(&board.root, LOW_HALF, 8);
	else
		board.system.hypervisor_memory.flags = COLORED;
	EXPECT(!try_enable());
	EXPECT_DIAG(&why, HYPERVISOR_COLORS);
}

TEST_EACH(the_hypervisors_colors_hold_a_top_level_table, 2)
{
	board_color_hypervisor(variant ? 0xc1 : 0x66, 8);
	EXPECT_EQ(try_enable(), variant);
	if (variant)
		audit();
	else
		EXPECT_DIAG(&why, HYPERVISOR_COLORS_APART, .values = { 2, 40 });
}
