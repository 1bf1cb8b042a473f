// SPDX-License-Identifier: BSD-2-Clause
/* The platform of a program in a cell. It cannot include the header that calls its pointer
 * constant. */
#include <jailhouse/types.h>

const bool hypervisor_present = true;
void *comm_region;

void platform_find(void *given)
{
	comm_region = given;
}

void platform_init(void)
{
}

/* The cell stays as it is, for root to inspect. */
void platform_exit(void)
{
}
