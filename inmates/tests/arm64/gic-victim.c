// SPDX-License-Identifier: BSD-2-Clause
/*
 * Holds interrupts in every state, says "Ready", and sleeps until the UART receives a byte. By then
 * nothing may have changed, and nothing may have disturbed its CPU. Its SPIs are the even ones from
 * 96 to 126, so that another cell can have their neighbours.
 */
#include "gic-test.h"

#define ENABLED	 4 /* beside PENDING and ACTIVE */
#define EDGE	 8
#define NUM_SPIS 16
#define NUM_HELD (NUM_SPIS + SPARE_PPIS + NUM_SGIS)

#define WAKING_PRIORITY 0x10
#define FRAME_WORDS	(0xd00 / 4)

struct snapshot {
	u32 distributor[FRAME_WORDS];
	u32 redistributor[FRAME_WORDS];
	u32 waker;
	u64 routes[NUM_SPIS];
};

static unsigned int held_irq(unsigned int n)
{
	if (n < NUM_SPIS)
		return SPARE_SPI + 2 * n;
	return n < NUM_SPIS + NUM_SGIS ? n - NUM_SPIS : SPARE_PPI + n - NUM_SPIS - NUM_SGIS;
}

static unsigned int held_state(unsigned int n)
{
	unsigned int irq = held_irq(n);

	if (!gic_is_v2() || irq >= GIC_FIRST_SPI)
		return n;
	/* In QEMU's GICv2, one CPU's write to ICPENDR clears the PPI on all. */
	return irq < NUM_SGIS ? n | ENABLED : n & ~PENDING;
}

static void hold(unsigned int irq, unsigned int state)
{
	irq_set_priority(irq, MIDDLE_PRIORITY);
	if (irq >= GIC_FIRST_SPI)
		irq_set_edge_triggered(irq, state & EDGE);
	irq_enable(irq);
	if (state & ACTIVE) {
		raise(irq);
		expect_take(irq);
		gic_end(irq);
	}
	if (!(state & ENABLED))
		irq_disable(irq);
}

static void record(struct snapshot *snapshot)
{
	for (unsigned int n = 0; n < FRAME_WORDS; n++) {
		snapshot->distributor[n] = mmio_read32(gic_distributor() + n * 4);
		snapshot->redistributor[n] = mmio_read32(frame_of(cpu_id(), 0) + n * 4);
	}
	snapshot->waker = gic_is_v2() ? 0 : mmio_read32(gic_redistributor() + GICR_WAKER);
	for (unsigned int n = 0; n < NUM_SPIS; n++)
		snapshot->routes[n] = read_route(held_irq(n));
}

static void compare(const struct snapshot *before, const struct snapshot *after)
{
	for (unsigned int n = 0; n < FRAME_WORDS; n++) {
		expect(before->distributor[n] == after->distributor[n],
		       "GICD + 0x%x is 0x%x, not 0x%x", n * 4, before->distributor[n],
		       after->distributor[n]);
		expect(before->redistributor[n] == after->redistributor[n],
		       "the SGI frame + 0x%x is 0x%x, not 0x%x", n * 4, before->redistributor[n],
		       after->redistributor[n]);
	}
	expect(before->waker == after->waker, "GICR_WAKER is the same");
	expect(!memcmp(before->routes, after->routes, sizeof(after->routes)),
	       "routes are the same");
	verdict("no register has changed");
}

/* On this board a CPU's number is its affinity. */
static long counter(unsigned int number)
{
	return jailhouse_call_arg2(JAILHOUSE_HC_CPU_GET_INFO, cpu_id(),
				   JAILHOUSE_CPU_INFO_STAT_BASE + number);
}

/* Apart from those that the cell causes by asking and by sleeping. */
static long exits(void)
{
	long total = counter(JAILHOUSE_CPU_STAT_VMEXITS_TOTAL);

	total -= counter(JAILHOUSE_CPU_STAT_VMEXITS_HYPERCALL);
	return total - counter(JAILHOUSE_CPU_STAT_VMEXITS_WFI);
}

static void sleep_until_woken(void)
{
	irq_set_priority_mask(WAKING_PRIORITY + PRIORITY_STEP);
	printk("Ready\n");

	long before = exits();

	set_uart_mask(UART_RX);
	while (interface_read(ICC_HPPIR1_EL1, GICC_HPPIR) != UART_IRQ)
		halt();
	check_equal(exits() - before, !cmdline_parse_bool("direct", false),
		    "no exit but that for the UART's interrupt, unless that is direct");
	expect_take(UART_IRQ);
	mmio_read32(UART + UART_DR);
	set_uart_mask(0);
	finish(UART_IRQ);
}

static void release(void)
{
	/* Those that cannot be disabled wait behind the mask. */
	irq_set_priority_mask(MIDDLE_PRIORITY);
	for (unsigned int n = 0; n < NUM_HELD; n++)
		irq_disable(held_irq(n));
	for (unsigned int n = 0; n < NUM_HELD; n++) {
		unsigned int irq = held_irq(n);

		irq_set_priority(irq, MIDDLE_PRIORITY - PRIORITY_STEP);
		irq_enable(irq);
		if (held_state(n) & ACTIVE) {
			expect_nothing();
			gic_deactivate(irq);
		}
		if (held_state(n) & PENDING)
			expect_served(irq);
		expect_nothing();
		raise(irq);
		expect_once(irq);
	}
	verdict("what was pending comes once, and all still work");
}

static void test_undisturbed(void)
{
	static struct snapshot before, after;

	gic_init();
	irq_set_split_eoi(true);
	prepare(UART_IRQ, WAKING_PRIORITY);
	for (unsigned int n = 0; n < NUM_HELD; n++)
		hold(held_irq(n), held_state(n));
	for (unsigned int n = 0; n < NUM_HELD; n++) {
		if (held_state(n) & PENDING)
			raise(held_irq(n));
		expect_state(held_irq(n), held_state(n) & (PENDING | ACTIVE));
	}
	verdict("it holds interrupts in every state");

	record(&before);
	sleep_until_woken();
	record(&after);
	compare(&before, &after);
	release();
}

TEST_MAIN(TEST("undisturbed", test_undisturbed))
