// SPDX-License-Identifier: BSD-2-Clause
/* How a program ends its cell's run. */
#include <sbi.h>

void system_off(void)
{
	sbi_call(SBI_SRST, 0, SBI_SHUTDOWN, 0, 0);
	stop();
}

void system_reset(void)
{
	sbi_call(SBI_SRST, 0, SBI_COLD_REBOOT, 0, 0);
	stop();
}
