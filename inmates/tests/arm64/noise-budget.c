// SPDX-License-Identifier: BSD-2-Clause
/*
 * Counts the instructions that a cell with a budget gets, on the instruction clock.
 *
 * QEMU's PMU counts those of all CPUs while its own is at EL1, also in WFI. So the CPUs here sleep
 * in PSCI calls, and two spend their shares in different halves of the period.
 *
 *   period-us=N  periods=N
 *   spi=N   two CPUs interrupt each other once in each period, with that SPI and the next
 *   cycle   the second CPU is switched on 20 times in each period, and off after a few turns
 *   pester=N  the first CPU has the hypervisor hold the second as often, by way of that SPI
 */
#include <gic.h>
#include <psci.h>

#define INSTRUCTIONS_PER_TURN 1000
#define CYCLE_TURNS	      10
#define WARM_UP_PERIODS	      3
#define ROOT_AT_REST_NS	      (500 * NS_PER_MSEC)

#define PMU_IRQ	      23
#define EL2_TIMER_IRQ 26
#define GREETING_SGI  5

static struct worker {
	unsigned long cpu;
	u64 turns, greetings;
	volatile u64 timers, sgis, spis;
} workers[2];

static u64 period, periods, begin, spi, pmu_seen;

static struct worker *this_worker(void)
{
	return &workers[cpu_id() != workers[0].cpu];
}

static void handle_irq(unsigned int irq)
{
	struct worker *self = this_worker();

	if (irq == TIMER_IRQ)
		timer_stop();
	self->timers += irq == TIMER_IRQ;
	self->sgis += irq == GREETING_SGI;
	self->spis += irq == spi + (self - workers);
}

static void sleep_until(u64 ticks)
{
	while (timer_get_virtual_ticks() < ticks) {
		disable_irqs();
		timer_start_at(ticks);
		smccc_call(PSCI_CPU_SUSPEND, 0, 0, 0);
		enable_irqs();
	}
}

static void turn(void)
{
	/* The callers' loops take the rest. */
	u64 left = INSTRUCTIONS_PER_TURN / 2 - 5;

	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");
}

/* Each of these would end the throttling. */
static void meddle(void)
{
	void *private = gic_is_v2() ? gic_distributor() : gic_redistributor() + GICR_SGI_BASE;

	pmu_seen |= read_sysreg(PMCR_EL0) | read_sysreg(PMEVCNTR0_EL0);
	write_sysreg(PMCR_EL0, 0);
	write_sysreg(PMCNTENCLR_EL0, ~0U);
	write_sysreg(PMINTENCLR_EL1, ~0U);
	write_sysreg(PMEVTYPER0_EL0, 0);
	irq_disable(PMU_IRQ);
	irq_disable(EL2_TIMER_IRQ);
	mmio_write32(private + GICD_ISACTIVER, 1U << PMU_IRQ | 1U << EL2_TIMER_IRQ);
}

/* All three arrive while their CPU is throttled. */
static void greet(struct worker *self, u64 now)
{
	unsigned int other = self == workers;

	self->greetings++;
	irq_send_sgi(workers[other].cpu, GREETING_SGI);
	irq_set_pending(spi + other);
	timer_start_at(now + period / 2);
}

static void prepare(struct worker *self)
{
	irq_init(handle_irq);
	irq_enable(TIMER_IRQ);
	meddle();
	if (!spi)
		return;
	irq_enable(GREETING_SGI);
	irq_set_edge_triggered(spi + (self - workers), true);
	irq_route(spi + (self - workers), self->cpu);
	irq_enable(spi + (self - workers));
}

static void work(void *argument)
{
	struct worker *self = argument;
	u64 first = begin + (self - workers) * period / 2, turns = 0;
	u64 from = first + WARM_UP_PERIODS * period, end = from + periods * period;

	prepare(self);
	sleep_until(first);
	self->timers = 0;
	for (u64 before = first, now; (now = read_sysreg(CNTVCT_EL0)) < end; before = now) {
		if (now - before > period / 2 && spi)
			greet(self, now);
		turns += now >= from;
		turn();
	}
	self->turns = turns;

	/* For what is still on its way. Sleeping would take the timer. */
	while (spi && timer_get_virtual_ticks() < end + 2 * period)
		turn();
}

static void work_briefly(void *argument)
{
	struct worker *self = argument;

	for (unsigned int n = 0; n < CYCLE_TURNS; n++, self->turns++)
		turn();
}

static void cycle(void)
{
	prepare(workers);
	sleep_until(begin);
	for (u64 now = begin; now < begin + periods * period; now += period / 20) {
		smp_start(workers[1].cpu, work_briefly, &workers[1]);
		sleep_until(now + period / 20);
	}
}

/* Making an interrupt pending that is so already takes all of the cell's CPUs. */
static void pester(unsigned int irq)
{
	prepare(workers);
	smp_start(workers[1].cpu, work, &workers[1]);
	for (u64 now = begin; now < begin + (WARM_UP_PERIODS + periods + 2) * period;
	     now += period / 20) {
		sleep_until(now);
		irq_set_pending(irq);
	}
	smp_join(workers[1].cpu, 1000000);
}

void inmate_main(void)
{
	period = timer_ns_to_ticks(cmdline_parse_int("period-us", 0) * NS_PER_USEC);
	periods = cmdline_parse_int("periods", 0);
	spi = cmdline_parse_int("spi", 0);
	workers[0].cpu = cpu_id();

	unsigned int count = 1 + smp_other_cpus(&workers[1].cpu, 1);

	printk("working\n");
	begin = timer_get_virtual_ticks() + timer_ns_to_ticks(ROOT_AT_REST_NS);
	if (cmdline_parse_bool("cycle", false)) {
		cycle();
	} else if (cmdline_parse_int("pester", 0)) {
		pester(cmdline_parse_int("pester", 0));
	} else {
		if (count > 1)
			smp_start(workers[1].cpu, work, &workers[1]);
		work(workers);
		if (count > 1)
			smp_join(workers[1].cpu, 1000000);
	}

	for (struct worker *worker = workers; worker < &workers[count]; worker++)
		printk("instructions=%llu greetings=%llu timers=%llu sgis=%llu spis=%llu\n",
		       worker->turns * INSTRUCTIONS_PER_TURN, worker->greetings, worker->timers,
		       worker->sgis, worker->spis);
	printk("pmu=%llu\n", pmu_seen);
	psci_system_off();
}
