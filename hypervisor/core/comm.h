/* SPDX-License-Identifier: GPL-2.0-only */
/* The hypervisor's side of the comm region. All but the first need hypervisor.lock. */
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

#define REPLY_POLL_US 500

/* One step of asking a cell whether it may be stopped. Never waits. */
enum consent comm_ask_consent(struct cell *cell, u32 *reply);

/* The same for any question, which even a passive or stopped cell must answer itself. */
enum consent comm_ask(struct cell *cell, u32 message, u32 *reply);

/* While its CPUs are held. */
void comm_announce_takeover(struct cell *cell);

/* Tells the running cells that a cell came or went. Does not wait for their replies. */
void comm_announce_reconfiguration(void);

#endif
