/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef JAILHOUSE_DRIVER_ARM64_IRQ_H
#define JAILHOUSE_DRIVER_ARM64_IRQ_H

#include <jailhouse/diag.h>

/* JAILHOUSE_DIAG_NONE if Linux drives a GICv2 with priority drop and deactivation split. Sleeps. */
enum jailhouse_diag_code jh_gicv2_obstacle(void);

#endif
