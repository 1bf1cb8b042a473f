/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Who gets hypervisor.lock next. It is only ever tried, so each side could starve the other: a
 * failover goes before root, and root before any other business of a cell.
 */
#ifndef CORE_MANAGEMENT_H
#define CORE_MANAGEMENT_H

#include "core/hypervisor.h"

enum management_claim {
	FOR_FAILOVER,
	FOR_ROOT,
	FOR_CELL,
};

/* After a failure the caller must let itself be held before it tries again. */
bool management_try(enum management_claim claim);
void management_end(void);

/* Brackets the time in which a CPU keeps trying FOR_FAILOVER. */
void management_announce_failover(bool begin);

#endif
