// SPDX-License-Identifier: BSD-2-Clause
/* A control loop that gets stuck in its first runs, for "jailhouse cell run --watchdog". */
#include <inmate.h>

#define STEP_US 10000

static unsigned int steps_left = 20;

static __attribute__((noinline)) void wait_for_sensor(void)
{
	disable_irqs();
	for (;;)
		cpu_relax();
}

static void step(void)
{
	watchdog_feed();
	delay_us(STEP_US);
}

void inmate_main(void)
{
	const struct jailhouse_comm_recovery *status = recovery_status();

	if (!watchdog_feed())
		panic("This cell has no watchdog; run it with --watchdog 500ms\n");
	if (!status->is_active)
		printk("Standing by\n");
	while (!status->is_active)
		step();

	printk("Run %u begins with %u steps left\n", status->restarts + 1, steps_left);
	for (; steps_left; steps_left--)
		step();
	if (status->restarts < cmdline_parse_int("hangs", 2)) {
		printk("Stuck, with interrupts off\n");
		wait_for_sensor();
	}
	printk("All is well\n");
	for (;;)
		step();
}
