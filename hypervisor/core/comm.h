/* SPDX-License-Identifier: GPL-2.0-only */
/* The hypervisor's side of the comm region. All of it needs hypervisor.lock. */
#ifndef CORE_COMM_H
#define CORE_COMM_H

#include "core/cell.h"

/* Fills the page for a new run. The cell must be stopped. */
void comm_reset(struct cell *cell);

/* The state to report: a running cell's own word, whatever that is, or else the hypervisor's. */
u32 comm_state(const struct cell *cell);

enum consent {
	CONSENT_GIVEN,
	CONSENT_PENDING, /* ask again */
	CONSENT_REFUSED,
	CONSENT_SILENT, /* the deadline has passed */
};

/* One step of asking a cell whether it may be stopped. Never waits. */
enum consent comm_ask_consent(struct cell *cell, u32 *reply);

/* Tells the running cells that a cell came or went. Does not wait for their replies. */
void comm_announce_reconfiguration(void);

#endif
