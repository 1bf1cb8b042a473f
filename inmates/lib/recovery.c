// SPDX-License-Identifier: BSD-2-Clause
/* The watchdog, and what the hypervisor says of restarts and the cell's partner. */
#include <inmate.h>

const struct jailhouse_comm_recovery *recovery_status(void)
{
	static const struct jailhouse_comm_recovery alone = { .is_active = true };

	return hypervisor_present ? (void *)((u8 *)comm_region + JAILHOUSE_COMM_RECOVERY_OFFSET)
				  : &alone;
}

bool watchdog_feed(void)
{
	return hypervisor_present && !jailhouse_call(JAILHOUSE_HC_WATCHDOG_FEED);
}
