// SPDX-License-Identifier: BSD-2-Clause
/*
 * The cell that the soak creates and destroys. It says what it found in its RAM, leaves a mark
 * there, and then behaves in one of the ways that make a cell hard to stop.
 *
 *   life=N  irq=N  end=off|fault|spin|sleep|stuck|storm
 */
#include "origin.h"
#include "soak.h"

#define MARK ((volatile u64 *)(ORIGIN + 0xf0000))

static unsigned int own_irq;

static void fault(void)
{
	map_range((void *)LINUX_RAM, PAGE_SIZE, MAP_CACHED);
	mmio_write32((void *)LINUX_RAM, 0);
}

static void spin(void)
{
	for (;;)
		cpu_relax();
}

static void never_return(unsigned int irq)
{
	(void)irq;
	stop();
}

/* Stays in a handler, with other interrupts waiting. */
static void stick(void)
{
	irq_init(never_return);
	disable_irqs();
	leave_pending(own_irq);
	irq_enable(TIMER_IRQ);
	timer_start(0);
	enable_irqs();
}

/* Each interrupt causes the next, and uses state that a sibling may have in its hands. */
static void feed_storm(unsigned int irq)
{
	(void)irq;
	stir(own_irq);
	send_ipi_to_self();
	cpu_relax();
}

static void join_storm(void *unused)
{
	(void)unused;
	irq_init(feed_storm);
	open_to_storm(own_irq);
	send_ipi_to_self();
	spin();
}

static void storm(void)
{
	unsigned long other;

	if (smp_other_cpus(&other, 1))
		smp_start(other, join_storm, NULL);
	join_storm(NULL);
}

void inmate_main(void)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ends[] = {
		{ "off", system_off }, { "fault", fault }, { "spin", spin },
		{ "sleep", stop },     { "stuck", stick }, { "storm", storm },
	};
	u64 life = cmdline_parse_int("life", 0);
	char end[8];

	own_irq = cmdline_parse_int("irq", 0);
	cmdline_parse_str("end", end, sizeof(end), "");
	map_range((void *)MARK, sizeof(*MARK), MAP_CACHED);

	u64 found = *MARK;

	*MARK = life;
	printk("life=%llu found=%llu busy=%d\n", life, found, is_busy(own_irq));
	for (unsigned int i = 0; i < ARRAY_SIZE(ends); i++)
		if (!strcmp(end, ends[i].name))
			ends[i].run();
}
