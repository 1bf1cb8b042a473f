// SPDX-License-Identifier: GPL-2.0-only
#include "model/fence.h"

#define ADDRESS_END BIT(KEY_SPACE_SHIFT)

/* It goes on counting when the fence is full. */
struct builder {
	struct fence *fence;
	u32 room;
	u32 needed;
	u64 top;	     /* where the last entry ends, if the next may begin from it; or 0 */
	struct range misfit; /* the first for which there was no room */
};

static u64 end_of(struct range range)
{
	return range.start + range.size;
}

static bool is_aligned(struct range range)
{
	return !(range.size & (range.size - 1)) && !(range.start & (range.size - 1));
}

static u64 aligned_address(struct range range)
{
	return (range.start | (range.size / 2 - 1)) >> 2;
}

void fence_set_aligned(struct fence *fence, u32 entry, struct range range, u8 rights)
{
	fence->addresses[entry] = aligned_address(range);
	fence->kinds[entry] = FENCE_ALIGNED | rights;
}

static void add_entry(struct builder *builder, u64 address, u8 kind)
{
	struct fence *fence = builder->fence;

	if (builder->needed++ >= builder->room)
		return;
	fence->addresses[fence->count] = address;
	fence->kinds[fence->count++] = kind;
}

static void add_range(struct builder *builder, struct range range, u8 rights)
{
	bool follows = builder->top && builder->top == range.start;

	if (!range.size)
		return;
	if (!follows && is_aligned(range)) {
		add_entry(builder, aligned_address(range), FENCE_ALIGNED | rights);
		builder->top = 0;
	} else {
		if (!follows)
			add_entry(builder, range.start >> 2, 0);
		add_entry(builder, end_of(range) >> 2, FENCE_TOP | rights);
		builder->top = end_of(range);
	}
	if (builder->needed > builder->room && !builder->misfit.size)
		builder->misfit = range;
}

static u8 rights_of(u64 flags)
{
	return FENCE_READ | (flags & JAILHOUSE_MEM_WRITE ? FENCE_WRITE : 0) |
	       (flags & JAILHOUSE_MEM_EXECUTE ? FENCE_EXECUTE : 0);
}

/* What its partner has for now keeps its entries, so that a failover needs none. */
static void list_cell(struct builder *builder, const struct view *view)
{
	const u64 in_reach = EXTENT_PRESENT | EXTENT_LATENT;
	struct range run = { 0 };
	u8 run_rights = 0;
	bool may_grow = false;

	for (u64 at = 0, size; at < ADDRESS_END; at += size) {
		struct extent page = view_page(view, GPA(at));
		bool may_move = view->config->partner_record && (page.flags & JAILHOUSE_MEM_IO);
		/* The comm region lies in a region of RAM, which it must not cut in three. */
		u64 flags = page.flags & JAILHOUSE_MEM_COMM_REGION
				    ? config_comm_host(view->config)->flags
				    : page.flags;
		u8 rights = page.flags & EXTENT_PRESENT ? rights_of(flags) : 0;

		size = page.size - page_offset(page.size);
		if (!(page.flags & in_reach) || !(flags & JAILHOUSE_MEM_READ))
			continue;
		if (!may_grow || may_move || end_of(run) != at || rights != run_rights) {
			add_range(builder, run, run_rights);
			run = (struct range){ at, 0 };
		}
		run.size += size;
		run_rights = rights;
		may_grow = !may_move;
	}
	add_range(builder, run, run_rights);
}

/* What root's fence has to do about a piece of the ledger. */
enum guard_kind {
	LEAVE_OPEN,
	NO_MATTER, /* root does not list it, and nobody has it */
	KEEP_SHUT,
	SHUT_FOR_CELL, /* and upwards, by the cell: ranges that may part ways are not joined */
};

static bool is_within(u64 address, struct range range)
{
	return address - range.start < range.size;
}

/* The piece ends at *last, or earlier. */
static u32 guard_of(const struct view *view, const struct platform *platform, u64 address,
		    u64 *last)
{
	const struct holding *entry = ledger_find(view->ledger, address);
	const struct range apart[] = { platform->mailbox,
				       plan_virtual_bus(view->config, platform) };

	*last = MIN(holding_last(entry), ADDRESS_END - 1);
	for (u32 i = 0; i < ARRAY_SIZE(apart); i++) {
		if (is_within(address, apart[i]))
			*last = MIN(*last, end_of(apart[i]) - 1);
		else if (apart[i].size && apart[i].start > address)
			*last = MIN(*last, apart[i].start - 1);
	}
	if (is_within(address, apart[0]) || (entry->marks & MARK_SERVED))
		return LEAVE_OPEN;
	if (entry->owner == OWNER_ROOT)
		return entry->root_flags & JAILHOUSE_MEM_READ ? LEAVE_OPEN : KEEP_SHUT;
	if (is_nonroot_cell(entry->owner))
		return SHUT_FOR_CELL + 2 * entry->owner + !!(entry->marks & MARK_PAIRED);
	if (entry->owner == OWNER_HYPERVISOR || is_within(address, apart[1]))
		return KEEP_SHUT;
	return entry->sharers ? SHUT_FOR_CELL : NO_MATTER;
}

