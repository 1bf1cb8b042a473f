/* SPDX-License-Identifier: GPL-2.0-only */
/* The hypervisor's free pages. Changed only during setup and under hypervisor.lock. */
#ifndef CORE_POOL_H
#define CORE_POOL_H

#include "model/base.h"
#include "model/refuse.h"

struct pool {
	u8 *start;
	u64 *taken; /* one bit per page */
	u64 size;
	u64 used;
};

extern struct pool pool;

void pool_init(void *start, u64 pages);

/* Zeroed pages, or NULL. Unless align is 1, they are physically contiguous and aligned to that. */
void *pool_alloc(u64 pages, u64 align, struct jailhouse_diag *why);
/* Zeroes them. Ignores NULL. */
void pool_free(void *start, u64 pages);

/* Single pages set aside, so that a later step cannot fail. */
struct reserve {
	struct reserve *next;
};

/* Adds all of them or none. */
bool reserve_add(struct reserve *reserve, u64 pages, struct jailhouse_diag *why);
void *reserve_take(struct reserve *reserve);
void reserve_release(struct reserve *reserve);

#endif
