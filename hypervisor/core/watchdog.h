/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cell's watchdog. Its alarm rings on the CPU that fed it last, so a healthy cell has no exit but
 * the feeding. A direct cell's CPUs take no alarm, and root's first looks after those.
 */
#ifndef CORE_WATCHDOG_H
#define CORE_WATCHDOG_H

#include "core/sync.h"

/* Under the cell's recovery.lock. */
struct watchdog {
	bool is_armed;
	u64 period; /* in ticks */
	u64 asked;  /* the period, before the config's has limited it */
	u64 fed_at;
	deadline_t deadline;
	struct cpu *keeper;
};

#define cell_has_watchdog(cell) (HAS_RECOVERY && (cell)->config.watchdog)

/* For a new run. */
void watchdog_start(struct cell *cell);

/* These need the lock, and feed it. The config's timeout can only be shortened. */
void watchdog_feed(struct cpu *self);
void watchdog_set(struct cpu *self, bool is_armed, u64 period);

/* Ends the runs that are overdue among those that this CPU looks after, and sets its alarm. */
void watchdog_patrol(struct cpu *self);

/* For devices/watchdog.c. */
bool watchdog_check_keeper(const struct cell *cell, struct jailhouse_diag *why);

#endif
