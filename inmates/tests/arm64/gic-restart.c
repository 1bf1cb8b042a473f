// SPDX-License-Identifier: BSD-2-Clause
/*
 * Checks the GIC's entry state on two CPUs, then leaves all that it can behind, and the UART's line
 * up with its interrupt never ended. The next run tells by that line that it is not the first.
 */
#include "gic-test.h"

#define ICC_CTLR_WRITABLE 3

static unsigned long first_cpu;
static bool line_is_up, littered;

static void expect_word(void *frame, unsigned int offset, u32 expected)
{
	u32 found = mmio_read32(frame + offset);

	expect(found == expected, "%p reads 0x%x, not 0x%x", frame + offset, expected, found);
}

static void *check_gicv3_interface(void)
{
	void *redistributor = gic_redistributor_of(cpu_id());

	expect(read_sysreg(ICC_SRE_EL1) & 1, "system registers are on");
	expect(!read_sysreg(ICC_IGRPEN1_EL1), "the CPU interface is off");
	expect(!(read_sysreg(ICC_CTLR_EL1) & ICC_CTLR_WRITABLE), "EOImode and CBPR are 0");
	expect_word(redistributor, GICR_WAKER, 0);
	return redistributor + GICR_SGI_BASE;
}

static void *check_gicv2_interface(void)
{
	map_range(gic_distributor(), PAGE_SIZE, MAP_UNCACHED);
	map_range(gic_cpu_interface(), PAGE_SIZE, MAP_UNCACHED);
	expect_word(gic_cpu_interface(), GICC_CTLR, 0);
	return gic_distributor();
}

static void check_private_state(void)
{
	void *frame = gic_is_v2() ? check_gicv2_interface() : check_gicv3_interface();

	expect(!interface_read(ICC_PMR_EL1, GICC_PMR), "PMR is 0");
	expect(interface_read(ICC_BPR1_EL1, GICC_BPR) <= 3, "BPR is at its minimum");
	expect(interface_read(ICC_RPR_EL1, GICC_RPR) == IDLE_PRIORITY, "no priority is active");
	expect_word(frame, GICD_ISENABLER, (1U << NUM_SGIS) - 1);
	expect_word(frame, GICD_ISPENDR, 0);
	expect_word(frame, GICD_ISACTIVER, 0);
	expect_word(frame, GICD_ICFGR + 4, 0);
	for (unsigned int irq = 0; irq < GIC_FIRST_SPI; irq += 4)
		expect_word(frame, GICD_IPRIORITYR + irq, 0);
	gic_init();
	expect_nothing();
	verdict("a CPU has its entry state");
}

static void check_shared_state(void)
{
	void *gicd = gic_distributor();

	for (unsigned int irq = GIC_FIRST_SPI; irq < SPARE_SPI + SPARE_SPIS; irq += 32) {
		bool has_uart = irq / 32 == UART_IRQ / 32;

		expect_word(gicd, GICD_ISENABLER + irq / 8, 0);
		expect_word(gicd, GICD_ISACTIVER + irq / 8, 0);
		expect_word(gicd, GICD_ISPENDR + irq / 8,
			    (has_uart && line_is_up) << UART_IRQ % 32);
	}
	for (unsigned int irq = SPARE_SPI; irq < SPARE_SPI + SPARE_SPIS; irq++) {
		expect(!irq_get_priority(irq), "%u has priority 0", irq);
		expect(read_route(irq) == route_to(first_cpu), "%u goes to the first CPU", irq);
	}
	verdict("the SPIs have their entry state");
	if (gic_is_v2())
		return (void)check_equal(mmio_read32(gicd + GICD_CTLR), 1, "the distributor is on");
	check((mmio_read32(gicd + GICD_CTLR) & 0x80000012) ==
		      (GICD_CTLR_ARE | GICD_CTLR_ENABLE_GRP1),
	      "the distributor is on");
	check_equal(mmio_read32(gicd + GICD_PIDR2) >> 4 & 0xf, 3, "it is a GICv3");
}

static void test_entry(void)
{
	map_range(UART, PAGE_SIZE, MAP_UNCACHED);
	line_is_up = mmio_read32(UART + UART_IMSC) & UART_TX;
	first_cpu = cpu_id();
	check_private_state();
	check_shared_state();
}

static void test_level(void)
{
	if (!line_is_up)
		return;
	irq_enable(UART_IRQ);
	expect_served(UART_IRQ);
	expect_take(UART_IRQ);
	set_uart_mask(0);
	finish(UART_IRQ);
	expect_nothing();
	verdict("the line that the last run left up is heard");
}

/* Of every other mixed interrupt, half end up active, and all pending. */
static void litter(unsigned int first)
{
	irq_set_split_eoi(true);
	for (unsigned int n = first; n < NUM_MIXED; n += 2) {
		bool activate = n < NUM_MIXED / 2;

		prepare(mixed_irq(n), activate ? 0xf0 - n / 2 * PRIORITY_STEP : 0xf0);
		raise(mixed_irq(n));
		if (activate) {
			expect_take(mixed_irq(n));
			raise(mixed_irq(n));
		}
	}
	irq_disable(mixed_irq(first * 3));
	irq_set_edge_triggered(SPARE_PPI + SPARE_PPIS - 1, true);
	prepare(TIMER_IRQ, 0xf0);
	timer_start_at(0);
	set_binary_point(5);
}

static void second_cpu(void *argument UNUSED)
{
	check_private_state();
	if (!line_is_up) {
		litter(1);
		if (!gic_is_v2())
			mmio_write32(gic_redistributor() + GICR_WAKER, GICR_WAKER_SLEEP);
	}
	store(littered, true);
	stop();
}

static void test_litter(void)
{
	smp_start(first_sibling(), second_cpu, NULL);
	check(eventually(load(littered)), "the second CPU is done");
	if (line_is_up)
		return;
	litter(0);
	prepare(UART_IRQ, 0);
	set_uart_mask(UART_TX);
	expect_take(UART_IRQ);
	verdict("the line is up, and its interrupt active");
}

TEST_MAIN(TEST("entry", test_entry), TEST("level", test_level), TEST("litter", test_litter))
