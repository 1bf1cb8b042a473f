// SPDX-License-Identifier: GPL-2.0-only
#include "core/management.h"

#define ROOTS_TURN_MS 10

static bool has_to_yield(enum management_claim claim)
{
	deadline_t roots_turn = { __atomic_load_n(&hypervisor.roots_turn.ticks, __ATOMIC_RELAXED) };

	return (claim != FOR_FAILOVER && load_acquire(hypervisor.num_failovers)) ||
	       (claim == FOR_CELL && !deadline_passed(roots_turn));
}

bool management_try(enum management_claim claim)
{
	if (!has_to_yield(claim) && lock_try(&hypervisor.lock)) {
		store_release(hypervisor.is_locked_by_cell, claim == FOR_CELL);
		return true;
	}
	if (claim == FOR_ROOT && load_acquire(hypervisor.is_locked_by_cell))
		__atomic_store_n(&hypervisor.roots_turn.ticks, deadline_in_ms(ROOTS_TURN_MS).ticks,
				 __ATOMIC_RELAXED);
	arch_relax();
	return false;
}

void management_end(void)
{
	store_release(hypervisor.is_locked_by_cell, false);
	lock_give(&hypervisor.lock);
}

void management_announce_failover(bool begin)
{
	__atomic_fetch_add(&hypervisor.num_failovers, begin ? 1 : -1, __ATOMIC_RELAXED);
}