/* How far pieces of that kind reach. */
static u64 run_end(const struct view *view, const struct platform *platform, u64 address, u32 kind)
{
	for (u64 last; address < ADDRESS_END && guard_of(view, platform, address, &last) == kind;)
		address = last + 1;
	return address;
}

static struct range whole_pages(u64 start, u64 end)
{
	start -= page_offset(start);
	return (struct range){ start, pages_for(end - start) * PAGE_SIZE };
}

/* The smallest aligned range around the run, if that stays within the bounds. */
static struct range widened(struct range run, u64 lowest, u64 end)
{
	struct range wide = { run.start, PAGE_SIZE };

	while (end_of(wide) < end_of(run)) {
		wide.size *= 2;
		wide.start &= -wide.size;
	}
	return wide.start >= lowest && end_of(wide) <= end ? wide : run;
}

static void list_shut(struct builder *builder, const struct view *view,
		      const struct platform *platform)
{
	u64 free_from = 0, last;

	for (u64 at = 0, end; at < ADDRESS_END; at = end) {
		u32 kind = guard_of(view, platform, at, &last);

		/* Shared pieces that are side by side may belong to different cells. */
		end = kind == SHUT_FOR_CELL ? last + 1 : run_end(view, platform, at, kind);

		struct range run = whole_pages(at, end);

		if (kind == KEEP_SHUT)
			run = widened(run, free_from, run_end(view, platform, end, NO_MATTER));
		if (kind >= KEEP_SHUT)
			add_range(builder, run, 0);
		if (kind != NO_MATTER)
			free_from = end;
	}
}

static bool root_only_reads(const struct holding *entry)
{
	return (entry->marks & MARK_ROOT_LISTED) && !(entry->marks & MARK_SERVED) &&
	       !(entry->root_flags & JAILHOUSE_MEM_WRITE);
}

/* Whoever has them now: those that are shut have matched by then. */
static void list_read_only(struct builder *builder, const struct ledger *ledger)
{
	builder->top = 0;
	ledger_for_each(entry, ledger, span_of_space(JAILHOUSE_SPACE_MEMORY)) {
		u64 start = entry->key;

		if (!root_only_reads(entry))
			continue;
		while (entry[1].key < ADDRESS_END && root_only_reads(entry + 1))
			entry++;
		add_range(builder, whole_pages(start, entry[1].key), FENCE_READ | FENCE_EXECUTE);
	}
}

bool fence_opens_context(const struct view *view)
{
	const struct config *config = view->config;

	return view->id != OWNER_ROOT && !config->num_ivshmem && !config->virtio &&
	       !config->partner_record && !(config->uart && config->uart->irq);
}

bool fence_plan(struct fence *fence, const struct view *view, const struct platform *platform,
		struct jailhouse_diag *why)
{
	u32 entries = view->config->limits->fence_entries;
	bool is_root = view->id == OWNER_ROOT;
	struct builder builder = { .fence = fence, .room = entries - is_root };

	*fence = (struct fence){ 0 };
	if (is_root) {
		list_shut(&builder, view, platform);
		list_read_only(&builder, view->ledger);
	} else {
		if (fence_opens_context(view))
			add_entry(&builder, 0, 0);
		list_cell(&builder, view);
	}

	struct range misfit = builder.misfit;

	if (misfit.size && is_root)
		return REFUSE(why, ROOT_FENCE_FULL,
			      .values = { builder.needed + 1, entries, misfit.start,
					  end_of(misfit) - 1 });
	if (misfit.size)
		return REFUSE(
			why, FENCE_FULL,
			.values = { builder.needed, entries, misfit.start, end_of(misfit) - 1 });
	if (is_root)
		fence_set_aligned(fence, fence->count++, EVERYTHING, FENCE_ALL);
	return true;
}

u8 fence_rights_at(const struct fence *fence, u64 address)
{
	u64 word = address >> 2, below = 0;

	for (u32 i = 0; i < fence->count; below = fence->addresses[i++]) {
		u64 own = fence->addresses[i];
		u8 shape = fence->kinds[i] & FENCE_ALIGNED;

		if (shape == FENCE_ALIGNED ? (word ^ own) <= (own ^ (own + 1))
					   : shape && word >= below && word < own)
			return fence->kinds[i] & FENCE_ALL;
	}
	return 0;
}
