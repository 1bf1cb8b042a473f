/* SPDX-License-Identifier: GPL-2.0-only */
/* The linker sends the core's calls to the pool through here, to be counted and failed. */
#ifndef TESTS_ALLOCATIONS_H
#define TESTS_ALLOCATIONS_H

#include "core/pool.h"

/* How many there have been. */
extern u64 allocations;
/* The one that makes the count reach this fails. */
extern u64 failing_allocation;

/* Takes all but so many of the free pages, and gives them back. */
void pool_exhaust(u64 left);
void pool_refill(void);
u64 pool_hoarded(void);

#endif
