/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CORE_INSPECT_H
#define CORE_INSPECT_H

#include "core/hypervisor.h"

/* JAILHOUSE_REQ_EVENTS and those that follow it. Needs hypervisor.lock. */
bool inspect_request(struct cpu *self, struct jailhouse_request *request, struct cell *cell);

#endif
