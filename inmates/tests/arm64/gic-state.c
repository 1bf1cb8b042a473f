// SPDX-License-Identifier: BSD-2-Clause
/* One CPU's interrupts through their states, and the registers that show and change them. */
#include "gic-test.h"

static void test_merge(void)
{
	prepare_all(false);
	for_each_kind(irq) {
		expect_state(irq, INACTIVE);
		raise(irq);
		raise(irq);
		irq_set_pending(irq);
		expect_state(irq, PENDING);
		expect_once(irq);
		expect_state(irq, INACTIVE);
	}
	verdict("raised three times, it comes once");
}

static void test_again_while_active(void)
{
	for (int split = 0; split < 2; split++) {
		prepare_all(split);
		for_each_kind(irq) {
			raise(irq);
			expect_take(irq);
			expect_state(irq, ACTIVE);
			raise(irq);
			raise(irq);
			expect_state(irq, ACTIVE | PENDING);
			expect_nothing();
			finish(irq);
			expect_once(irq);
		}
	}
	verdict("raised while active, it comes once more");
}

static void test_disabled(void)
{
	prepare_all(false);
	for_each_kind_to_disable(irq)
	{
		irq_disable(irq);
		expect(!irq_is_enabled(irq), "%u reads as disabled", irq);
		raise(irq);
		expect_state(irq, PENDING);
		raise(mixed_irq(3));
		expect_once(mixed_irq(3));
		irq_enable(irq);
		expect(irq_is_enabled(irq), "%u reads as enabled", irq);
		expect_once(irq);
	}
	verdict("raised while disabled, it waits");
}

static void test_disable_pending(void)
{
	prepare_all(false);
	for (unsigned int n = 0; n < NUM_MIXED; n++)
		if (can_disable(mixed_irq(n)))
			raise(mixed_irq(n));
	for (unsigned int n = 0; n < NUM_MIXED; n++)
		irq_disable(mixed_irq(n));
	expect_nothing();
	for (unsigned int n = 0; n < NUM_MIXED; n++) {
		if (!can_disable(mixed_irq(n)))
			continue;
		expect_state(mixed_irq(n), PENDING);
		irq_enable(mixed_irq(n));
		expect_once(mixed_irq(n));
	}
	verdict("disabled while pending, it waits");
}

static void test_disable_active(void)
{
	for (int split = 0; split < 2; split++) {
		prepare_all(split);
		for_each_kind_to_disable(irq)
		{
			raise(irq);
			expect_take(irq);
			raise(irq);
			irq_disable(irq);
			expect_state(irq, ACTIVE | PENDING);
			finish(irq);
			expect_state(irq, PENDING);
			expect_nothing();
			irq_enable(irq);
			expect_once(irq);
		}
	}
	verdict("disabled while active, it can be ended, and comes again once enabled");
}

static void test_clear_pending(void)
{
	prepare_all(false);
	for (unsigned int n = 0; n < NUM_MIXED; n++)
		raise(mixed_irq(n));
	for (unsigned int n = 0; n < NUM_MIXED - 1; n++) {
		irq_clear_pending(mixed_irq(n));
		expect_state(mixed_irq(n), INACTIVE);
	}
	expect_once(mixed_irq(NUM_MIXED - 1));

	for_each_kind(irq) {
		raise(irq);
		expect_take(irq);
		raise(irq);
		irq_clear_pending(irq);
		expect_state(irq, ACTIVE);
		finish(irq);
		expect_nothing();
		raise(irq);
		expect_once(irq);
	}
	verdict("ICPENDR takes back the pending state alone");
}

static void test_write_active(void)
{
	prepare_all(true);
	for_each_kind(irq) {
		raise(irq);
		write_bit(cpu_id(), GICD_ICACTIVER, irq);
		expect_state(irq, PENDING);
		write_bit(cpu_id(), GICD_ISACTIVER, irq);
		expect_state(irq, ACTIVE | PENDING);
		expect_nothing();
		write_bit(cpu_id(), GICD_ICACTIVER, irq);
		expect_take(irq);
		gic_end(irq);
		write_bit(cpu_id(), GICD_ICACTIVER, irq);
		expect_state(irq, INACTIVE);

		write_bit(cpu_id(), GICD_ISACTIVER, irq);
		raise(irq);
		expect_nothing();
		gic_deactivate(irq);
		expect_once(irq);
	}
	verdict("ISACTIVER holds an interrupt back until ICACTIVER or DIR");
}

static void set_timer_line(bool up)
{
	if (up)
		timer_start_at(0);
	else
		timer_stop();
}

static void set_uart_line(bool up)
{
	set_uart_mask(up ? UART_TX : 0);
}

