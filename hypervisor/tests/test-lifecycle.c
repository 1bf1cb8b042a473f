// SPDX-License-Identifier: GPL-2.0-only
/* Loading, starting and destroying, and what they do to memory. */
#include "audit.h"

static struct spec spec;

static void begin(void)
{
	enable();
	spec_init(&spec, "cell", 2);
}

static u32 root_gets(u64 address)
{
	return fake_store(0, address, 1, 0x77).outcome;
}

static bool is_filled(const u8 *page, u8 byte)
{
	return page[0] == byte && !memcmp(page, page + 1, PAGE_SIZE - 1);
}

static u64 zeroed_pages(u64 start, u64 size)
{
	u64 count = 0;

	for (u64 pa = start; pa < start + size; pa += PAGE_SIZE) {
		const struct fake_page *page = fake_page(pa);

		if (!is_filled(page->cached, FAKE_FRESH_BYTE)) {
			EXPECT(is_filled(page->cached, 0) && is_filled(page->behind, 0));
			count++;
		}
	}
	return count;
}

TEST(a_life)
{
	begin();
	bitmap_set(spec.cpus, 3);
	spec.desc.cpu_reset_address = 0x800;
	add_region(&spec, FREE_RAM, 0, 64 * KIB, IMAGE);
	add_region(&spec, SPARE_RAM, MIB, 64 * KIB, IMAGE);
	add_region(&spec, HIGH_RAM, 2 * MIB, 64 * KIB, RAM);
	add_identity(&spec, HIGH_RAM + MIB, 64 * KIB, RW | SHARED);

	u32 id = must_create(&spec);

	EXPECT(info_of(id).state == JAILHOUSE_CELL_SHUT_DOWN && info_of(id).cpus[0] == 0xc);
	EXPECT(root_gets(FREE_RAM) != MMIO_DONE && root_gets(HIGH_RAM + MIB) == MMIO_DONE);

	EXPECT_OK(load(id, 0));
	EXPECT(root_gets(FREE_RAM) == MMIO_DONE && root_gets(SPARE_RAM) == MMIO_DONE);
	EXPECT_EQ(root_gets(HIGH_RAM), JAILHOUSE_FAULT_UNMAPPED);

	for (u32 run = 1; run <= 2; run++) {
		EXPECT_OK(start(id, 0));
		EXPECT(root_gets(FREE_RAM) != MMIO_DONE && root_gets(SPARE_RAM) != MMIO_DONE);
		EXPECT_EQ(info_of(id).state, JAILHOUSE_CELL_RUNNING);
		EXPECT(fake_cpus[2].resets == run && fake_cpus[2].entry == 0x800);
		EXPECT_EQ(hypervisor.cells[id]->arch.stops, run + 1);
		EXPECT_EQ(fake_cpus[3].resets, 0);
		EXPECT_EQ(fake_load(2, 0, 1).mmio.value, 0x77);
	}

	EXPECT_OK(destroy(id, 0));
	EXPECT(root_gets(FREE_RAM) == MMIO_DONE && root_gets(SPARE_RAM) != MMIO_DONE);
	EXPECT_EQ(hypervisor.cpus[2]->power, CPU_OFF);
	EXPECT_EQ(info_of(OWNER_ROOT).cpus[0], BIT(NUM_CPUS) - 1);
	EXPECT_REFUSED(destroy(id, 0), ENOENT, NO_SUCH_CELL, .values = { id });
}

TEST(a_loan_is_mapped_however_root_lists_it)
{
	add_identity(&board.root, FREE_RAM + 0x1010, 0x10, MEM(READ) | MEM(IO) | MEM(IO_32));
	begin();
	add_region(&spec, FREE_RAM, 0, 64 * KIB, IMAGE);
	EXPECT_OK(load(must_create(&spec), 0));

	struct fake_access access = fake_store(0, FREE_RAM + 0x1010, 8, 1);

	EXPECT(access.outcome == MMIO_DONE && !access.trapped);
}

/* If the loan became a block, taking it back would need a table. */
TEST(a_loan_keeps_its_tables)
{
	add_identity(&board.root, FREE_RAM + 2 * MIB - 8, 8, DEVICE | MEM(IO_32));
	begin();
	add_region(&spec, FREE_RAM, 0, 2 * MIB, IMAGE);

	u32 id = must_create(&spec);
	u64 tables = fake_walk(root_cell(), NULL, NULL);

	EXPECT_OK(load(id, 0));
	EXPECT_EQ(fake_walk(root_cell(), NULL, NULL), tables);
	EXPECT(!fake_load(0, FREE_RAM + 2 * MIB - 8, 8).trapped);
}

