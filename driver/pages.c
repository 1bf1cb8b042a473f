// SPDX-License-Identifier: GPL-2.0-only
/*
 * Getting a large run of pages out of Linux's allocator, which moves their contents elsewhere.
 *
 * The pages stay in Linux's linear map, where an access aborts once a cell has them. So the page
 * below the run is taken too, and left unused: the kernel reads strings a word at a time, and may
 * pass the end of a page in doing so.
 */
#include <linux/gfp.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "internal.h"

#define GUARD_PAGES	1
#define ALIGNMENT_PAGES (JAILHOUSE_RAM_ALIGNMENT / PAGE_SIZE)
#define PATIENCE_MS	20000

/* Linux keeps this fraction of its RAM available, so that nobody is killed for want of memory. */
#define HEADROOM_DIVISOR 16

bool jh_pages_can_spare(u64 count)
{
	/* Free pages of CMA count as available, but the kernel cannot use them for itself. */
	u64 kept = totalram_pages() / HEADROOM_DIVISOR + global_zone_page_state(NR_FREE_CMA_PAGES);

	return count + kept <= si_mem_available();
}

/* A guess without any lock, which saves most attempts that would fail. */
static bool may_move(const struct zone *zone, unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);

	if (!page || page_zone(page) != zone || PageReserved(page))
		return false;
	page = compound_head(page);
	return !PageSlab(page) && (!page_ref_count(page) || READ_ONCE(page->mapping));
}

static unsigned long first_obstacle(const struct zone *zone, unsigned long pfn, unsigned long end)
{
	for (; pfn < end && may_move(zone, pfn); pfn++)
		if (IS_ALIGNED(pfn, ALIGNMENT_PAGES))
			cond_resched();
	return pfn;
}

/* From the top down, since some devices reach only low addresses. Linux refuses to give CMA. */
static int search_zone(const struct zone *zone, unsigned long count, unsigned long deadline,
		       unsigned long *first)
{
	unsigned long end = ALIGN_DOWN(zone_end_pfn(zone), ALIGNMENT_PAGES);

	while (end >= zone->zone_start_pfn + count) {
		unsigned long obstacle;

		if (signal_pending(current))
			return -EINTR;
		if (time_after(jiffies, deadline))
			break;
		*first = end - count;
		obstacle = first_obstacle(zone, *first, end);
		if (obstacle == end) {
			if (!alloc_contig_range(*first, end, CONTIG_ORDINARY,
						GFP_KERNEL | __GFP_NOWARN))
				return 0;
			/* It does not say where the trouble was. */
			obstacle = end - 1 - count / 8;
		}
		end = ALIGN_DOWN(obstacle, ALIGNMENT_PAGES);
		cond_resched();
	}
	return -ENOMEM;
}

/* Not in ZONE_MOVABLE, which promises that it can be unplugged. */
static int search(unsigned long count, unsigned long *first)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(PATIENCE_MS);

	for (int type = ZONE_NORMAL; type >= 0; type--) {
		for (int node = first_online_node; node < MAX_NUMNODES;
		     node = next_online_node(node)) {
			int err = search_zone(&NODE_DATA(node)->node_zones[type], count, deadline,
					      first);

			if (err != -ENOMEM)
				return err;
		}
	}
	return -ENOMEM;
}

/* As a balloon's pages: /proc/kcore and crash dumps skip them, and unplugging fails. */
void jh_pages_hide(unsigned long first, unsigned long count)
{
	page_offline_begin();
	for (unsigned long pfn = first; pfn < first + count; pfn++)
		__SetPageOffline(pfn_to_page(pfn));
	page_offline_end();
	adjust_managed_page_count(pfn_to_page(first), -count);
}

void jh_pages_reveal(unsigned long first, unsigned long count)
{
	adjust_managed_page_count(pfn_to_page(first), count);
	for (unsigned long pfn = first; pfn < first + count; pfn++)
		__ClearPageOffline(pfn_to_page(pfn));
}

int jh_pages_take(u64 size, u64 *start)
{
	u64 count = GUARD_PAGES + size / PAGE_SIZE;
	unsigned long first;
	int err = jh_pages_can_spare(count) ? search(count, &first) : -ENOMEM;

	if (err)
		return err;
	jh_pages_hide(first, count);
	*start = PFN_PHYS(first + GUARD_PAGES);
	return 0;
}

void jh_pages_return(u64 start, u64 size)
{
	unsigned long first = PHYS_PFN(start) - GUARD_PAGES, count = GUARD_PAGES + size / PAGE_SIZE;

	jh_pages_reveal(first, count);
	for (unsigned long pfn = first; pfn < first + count; pfn++) {
		__free_page(pfn_to_page(pfn));
		cond_resched();
	}
}
