/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What follows when a cell's run ends by itself: it stops, hands its devices to its partner, and
 * restarts, as its policy says.
 *
 * The cell's own CPUs do all of that, in short steps between which they can be held. So it needs
 * nothing of root and disturbs no third cell, and a manager ends it just by stopping the cell.
 */
#ifndef CORE_RECOVERY_H
#define CORE_RECOVERY_H

#include <jailhouse/recovery.h>

#include "core/sync.h"

enum recovery_stage {
	RECOVERY_NONE,
	RECOVERY_STOP, /* by any of its CPUs; the rest by its first */
	RECOVERY_FAIL_OVER,
	RECOVERY_WAIT,
	RECOVERY_REFILL,
	RECOVERY_RESTORE,
	RECOVERY_SWEEP,
};

struct recovery {
	struct lock lock; /* guards the step from NONE to STOP and back, and the watchdog */
	enum recovery_stage stage;
	enum jailhouse_event_kind cause;
	bool is_summoned; /* by a CPU of another cell */

	u32 in_a_row;
	u32 since_start;
	u64 total;
	deadline_t stable_at;
	deadline_t restart_at;
};

/* The JAILHOUSE_DO_* of the cell's policy for one of the four ends of a run. */
u32 recovery_actions(const struct cell *cell, enum jailhouse_event_kind cause);

/* Ends the run of the caller's cell, and parks. */
void recovery_begin(struct cpu *self, enum jailhouse_event_kind cause);

/* The same from any CPU, with recovery.lock. For another cell it is repeated until that stops. */
void recovery_demand(struct cpu *self, struct cell *cell, enum jailhouse_event_kind cause);

/* For a CPU that is suspended and not held. Returns false if it has nothing to do now. */
bool recovery_step(struct cpu *self);

/* While the cell's CPUs are held. */
void recovery_cancel(struct cell *cell);

/* Lets a cell run whose memory is ready. */
void recovery_launch(struct cell *cell, bool is_restart);

#endif
