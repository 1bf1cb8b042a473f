/* SPDX-License-Identifier: GPL-2.0-only */
/* The operations of <jailhouse/request.h>. */
#ifndef CORE_REQUEST_H
#define CORE_REQUEST_H

#include "core/hypervisor.h"

/* Needs hypervisor.lock. Returns 0 or a negative errno, and fills in request->diag. */
long request_run(struct cpu *self, struct jailhouse_request *request);

#endif
