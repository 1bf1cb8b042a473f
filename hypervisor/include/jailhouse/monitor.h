/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How the driver starts the monitor, which is part of the board's OpenSBI and fences cells with
 * PMP. It follows <jailhouse/boot.h>, but runs in memory of its own: root could write to
 * hypervisor_memory before all harts have joined. That holds only what root may see:
 *
 *   JAILHOUSE_MONITOR_LOG    the log, once Linux is native again
 *   JAILHOUSE_MONITOR_BOOT   until the setup has returned, struct jailhouse_boot and the config
 *   page 1 + ID              from then on, that cell's FIFO for virtio
 */
#ifndef JAILHOUSE_MONITOR_H
#define JAILHOUSE_MONITOR_H

#define JAILHOUSE_MONITOR_LOG	  0x40
#define JAILHOUSE_MONITOR_BOOT	  0x1000
#define JAILHOUSE_MONITOR_MAILBOX 0x41000 /* the least size of hypervisor_memory */

/* Functions of JAILHOUSE_SBI_EXTENSION, on a hart that has not joined. */
#define JAILHOUSE_MONITOR_REVISION 0x1000 /* returns JAILHOUSE_IMAGE_REVISION */
#define JAILHOUSE_MONITOR_ENTRIES  0x1001 /* how many of this hart's PMP it can use */
#define JAILHOUSE_MONITOR_SETUP	   0x1002 /* takes the address of hypervisor_memory */
#define JAILHOUSE_MONITOR_JOIN	   0x1003 /* takes the CPU's number */

/* In place of a number of entries. */
#define JAILHOUSE_MONITOR_LOCKED (-1)
#define JAILHOUSE_MONITOR_T_HEAD (-2)
#define JAILHOUSE_MONITOR_NO_TOR (-3)

#endif
