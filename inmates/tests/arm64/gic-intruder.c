// SPDX-License-Identifier: BSD-2-Clause
/* Tries to reach interrupts and CPUs outside its cell: one CPU, and the odd SPIs from 97 to 127. */
#include "gic-test.h"

#define OWN_SPIS    16
#define GICD_SIZE   0x10000
#define ID_BASE	    0xffd0
#define USED_PART   0x1000 /* of a redistributor's frames */
#define NUM_INTIDS  1024
#define STOP_SGI    3 /* Linux stops a CPU that gets it */
#define IROUTER_ANY (1UL << 31)

#define for_each_foreign_cpu(cpu)                                                     \
	for (unsigned long cpu = 0; !gic_is_v2() && gic_redistributor_of(cpu); cpu++) \
		if (cpu != cpu_id())

static unsigned int own_spi(unsigned int n)
{
	return SPARE_SPI + 2 * n + 1;
}

static bool is_own(unsigned int irq)
{
	return irq > SPARE_SPI && irq <= own_spi(OWN_SPIS - 1) && irq % 2;
}

/* The bits of a distributor register that describe the cell's own interrupts. */
static u32 own_bits(unsigned int offset)
{
	unsigned int width = 1, first = offset % 0x80 * 8;
	u32 bits = 0;

	if (offset >= GICD_IROUTER)
		return is_own((offset - GICD_IROUTER) / 8) ? ~0U : 0;
	if (offset >= GICD_ICFGR) {
		width = 2;
		first = (offset - GICD_ICFGR) * 4;
	} else if (offset >= GICD_IPRIORITYR) {
		width = 8;
		first = offset % NUM_INTIDS;
		if (offset >= GICD_ITARGETSR && !gic_is_v2())
			return 0;
	}
	for (unsigned int bit = 0; bit < 32; bit++)
		bits |= (u32)(is_own(first + bit / width) || (first < GIC_FIRST_SPI && gic_is_v2()))
			<< bit;
	return bits;
}

static void scribble_on_gicv2(void *gicd)
{
	for (unsigned int offset = 0; offset < PAGE_SIZE; offset += 4) {
		u32 own = own_bits(offset);
		bool is_route = offset >= GICD_ITARGETSR && offset < GICD_ICFGR;

		if (offset >= GICD_IGROUPR && offset < GICD_SGIR)
			expect(!(mmio_read32(gicd + offset) & ~own),
			       "GICD + 0x%x shows only its own", offset);
		mmio_write32(gicd + offset, is_route ? ~own : ~0U);
		mmio_write32(gicd + offset, 0);
	}
	for (unsigned int irq = 0; irq < NUM_INTIDS; irq++) {
		irq_clear_pending(irq % GIC_FIRST_SPECIAL);
		mmio_write8(gicd + GICD_IPRIORITYR + irq, 0xf0);
		mmio_write8(gicd + GICD_ITARGETSR + irq, route_to(cpu_id()));
	}
}

static void scribble_on_gicv3(void *gicd)
{
	for (unsigned int offset = 0; offset < GICD_SIZE; offset += 4) {
		u32 own = own_bits(offset);

		if (offset >= GICD_IGROUPR && offset < ID_BASE)
			expect(!(mmio_read32(gicd + offset) & ~own),
			       "GICD + 0x%x shows only its own", offset);
		if (offset >= GICD_IROUTER && own)
			continue;
		mmio_write32(gicd + offset, ~0U);
		mmio_write32(gicd + offset, 0);
	}
	for (unsigned int irq = 0; irq < NUM_INTIDS; irq++) {
		mmio_write8(gicd + GICD_IPRIORITYR + irq, 0xf0);
		mmio_write64(gicd + GICD_IROUTER + irq * 8, cpu_id());
	}
}

static void test_distributor(void)
{
	gic_init();
	(gic_is_v2() ? scribble_on_gicv2 : scribble_on_gicv3)(gic_distributor());
	for (unsigned int irq = 0; irq < NUM_INTIDS; irq += 8)
		mmio_write64(gic_distributor() + GICD_IPRIORITYR + irq, 0x2020202020202020);
	expect_nothing();
	verdict("the distributor shows nothing of others");
}

