/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the interrupt tests share. They expect QEMU's virt board, and a cell with the first UART,
 * its interrupt, and SPIs 96 to 159.
 *
 * Most run masked and acknowledge by hand, so that each step has one possible outcome.
 */
#ifndef GIC_TEST_H
#define GIC_TEST_H

#include <gic.h>
#include <psci.h>
#include <test.h>

#define MAX_CPUS   32
#define NUM_SGIS   16
#define SPARE_PPI  16 /* nothing drives these */
#define SPARE_PPIS 7
#define SPARE_SPI  96
#define SPARE_SPIS 64
#define NUM_MIXED  64

#define MAINTENANCE_IRQ 25
#define MIDDLE_PRIORITY 0x80
#define PRIORITY_STEP	8
#define IDLE_PRIORITY	0xff

#define UART	  ((void *)0x09000000)
#define UART_IRQ  33
#define UART_DR	  0x00
#define UART_IMSC 0x38
#define UART_RX	  0x10
#define UART_TX	  0x20

/* Only a failure waits this long. The host may stop any CPU for seconds. */
#define PATIENCE_US 30000000
#define SETTLE_US   20

#define UNUSED __attribute__((unused))

#define eventually(condition) wait_until(condition, PATIENCE_US)
#define load(place)	      __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define store(place, value)   __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

/* NUM_MIXED different interrupts: by turns an SGI, a PPI and an SPI, for as long as they last. */
static inline unsigned int mixed_irq(unsigned int n)
{
	if (n % 3 == 0 && n / 3 < NUM_SGIS)
		return n / 3;
	return n % 3 == 1 && n / 3 < SPARE_PPIS ? SPARE_PPI + n / 3 : SPARE_SPI + n;
}

/* Runs a test on an SGI, a PPI, an edge-triggered SPI and a level-sensitive one. */
#define for_each_kind_from(first, irq)                                                         \
	for (unsigned int kind = (first), irq; irq = mixed_irq(kind < 3 ? kind : 5), kind < 4; \
	     kind++)
#define for_each_kind(irq) for_each_kind_from(0, irq)

/* On a GICv2, SGIs cannot be disabled, and no CPU reaches another's SGIs and PPIs. */
#define for_each_kind_to_disable(irq) for_each_kind_from(gic_is_v2() ? 1 : 0, irq)
#define for_each_kind_in_reach(irq)   for_each_kind_from(gic_is_v2() ? 2 : 0, irq)

static inline bool can_disable(unsigned int irq)
{
	return irq >= NUM_SGIS || !gic_is_v2();
}

/* A register of the CPU interface, by its names in version 3 and in version 2. */
#define interface_read(v3, v2) \
	(gic_is_v2() ? mmio_read32(gic_cpu_interface() + (v2)) : read_sysreg(v3))
#define interface_write(v3, v2, value)                                   \
	do {                                                             \
		if (gic_is_v2())                                         \
			mmio_write32(gic_cpu_interface() + (v2), value); \
		else                                                     \
			write_sysreg(v3, value);                         \
		instruction_barrier();                                   \
	} while (0)

static inline void set_interface_enabled(bool enabled)
{
	u32 others = gic_is_v2() ? interface_read(ICC_CTLR_EL1, GICC_CTLR) & ~GICC_CTLR_ENABLE : 0;

	interface_write(ICC_IGRPEN1_EL1, GICC_CTLR, others | enabled);
}

/* The lowest bit of a priority that counts for pre-emption. */
static inline void set_binary_point(unsigned int point)
{
	interface_write(ICC_BPR1_EL1, GICC_BPR, point - gic_is_v2());
}

/* IROUTER or ITARGETSR. */
static inline u64 read_route(unsigned int irq)
{
	return gic_is_v2() ? mmio_read8(gic_distributor() + GICD_ITARGETSR + irq)
			   : mmio_read64(gic_distributor() + GICD_IROUTER + irq * 8);
}

static inline u64 route_to(unsigned long cpu)
{
	return gic_is_v2() ? 1U << gic_interface_of(cpu) : cpu;
}

/* Where that CPU's, or for an SPI everyone's, registers are. */
static inline void *frame_of(unsigned long cpu, unsigned int irq)
{
	if (irq >= GIC_FIRST_SPI || gic_is_v2())
		return gic_distributor();
	return (cpu == cpu_id() ? gic_redistributor() : gic_redistributor_of(cpu)) + GICR_SGI_BASE;
}

