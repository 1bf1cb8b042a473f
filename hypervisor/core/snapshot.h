/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The copy of a cell's images from which it restarts. The ledger gives its pages to the cell, so
 * no other has them, and they are in none of its regions, so it cannot reach them either.
 */
#ifndef CORE_SNAPSHOT_H
#define CORE_SNAPSHOT_H

#include "core/hypervisor.h"

static inline bool cell_has_snapshot(const struct cell *cell)
{
	return HAS_RECOVERY && cell->snapshot;
}

/* These need hypervisor.lock. The first does nothing for a cell that never restarts. */
bool snapshot_init(struct cell *cell, struct jailhouse_diag *why);
void snapshot_free(struct cell *cell);

/* Root has loaded that much there. */
bool snapshot_add_image(struct cell *cell, gpa_t address, u64 size, struct jailhouse_diag *why);
bool snapshot_donate(struct cell *cell, pa_t start, u64 size, struct jailhouse_diag *why);
bool snapshot_has_room(const struct cell *cell, struct jailhouse_diag *why);

/* The cell's memory may change from now on: by its own doing, or by root's. */
void snapshot_note_run(struct cell *cell);
void snapshot_note_loan(struct cell *cell);

/* Each is a bounded step for a stopped cell, after cell_rewind(), and true when all is done. */
bool snapshot_take(struct cell *cell);
bool snapshot_restore(struct cell *cell);

#endif