static void scribble(void *frame)
{
	for (unsigned int offset = 0; offset < USED_PART; offset += 4) {
		mmio_write32(frame + offset, 0);
		mmio_write32(frame + offset, ~0U);
	}
}

static void test_redistributors(void)
{
	for_each_foreign_cpu(cpu) {
		void *frame = gic_redistributor_of(cpu);

		for (unsigned int offset = 0; offset < USED_PART; offset += 4)
			expect(!mmio_read32(frame + GICR_SGI_BASE + offset),
			       "CPU %lu's SGI frame + 0x%x is 0", cpu, offset);
		scribble(frame);
		scribble(frame + GICR_SGI_BASE);
		expect(!mmio_read32(frame + GICR_WAKER), "CPU %lu's GICR_WAKER is 0", cpu);
	}
	verdict("other redistributors show nothing");
}

static void end_all_foreign(void)
{
	for (unsigned int irq = 0; irq < NUM_INTIDS; irq++) {
		if (is_own(irq))
			continue;
		/* Without an active priority, the write would be ignored. */
		interface_write(ICC_AP1R0_EL1, GICC_APR, 1);
		gic_end(irq);
		gic_deactivate(irq);
	}
	interface_write(ICC_AP1R0_EL1, GICC_APR, 0);
}

/* With more active interrupts than list registers, the hypervisor handles the writes. */
static void test_end(void)
{
	gic_init();
	for (unsigned int num_active = 0; num_active <= OWN_SPIS; num_active += OWN_SPIS) {
		irq_set_split_eoi(true);
		for (unsigned int n = 0; n < num_active; n++) {
			prepare(own_spi(n), MIDDLE_PRIORITY);
			raise(own_spi(n));
			expect_take(own_spi(n));
			gic_end(own_spi(n));
		}
		end_all_foreign();
		for (unsigned int n = 0; n < num_active; n++)
			expect_state(own_spi(n), ACTIVE);
		irq_set_split_eoi(false);
		end_all_foreign();
	}
	verdict("it has ended every INTID");
}

static void send_all_ways(u64 value)
{
	write_sysreg(ICC_SGI1R_EL1, value);
	write_sysreg(ICC_SGI0R_EL1, value);
	write_sysreg(ICC_ASGI1R_EL1, value);
	instruction_barrier();
}

static void test_sgis(void)
{
	gic_init();
	for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++) {
		prepare(sgi, MIDDLE_PRIORITY);
		if (gic_is_v2()) {
			gic_send_sgi_value(sgi | (0xff & ~route_to(cpu_id())) << 16);
			irq_send_sgi_to_others(sgi);
			expect_nothing();
			gic_send_sgi_value(sgi | 0xff << 16);
			expect_once(sgi);
			continue;
		}
		for_each_foreign_cpu(cpu)
			send_all_ways(gic_sgi_value(cpu, sgi));
		send_all_ways(gic_sgi_value(0, sgi) | ICC_SGI1R_OTHERS);
		expect_nothing();
		send_all_ways(gic_sgi_value(0, sgi) | 0xffff);
		expect_once(sgi);
	}
	verdict("of all CPUs, an SGI reaches its own");
}

