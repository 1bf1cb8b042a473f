/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one way in which anything changes hands, between any two owners. Needs hypervisor.lock.
 *
 *	change_begin(&change);
 *	plan_...(change.next, ...);		decides, and may refuse
 *	change_prepare(&change, cell, why);	allocates, for each cell whose resources change
 *	cpus_hold(...);				if CPUs or interrupts move
 *	change_commit(&change);			cannot fail
 *
 * Until the commit, change_discard() undoes everything.
 */
#ifndef CORE_CHANGE_H
#define CORE_CHANGE_H

#include "core/hypervisor.h"
#include "core/pool.h"

struct change {
	struct ledger *next;
	struct reserve reserve;
	struct cell *parties[2]; /* the one that loses comes first */
	struct span spans[2];	 /* where their views may differ */
	u32 num_parties;
	bool moves_devices; /* which is taken for granted if CPUs or interrupts move */
};

void change_begin(struct change *change);
/* Cannot fail after a plan that adds no ledger entry. */
bool change_prepare(struct change *change, struct cell *cell, struct jailhouse_diag *why);
/* For a caller that knows at which of its addresses the cell is affected. */
bool change_prepare_within(struct change *change, struct cell *cell, struct span span,
			   struct jailhouse_diag *why);

void change_discard(struct change *change);
void change_commit(struct change *change);

#endif