static const struct {
	u64 start;
	u64 flags;
	bool is_scrubbed;
} scrub_cases[] = {
	{ FREE_RAM, IMAGE, true },
	{ FREE_RAM, RAM, true },
	{ SPARE_RAM, MEM(WRITE), true },
	{ SRAM, IMAGE, true },
	{ SRAM, RAM, false },
	{ FREE_RAM, MEM(READ) | MEM(LOADABLE), false },
	{ FREE_RAM, DEVICE, false },
	{ FREE_RAM, DEVICE | MEM(LOADABLE), false },
	{ FREE_RAM, RAM | SHARED, false },
	{ FREE_RAM, IMAGE | SHARED, false },
};

TEST_EACH(what_is_scrubbed, ARRAY_SIZE(scrub_cases))
{
	u64 start = scrub_cases[variant].start;

	begin();
	add_region(&spec, start + 4 * KIB, 0, 12 * KIB, scrub_cases[variant].flags);
	EXPECT_OK(destroy(must_run(&spec), KEEP_MEMORY));
	EXPECT_EQ(zeroed_pages(start, 20 * KIB), 0);
	EXPECT_OK(destroy(must_run(&spec), 0));
	EXPECT_EQ(zeroed_pages(start + 4 * KIB, 12 * KIB), scrub_cases[variant].is_scrubbed * 3);
	EXPECT_EQ(zeroed_pages(start, 4 * KIB) + zeroed_pages(start + 16 * KIB, 4 * KIB), 0);

	/* Cached accesses could upset a device. What can be loaded is none. */
	if (scrub_cases[variant].flags & MEM(IO))
		EXPECT_EQ(fake_page(start + 8 * KIB)->windows > 0,
			  !!(scrub_cases[variant].flags & MEM(LOADABLE)));
}

TEST(scrubbing_goes_in_steps_and_comes_before_the_return)
{
	begin();
	add_region(&spec, FREE_RAM, 0, MIB, IMAGE);

	u32 id = must_run(&spec);

	for (u32 step = 1; step < 4; step++) {
		EXPECT_REFUSED(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), EAGAIN, AGAIN);
		EXPECT_EQ(zeroed_pages(FREE_RAM, MIB), step * 64);
		EXPECT_EQ(fake_load(0, FREE_RAM, 1).outcome, JAILHOUSE_FAULT_UNMAPPED);
		EXPECT_REFUSED(start(id, FORCE), EBUSY, DYING, .other_cell = id);
		EXPECT_REFUSED(load(id, FORCE), EBUSY, DYING, .other_cell = id);
		driver.cpu = step % 2;
	}
	EXPECT_OK(manage_once(JAILHOUSE_REQ_DESTROY, id, 0));
	EXPECT_EQ(zeroed_pages(FREE_RAM, MIB), 256);
}

TEST(a_page_that_is_partly_known_as_ram_is_scrubbed_whole)
{
	board.boot.ram[board.boot.num_ram_ranges++] = (struct jailhouse_ram){ SRAM + 8, 8, 0 };
	begin();
	add_region(&spec, SRAM, 0, 8 * KIB, RAM);
	EXPECT_OK(destroy(must_run(&spec), 0));
	EXPECT_EQ(zeroed_pages(SRAM, 8 * KIB), 1);
}

TEST(scrubbing_passes_over_a_hole)
{
	fake_add_memory(SRAM + SRAM_SIZE + 8 * KIB, 4 * KIB);
	begin();
	add_region(&spec, SRAM + SRAM_SIZE - 4 * KIB, 0, 16 * KIB, IMAGE);
	EXPECT_OK(destroy(must_run(&spec), 0));
	EXPECT_EQ(zeroed_pages(SRAM + SRAM_SIZE + 8 * KIB, 4 * KIB), 1);
}

TEST(scrubbing_makes_up_for_a_destroy_that_kept_memory)
{
	begin();
	add_region(&spec, FREE_RAM, 0, MIB, IMAGE);

	u32 id = must_run(&spec);

	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, KEEP_MEMORY), -ERR_EAGAIN);
	EXPECT_OK(destroy(id, 0));
	EXPECT_EQ(zeroed_pages(FREE_RAM, MIB), 256);
}

TEST_EACH(an_unfinished_start_gives_way, 2)
{
	begin();
	add_region(&spec, FREE_RAM, 0, MIB, IMAGE);

	u32 id = must_create(&spec);

	EXPECT_EQ(manage_once(JAILHOUSE_REQ_START, id, 0), -ERR_EAGAIN);
	if (variant) {
		EXPECT_OK(destroy(id, 0));
		EXPECT_EQ(zeroed_pages(FREE_RAM, MIB), 256);
	} else {
		EXPECT_OK(load(id, 0));
		EXPECT_EQ(root_gets(FREE_RAM), MMIO_DONE);
		EXPECT_OK(start(id, 0));
		EXPECT_EQ(fake_page(FREE_RAM)->behind[0], 0x77);
		EXPECT_EQ(root_gets(FREE_RAM), JAILHOUSE_FAULT_UNMAPPED);
	}
}

