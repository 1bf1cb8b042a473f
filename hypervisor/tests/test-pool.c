// SPDX-License-Identifier: GPL-2.0-only
/* The page allocator, beside a list of what it has handed out. */
#include <sanitizer/asan_interface.h>

#include "allocations.h"
#include "board.h"

#define PAGES 300

struct allocation {
	u8 *start;
	u64 pages;
};

static bool in_use[PAGES];

static u64 index_of(const u8 *start)
{
	return (start - pool.start) / PAGE_SIZE;
}

static bool is_placed_well(const u8 *start, u64 pages, u64 align)
{
	u64 first = arch_virt_to_phys(start).raw;
	u64 last = arch_virt_to_phys(start + (pages - 1) * PAGE_SIZE).raw;

	return align == 1 ||
	       (first % (align * PAGE_SIZE) == 0 && last - first == (pages - 1) * PAGE_SIZE);
}

static bool has_room(u64 pages, u64 align)
{
	for (u64 first = 0; first + pages <= pool.size; first++) {
		u64 run = 0;

		while (run < pages && !in_use[first + run])
			run++;
		if (run == pages && is_placed_well(pool.start + first * PAGE_SIZE, pages, align))
			return true;
	}
	return false;
}

static void take(struct allocation *allocation)
{
	u64 pages = 1 + random_below(one_in(4) ? 70 : 4), align = BIT(random_below(5));
	u8 *start = pool_alloc(pages, align, &why);

	EXPECT_EQ(!!start, has_room(pages, align));
	if (!start)
		return EXPECT_DIAG(&why, NO_MEMORY,
				   .values = { pages, pool.size - pool.used, pool.size });

	EXPECT(is_placed_well(start, pages, align));
	EXPECT(!start[0] && !memcmp(start, start + 1, pages * PAGE_SIZE - 1));
	memset(start, 0xee, pages * PAGE_SIZE);
	for (u64 i = index_of(start); i < index_of(start) + pages; i++) {
		EXPECT(i < pool.size && !in_use[i]);
		in_use[i] = true;
	}
	*allocation = (struct allocation){ start, pages };
}

static void give_back(struct allocation *allocation)
{
	memset(&in_use[index_of(allocation->start)], false, allocation->pages);
	pool_free(allocation->start, allocation->pages);
	allocation->start = NULL;
}

/* In the second half of the variants, the pool is scattered. */
TEST_EACH(random_allocations, 6)
{
	struct allocation held[60] = { 0 };
	void *start = fake_add_hypervisor_memory(HYPERVISOR + variant * PAGE_SIZE, 4 * MIB);
	u64 colors = variant < 3 ? ~0ULL : random_bits() | 0xff0000fffULL << random_below(28);

	EXPECT(fake_color_hypervisor_memory(colors) >= PAGES);
	pool_init(start, PAGES);
	EXPECT_EQ(pool.size, PAGES - 1);
	for (u32 round = 0; round < 2000; round++) {
		struct allocation *allocation = &PICK(held);
		u64 used = 0;

		allocation->start ? give_back(allocation) : take(allocation);
		for (u64 i = 0; i < PAGES; i++)
			used += in_use[i];
		EXPECT_EQ(pool.used, used);
	}
}

/* Linux can read the pool after disable. */
TEST(freed_pages_keep_nothing)
{
	pool_init(fake_add_hypervisor_memory(HYPERVISOR, 8 * PAGE_SIZE), 8);

	u8 *start = pool_alloc(2, 1, &why);

	pool_free(memset(start, 0xee, 2 * PAGE_SIZE), 2);
	ASAN_UNPOISON_MEMORY_REGION(start, 2 * PAGE_SIZE);
	EXPECT(!start[0] && !memcmp(start, start + 1, 2 * PAGE_SIZE - 1));
}

TEST(a_reserve_gets_all_or_nothing)
{
	struct reserve reserve = { 0 };

	pool_init(fake_add_hypervisor_memory(HYPERVISOR, 8 * PAGE_SIZE), 8);
	EXPECT(reserve_add(&reserve, 3, &why) && !reserve_add(&reserve, 5, &why));
	EXPECT_DIAG(&why, NO_MEMORY, .values = { 5, 4, 7 });
	EXPECT(reserve_add(&reserve, 4, &why) && pool.used == 7);
	EXPECT_EQ(*(u64 *)reserve_take(&reserve), 0);
	reserve_release(&reserve);
	EXPECT_EQ(pool.used, 1);
}