static void follow_line(unsigned int irq, void (*set_line)(bool up))
{
	prepare(irq, MIDDLE_PRIORITY);
	set_line(true);
	for (int times = 0; times < 3; times++)
		expect_served(irq);
	irq_clear_pending(irq);
	expect_take(irq);
	expect_state(irq, ACTIVE | PENDING);
	set_line(false);
	expect_state(irq, ACTIVE);
	finish(irq);
	expect_nothing();
	verdict("it comes for as long as the line is up");

	set_line(true);
	expect_state(irq, PENDING);
	irq_disable(irq);
	expect_state(irq, PENDING);
	set_line(false);
	expect_state(irq, INACTIVE);
	irq_enable(irq);
	expect_nothing();
	verdict("a line that falls while it is disabled leaves nothing");

	set_line(true);
	expect_take(irq);
	irq_disable(irq);
	finish(irq);
	expect_nothing();
	irq_enable(irq);
	expect_take(irq);
	set_line(false);
	finish(irq);
	expect_nothing();
	verdict("a line that stays up while it is disabled is heard afterwards");

	set_line(true);
	expect_state(irq, PENDING);
	irq_set_pending(irq);
	irq_disable(irq);
	set_line(false);
	irq_enable(irq);
	expect_once(irq);
	verdict("ISPENDR outlasts the line");
	irq_disable(irq);
}

static void test_timer(void)
{
	prepare_all(false);
	follow_line(TIMER_IRQ, set_timer_line);
}

static void test_uart(void)
{
	prepare_all(true);
	printk("The UART has sent something now.\n");
	follow_line(UART_IRQ, set_uart_line);
}

static void test_edge(void)
{
	prepare_all(false);
	printk("The UART has sent something now.\n");
	irq_set_edge_triggered(UART_IRQ, true);
	irq_enable(UART_IRQ);
	set_uart_line(true);
	expect_once(UART_IRQ);
	set_uart_line(false);

	set_uart_line(true);
	set_uart_line(false);
	irq_disable(UART_IRQ);
	irq_enable(UART_IRQ);
	expect_take(UART_IRQ);
	set_uart_line(true);
	set_uart_line(false);
	finish(UART_IRQ);
	expect_once(UART_IRQ);
	irq_disable(UART_IRQ);
	irq_set_edge_triggered(UART_IRQ, false);
	verdict("each rising edge of a real line counts once");
}

static void check_halves(void)
{
	void *route = gic_distributor() + GICD_IROUTER + SPARE_SPI * 8;
	void *typer = gic_redistributor_of(cpu_id()) + GICR_TYPER;

	mmio_write32(route, cpu_id());
	mmio_write32(route + 4, cpu_id() >> 32);
	check_equal(mmio_read64(route), cpu_id(), "IROUTER written in halves");
	check_equal(mmio_read32(route) | (u64)mmio_read32(route + 4) << 32, cpu_id(),
		    "IROUTER read in halves");
	check_equal(mmio_read32(typer) | (u64)mmio_read32(typer + 4) << 32, mmio_read64(typer),
		    "GICR_TYPER read in halves");
}

static void test_widths(void)
{
	static const unsigned int firsts[] = { 8, SPARE_PPI, SPARE_SPI + 8 };
	void *config = gic_distributor() + GICD_ICFGR + SPARE_SPI / 4;

	prepare_all(false);
	for (unsigned int n = 0; n < ARRAY_SIZE(firsts); n++) {
		void *bytes = frame_of(cpu_id(), firsts[n]) + GICD_IPRIORITYR + firsts[n];

		mmio_write32(bytes, 0x40302010);
		mmio_write8(bytes + 2, 0x08);
		check_equal(mmio_read32(bytes), 0x40082010, "a byte of IPRIORITYR, in its word");
		check_equal(mmio_read8(bytes + 3), 0x40, "a word of IPRIORITYR, in its bytes");
	}
	if (gic_is_v2())
		mmio_write32(gic_distributor() + GICD_SPENDSGIR + 8, 0x01010101);
	else
		mmio_write32(frame_of(cpu_id(), 0) + GICD_ISPENDR, 0xf << 8);
	expect_served(10);
	expect_served(8);
	expect_served(9);
	expect_once(11);
	verdict("a word sets four priorities, or four pending bits");

	if (!gic_is_v2())
		check_halves();

	mmio_write32(gic_distributor() + GICD_ICENABLER + SPARE_SPI / 8, ~0U);
	mmio_write32(config, 0x8a2028a2);
	check_equal(mmio_read32(config), 0x8a2028a2, "ICFGR");
	check_equal(mmio_read32(frame_of(cpu_id(), 0) + GICD_ICFGR), 0xaaaaaaaa, "SGIs are edges");
}

TEST_MAIN(TEST("merge", test_merge), TEST("again", test_again_while_active),
	  TEST("disabled", test_disabled), TEST("disable-pending", test_disable_pending),
	  TEST("disable-active", test_disable_active), TEST("clear-pending", test_clear_pending),
	  TEST("write-active", test_write_active), TEST("timer", test_timer),
	  TEST("uart", test_uart), TEST("edge", test_edge), TEST("widths", test_widths))
