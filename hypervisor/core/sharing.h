/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CORE_SHARING_H
#define CORE_SHARING_H

#include "core/cell.h"

/* The requests from JAILHOUSE_REQ_VIRTIO on. Needs hypervisor.lock. */
bool sharing_request(struct jailhouse_request *request, struct cell *cell);

#endif
