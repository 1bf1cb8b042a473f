// SPDX-License-Identifier: BSD-2-Clause
/* Priorities and pre-emption, with many more interrupts than list registers. */
#include "gic-test.h"

#define LEVELS 30
#define DEPTH  24

#define ICC_CTLR_CBPR 1UL

/* Visits each number below `count` once, out of order. 7 divides none of the counts. */
static unsigned int shuffled(unsigned int n, unsigned int count)
{
	return (n * 7 + 3) % count;
}

/* mixed_irq(0) is the least urgent. */
static u8 rung(unsigned int n)
{
	return (LEVELS - n) * PRIORITY_STEP;
}

static void prepare_ladder(bool split_eoi)
{
	prepare_all(split_eoi);
	for (unsigned int n = 0; n < LEVELS; n++)
		irq_set_priority(mixed_irq(n), rung(n));
}

static void raise_ladder(void)
{
	for (unsigned int n = 0; n < LEVELS; n++)
		raise(mixed_irq(shuffled(n, LEVELS)));
}

static void expect_running(unsigned int priority)
{
	unsigned int found = interface_read(ICC_RPR_EL1, GICC_RPR);

	expect(found == priority, "RPR is 0x%x, not 0x%x", priority, found);
}

static void test_order(void)
{
	for (int split = 0; split < 2; split++) {
		prepare_ladder(split);
		raise_ladder();
		for (unsigned int n = LEVELS; n--;)
			expect_served(mixed_irq(n));
		expect_nothing();
	}
	verdict("30 pending interrupts come most urgent first");
}

static void test_equals(void)
{
	u8 seen[GIC_SPURIOUS + 1] = { 0 };

	prepare_all(false);
	for (unsigned int n = 0; n < NUM_MIXED; n++)
		raise(mixed_irq(n));
	for (unsigned int n = 0; n < NUM_MIXED; n++) {
		unsigned int irq = take();

		seen[irq]++;
		expect_nothing();
		finish(irq);
	}
	expect_nothing();
	for (unsigned int n = 0; n < NUM_MIXED; n++)
		expect(seen[mixed_irq(n)] == 1, "%u came once", mixed_irq(n));
	verdict("64 of one priority come once each, and none pre-empts");
}

static void test_mask(void)
{
	prepare_ladder(false);
	irq_set_priority_mask(0);
	raise_ladder();
	for (unsigned int n = LEVELS; n--;) {
		irq_set_priority_mask(rung(n));
		expect_nothing();
		irq_set_priority_mask(rung(n) + PRIORITY_STEP);
		expect_once(mixed_irq(n));
	}
	verdict("each step of PMR lets one more through");
}

static void test_binary_point(void)
{
	prepare_all(false);
	for (unsigned int point = 4; point < 8; point++) {
		u8 group = 1 << point;

		set_binary_point(point);
		irq_set_priority(mixed_irq(0), group + PRIORITY_STEP);
		irq_set_priority(mixed_irq(1), group);
		irq_set_priority(mixed_irq(2), group - PRIORITY_STEP);

		raise(mixed_irq(0));
		expect_take(mixed_irq(0));
		expect_running(group);
		raise(mixed_irq(1));
		raise(mixed_irq(2));
		expect_once(mixed_irq(2));
		finish(mixed_irq(0));
		expect_once(mixed_irq(1));
	}
	verdict("only a more urgent group pre-empts");
}

static void test_reprioritise(void)
{
	prepare_ladder(false);
	raise_ladder();
	for (unsigned int n = 0; n < LEVELS; n++)
		irq_set_priority(mixed_irq(n), rung(LEVELS - 1 - n));
	for (unsigned int n = 0; n < LEVELS; n++)
		expect_served(mixed_irq(n));
	expect_nothing();
	verdict("pending interrupts follow their new priorities");
}

static void test_reprioritise_active(void)
{
	prepare_all(false);
	for_each_kind(irq) {
		irq_set_priority_mask(0xc0);
		raise(irq);
		expect_take(irq);
		irq_set_priority(irq, 0xe0);
		raise(irq);
		finish(irq);
		expect_state(irq, PENDING);
		expect_nothing();
		irq_set_priority_mask(0xff);
		expect_take(irq);
		expect_running(0xe0);
		finish(irq);
	}
	verdict("a priority set while active holds for the next time");
}

/* Leaves DEPTH interrupts active, each within the one before. */
static void climb(void)
{
	for (unsigned int n = 0; n < DEPTH; n++) {
		raise(mixed_irq(n));
		expect_take(mixed_irq(n));
		expect_running(rung(n));
	}
}

static void expect_active_below(unsigned int depth)
{
	for (unsigned int n = 0; n < DEPTH; n++)
		expect(irq_is_active(mixed_irq(n)) == (n < depth), "at depth %u, %u is%s active",
		       depth, mixed_irq(n), n < depth ? "" : " not");
}

static void test_unwind(void)
{
	for (int split = 0; split < 2; split++) {
		prepare_ladder(split);
		climb();
		for (unsigned int n = DEPTH; n--;) {
			finish(mixed_irq(n));
			expect_running(n ? rung(n - 1) : IDLE_PRIORITY);
			expect_active_below(n);
		}
		expect_nothing();
	}
	verdict("24 nested interrupts end one by one");
}

