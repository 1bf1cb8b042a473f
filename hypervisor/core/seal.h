/* SPDX-License-Identifier: GPL-2.0-only */
/* "jailhouse lock". Root can neither stop, load nor read a sealed cell, nor create another. */
#ifndef CORE_SEAL_H
#define CORE_SEAL_H

#include "core/hypervisor.h"

/* These need hypervisor.lock. */
bool seal_all(struct jailhouse_diag *why);
bool seal_break(struct cell *cell, struct jailhouse_diag *why);
/* Refuses what the seals forbid. cell is NULL for a create. */
bool seal_allows(const struct cell *cell, enum jailhouse_request_op op, struct jailhouse_diag *why);

/*
 * RAM outlasts a reset, so before root has the board reset, the sealed cells are stopped and
 * zeroed. Returns false if root has to try again.
 */
bool seal_erase(struct cpu *self, bool *any);

#endif
