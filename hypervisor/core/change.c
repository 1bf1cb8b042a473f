// SPDX-License-Identifier: GPL-2.0-only
#include "core/change.h"
#include "core/log.h"
#include "core/paging.h"
#include "model/fence.h"

void change_begin(struct change *change)
{
	*change = (struct change){ .next = &hypervisor.ledgers[(hypervisor.generation + 1) % 2] };
	/* A reader that still looks at this ledger must see the new generation before our writes.
	 */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	ledger_copy(change->next, ledger_now());
}

/* A run of keys on which two ledgers disagree. */
struct difference {
	struct span span;
	u32 from;
	u32 to;
};

/* Finds the first difference in *rest, and takes all up to its end out of *rest. */
static bool next_difference(const struct ledger *before, const struct ledger *after,
			    struct span *rest, struct difference *found)
{
	while (rest->first <= rest->last) {
		const struct holding *a = ledger_find(before, rest->first);
		const struct holding *b = ledger_find(after, rest->first);
		u64 last = MIN(MIN(holding_last(a), holding_last(b)), rest->last);

		*found = (struct difference){ { rest->first, last }, a->owner, b->owner };
		rest->first = last + 1;
		if (!holdings_agree(a, b))
			return true;
	}
	return false;
}

/* Where the cell's view may differ. Root's addresses are the ledger's; others' can be anywhere. */
static struct span affected(const struct cell *cell, const struct ledger *before,
			    const struct ledger *after)
{
	struct span rest = span_of_space(JAILHOUSE_SPACE_MEMORY), hull = { rest.last, rest.last };
	struct difference found;

	if (!cell_is_root(cell))
		return rest;
	while (next_difference(before, after, &rest, &found))
		hull = (struct span){ MIN(hull.first, found.span.first), found.span.last };
	return hull;
}

bool change_prepare_within(struct change *change, struct cell *cell, struct span span,
			   struct jailhouse_diag *why)
{
	struct view view = cell_view(cell, change->next);
	struct fence fence;

	if (config_is_fenced(&cell->config) &&
	    !fence_plan(&fence, &view, &hypervisor.platform, why))
		return false;
	change->spans[change->num_parties] = span;
	change->parties[change->num_parties++] = cell;
	return reserve_add(&change->reserve, paging_count(cell, &view, span), why);
}

bool change_prepare(struct change *change, struct cell *cell, struct jailhouse_diag *why)
{
	return change_prepare_within(change, cell, affected(cell, ledger_now(), change->next), why);
}

void change_discard(struct change *change)
{
	reserve_release(&change->reserve);
}

static struct cell *cell_of(u32 owner)
{
	if (owner == OWNER_SPARE)
		return hypervisor.spares;
	return owner < JAILHOUSE_MAX_CELLS ? hypervisor.cells[owner] : NULL;
}

static void move_one(u64 key, const struct difference *difference)
{
	if (key >> KEY_SPACE_SHIFT == JAILHOUSE_SPACE_CPU)
		cpu_move(hypervisor.cpus[key_value(key)], cell_of(difference->to));
	else
		arch_irq_move(key_value(key), cell_of(difference->from), cell_of(difference->to));
}

/* Returns whether any moved. */
static bool move_cpus_and_irqs(const struct ledger *before, const struct ledger *after)
{
	struct span rest = { key_of(JAILHOUSE_SPACE_CPU, 0),
			     key_of(JAILHOUSE_SPACE_IRQ, MAX_IRQS) };
	struct difference found;
	bool moved = false;

	while (next_difference(before, after, &rest, &found)) {
		for (u64 key = found.span.first; found.from != found.to && key <= found.span.last;
		     key++)
			move_one(key, &found);
		moved = true;
	}
	return moved;
}

void change_commit(struct change *change)
{
	const struct ledger *before = ledger_now(), *after = change->next;

	store_release(hypervisor.generation, hypervisor.generation + 1);

	for (u32 i = 0; i < change->num_parties; i++) {
		struct cell *cell = change->parties[i];
		struct view view = cell_view(cell, after);

		paging_edit(cell, &view, change->spans[i], &change->reserve);
		paging_flush(cell);
	}
	log_follow_ledger(after);
	if (!move_cpus_and_irqs(before, after) && !change->moves_devices)
		return;
	for (u32 i = 0; i < change->num_parties; i++) {
		arch_cell_update(change->parties[i]);
		devices_call(update, change->parties[i]);
	}
}
