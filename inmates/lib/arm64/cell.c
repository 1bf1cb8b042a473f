// SPDX-License-Identifier: BSD-2-Clause
/* The platform of a program in a cell. */
#include <psci.h>
#include "port.h"

#ifndef CONFIG_INMATE_BASE
#define CONFIG_INMATE_BASE 0
#endif

LINK_BASE(CONFIG_INMATE_BASE);

const bool hypervisor_present = true;
struct jailhouse_comm_region *const comm_region = (void *)COMM_REGION_BASE;

void platform_init(void)
{
	map_range(comm_region, PAGE_SIZE, MAP_CACHED);
}

/* The cell stays as it is, for root to inspect. */
void platform_exit(void)
{
}

long smccc_call(u32 function, unsigned long arg1, unsigned long arg2, unsigned long arg3)
{
	return SMCCC_CALL("smc", function, arg1, arg2, arg3);
}
