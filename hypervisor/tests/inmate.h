/* SPDX-License-Identifier: GPL-2.0-only */
/* What runs in the cells. */
#ifndef TESTS_INMATE_H
#define TESTS_INMATE_H

#include "driver.h"

#define APPROVE JAILHOUSE_MSG_REQUEST_APPROVED
#define DENY	JAILHOUSE_MSG_REQUEST_DENIED
#define SILENCE JAILHOUSE_MSG_NONE

/* Each cell's reply to a request. A silent one reads no message at all. */
extern u32 inmate_replies[JAILHOUSE_MAX_CELLS];

/* As the cell sees it, with its caches off. */
struct jailhouse_comm_region *comm_of(u32 id);
/* Every running cell looks for a message once. */
void inmates_poll(void);

/* One CPU starts another of its cell. Returns the state that that was in. */
enum cpu_power power_on(u32 caller, u32 cpu, u64 entry, u64 context);

#endif