TEST_EACH(an_image_is_cleaned_out_of_the_caches, 4)
{
	const u64 memory = variant % 2 ? SRAM : FREE_RAM, part = 160 * KIB;

	add_identity(&board.root, SRAM, SRAM_SIZE, RAM);
	begin();
	for (u64 at = 0; at < 3 * part; at += part)
		add_region(&spec, memory + at, at, part, IMAGE | (variant / 2 ? SHARED : 0));

	struct snapshot before = snapshot();
	u32 id = must_create(&spec);

	for (u8 run = 1; run <= 2; run++) {
		EXPECT_OK(load(id, 0));
		for (u64 at = 0; at < 3 * part; at += PAGE_SIZE)
			EXPECT_EQ(fake_store(0, memory + at, 1, run).outcome, MMIO_DONE);
		EXPECT_OK(start(id, 0));
		EXPECT_EQ(driver.repeats, 1);
		for (u64 at = 0; at < 3 * part; at += PAGE_SIZE)
			EXPECT_EQ(fake_page(memory + at)->behind[0], run);
	}
	EXPECT_OK(destroy(id, 0));
	expect_restored(&before);
}

static struct jailhouse_request located;

static long locate(u64 address, u64 size)
{
	located = (struct jailhouse_request){
		.op = JAILHOUSE_REQ_LOCATE, .cell = 1, .address = address, .size = size
	};
	return request(&located);
}

TEST(where_an_image_goes)
{
	begin();
	add_region(&spec, HIGH_RAM, GIB, MIB, RAM);
	add_region(&spec, FREE_RAM, MIB, MIB, IMAGE);
	add_region(&spec, FREE_RAM + MIB, 2 * MIB, MIB, IMAGE);
	add_region(&spec, FREE_RAM + 2 * MIB, 3 * MIB, MIB, MEM(READ) | MEM(LOADABLE));
	add_region(&spec, 0, 2 * MIB + 64 * KIB, 4 * KIB, COMM | MEM(LOADABLE));
	must_run(&spec);

	struct snapshot before = snapshot();
	static const u64 outside[] = { 0, MIB - 1, GIB, 3 * MIB, 2 * MIB + 64 * KIB, ~0ULL };

	EXPECT_OK(locate(MIB + 5, MIB - 5));
	EXPECT(located.address == FREE_RAM + 5 && located.size == MIB - 5);
	EXPECT_OK(locate(MIB, 7));
	EXPECT_EQ(located.size, 7);
	EXPECT_OK(locate(MIB, 0));
	EXPECT_REFUSED(locate(MIB + 5, MIB - 4), EINVAL, IMAGE_TOO_LARGE, .item = 1,
		       .other_cell = 1, .values = { MIB + 5, MIB - 4, MIB, 2 * MIB - 1 });
	EXPECT_REFUSED(locate(2 * MIB, ~0ULL), EINVAL, IMAGE_TOO_LARGE, .item = 2, .other_cell = 1,
		       .values = { 2 * MIB, ~0ULL, 2 * MIB, 2 * MIB + 64 * KIB - 1 });
	for (u32 i = 0; i < ARRAY_SIZE(outside); i++)
		EXPECT_REFUSED(locate(outside[i], 1), EINVAL, IMAGE_OUTSIDE, .other_cell = 1,
			       .values = { outside[i] });
	expect_unchanged(&before);
}

TEST(an_image_needs_memory_that_root_can_write)
{
	const u64 gap = SRAM + SRAM_SIZE;

	fake_add_memory(gap + 4 * KIB, 4 * KIB);
	add_identity(&board.root, FREE_RAM + 4 * KIB, 4 * KIB, MEM(READ));
	add_identity(&board.root, FREE_RAM + 8 * KIB + 8, 8, DEVICE | MEM_WIDTHS);
	begin();
	add_region(&spec, gap - 4 * KIB, 0, 12 * KIB, IMAGE);
	add_region(&spec, SPARE_RAM - MIB, 2 * MIB, 2 * MIB, IMAGE | SHARED);
	add_region(&spec, FREE_RAM, GIB, MIB, IMAGE | SHARED);
	must_create(&spec);

	EXPECT_REFUSED(locate(4 * KIB, 1), EINVAL, IMAGE_NO_MEMORY, .other_cell = 1,
		       .values = { gap });
	EXPECT_OK(locate(2 * MIB, MIB));
	EXPECT_REFUSED(locate(2 * MIB, MIB + 1), EINVAL, IMAGE_UNREACHABLE, .item = 1,
		       .other_cell = 1, .values = { SPARE_RAM });
	EXPECT_REFUSED(locate(GIB + 4 * KIB + 1, 1), EINVAL, IMAGE_UNREACHABLE, .item = 2,
		       .other_cell = 1, .values = { FREE_RAM + 4 * KIB + 1 });
	EXPECT_REFUSED(locate(GIB + 8 * KIB, 16), EINVAL, IMAGE_UNREACHABLE, .item = 2,
		       .other_cell = 1, .values = { FREE_RAM + 8 * KIB + 8 });
}
