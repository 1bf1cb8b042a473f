// SPDX-License-Identifier: GPL-2.0-only
#include "core/change.h"
#include "core/memory.h"
#include "core/snapshot.h"

#define MAX_IMAGES     64
#define SNAPSHOT_PAGES pages_for(sizeof(struct cell_snapshot))

/* Pages of one region. */
struct image {
	const struct jailhouse_memory *region;
	u64 first;
	u64 end;
};

struct cell_snapshot {
	enum {
		SNAPSHOT_STALE, /* the cell's memory has the images */
		SNAPSHOT_EQUAL,
		SNAPSHOT_NEEDED,
	} state;
	u32 num_images;
	u32 num_pieces;
	u64 capacity; /* in pages */
	struct image images[MAX_IMAGES];
	struct range pieces[JAILHOUSE_MAX_DONATIONS];
};

static void add_piece(struct cell_snapshot *snapshot, u64 start, u64 size)
{
	snapshot->pieces[snapshot->num_pieces++] = (struct range){ start, size };
	snapshot->capacity += size >> PAGE_SHIFT;
}

bool snapshot_init(struct cell *cell, struct jailhouse_diag *why)
{
	const struct jailhouse_snapshot_record *record = cell->config.snapshot;

	if (!(config_actions(&cell->config) & JAILHOUSE_DO_RESTART))
		return true;
	if (record && !(memory_answers(PA(record->phys_start)) &&
			memory_answers(PA(record->phys_start + record->size - 1))))
		return REFUSE(
			why, SNAPSHOT_ABSENT,
			.values = { record->phys_start, record->phys_start + record->size - 1 });
	cell->snapshot = pool_alloc(SNAPSHOT_PAGES, 1, why);
	if (cell->snapshot && record)
		add_piece(cell->snapshot, record->phys_start, record->size);
	return cell->snapshot;
}

void snapshot_free(struct cell *cell)
{
	pool_free(cell->snapshot, SNAPSHOT_PAGES);
}

/* The pages between two images of one region. */
static u64 gap(const struct image *a, const struct image *b)
{
	u64 end = MIN(a->end, b->end), first = MAX(a->first, b->first);

	return a->region != b->region ? ~0ULL : first - MIN(first, end);
}

/* Makes image cover the closest one too, if that is no further away, and takes that out. */
static bool absorb_closest(struct cell_snapshot *snapshot, struct image *image, u64 furthest)
{
	struct image *closest = NULL;

	for (struct image *other = snapshot->images;
	     other < snapshot->images + snapshot->num_images; other++) {
		if (gap(image, other) <= furthest) {
			closest = other;
			furthest = gap(image, other);
		}
	}
	if (!closest)
		return false;
	image->first = MIN(image->first, closest->first);
	image->end = MAX(image->end, closest->end);
	*closest = snapshot->images[--snapshot->num_images];
	return true;
}

bool snapshot_add_image(struct cell *cell, gpa_t address, u64 size, struct jailhouse_diag *why)
{
	struct view view = cell_view(cell, ledger_now());
	struct cell_snapshot *snapshot = cell->snapshot;
	u32 item;

	if (!cell->lent || snapshot->state != SNAPSHOT_STALE)
		return REFUSE(why, NOT_LOADABLE, .other_cell = cell->id);
	if (!view_locate(&view, address, size, &item, why))
		return false;

	const struct jailhouse_memory *region = &cell->config.regions[item];
	u64 offset = address.raw - region->virt_start;
	struct image image = { region, offset >> PAGE_SHIFT, pages_for(offset + size) };

	while (absorb_closest(snapshot, &image, 0))
		continue;
	if (snapshot->num_images == MAX_IMAGES && !absorb_closest(snapshot, &image, ~1ULL))
		return REFUSE(why, SNAPSHOT_IMAGES, .other_cell = cell->id,
			      .values = { MAX_IMAGES });
	snapshot->images[snapshot->num_images++] = image;
	return true;
}

bool snapshot_donate(struct cell *cell, pa_t start, u64 size, struct jailhouse_diag *why)
{
	struct change change;

	if (cell->snapshot->num_pieces == JAILHOUSE_MAX_DONATIONS)
		return REFUSE(why, SNAPSHOT_PIECES, .other_cell = cell->id,
			      .values = { JAILHOUSE_MAX_DONATIONS });
	/* A restart may be reading the list. */
	if (!cell->lent)
		return REFUSE(why, NOT_LOADABLE, .other_cell = cell->id);
	change_begin(&change);
	if (!plan_donate(change.next, cell->id, start, size, &hypervisor.limits, why) ||
	    !change_prepare(&change, root_cell(), why))
		return false;
	change_commit(&change);
	add_piece(cell->snapshot, start.raw, size);
	return true;
}

bool snapshot_has_room(const struct cell *cell, struct jailhouse_diag *why)
{
	const struct cell_snapshot *snapshot = cell->snapshot;
	u64 needed = 0, has = snapshot->capacity * PAGE_SIZE;

	for (u32 i = 0; i < snapshot->num_images; i++)
		needed += (snapshot->images[i].end - snapshot->images[i].first) * PAGE_SIZE;
	if (needed <= has)
		return true;
	if (cell->config.snapshot)
		return REFUSE(why, SNAPSHOT_TOO_SMALL, .other_cell = cell->id,
			      .values = { needed, has });
	return REFUSE(why, SNAPSHOT_MEMORY, .other_cell = cell->id, .values = { needed, has });
}

void snapshot_note_run(struct cell *cell)
{
	cell->snapshot->state = SNAPSHOT_NEEDED;
}

void snapshot_note_loan(struct cell *cell)
{
	cell->snapshot->state = SNAPSHOT_STALE;
}

static pa_t kept_page(const struct cell_snapshot *snapshot, u64 index)
{
	const struct range *piece = snapshot->pieces;
	u64 offset = index * PAGE_SIZE;

	for (; offset >= piece->size; piece++)
		offset -= piece->size;
	return PA(piece->start + offset);
}

/* Goes on from cell->copied. */
static bool copy(struct cell *cell, bool to_cell)
{
	struct cell_snapshot *snapshot = cell->snapshot;
	u64 skipped = 0, budget = STEP_PAGES;

	for (u32 i = 0; i < snapshot->num_images; i++) {
		const struct image *image = &snapshot->images[i];
		u64 end = skipped + image->end - image->first;

		for (; cell->copied < end; cell->copied++) {
			u64 offset = (image->first + cell->copied - skipped) * PAGE_SIZE;
			pa_t kept = kept_page(snapshot, cell->copied), live;

			if (!budget--)
				return false;
			if (region_locate(&cell->config, image->region, offset, &live))
				arch_copy_page(to_cell ? live : kept, to_cell ? kept : live);
		}
		skipped = end;
	}
	snapshot->state = SNAPSHOT_EQUAL;
	return true;
}

bool snapshot_take(struct cell *cell)
{
	return cell->snapshot->state != SNAPSHOT_STALE || copy(cell, false);
}

bool snapshot_restore(struct cell *cell)
{
	return cell->snapshot->state != SNAPSHOT_NEEDED || copy(cell, true);
}
