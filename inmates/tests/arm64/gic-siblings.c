// SPDX-License-Identifier: BSD-2-Clause
/* One CPU reads and changes interrupts that another has pending or active. */
#include "gic-test.h"

#define MANY	   16
#define MIN_ROUNDS 10
#define RACE_MS	   1000
#define RACED_SPI  (SPARE_SPI + 2)
#define RACED_SGI  5

typedef void job_t(unsigned int argument);

static unsigned long sibling;
static job_t *job;
static unsigned int job_argument;
static bool racing;

static void power_off(unsigned int argument UNUSED)
{
}

static void work(void *argument UNUSED)
{
	job_t *now;

	gic_init();
	do {
		while (!(now = load(job)))
			cpu_relax();
		now(job_argument);
		store(job, NULL);
	} while (now != power_off);
}

static void post(job_t *function, unsigned int argument)
{
	job_argument = argument;
	store(job, function);
}

static void await_job(void)
{
	if (!wait_until(!load(job), 2 * PATIENCE_US))
		panic("FAIL: the other CPU hangs\n");
}

/* Runs a function on the other CPU. */
static void there(job_t *function, unsigned int argument)
{
	post(function, argument);
	await_job();
}

static void prepare_mixed(unsigned int argument UNUSED)
{
	prepare_all(false);
}

static void quiet(unsigned int argument UNUSED)
{
	expect_nothing();
}

/* All SPIs are aimed at the sibling. */
static void begin(void)
{
	sibling = first_sibling();
	prepare_all(false);
	smp_start(sibling, work, NULL);
	there(prepare_mixed, 0);
}

static void stop_sibling(void)
{
	there(power_off, 0);
	expect(smp_join(sibling, PATIENCE_US), "the other CPU powers off");
}

static void end(const char *claim)
{
	there(quiet, 0);
	expect_nothing();
	stop_sibling();
	verdict(claim);
}

static void test_pending(void)
{
	begin();
	for_each_kind_in_reach(irq)
	{
		there(raise, irq);
		expect_state_on(sibling, irq, PENDING);
		write_bit(sibling, GICD_ICPENDR, irq);
		expect_state_on(sibling, irq, INACTIVE);
		there(quiet, 0);

		write_bit(sibling, GICD_ISPENDR, irq);
		write_bit(sibling, GICD_ISPENDR, irq);
		there(expect_once, irq);
	}
	end("the pending state can be read, cleared and set");
}

static void test_active(void)
{
	begin();
	for_each_kind_in_reach(irq)
	{
		there(raise, irq);
		there(expect_take, irq);
		expect_state_on(sibling, irq, ACTIVE);
		there(raise, irq);
		write_bit(sibling, GICD_ICACTIVER, irq);
		expect_state_on(sibling, irq, PENDING);
		there(finish, irq);

		write_bit(sibling, GICD_ISACTIVER, irq);
		expect_state_on(sibling, irq, ACTIVE | PENDING);
		there(quiet, 0);
		write_bit(sibling, GICD_ICACTIVER, irq);
		there(expect_once, irq);
	}
	end("the active state can be read, cleared and set");
}

static void test_disable(void)
{
	begin();
	for_each_kind_in_reach(irq)
	{
		there(raise, irq);
		write_bit(sibling, GICD_ICENABLER, irq);
		there(quiet, 0);
		write_bit(sibling, GICD_ISENABLER, irq);
		there(expect_take, irq);

		write_bit(sibling, GICD_ICENABLER, irq);
		if (irq < NUM_SGIS)
			irq_send_sgi(sibling, irq);
		else
			write_bit(sibling, GICD_ISPENDR, irq);
		there(finish, irq);
		there(quiet, 0);
		write_bit(sibling, GICD_ISENABLER, irq);
		there(expect_once, irq);
	}
	end("disabled while pending or active, it comes once enabled");
}

static void test_sgi_while_active(void)
{
	begin();
	irq_send_sgi(sibling, RACED_SGI);
	for (int times = 0; times < 3; times++) {
		there(expect_take, RACED_SGI);
		irq_send_sgi(sibling, RACED_SGI);
		there(finish, RACED_SGI);
	}
	there(expect_once, RACED_SGI);
	end("an SGI sent again while active comes again");
}

static void test_reprioritise(void)
{
	if (gic_is_v2())
		return;
	begin();
	for (unsigned int n = 0; n < 9; n++)
		there(raise, mixed_irq(n));
	for (unsigned int n = 0; n < 9; n++)
		mmio_write8(frame_of(sibling, mixed_irq(n)) + GICD_IPRIORITYR + mixed_irq(n),
			    MIDDLE_PRIORITY - n * PRIORITY_STEP);
	for (unsigned int n = 9; n--;)
		there(expect_served, mixed_irq(n));
	end("pending interrupts follow their new priorities");
}

/* In the order of their numbers. */
static void raise_spis_there(void)
{
	for (unsigned int n = 0; n < MANY; n++) {
		prepare(SPARE_SPI + n, MIDDLE_PRIORITY / 2 + n * PRIORITY_STEP);
		irq_route(SPARE_SPI + n, sibling);
		irq_set_pending(SPARE_SPI + n);
	}
}

static void serve_spis(unsigned int first)
{
	for (unsigned int n = first; n < first + MANY / 2; n++)
		expect_served(SPARE_SPI + n);
}

static void route_spis_here(unsigned int first)
{
	for (unsigned int n = first; n < first + MANY / 2; n++)
		irq_route(SPARE_SPI + n, cpu_id());
}

