// SPDX-License-Identifier: BSD-2-Clause
/*
 * Takes interrupts=N, and counts the exits meanwhile. The timer's handler raises the line of QEMU's
 * UART, whose handler has the timer fire again. ci/soak/storm.py reads the report.
 */
#include "../exits.h"
#include "uart-line.h"

static volatile unsigned long timer, device;

static void handle_irq(unsigned int irq)
{
	timer_stop();
	uart_set_line(irq == TIMER_IRQ);
	timer += irq == TIMER_IRQ;
	device += irq == UART_SOURCE;
}

void inmate_main(void)
{
	unsigned long wanted = cmdline_parse_int("interrupts", 1000);

	irq_init(handle_irq);
	irq_enable(TIMER_IRQ);
	irq_enable(UART_SOURCE);

	struct exits exits = read_exits(true);

	while (timer + device < wanted) {
		unsigned long served = device;

		timer_start_at(0);
		while (device == served)
			cpu_relax();
	}
	exits = exits_since(&exits);
	printk("storm: %lu %lu", timer, device);
	for (unsigned int n = 0; n < JAILHOUSE_NUM_CPU_STATS; n++)
		printk(" %u", exits.count[n]);
	printk("\n");
}
