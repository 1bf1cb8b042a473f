// SPDX-License-Identifier: BSD-2-Clause
/*
 * Takes interrupts=N, and counts the exits meanwhile. The timer's handler raises the line of QEMU's
 * UART, whose handler has the timer fire again. ci/soak/storm.py reads the report.
 */
#include "uart-line.h"

static volatile unsigned long timer, device;

static void handle_irq(unsigned int irq)
{
	timer_stop();
	uart_set_line(irq == TIMER_IRQ);
	timer += irq == TIMER_IRQ;
	device += irq == UART_SOURCE;
}

static long exits(unsigned int counter)
{
	return jailhouse_call_arg2(JAILHOUSE_HC_CPU_GET_INFO, this_hart()->cpu,
				   JAILHOUSE_CPU_INFO_STAT_BASE + counter);
}

void inmate_main(void)
{
	long counts[JAILHOUSE_NUM_CPU_STATS];
	unsigned long wanted = cmdline_parse_int("interrupts", 1000);

	irq_init(handle_irq);
	irq_enable(TIMER_IRQ);
	irq_enable(UART_SOURCE);
	for (unsigned int n = 0; n < ARRAY_SIZE(counts); n++)
		counts[n] = exits(n);
	while (timer + device < wanted) {
		unsigned long served = device;

		timer_start_at(0);
		while (device == served)
			cpu_relax();
	}
	for (unsigned int n = 0; n < ARRAY_SIZE(counts); n++)
		counts[n] = exits(n) - counts[n];
	printk("storm: %lu %lu", timer, device);
	for (unsigned int n = 0; n < ARRAY_SIZE(counts); n++)
		printk(" %ld", counts[n]);
	printk("\n");
}