static void test_reroute(void)
{
	begin();
	raise_spis_there();
	there(expect_served, SPARE_SPI);
	there(raise, SPARE_SPI);
	route_spis_here(0);
	there(serve_spis, MANY / 2);
	serve_spis(0);
	/* In QEMU's GICv2, an SPI can be active on two CPUs. */
	if (gic_is_v2())
		return end("a pending SPI follows its route");

	irq_route(SPARE_SPI, sibling);
	raise(SPARE_SPI);
	there(expect_take, SPARE_SPI);
	raise(SPARE_SPI);
	irq_route(SPARE_SPI, cpu_id());
	expect_nothing();
	there(finish, SPARE_SPI);
	expect_once(SPARE_SPI);
	end("a pending SPI follows its route, once it is not active");
}

static void test_power_off(void)
{
	begin();
	raise_spis_there();
	stop_sibling();
	for (unsigned int n = 0; n < MANY; n++)
		expect_state(SPARE_SPI + n, PENDING);
	route_spis_here(0);
	serve_spis(0);

	irq_route(SPARE_SPI, sibling);
	raise(SPARE_SPI);
	smp_start(sibling, work, NULL);
	there(expect_served, SPARE_SPI);
	there(serve_spis, MANY / 2);
	end("pending SPIs outlast their CPU");
}

/* The hardware would leave them active, with nobody to end them. */
static void test_power_off_active(void)
{
	if (!hypervisor_present)
		return;
	begin();
	for (unsigned int irq = SPARE_SPI + MANY / 2; irq-- > SPARE_SPI;) {
		prepare(irq, (irq - SPARE_SPI + 1) * PRIORITY_STEP);
		irq_route(irq, sibling);
		raise(irq);
		there(expect_take, irq);
		raise(irq);
	}
	stop_sibling();
	smp_start(sibling, work, NULL);
	there(serve_spis, 0);
	end("CPU_OFF ends what the CPU had active");
}

static job_t *meddling;

static void keep_meddling(unsigned int irq)
{
	while (load(racing)) {
		meddling(irq);
		cpu_relax();
	}
}

/* Repeats `meddle` there and `round` here. A slow host gets fewer rounds, and the same outcome. */
static void race(job_t *meddle, job_t *round, unsigned int irq)
{
	u64 end = time_ns() + cmdline_parse_int("race-ms", RACE_MS) * NS_PER_MSEC;

	meddling = meddle;
	racing = true;
	post(keep_meddling, irq);
	for (unsigned int n = 0; !mistakes && (n < MIN_ROUNDS || time_ns() < end); n++)
		round(irq);
	store(racing, false);
	await_job();
}

static void route_here(unsigned int irq)
{
	irq_route(irq, cpu_id());
}

static void set_and_clear(unsigned int irq)
{
	irq_set_pending(irq);
	expect(irq_is_pending(irq), "it is pending once set");
	irq_clear_pending(irq);
	expect(!irq_is_pending(irq), "it is not pending once cleared");
}

static void test_race_clear(void)
{
	begin();
	race(route_here, set_and_clear, RACED_SPI);
	end("pending is set, read and cleared while the other CPU rewrites the route");
}

static void rewrite_priority(unsigned int irq)
{
	static void *frame;

	if (!frame)
		frame = frame_of(first_sibling(), irq);
	mmio_write8(frame + GICD_IPRIORITYR + irq, MIDDLE_PRIORITY);
}

static void disable_and_enable(unsigned int irq)
{
	irq_disable(irq);
	raise(irq);
	expect_nothing();
	irq_enable(irq);
	expect_once(irq);
}

static void test_race_enable(void)
{
	if (gic_is_v2())
		return;
	begin();
	race(rewrite_priority, disable_and_enable, RACED_SGI);
	end("an SGI is disabled and enabled while the other CPU rewrites its priority");
}

static bool asked;

static void serve_if_asked(unsigned int irq)
{
	if (load(asked)) {
		expect_once(irq);
		store(asked, false);
	}
}

static void set_twice(unsigned int irq)
{
	irq_set_pending(irq);
	irq_set_pending(irq);
	store(asked, true);
	eventually(!load(asked));
}

static void test_race_set(void)
{
	begin();
	race(serve_if_asked, set_twice, RACED_SPI);
	end("set again on its way to the other CPU, it comes once");
}

/* Each CPU works on an SPI that is aimed at the other, so each has to stop the other. */
static void cycle(unsigned int irq)
{
	set_and_clear(irq);
	write_bit(cpu_id(), GICD_ISACTIVER, irq);
	expect(irq_is_active(irq), "it is active once set");
	write_bit(cpu_id(), GICD_ICACTIVER, irq);
	expect(!irq_is_active(irq), "it is not active once cleared");
}

static void cycle_next(unsigned int irq)
{
	cycle(irq + 1);
}

static void test_race_crossed(void)
{
	begin();
	prepare(RACED_SPI + 1, MIDDLE_PRIORITY);
	race(cycle_next, cycle, RACED_SPI);
	end("both CPUs change each other's interrupts at once");
}

TEST_MAIN(TEST("pending", test_pending), TEST("active", test_active), TEST("disable", test_disable),
	  TEST("sgi", test_sgi_while_active), TEST("reprioritise", test_reprioritise),
	  TEST("reroute", test_reroute), TEST("off", test_power_off),
	  TEST("off-active", test_power_off_active), TEST("race-clear", test_race_clear),
	  TEST("race-enable", test_race_enable), TEST("race-set", test_race_set),
	  TEST("race-crossed", test_race_crossed))
