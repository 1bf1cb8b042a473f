// SPDX-License-Identifier: BSD-2-Clause
/*
 * The soak's bystander. It takes one timer interrupt for every period, catching up if it is late,
 * and each of those raises an SGI and an edge-triggered SPI, which nothing would repeat if they
 * were lost. It reports when asked to shut down.
 *
 *   period-us=N  spi=N
 */
#include <gic.h>

#define ECHO_SGI 5
#define URGENT	 0x40
#define CALM	 0x80

static u64 period, spi;
static volatile u64 deadline, ticks, sgis, spis, overruns, worst;

static void tick(void)
{
	u64 now = timer_get_virtual_ticks();

	/* The line may take a moment to fall after the timer was armed anew. */
	if (now < deadline)
		return;
	if (now - deadline > worst)
		worst = now - deadline;
	overruns += now - deadline >= period;
	ticks++;
	deadline += period;
	timer_start_at(deadline);

	irq_send_sgi(cpu_id(), ECHO_SGI);
	irq_set_pending(spi);
}

static void handle_irq(unsigned int irq)
{
	if (irq == TIMER_IRQ)
		tick();
	sgis += irq == ECHO_SGI;
	spis += irq == spi;
}

static void listen(unsigned int irq, u8 priority)
{
	irq_set_priority(irq, priority);
	irq_enable(irq);
}

/* Returns with interrupts masked, at a time by which every tick that was due has been taken. */
static u64 await_request(void)
{
	for (;;) {
		u32 message = comm_region->msg_to_cell;

		if (message == JAILHOUSE_MSG_SHUTDOWN_REQUEST) {
			disable_irqs();

			u64 now = timer_get_virtual_ticks();

			if (now < deadline && !irq_is_pending(spi) && !irq_is_pending(ECHO_SGI))
				return now;
			enable_irqs();
		} else if (message != JAILHOUSE_MSG_NONE) {
			comm_answer_message(false);
		}
		halt();
	}
}

void inmate_main(void)
{
	period = timer_ns_to_ticks(cmdline_parse_int("period-us", 0) * NS_PER_USEC);
	spi = cmdline_parse_int("spi", 0);

	irq_init(handle_irq);
	irq_set_edge_triggered(spi, true);
	listen(spi, URGENT);
	listen(ECHO_SGI, URGENT);

	u64 start = timer_get_virtual_ticks();

	deadline = start + period;
	timer_start_at(deadline);
	listen(TIMER_IRQ, CALM);
	printk("ticking\n");

	u64 end = await_request();

	printk("due=%llu ticks=%llu sgis=%llu spis=%llu overruns=%llu worst_ns=%llu\n",
	       (end - start) / period, ticks, sgis, spis, overruns, timer_ticks_to_ns(worst));
	comm_answer_message(true);
}
