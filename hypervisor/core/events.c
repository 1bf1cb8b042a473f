// SPDX-License-Identifier: GPL-2.0-only
#include "core/hypervisor.h"

static void add(struct events *events, struct jailhouse_event event)
{
	event.age_us = arch_ticks();
	lock_take(&events->lock);
	/* Under the lock, so that a reader who has seen the total also finds the event. */
	event.sequence = __atomic_add_fetch(&hypervisor.num_events, 1, __ATOMIC_ACQ_REL);
	events->ring[events->count++ % JAILHOUSE_EVENTS_PER_CELL] = event;
	lock_give(&events->lock);
}

void event_add(struct cell *cell, enum jailhouse_event_kind kind, u32 value)
{
	add(&cell->events, (struct jailhouse_event){ .kind = kind, .value = value });
}

void event_add_fault(struct cell *cell, const struct jailhouse_fault *fault)
{
	add(&cell->events, (struct jailhouse_event){ .kind = JAILHOUSE_EV_FAULT, .fault = *fault });
}

bool event_read(struct cell *cell, u64 *position, struct jailhouse_event *event)
{
	struct events *events = &cell->events;

	lock_take(&events->lock);
	*position = MAX(*position, events->count - MIN(events->count, JAILHOUSE_EVENTS_PER_CELL));

	bool exists = *position < events->count;

	*event = events->ring[*position % JAILHOUSE_EVENTS_PER_CELL];
	lock_give(&events->lock);
	event->age_us = (arch_ticks() - event->age_us) * 1000 / arch_ticks_per_ms();
	return exists;
}
