// SPDX-License-Identifier: GPL-2.0-only
#include <sanitizer/asan_interface.h>

#include "allocations.h"
#include "test.h"

u64 allocations, failing_allocation;

static struct reserve hoard;
static u64 hoarded;

void *__real_pool_alloc(u64 pages, u64 align, struct jailhouse_diag *why);
void *__wrap_pool_alloc(u64 pages, u64 align, struct jailhouse_diag *why);
void __real_pool_free(void *start, u64 pages);
void __wrap_pool_free(void *start, u64 pages);
bool __real_reserve_add(struct reserve *reserve, u64 pages, struct jailhouse_diag *why);
bool __wrap_reserve_add(struct reserve *reserve, u64 pages, struct jailhouse_diag *why);

/* So that the sanitizer sees any use of a free page, other than the pool's own. */
static void guard_free_pages(bool guarded)
{
	for (u64 first = 0, end; first < pool.size; first = end + 1) {
		for (end = first; end < pool.size && !bitmap_test(pool.taken, end);)
			end++;
		if (guarded)
			ASAN_POISON_MEMORY_REGION(pool.start + first * PAGE_SIZE,
						  (end - first) * PAGE_SIZE);
		else
			ASAN_UNPOISON_MEMORY_REGION(pool.start + first * PAGE_SIZE,
						    (end - first) * PAGE_SIZE);
	}
}

static bool may_allocate(u64 pages, struct jailhouse_diag *why)
{
	return ++allocations != failing_allocation ||
	       REFUSE(why, NO_MEMORY, .values = { pages, 0, pool.size });
}

void *__wrap_pool_alloc(u64 pages, u64 align, struct jailhouse_diag *why)
{
	if (!may_allocate(pages, why))
		return NULL;
	guard_free_pages(false);

	void *start = __real_pool_alloc(pages, align, why);

	guard_free_pages(true);
	return start;
}

void __wrap_pool_free(void *start, u64 pages)
{
	for (u64 i = 0; start && i < pages; i++)
		EXPECT(bitmap_test(pool.taken, ((u8 *)start - pool.start) / PAGE_SIZE + i));
	__real_pool_free(start, pages);
	if (start)
		ASAN_POISON_MEMORY_REGION(start, pages * PAGE_SIZE);
}

static bool add_to_reserve(struct reserve *reserve, u64 pages, struct jailhouse_diag *why)
{
	guard_free_pages(false);

	bool added = __real_reserve_add(reserve, pages, why);

	guard_free_pages(true);
	return added;
}

bool __wrap_reserve_add(struct reserve *reserve, u64 pages, struct jailhouse_diag *why)
{
	if (!pages)
		return __real_reserve_add(reserve, pages, why);
	return may_allocate(pages, why) && add_to_reserve(reserve, pages, why);
}

void pool_exhaust(u64 left)
{
	u64 pages = pool.size - pool.used - left;
	struct jailhouse_diag why;

	EXPECT(add_to_reserve(&hoard, pages, &why));
	hoarded += pages;
}

void pool_refill(void)
{
	reserve_release(&hoard);
	hoarded = 0;
}

u64 pool_hoarded(void)
{
	return hoarded;
}
