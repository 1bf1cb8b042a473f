// SPDX-License-Identifier: BSD-2-Clause
/* What only a GICv2 has: the sources of SGIs, and lists of targets. Needs three CPUs. */
#include "gic-test.h"

#define NUM_CPUS 3
#define SGI	 6
#define ROUNDS	 300

static unsigned long cpus[NUM_CPUS]; /* the first runs the tests */

static u8 bit_of(unsigned int n)
{
	return route_to(cpus[n]);
}

static void begin(bool split_eoi)
{
	cpus[0] = cpu_id();
	if (smp_other_cpus(cpus + 1, NUM_CPUS - 1) < NUM_CPUS - 1)
		panic("FAIL: this test needs three CPUs\n");
	prepare_all(split_eoi);
	for (unsigned int n = 1; n < NUM_CPUS; n++)
		gic_interface_of(cpus[n]);
}

static void (*job)(void *argument);

static void do_job(void *argument)
{
	job(argument);
	store(job, NULL);
}

static void run_on(unsigned int n, void (*function)(void *argument), unsigned long argument)
{
	job = function;
	if (!n)
		return do_job((void *)argument);
	smp_start(cpus[n], do_job, (void *)argument);
	expect(eventually(!load(job)) && smp_join(cpus[n], PATIENCE_US), "CPU %lu is done",
	       cpus[n]);
}

static void send_twice(void *sgi)
{
	irq_send_sgi(cpus[0], (unsigned long)sgi);
	irq_send_sgi(cpus[0], (unsigned long)sgi);
}

static u8 pending_sources(unsigned int sgi)
{
	u8 sources = mmio_read8(gic_distributor() + GICD_SPENDSGIR + sgi);

	expect(sources == mmio_read8(gic_distributor() + GICD_CPENDSGIR + sgi),
	       "CPENDSGIR reads as SPENDSGIR");
	return sources;
}

/* It comes once from each of these interfaces, in any order, and one at a time. */
static void expect_from(unsigned int sgi, u8 sources)
{
	for (u8 left = sources; left; left &= left - 1) {
		expect_take(sgi);
		expect(sources & 1U << gic_sgi_source(sgi), "source %u is among 0x%x",
		       gic_sgi_source(sgi), sources);
		sources &= ~(1U << gic_sgi_source(sgi));
		expect_nothing();
		finish(sgi);
	}
}

static void test_sources(void)
{
	for (int split = 0; split < 2; split++) {
		begin(split);
		for (unsigned int n = 0; n < NUM_CPUS; n++) {
			run_on(n, send_twice, SGI);
			expect_from(SGI, bit_of(n));
		}
		for (unsigned int n = 0; n < NUM_CPUS; n++)
			run_on(n, send_twice, SGI);
		expect_from(SGI, bit_of(0) | bit_of(1) | bit_of(2));
		expect_nothing();
	}
	verdict("an SGI comes once from each source, which IAR names");
}

static void test_while_active(void)
{
	begin(false);
	run_on(1, send_twice, SGI);
	expect_take(SGI);
	for (unsigned int n = 0; n < NUM_CPUS; n++)
		run_on(n, send_twice, SGI);
	expect_nothing();
	finish(SGI);
	expect_from(SGI, bit_of(0) | bit_of(1) | bit_of(2));
	expect_nothing();
	verdict("while it is active, each source makes it pending again");
}

static void test_all_at_once(void)
{
	begin(false);
	for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++) {
		irq_set_priority(sgi, (sgi + 1) * PRIORITY_STEP);
		for (unsigned int n = 0; n < NUM_CPUS; n++)
			run_on(n, send_twice, sgi);
	}
	for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++)
		expect_from(sgi, bit_of(0) | bit_of(1) | bit_of(2));
	expect_nothing();
	verdict("16 SGIs from three sources come by priority");
}

static void expect_none_here(void *argument UNUSED)
{
	expect(!pending_sources(SGI), "CPU %lu has registers of its own", cpu_id());
}

static void test_registers(void)
{
	void *gicd = gic_distributor();

	begin(false);
	mmio_write32(gicd + GICD_ISPENDR, 0xffff);
	mmio_write32(gicd + GICD_ICENABLER, 0xffff);
	expect_nothing();

	run_on(1, send_twice, SGI);
	mmio_write8(gicd + GICD_SPENDSGIR + SGI, bit_of(2));
	mmio_write32(gicd + GICD_ICPENDR, 0xffff);
	expect(pending_sources(SGI) == (bit_of(1) | bit_of(2)), "two sources are pending");
	run_on(1, expect_none_here, 0);
	mmio_write32(gicd + GICD_CPENDSGIR + SGI / 4 * 4, bit_of(1) << SGI % 4 * 8);
	expect_state(SGI, PENDING);
	expect_from(SGI, bit_of(2));
	expect_nothing();
	verdict("SPENDSGIR and CPENDSGIR act on one source, and ISPENDR and ICPENDR on none");
}

