// SPDX-License-Identifier: BSD-2-Clause
/* A program's beginning and its ends. */
#include "internal.h"

static bool comm_region_is_known(void)
{
	return !memcmp(comm_region->signature, COMM_REGION_MAGIC, sizeof(comm_region->signature)) &&
	       comm_region->revision == COMM_REGION_ABI_REVISION;
}

void inmate_start(void)
{
	platform_init();
	if (!comm_region_is_known()) {
		comm_region->cell_state = JAILHOUSE_CELL_FAILED_COMM_REV;
		stop();
	}
	console_init();

	inmate_main();

	platform_exit();
	for (;;)
		halt();
}

void stop(void)
{
	disable_irqs();
	for (;;)
		halt();
}

void panic(const char *fmt, ...)
{
	va_list args;

	disable_irqs();
	va_start(args, fmt);
	vprintk(fmt, args);
	va_end(args);
	inmate_fail((unsigned long)__builtin_return_address(0) - CALL_SIZE, 0);
}

void inmate_fail(unsigned long pc, unsigned long syndrome)
{
	/* First, so that whoever sees the state also finds the record. */
	if (hypervisor_present) {
		jailhouse_call_arg2(JAILHOUSE_HC_NOTE_FAULT, pc, syndrome);
		jailhouse_call(JAILHOUSE_HC_FAIL);
	}
	comm_region->cell_state = JAILHOUSE_CELL_FAILED;
	platform_exit();
	stop();
}
