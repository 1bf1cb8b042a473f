// SPDX-License-Identifier: GPL-2.0-only
#include "core/hypervisor.h"

/* Nobody tells root when a direct cell arms its watchdog, so it looks at least this often. */
#define PATROL_MS 100
#define SUMMON_MS 1

static bool is_direct(const struct cell *cell)
{
	return cell->config.is_direct;
}

bool watchdog_check_keeper(const struct cell *cell, struct jailhouse_diag *why)
{
	return !is_direct(cell) || !is_direct(root_cell()) ||
	       REFUSE(why, WATCHDOG_NO_KEEPER, .other_cell = JAILHOUSE_ROOT_CELL);
}

static u64 required_period(const struct cell *cell)
{
	return cell->config.watchdog->timeout_ms * arch_ticks_per_ms();
}

void watchdog_start(struct cell *cell)
{
	const struct jailhouse_watchdog_record *record = cell->config.watchdog;

	lock_take(&cell->recovery.lock);
	cell->watchdog = (struct watchdog){
		.is_armed = record->timeout_ms,
		.period = required_period(cell),
		.asked = required_period(cell),
		.deadline = deadline_in_ms(MAX(record->first_ms, record->timeout_ms)),
		.keeper = cell->first_cpu,
	};
	lock_give(&cell->recovery.lock);
}

void watchdog_feed(struct cpu *self)
{
	struct watchdog *watchdog = &self->cell->watchdog;

	watchdog->fed_at = arch_ticks();
	watchdog->deadline.ticks = watchdog->fed_at + watchdog->period;
	watchdog->keeper = self;
	if (!is_direct(self->cell))
		arch_cpu_set_alarm(self, watchdog->is_armed ? watchdog->deadline.ticks : 0);
}

void watchdog_set(struct cpu *self, bool is_armed, u64 period)
{
	u64 required = required_period(self->cell);

	self->cell->watchdog.is_armed = is_armed || required;
	self->cell->watchdog.asked = period;
	self->cell->watchdog.period = required ? MIN(period, required) : period;
	watchdog_feed(self);
}

/* The last to feed it may have been a spare. */
static bool keeps(const struct cpu *self, const struct cell *cell)
{
	const struct cpu *keeper = cell->watchdog.keeper;

	if (is_direct(cell))
		return self->cell != cell;
	return self == (load_acquire(keeper->cell) == cell ? keeper : cell->first_cpu);
}

/* Returns when to look again. */
static u64 inspect(struct cpu *self, struct cell *cell)
{
	const struct watchdog *watchdog = &cell->watchdog;
	u64 next = NEVER;

	lock_take(&cell->recovery.lock);
	if (watchdog->is_armed && keeps(self, cell)) {
		next = watchdog->deadline.ticks;
		if (deadline_passed(watchdog->deadline) || cell->recovery.is_summoned) {
			recovery_demand(self, cell, JAILHOUSE_EV_WATCHDOG);
			next = deadline_in_ms(SUMMON_MS).ticks;
		}
	}
	lock_give(&cell->recovery.lock);
	return next;
}

static u64 inspect_direct_cells(struct cpu *self)
{
	u64 next = NEVER;

	for_each_cell(cell) {
		if (!cell_has_watchdog(cell) || !is_direct(cell))
			continue;

		u32 round_ms = MIN(cell->config.watchdog->timeout_ms ?: PATROL_MS, PATROL_MS);
		u64 round = deadline_in_ms(round_ms).ticks, due = inspect(self, cell);

		next = MIN(next, MIN(round, due));
	}
	return next;
}

void watchdog_patrol(struct cpu *self)
{
	struct cell *cell = self->cell;
	u64 next = NEVER;

	if (cell_has_watchdog(cell))
		next = inspect(self, cell);
	else if (cell_is_root(cell) && self == cell->first_cpu)
		next = inspect_direct_cells(self);
	arch_cpu_set_alarm(self, next == NEVER ? 0 : next);
}
