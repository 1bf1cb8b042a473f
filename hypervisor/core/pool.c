// SPDX-License-Identifier: GPL-2.0-only
#include "core/arch.h"
#include "core/pool.h"

struct pool pool;

static void *page_at(u64 index)
{
	return pool.start + index * PAGE_SIZE;
}

void pool_init(void *start, u64 pages)
{
	u64 bitmap_pages = pages_for((pages + 7) / 8);

	memset(start, 0, bitmap_pages * PAGE_SIZE);
	pool = (struct pool){
		.start = (u8 *)start + bitmap_pages * PAGE_SIZE,
		.taken = start,
		.size = pages - bitmap_pages,
	};
}

static bool out_of_memory(u64 pages, struct jailhouse_diag *why)
{
	return REFUSE(why, NO_MEMORY, .values = { pages, pool.size - pool.used, pool.size });
}

/* With colours, the pool's pages are not all side by side. */
static bool extends_run(u64 index, u64 run, u64 align)
{
	if (align == 1)
		return true;

	u64 address = arch_virt_to_phys(page_at(index)).raw;

	return run ? address == arch_virt_to_phys(page_at(index - 1)).raw + PAGE_SIZE
		   : address % (align * PAGE_SIZE) == 0;
}

void *pool_alloc(u64 pages, u64 align, struct jailhouse_diag *why)
{
	u64 run = 0;

	for (u64 index = 0; index < pool.size; index++) {
		if (index % 64 == 0 && pool.taken[index / 64] == ~0ULL) {
			index += 63;
			run = 0;
		} else if (bitmap_test(pool.taken, index)) {
			run = 0;
		} else {
			run = extends_run(index, run, align) ? run + 1
							     : extends_run(index, 0, align);
		}
		if (run < pages)
			continue;

		u64 first = index + 1 - pages;

		for (u64 i = first; i <= index; i++)
			bitmap_set(pool.taken, i);
		pool.used += pages;
		return memset(page_at(first), 0, pages * PAGE_SIZE);
	}
	out_of_memory(pages, why);
	return NULL;
}

void pool_free(void *start, u64 pages)
{
	if (!start)
		return;

	u64 first = ((u8 *)start - pool.start) / PAGE_SIZE;

	/* Linux can read the pool after disable. */
	memset(start, 0, pages * PAGE_SIZE);
	for (u64 i = first; i < first + pages; i++)
		bitmap_clear(pool.taken, i);
	pool.used -= pages;
}

bool reserve_add(struct reserve *reserve, u64 pages, struct jailhouse_diag *why)
{
	if (pages > pool.size - pool.used)
		return out_of_memory(pages, why);

	/* Any free page will do, so none of these can fail. */
	while (pages--) {
		struct reserve *page = pool_alloc(1, 1, why);

		page->next = reserve->next;
		reserve->next = page;
	}
	return true;
}

void *reserve_take(struct reserve *reserve)
{
	struct reserve *page = reserve->next;

	reserve->next = page->next;
	page->next = NULL;
	return page;
}

void reserve_release(struct reserve *reserve)
{
	while (reserve->next)
		pool_free(reserve_take(reserve), 1);
}
