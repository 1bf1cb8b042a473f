// SPDX-License-Identifier: BSD-2-Clause
/*
 * The cell that the soak creates and destroys. It says what it found in its RAM, leaves a mark
 * there, and then behaves in one of the ways that make a cell hard to stop.
 *
 *   life=N  spi=N  end=off|fault|spin|sleep|stuck|storm
 */
#include <gic.h>
#include <psci.h>

#define MARK	  ((volatile u64 *)0xf0000)
#define LINUX_RAM ((void *)0x40000000)
#define STORM_SGI 3

static unsigned int spi;

static void power_off(void)
{
	psci_system_off();
}

static void fault(void)
{
	map_range(LINUX_RAM, PAGE_SIZE, MAP_CACHED);
	mmio_write32(LINUX_RAM, 0);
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

/* Stays in a handler, with its SPI active and its timer's line up. */
static void stick(void)
{
	irq_init(never_return);
	disable_irqs();
	irq_enable(spi);
	irq_set_pending(spi);
	irq_enable(TIMER_IRQ);
	timer_start(0);
	enable_irqs();
}

/* Each interrupt causes the next, and reads state that a sibling may have in its hands. */
static void feed_storm(unsigned int irq)
{
	(void)irq;
	irq_send_sgi_to_others(STORM_SGI);
	if (!irq_is_active(spi))
		irq_set_pending(spi);
	irq_send_sgi(cpu_id(), STORM_SGI);
	cpu_relax();
}

static void join_storm(void *unused)
{
	(void)unused;
	irq_init(feed_storm);
	irq_enable(spi);
	irq_enable(STORM_SGI);
	irq_send_sgi(cpu_id(), STORM_SGI);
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
		{ "off", power_off }, { "fault", fault }, { "spin", spin },
		{ "sleep", stop },    { "stuck", stick }, { "storm", storm },
	};
	u64 life = cmdline_parse_int("life", 0);
	char end[8];

	spi = cmdline_parse_int("spi", 0);
	cmdline_parse_str("end", end, sizeof(end), "");
	map_range((void *)MARK, sizeof(*MARK), MAP_CACHED);
	gic_init();

	u64 found = *MARK;

	*MARK = life;
	printk("life=%llu found=%llu busy=%d\n", life, found,
	       irq_is_enabled(spi) || irq_is_pending(spi) || irq_is_active(spi));
	for (unsigned int i = 0; i < ARRAY_SIZE(ends); i++)
		if (!strcmp(end, ends[i].name))
			ends[i].run();
}
