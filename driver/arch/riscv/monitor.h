/* SPDX-License-Identifier: GPL-2.0-only */
/* Calls to the monitor in the board's OpenSBI; see <jailhouse/monitor.h>. */
#ifndef JH_RISCV_MONITOR_H
#define JH_RISCV_MONITOR_H

#include "arch.h"

/* That it is there and of our revision, and that every hart has that many entries of PMP. */
int jh_monitor_probe(u32 entries, struct jailhouse_boot *boot, struct jailhouse_diag *why);

long jh_monitor_enter(phys_addr_t mailbox, unsigned long step, unsigned long cpu);

#endif
