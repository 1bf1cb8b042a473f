/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bandwidth budgets. Each CPU of such a cell has its share in a counter of the PMU, and sleeps in
 * EL2 from that counter's overflow to the end of the period. A CPU that stays within its share has
 * no periodic exit: a period that has ended unnoticed is followed by one that begins at the
 * overflow.
 */
#ifndef ARM64_BUDGET_H
#define ARM64_BUDGET_H

#include "core/hypervisor.h"

#ifdef CONFIG_NO_BUDGET
#define HAS_BUDGET false
#else
#define HAS_BUDGET true
#endif

static inline bool cell_has_budget(const struct cell *cell)
{
	return HAS_BUDGET && cell->config.budget;
}

/* On each of root's CPUs, with or without one. */
void budget_join(struct cpu *self);

/* The rest are for a cell that has one. */

/* Checks the PMUs of its CPUs, and takes two PPIs from the cell. */
bool budget_cell_init(struct cell *cell, struct jailhouse_diag *why);
void budget_start(struct cpu *self);
void budget_leave(struct cpu *self);

bool budget_is_overflow(u32 irq);
/* While suspended, with that interrupt active. Leaves it raised if the CPU is wanted meanwhile. */
void budget_wait(struct cpu *self);

#endif