static void test_unwind_pending(void)
{
	for (int split = 0; split < 2; split++) {
		prepare_ladder(split);
		climb();
		for (unsigned int n = 0; n < DEPTH; n++)
			raise(mixed_irq(n));
		for (unsigned int n = DEPTH; n--;) {
			expect_nothing();
			finish(mixed_irq(n));
			expect_served(mixed_irq(n));
		}
		expect_nothing();
		expect_active_below(0);
	}
	verdict("each of 24, raised again while active, comes as soon as it has ended");
}

static void test_unwind_beside_activated(void)
{
	prepare_ladder(false);
	for (unsigned int n = DEPTH; n < LEVELS; n++)
		write_bit(cpu_id(), GICD_ISACTIVER, mixed_irq(n));
	climb();
	for (unsigned int n = DEPTH; n--;)
		finish(mixed_irq(n));
	expect_active_below(0);
	for (unsigned int n = DEPTH; n < LEVELS; n++)
		expect_state(mixed_irq(n), ACTIVE);
	verdict("an EOI does not end one that a write made active");
}

static void test_deactivate_out_of_order(void)
{
	prepare_ladder(true);
	climb();
	for (unsigned int n = DEPTH; n--;) {
		gic_end(mixed_irq(n));
		raise(mixed_irq(n));
	}
	expect_running(IDLE_PRIORITY);
	expect_active_below(DEPTH);
	expect_nothing();
	for (unsigned int n = 0; n < DEPTH; n++) {
		gic_deactivate(mixed_irq(shuffled(n, DEPTH)));
		expect_once(mixed_irq(shuffled(n, DEPTH)));
	}
	expect_active_below(0);
	verdict("DIR ends the interrupt that it names");
}

/* Returns what CTLR reads as, for each setting of its two writable bits. */
static u64 sample_control(void)
{
	if (gic_is_v2()) /* which never traps it */
		return interface_read(ICC_CTLR_EL1, GICC_CTLR);

	u64 before = read_sysreg(ICC_CTLR_EL1), samples = 0;

	for (u64 bits = 0; bits <= (ICC_CTLR_CBPR | ICC_CTLR_EOIMODE); bits++) {
		write_sysreg(ICC_CTLR_EL1, bits);
		instruction_barrier();
		samples = samples << 16 ^ read_sysreg(ICC_CTLR_EL1);
	}
	write_sysreg(ICC_CTLR_EL1, before);
	instruction_barrier();
	return samples;
}

static void test_registers_while_deep(void)
{
	unsigned int top = mixed_irq(LEVELS - 1);

	for (int split = 0; split < 2; split++) {
		prepare_ladder(split);

		u64 control = sample_control(), open = interface_read(ICC_PMR_EL1, GICC_PMR);

		climb();
		expect(sample_control() == control, "CTLR works as it did");
		irq_set_priority_mask(0xff);
		expect(interface_read(ICC_PMR_EL1, GICC_PMR) == open,
		       "PMR has as many bits as it had");
		irq_set_priority_mask(rung(LEVELS - 1));
		expect(interface_read(ICC_PMR_EL1, GICC_PMR) == rung(LEVELS - 1), "PMR reads back");
		raise(top);
		expect_nothing();
		irq_set_priority_mask(0xe0);
		expect_once(top);
		for (unsigned int n = DEPTH; n--;)
			finish(mixed_irq(n));
		expect(interface_read(ICC_PMR_EL1, GICC_PMR) == 0xe0, "PMR has kept its value");
		expect_active_below(0);
	}
	verdict("PMR and CTLR work under 24 active interrupts");
}

static unsigned int entered, returned;

static void nest(unsigned int irq)
{
	unsigned int level = entered;

	expect(irq == mixed_irq(level), "level %u is %u, not %u", level, mixed_irq(level), irq);
	store(entered, level + 1);
	enable_irqs();
	if (level + 1 < DEPTH / 2) {
		raise(mixed_irq(level + 1));
		eventually(load(returned) == DEPTH / 2 - level - 1);
	}
	store(returned, returned + 1);
}

static void test_handlers(void)
{
	for (int split = 0; split < 2; split++) {
		prepare_ladder(split);
		entered = returned = 0;
		irq_set_handler(nest);
		enable_irqs();
		raise(mixed_irq(0));
		expect(eventually(load(returned) == DEPTH / 2), "all handlers return");
		disable_irqs();
		expect_running(IDLE_PRIORITY);
		expect_active_below(0);
	}
	verdict("handlers pre-empt each other 12 deep");
}

static void test_group_disabled(void)
{
	prepare_ladder(false);
	set_interface_enabled(false);
	raise_ladder();
	expect_nothing();
	set_interface_enabled(true);
	for (unsigned int n = LEVELS; n--;)
		expect_served(mixed_irq(n));
	verdict("interrupts wait while the CPU interface is off");
}

TEST_MAIN(TEST("order", test_order), TEST("equals", test_equals), TEST("mask", test_mask),
	  TEST("binary-point", test_binary_point), TEST("reprioritise", test_reprioritise),
	  TEST("reprioritise-active", test_reprioritise_active), TEST("unwind", test_unwind),
	  TEST("unwind-pending", test_unwind_pending),
	  TEST("unwind-activated", test_unwind_beside_activated),
	  TEST("deactivate", test_deactivate_out_of_order),
	  TEST("registers", test_registers_while_deep), TEST("handlers", test_handlers),
	  TEST("group", test_group_disabled))