static inline void write_bit(unsigned long cpu, unsigned int array, unsigned int irq)
{
	mmio_write32(frame_of(cpu, irq) + array + irq / 32 * 4, 1U << irq % 32);
}

static inline bool read_bit(unsigned long cpu, unsigned int array, unsigned int irq)
{
	return mmio_read32(frame_of(cpu, irq) + array + irq / 32 * 4) & 1U << irq % 32;
}

/* Odd SPIs are level-sensitive. Enables it, aimed at the caller. */
static inline void prepare(unsigned int irq, u8 priority)
{
	irq_disable(irq);
	irq_clear_pending(irq);
	write_bit(cpu_id(), GICD_ICACTIVER, irq);
	irq_set_priority(irq, priority);
	if (irq >= GIC_FIRST_SPI) {
		irq_set_edge_triggered(irq, irq % 2 == 0);
		irq_route(irq, cpu_id());
	}
	irq_enable(irq);
}

static inline void prepare_all(bool split_eoi)
{
	disable_irqs();
	gic_init();
	irq_set_split_eoi(split_eoi);
	for (unsigned int n = 0; n < NUM_MIXED; n++)
		prepare(mixed_irq(n), MIDDLE_PRIORITY);
}

static inline void raise(unsigned int irq)
{
	if (irq < NUM_SGIS)
		irq_send_sgi(cpu_id(), irq);
	else
		irq_set_pending(irq);
}

/* Acknowledges an interrupt that is due. */
static inline unsigned int take(void)
{
	unsigned int irq = gic_acknowledge();

	if (irq == GIC_SPURIOUS)
		eventually((irq = gic_acknowledge()) != GIC_SPURIOUS);
	return irq;
}

static inline void finish(unsigned int irq)
{
	gic_end(irq);
	if (interface_read(ICC_CTLR_EL1, GICC_CTLR) &
	    (gic_is_v2() ? GICC_CTLR_EOIMODE : ICC_CTLR_EOIMODE))
		gic_deactivate(irq);
}

/* The checks below print only what fails, and count it here. */
static unsigned int mistakes;

#define expect(condition, ...) ((condition) || (check(false, __VA_ARGS__), ++mistakes, false))

/* One line for all that was expected since the last. */
static inline void verdict(const char *claim)
{
	check(!mistakes, "%s", claim);
	mistakes = 0;
}

static inline void expect_take(unsigned int irq)
{
	unsigned int found = take();

	expect(found == irq, "%u comes, not %u", irq, found);
}

static inline void expect_nothing(void)
{
	delay_us(SETTLE_US);

	unsigned int found = gic_acknowledge();

	if (!expect(found == GIC_SPURIOUS, "nothing comes, not %u", found))
		finish(found);
}

static inline void expect_served(unsigned int irq)
{
	expect_take(irq);
	finish(irq);
}

static inline void expect_once(unsigned int irq)
{
	expect_served(irq);
	expect_nothing();
}

enum state {
	INACTIVE,
	PENDING,
	ACTIVE,
};

static inline unsigned int state_on(unsigned long cpu, unsigned int irq)
{
	return (read_bit(cpu, GICD_ISPENDR, irq) ? PENDING : 0) |
	       (read_bit(cpu, GICD_ISACTIVER, irq) ? ACTIVE : 0);
}

static inline void expect_state_on(unsigned long cpu, unsigned int irq, unsigned int state)
{
	unsigned int found;

	expect(eventually((found = state_on(cpu, irq)) == state), "%u has state %u, not %u", irq,
	       state, found);
}

static inline void expect_state(unsigned int irq, unsigned int state)
{
	expect_state_on(cpu_id(), irq, state);
}

/* The UART's line is up while the transmitter is unmasked, once anything has been printed. */
static inline void set_uart_mask(u32 mask)
{
	map_range(UART, PAGE_SIZE, MAP_UNCACHED);
	mmio_write32(UART + UART_IMSC, mask);
	mmio_read32(UART + UART_IMSC);
}

static inline unsigned long first_sibling(void)
{
	unsigned long id;

	if (!smp_other_cpus(&id, 1))
		panic("FAIL: this test needs a second CPU\n");
	return id;
}

/* Serves interrupts, asleep between them, until a handler has made the condition true. */
#define sleep_until(condition)         \
	while (!(condition)) {         \
		halt();                \
		enable_irqs();         \
		instruction_barrier(); \
		disable_irqs();        \
	}

#endif
