// SPDX-License-Identifier: BSD-2-Clause
/* Takes interrupts=N, and counts the exits meanwhile. */
#include <gic.h>
#include "storm.h"

static struct storm storm;

static void handle_irq(unsigned int irq)
{
	(irq == STORM_UART_IRQ ? storm_on_device : storm_on_timer)(&storm);
}

void inmate_main(void)
{
	irq_set_handler(handle_irq);
	gic_init();
	irq_enable(PHYS_TIMER_IRQ);
	irq_enable(STORM_UART_IRQ);

	storm_begin(&storm);
	while (!storm_is_over(&storm)) {
		unsigned long served = storm.device;

		storm_fire_timer();
		halt();
		enable_irqs();
		while (storm.device == served)
			cpu_relax();
		disable_irqs();
	}
	storm_report(&storm);
}
