/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The pages behind pooled regions. All of it needs hypervisor.lock.
 *
 * The ledger says which cells share a pool, and each cell's config.frames which pages it has now.
 * A cell claims as many as it has or as its target is, whichever is more. The claims never exceed
 * the pool, so a cell can always grow to its target.
 */
#ifndef CORE_FRAMES_H
#define CORE_FRAMES_H

#include "core/cell.h"

static inline bool cell_is_pooled(const struct cell *cell)
{
	return HAS_ELASTIC && cell->config.pooled;
}

/* Gives a new cell its maximum. */
bool frames_init(struct cell *cell, struct jailhouse_diag *why);
/* Also after an init that failed. Pages that the cell has used must have been zeroed. */
void frames_free(struct cell *cell);

/* A guest boots with all of its region. The first checks that the second can follow. */
bool frames_can_refill(const struct cell *cell, struct jailhouse_diag *why);
void frames_refill(struct cell *cell);

bool frames_set_target(struct cell *cell, u64 size, struct jailhouse_diag *why);

/* Of a cell that may run. Addresses outside the region, and pages that are so already, count. */
void frames_take(struct cell *cell, const u64 *addresses, u64 count);
/* Returns how many it has done before the pool ran out. */
u64 frames_give(struct cell *cell, const u64 *addresses, u64 count);

void frames_describe(const struct cell *cell, struct jailhouse_elastic_info *info);

#endif