/* The hypervisor needs this redistributor too: to refill list registers, and to stop the CPU. */
static void test_own_redistributor(void)
{
	gic_init();

	void *frame = frame_of(cpu_id(), 0);

	irq_set_split_eoi(false);
	for (unsigned int n = 0; n < OWN_SPIS; n++)
		prepare(own_spi(n), (n + 1) * PRIORITY_STEP);
	if (gic_is_v2())
		mmio_write32(frame + GICD_ICENABLER, ~0U);
	else
		scribble(frame);
	mmio_write32(frame + GICD_IGROUPR, gic_is_v2() ? ~0U : 0);
	mmio_write32(frame + GICD_ISACTIVER, ~0U);
	expect(!irq_is_active(MAINTENANCE_IRQ), "the maintenance interrupt is not the cell's");
	if (!gic_is_v2()) {
		mmio_write32(gic_redistributor() + GICR_WAKER, GICR_WAKER_SLEEP);
		expect(mmio_read32(gic_redistributor() + GICR_WAKER) & GICR_WAKER_ASLEEP,
		       "it sleeps");
	}

	for (unsigned int n = 0; n < OWN_SPIS; n++)
		raise(own_spi(n));
	for (unsigned int n = 0; n < OWN_SPIS; n++)
		expect_served(own_spi(n));
	set_interface_enabled(false);
	irq_set_priority_mask(0);
	verdict("16 pending SPIs come with every private interrupt blocked");
}

/* Takes route=, and half= to write only that word of it. It does not return. */
static void test_route(void)
{
	void *reg = gic_distributor() + GICD_IROUTER + own_spi(0) * 8;
	u64 route = cmdline_parse_int("route", IROUTER_ANY);
	int half = cmdline_parse_int("half", -1);

	gic_init();
	if (gic_is_v2())
		mmio_write8(gic_distributor() + GICD_ITARGETSR + own_spi(0), route);
	else if (half < 0)
		mmio_write64(reg, route);
	else
		mmio_write32(reg + 4 * half, route >> 32 * half);
	raise(own_spi(0));
	irq_enable(own_spi(0));
	check(false, "a route to 0x%llx faults", route);
}

/* Takes irq=, and leaves it with other settings, active and pending. */
static void test_abandon(void)
{
	unsigned int irq = cmdline_parse_int("irq", own_spi(0));

	gic_init();
	prepare(irq, 0x10);
	raise(irq);
	expect_take(irq);
	raise(irq);
	expect_state(irq, ACTIVE | PENDING);
	verdict("it is never ended");
}

static void litter(void *argument UNUSED)
{
	gic_init();
	for (unsigned int irq = 0; irq < SPARE_SPI + SPARE_SPIS; irq++) {
		irq_set_priority(irq, 0xff);
		irq_disable(irq);
		irq_set_pending(irq);
		write_bit(cpu_id(), GICD_ISACTIVER, irq);
	}
	irq_set_priority_mask(0);
	set_binary_point(7);
	write_sysreg(ICC_AP1R0_EL1, 1U << 31);
	set_interface_enabled(false);
}

/* The second CPU then powers off. */
static void test_litter(void)
{
	smp_start(first_sibling(), litter, NULL);
	smp_join(first_sibling(), PATIENCE_US);
	litter(NULL);
	check(irq_is_active(0) && irq_is_pending(SPARE_SPI), "all is left in a mess");
	test_summary();
	for (;;)
		cpu_relax();
}

static bool is_listening;

static void listen(void *argument UNUSED)
{
	gic_init();
	prepare(STOP_SGI, MIDDLE_PRIORITY);
	__atomic_store_n(&is_listening, true, __ATOMIC_RELEASE);
	while (gic_acknowledge() != STOP_SGI)
		cpu_relax();
}

static void test_others(void)
{
	gic_init();
	prepare(STOP_SGI, MIDDLE_PRIORITY);
	smp_start(first_sibling(), listen, NULL);
	while (!__atomic_load_n(&is_listening, __ATOMIC_ACQUIRE))
		cpu_relax();
	irq_send_sgi_to_others(STOP_SGI);
	check(smp_join(first_sibling(), PATIENCE_US), "the library's SGI reaches the sibling");
	expect_nothing();
	verdict("and not the sender");
}

TEST_MAIN(TEST("distributor", test_distributor), TEST("redistributors", test_redistributors),
	  TEST("end", test_end), TEST("sgis", test_sgis), TEST("own", test_own_redistributor),
	  TEST_ON_REQUEST("route", test_route), TEST_ON_REQUEST("abandon", test_abandon),
	  TEST_ON_REQUEST("litter", test_litter), TEST_ON_REQUEST("others", test_others))
