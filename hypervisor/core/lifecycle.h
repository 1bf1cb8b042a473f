/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Creating, loading, starting and destroying cells. All of it needs hypervisor.lock.
 *
 * flags are JAILHOUSE_REQ_*. A refusal changes nothing. JAILHOUSE_DIAG_AGAIN is no refusal: the
 * operation goes on with the next call.
 */
#ifndef CORE_LIFECYCLE_H
#define CORE_LIFECYCLE_H

#include "core/hypervisor.h"

#define ID_LOWEST_FREE (~0U)

/* The descriptor is in root's memory. *id is the ID to use, and returns the one used. */
bool cell_create(struct cpu *self, gpa_t descriptor, u64 size, u32 flags, u32 *id,
		 struct jailhouse_diag *why);

/* These take a cell other than root. */
bool cell_set_loadable(struct cpu *self, struct cell *cell, u32 flags, struct jailhouse_diag *why);
bool cell_start(struct cpu *self, struct cell *cell, u32 flags, struct jailhouse_diag *why);
bool cell_destroy(struct cpu *self, struct cell *cell, u32 flags, struct jailhouse_diag *why);

/* Stops and zeroes it at once, whatever it says, and even if a CPU of it is stuck. */
void cell_erase(struct cpu *self, struct cell *cell);

#endif
