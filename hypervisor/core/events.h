/* SPDX-License-Identifier: GPL-2.0-only */
/* What has happened to a cell. Each has its own ring, so that none can flush out another's. */
#ifndef CORE_EVENTS_H
#define CORE_EVENTS_H

#include <jailhouse/recovery.h>

#include "core/sync.h"

struct events {
	struct lock lock;
	u64 count;
	struct jailhouse_event ring[JAILHOUSE_EVENTS_PER_CELL]; /* age_us holds the ticks */
};

void event_add(struct cell *cell, enum jailhouse_event_kind kind, u32 value);
void event_add_fault(struct cell *cell, const struct jailhouse_fault *fault);

/* Moves *position up to the oldest that is left. Returns false if there is none from there. */
bool event_read(struct cell *cell, u64 *position, struct jailhouse_event *event);

#endif