static void test_filter(void)
{
	begin(false);
	gic_send_sgi_value(gic_sgi_value(cpus[1], SGI) | GICD_SGIR_SELF);
	expect_from(SGI, bit_of(0));
	gic_send_sgi_value(gic_sgi_value(cpus[0], SGI) | GICD_SGIR_SELF | GICD_SGIR_OTHERS);
	if (!hypervisor_present) /* QEMU takes the reserved filter for all CPUs */
		expect_served(SGI);
	expect_nothing();
	verdict("the filter for the sender ignores the list");
}

static unsigned int received[8];

static void count(unsigned int sgi)
{
	__atomic_fetch_add(&received[gic_sgi_source(sgi)], 1, __ATOMIC_RELEASE);
}

/* Sends the next only when the last has come, so none may merge. */
static void keep_sending(void *argument UNUSED)
{
	unsigned int *own = &received[gic_interface_of(cpu_id())];

	for (unsigned int n = 0; n < ROUNDS && eventually(load(*own) == n); n++)
		irq_send_sgi(cpus[0], SGI);
	eventually(load(*own) == ROUNDS);
}

static void test_race(void)
{
	begin(false);
	irq_set_handler(count);
	enable_irqs();
	for (unsigned int n = 1; n < NUM_CPUS; n++)
		smp_start(cpus[n], keep_sending, NULL);
	keep_sending(NULL);
	for (unsigned int n = 0; n < NUM_CPUS; n++) {
		unsigned int source = gic_interface_of(cpus[n]);

		expect(eventually(load(received[source]) == ROUNDS), "all from %u came", source);
		expect(!n || smp_join(cpus[n], PATIENCE_US), "CPU %lu is done", cpus[n]);
	}
	disable_irqs();
	verdict("three CPUs send one SGI at once, and none is lost");
}

static void set_targets(u8 targets)
{
	mmio_write8(gic_distributor() + GICD_ITARGETSR + SPARE_SPI, targets);
	expect(read_route(SPARE_SPI) == targets, "ITARGETSR reads 0x%x", targets);
}

static bool leave;

static void wait_to_leave(void *argument UNUSED)
{
	eventually(load(leave));
}

static void serve_spi(void *argument UNUSED)
{
	gic_init();
	store(leave, true);
	expect_once(SPARE_SPI);
}

/* QEMU gives an SPI to all of its targets, and forgets one that has none. */
static void test_targets(void)
{
	if (!hypervisor_present)
		return;
	begin(false);
	prepare(SPARE_SPI, MIDDLE_PRIORITY);
	check_equal(mmio_read32(gic_distributor() + GICD_ITARGETSR + 28), bit_of(0) * 0x01010101U,
		    "ITARGETSR7 names the reader");

	set_targets(bit_of(0) | bit_of(1) | bit_of(2));
	raise(SPARE_SPI);
	expect_once(SPARE_SPI);
	verdict("an SPI comes once, on the one of its targets that runs");

	/* The first of the two powers off with the SPI pending. */
	smp_start(cpus[1], wait_to_leave, NULL);
	eventually(psci_affinity_info(cpus[1]) == PSCI_AFFINITY_ON);
	set_targets(bit_of(1) | bit_of(2));
	raise(SPARE_SPI);
	run_on(2, serve_spi, 0);
	expect(smp_join(cpus[1], PATIENCE_US), "CPU %lu is done", cpus[1]);
	expect_state(SPARE_SPI, INACTIVE);

	set_targets(0);
	raise(SPARE_SPI);
	expect_nothing();
	verdict("it moves on when its CPU powers off, and without a target it goes nowhere");
}

static void do_nothing(void *argument UNUSED)
{
}

static void test_power_off(void)
{
	begin(false);
	prepare(SPARE_PPI, MIDDLE_PRIORITY);
	irq_disable(SPARE_PPI);
	raise(SPARE_PPI);
	/* A CPU has reset its PPIs by the time that it runs again. */
	run_on(1, do_nothing, 0);
	run_on(1, do_nothing, 0);
	check_equal(state_on(cpu_id(), SPARE_PPI), PENDING,
		    "a PPI stays pending while another CPU powers off");
	irq_clear_pending(SPARE_PPI);
}

TEST_MAIN(TEST("sources", test_sources), TEST("active", test_while_active),
	  TEST("all", test_all_at_once), TEST("registers", test_registers),
	  TEST("filter", test_filter), TEST("race", test_race), TEST("targets", test_targets),
	  TEST("power-off", test_power_off))
