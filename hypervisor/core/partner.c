// SPDX-License-Identifier: GPL-2.0-only
#include "core/change.h"
#include "core/comm.h"
#include "core/partner.h"

struct cell *partner_find(const struct config *config)
{
	for_each_cell(cell)
		if (configs_are_partners(config, &cell->config))
			return cell;
	return NULL;
}

/* Going through all of a cell's page tables would take longer than the rest of a failover. */
static struct span paired_addresses(const struct cell *cell)
{
	struct span hull = { ~0ULL, 0 };

	for (u32 i = 0; i < cell->config.desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &cell->config.regions[i];

		if (region_is_physical(region) &&
		    (ledger_find(ledger_now(), region->phys_start)->marks & MARK_PAIRED))
			hull = (struct span){ MIN(hull.first, region->virt_start),
					      MAX(hull.last,
						  region->virt_start + region->size - 1) };
	}
	return hull.first <= hull.last ? hull : (struct span){ 0 };
}

static void activate(struct cell *cell)
{
	u32 irq = cell->config.partner_record->irq;

	cell->stands_by = false;
	if (cell->phase == CELL_READY) {
		cell->phase = CELL_IDLE;
		recovery_launch(cell, false);
	} else if (cell->state == JAILHOUSE_CELL_RUNNING) {
		comm_announce_takeover(cell);
		if (arch_cell_has_irq(cell, irq))
			arch_irq_raise(irq);
	}
}

bool partner_hand_over(struct cpu *self, struct cell *cell, struct jailhouse_diag *why)
{
	struct cell *partner = cell->partner;
	struct change change;

	if (cell->stands_by)
		return true;
	change_begin(&change);
	plan_hand_over(change.next, cell->id, partner->id);
	change.moves_devices = true;
	change_prepare_within(&change, cell, paired_addresses(cell), why);
	change_prepare_within(&change, partner, paired_addresses(partner), why);
	if (!cpus_hold(self, cell, why) || !cpus_hold(self, partner, why))
		return false;
	change_commit(&change);
	cell->stands_by = true;
	event_add(cell, JAILHOUSE_EV_HANDED_OVER, partner->id);
	event_add(partner, JAILHOUSE_EV_TOOK_OVER, cell->id);
	activate(partner);
	cpus_release(self);
	return true;
}

static bool is_fit(const struct cell *cell)
{
	return cell->phase == CELL_READY || comm_state(cell) <= JAILHOUSE_CELL_RUNNING_LOCKED;
}

void partner_fail_over(struct cpu *self, struct cell *cell)
{
	struct jailhouse_diag why;

	if (!cell->stands_by &&
	    !(cell->partner && is_fit(cell->partner) && partner_hand_over(self, cell, &why)))
		event_add(cell, JAILHOUSE_EV_NO_STANDBY, 0);
}
