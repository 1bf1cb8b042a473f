/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Two cells that name each other, and list some of the same devices and interrupts. The active one
 * has those, and the other stands by. All of it needs hypervisor.lock.
 */
#ifndef CORE_PARTNER_H
#define CORE_PARTNER_H

#include "core/hypervisor.h"

/* The cell that a new one would stand by for, or NULL. */
struct cell *partner_find(const struct config *config);

/* Makes the partner of a stopped cell the active one, and starts it if it waits for that. */
bool partner_hand_over(struct cpu *self, struct cell *cell, struct jailhouse_diag *why);

/* The same, by that cell's own CPU, and only if the partner is fit for it. */
void partner_fail_over(struct cpu *self, struct cell *cell);

static inline bool cell_has_partner(const struct cell *cell)
{
	return HAS_RECOVERY && cell->partner;
}

#endif
