// SPDX-License-Identifier: GPL-2.0-only
#include <linux/smp.h>

#include <jailhouse/monitor.h>

#include "arch/riscv/monitor.h"
#include "internal.h"

/* One for a range, and one for all the rest. */
#define LEAST_ENTRIES 2

static long call(unsigned long function, unsigned long argument)
{
	return jailhouse_call_arg2(function, argument, 0);
}

static void count_entries(void *fewest)
{
	*(long *)fewest = min(*(long *)fewest, call(JAILHOUSE_MONITOR_ENTRIES, 0));
}

int jh_monitor_probe(u32 entries, struct jailhouse_boot *boot, struct jailhouse_diag *why)
{
	long revision = call(JAILHOUSE_MONITOR_REVISION, 0), fewest = LONG_MAX;
	unsigned int cpu;

	if (revision < 0)
		return jh_refuse(why, NO_MONITOR);
	if (revision != JAILHOUSE_IMAGE_REVISION)
		return jh_refuse(why, MONITOR_REVISION, revision, JAILHOUSE_IMAGE_REVISION);
	for_each_online_cpu(cpu)
		smp_call_function_single(cpu, count_entries, &fewest, true);
	if (fewest == JAILHOUSE_MONITOR_LOCKED)
		return jh_refuse(why, PMP_LOCKED);
	if (fewest == JAILHOUSE_MONITOR_T_HEAD)
		return jh_refuse(why, MONITOR_T_HEAD);
	if (fewest == JAILHOUSE_MONITOR_NO_TOR)
		return jh_refuse(why, PMP_WITHOUT_TOR);
	if (fewest < LEAST_ENTRIES)
		return jh_refuse(why, PMP_UNUSABLE);
	if (fewest < entries)
		return jh_refuse(why, PMP_ENTRIES, entries, fewest);
	boot->flags |= JAILHOUSE_BOOT_MONITOR | fewest << JAILHOUSE_BOOT_ENTRIES_SHIFT;
	return 0;
}

long jh_monitor_enter(phys_addr_t mailbox, unsigned long step, unsigned long cpu)
{
	return step == JAILHOUSE_ENTRY_SETUP ? call(JAILHOUSE_MONITOR_SETUP, mailbox)
					     : call(JAILHOUSE_MONITOR_JOIN, cpu);
}
