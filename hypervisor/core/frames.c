// SPDX-License-Identifier: GPL-2.0-only
#include "core/frames.h"
#include "core/hypervisor.h"
#include "core/memory.h"
#include "core/paging.h"

struct frame_pool {
	u32 users;
	u64 pages;
	u64 next; /* no word of the bitmap below this one has a free page */
	u64 taken[];
};

static u64 pages_of_pool(u64 pages)
{
	return pages_for(sizeof(struct frame_pool) + (pages + 63) / 64 * sizeof(u64));
}

static u64 maximum(const struct cell *cell)
{
	return cell->config.pooled->size >> PAGE_SHIFT;
}

/* How many pages the cell could have without breaking a promise to another. */
static u64 room_for(const struct cell *cell)
{
	u64 room = cell->frame_pool->pages;

	for_each_cell(other)
		if (other != cell && other->frame_pool == cell->frame_pool)
			room -= MAX(other->num_frames, other->target_frames);
	return room;
}

static bool check_room(const struct cell *cell, u64 pages, struct jailhouse_diag *why)
{
	u64 room = room_for(cell);

	return pages <= room ||
	       REFUSE(why, POOL_EXHAUSTED, .values = { pages * PAGE_SIZE, room * PAGE_SIZE });
}

static void back(struct cell *cell, u64 index)
{
	struct frame_pool *from = cell->frame_pool;

	while (from->taken[from->next] == ~0ULL)
		from->next++;

	u64 page = from->next * 64 + __builtin_ctzll(~from->taken[from->next]);

	bitmap_set(from->taken, page);
	store_release(cell->config.frames[index], page + 1);
	cell->num_frames++;
}

static void give_back(struct cell *cell, u32 frame)
{
	struct frame_pool *to = cell->frame_pool;

	bitmap_clear(to->taken, frame - 1);
	to->next = MIN(to->next, (frame - 1) / 64);
	cell->num_frames--;
}

static void fill(struct cell *cell)
{
	for (u64 index = 0; index < maximum(cell); index++)
		if (!cell->config.frames[index])
			back(cell, index);
	cell->target_frames = maximum(cell);
}

static bool join_pool(struct cell *cell, struct jailhouse_diag *why)
{
	const struct config *mine = &cell->config;
	u64 first = mine->pooled->phys_start, last = region_last(mine, mine->pooled);

	for_each_cell(other) {
		const struct jailhouse_memory *theirs = other->config.pooled;

		if (!theirs || theirs->phys_start > last ||
		    region_last(&other->config, theirs) < first)
			continue;
		if (theirs->phys_start != first || region_last(&other->config, theirs) != last ||
		    ((theirs->flags ^ mine->pooled->flags) & JAILHOUSE_MEM_VIRTIO))
			return REFUSE(why, POOL_MISMATCH, .item = mine->pooled - mine->regions,
				      .other_cell = other->id,
				      .values = { first, last, theirs->phys_start,
						  region_last(&other->config, theirs) });
		cell->frame_pool = other->frame_pool;
		break;
	}
	if (!cell->frame_pool)
		cell->frame_pool =
			pool_alloc(pages_of_pool(mine->pool->size >> PAGE_SHIFT), 1, why);
	if (!cell->frame_pool)
		return false;
	cell->frame_pool->pages = mine->pool->size >> PAGE_SHIFT;
	cell->frame_pool->users++;
	return true;
}

bool frames_init(struct cell *cell, struct jailhouse_diag *why)
{
	if (!join_pool(cell, why) || !frames_can_refill(cell, why))
		return false;
	cell->config.frames = pool_alloc(pages_for(maximum(cell) * sizeof(u32)), 1, why);
	if (cell->config.frames)
		fill(cell);
	return cell->config.frames;
}

void frames_free(struct cell *cell)
{
	struct frame_pool *shared = cell->frame_pool;

	for (u64 index = 0; cell->num_frames; index++)
		if (cell->config.frames[index])
			give_back(cell, cell->config.frames[index]);
	pool_free(cell->config.frames, pages_for(maximum(cell) * sizeof(u32)));
	if (shared && !--shared->users)
		pool_free(shared, pages_of_pool(shared->pages));
}

bool frames_can_refill(const struct cell *cell, struct jailhouse_diag *why)
{
	return check_room(cell, maximum(cell), why);
}

/* The region has a table entry for each page, there or not, so this takes no memory. */
static void remap(struct cell *cell, u64 index, u64 count)
{
	struct view view = cell_view(cell, ledger_now());
	u64 first = cell->config.pooled->virt_start + index * PAGE_SIZE;

	paging_edit(cell, &view, span_of(JAILHOUSE_SPACE_MEMORY, first, count * PAGE_SIZE),
		    &(struct reserve){ 0 });
}

void frames_refill(struct cell *cell)
{
	bool was_full = cell->num_frames == maximum(cell);

	fill(cell);
	if (was_full)
		return;
	remap(cell, 0, maximum(cell));
	paging_flush(cell);
}

bool frames_set_target(struct cell *cell, u64 size, struct jailhouse_diag *why)
{
	u64 least = cell->config.pool->minimum, most = cell->config.pooled->size;

	if (size < least || size > most || page_offset(size))
		return REFUSE(why, POOL_TARGET, .other_cell = cell->id,
			      .values = { size, least, most });
	if (!check_room(cell, size >> PAGE_SHIFT, why))
		return false;
	cell->target_frames = size >> PAGE_SHIFT;
	return true;
}

static u64 index_of(const struct cell *cell, u64 address)
{
	return (address - cell->config.pooled->virt_start) >> PAGE_SHIFT;
}

void frames_take(struct cell *cell, const u64 *addresses, u64 count)
{
	u32 taken[JAILHOUSE_PAGES_PER_REQUEST], num_taken = 0;

	for (u64 i = 0; i < count; i++) {
		u64 index = index_of(cell, addresses[i]);

		if (index >= maximum(cell) || !cell->config.frames[index])
			continue;
		taken[num_taken++] = cell->config.frames[index];
		store_release(cell->config.frames[index], 0);
		remap(cell, index, 1);
	}
	/* Only after this can the cell write to them no more. */
	if (num_taken)
		paging_flush(cell);
	while (num_taken--) {
		memory_sweep_page(frame_address(cell->config.pooled, taken[num_taken]), true);
		give_back(cell, taken[num_taken]);
	}
}

/* No TLB holds an invalid entry, and a CPU that still finds one runs its instruction again. */
u64 frames_give(struct cell *cell, const u64 *addresses, u64 count)
{
	u64 room = room_for(cell), done = 0;

	for (; done < count; done++) {
		u64 index = index_of(cell, addresses[done]);

		if (index >= maximum(cell) || cell->config.frames[index])
			continue;
		if (cell->num_frames == room)
			break;
		back(cell, index);
		remap(cell, index, 1);
	}
	return done;
}

void frames_describe(const struct cell *cell, struct jailhouse_elastic_info *info)
{
	info->memory = cell->num_frames * PAGE_SIZE;
	info->target = cell->target_frames * PAGE_SIZE;
	info->room = room_for(cell) * PAGE_SIZE;
}
