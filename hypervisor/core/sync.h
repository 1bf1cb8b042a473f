/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Locks and deadlines. The hypervisor runs with interrupts off, and no lock is held while a guest
 * runs, so every holder finishes in bounded time.
 *
 * Lock order: hypervisor.lock, cell->sibling_lock, cell->recovery.lock, cell->fault_lock,
 * cpu->lock, a device's, the IOMMU's, then those of the events, the log and the port. The first two
 * are only ever tried, because their holders wait for other CPUs.
 */
#ifndef CORE_SYNC_H
#define CORE_SYNC_H

#include "core/arch.h"

#define load_acquire(place)	    __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define store_release(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

/* First come, first served, so that no cell can starve another. */
struct lock {
	u32 next;
	u32 serving;
};

static inline void lock_take(struct lock *lock)
{
	u32 ticket = __atomic_fetch_add(&lock->next, 1, __ATOMIC_RELAXED);

	while (load_acquire(lock->serving) != ticket)
		arch_relax();
}

static inline bool lock_try(struct lock *lock)
{
	u32 ticket = load_acquire(lock->serving);

	return __atomic_compare_exchange_n(&lock->next, &ticket, ticket + 1, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static inline void lock_give(struct lock *lock)
{
	store_release(lock->serving, lock->serving + 1);
}

#define NEVER (~0ULL) /* in ticks */

typedef struct {
	u64 ticks;
} deadline_t;

static inline deadline_t deadline_in_ms(u64 ms)
{
	return (deadline_t){ arch_ticks() + ms * arch_ticks_per_ms() };
}

static inline bool deadline_passed(deadline_t deadline)
{
	return (s64)(arch_ticks() - deadline.ticks) > 0;
}

#endif
