/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spare CPUs. The ledger says which cells may have one, and cpu->cell which has it now. One that
 * is free belongs to hypervisor.spares, a cell that never runs and that nobody else sees.
 *
 * A CPU moves between that and a cell under hypervisor.lock, with the CPUs of both held. So neither
 * root nor any third cell notices.
 */
#ifndef CORE_SPARES_H
#define CORE_SPARES_H

#include "core/hypervisor.h"

static inline bool cell_has_spares(const struct cell *cell)
{
	return HAS_ELASTIC && cell->config.spares;
}

/* For a cell that has spares, and needs hypervisor.lock. */

bool spares_init(struct cell *cell, struct jailhouse_diag *why);
/* For a cell that is not published, or no longer. */
void spares_free(void);
/* With its CPUs stopped and the free ones held. */
void spares_take_back(struct cell *cell);
void spares_describe(const struct cell *cell, struct jailhouse_elastic_info *info);

/* For a CPU of such a cell. */

/* Gets that CPU, powered off, if the cell may have it now. Returns false to try again. */
bool spares_claim(struct cpu *self, struct cpu *wanted);
/* Parks, or does nothing, and the guest has to try again. */
void spares_power_off(struct cpu *self);

/* Takes hypervisor.lock, and holds the cell's CPUs and the free ones. False means: try again. */
bool spares_hold(struct cpu *self);
void spares_release(struct cpu *self);

#endif
