// SPDX-License-Identifier: BSD-2-Clause
/* The CPU interface of a GICv2. */
#include <gic.h>
#include "port.h"

#define GICC_SIZE	 0x2000
#define NUM_INTERFACES	 8
#define IAR_SOURCE_SHIFT 10
#define START_US	 10000000

/* For each interface, its CPU's cpu_id() plus 1. Only that CPU can read its number. */
static unsigned long owners[NUM_INTERFACES];

void *gic_cpu_interface(void)
{
	return (void *)comm_region->gicc_base;
}

void gicv2_introduce_cpu(void)
{
	map_range(gic_distributor(), PAGE_SIZE, MAP_UNCACHED);

	/* A GIC for one CPU leaves the register at 0. */
	unsigned int number = __builtin_ctz(mmio_read8(gic_distributor() + GICD_ITARGETSR) ?: 1);

	__atomic_store_n(&owners[number], cpu_id() + 1, __ATOMIC_RELEASE);
}

static unsigned int find_interface(unsigned long cpu)
{
	unsigned int number = 0;

	while (number < NUM_INTERFACES &&
	       __atomic_load_n(&owners[number], __ATOMIC_ACQUIRE) != cpu + 1)
		number++;
	return number;
}

static void do_nothing(void *argument)
{
	(void)argument;
}

unsigned int gic_interface_of(unsigned long cpu)
{
	unsigned int number = find_interface(cpu);

	if (number < NUM_INTERFACES)
		return number;

	bool started = !smp_start(cpu, do_nothing, NULL);

	if (!wait_until((number = find_interface(cpu)) < NUM_INTERFACES, START_US))
		panic("GIC: CPU 0x%lx is not this cell's, or has not called irq_init()\n", cpu);
	if (started)
		smp_join(cpu, START_US);
	return number;
}

void gicv2_split_eoi(bool split)
{
	u32 others = mmio_read32(gic_cpu_interface() + GICC_CTLR) & ~GICC_CTLR_EOIMODE;

	mmio_write32(gic_cpu_interface() + GICC_CTLR, others | (split ? GICC_CTLR_EOIMODE : 0));
}

void gicv2_init(void)
{
	void *interface = gic_cpu_interface();

	gicv2_introduce_cpu();
	map_range(interface, GICC_SIZE, MAP_UNCACHED);
	mmio_write32(gic_distributor() + GICD_ISENABLER, (1U << GIC_FIRST_PPI) - 1);
	irq_set_split_eoi(this_cpu()->gic.split_eoi);
	irq_set_priority_mask(0xff);
	mmio_write32(interface + GICC_BPR, 0); /* as many levels of pre-emption as there are */
	mmio_write32(interface + GICC_CTLR, mmio_read32(interface + GICC_CTLR) | GICC_CTLR_ENABLE);
}

unsigned int gicv2_acknowledge(void)
{
	u32 iar = mmio_read32(gic_cpu_interface() + GICC_IAR);
	unsigned int irq = iar % (1U << IAR_SOURCE_SHIFT);

	/* Of each SGI, only one is active at a time. */
	if (irq < GIC_FIRST_PPI)
		this_cpu()->gic.sgi_sources[irq] = iar >> IAR_SOURCE_SHIFT;
	return irq;
}

unsigned int gic_sgi_source(unsigned int sgi)
{
	return sgi < GIC_FIRST_PPI ? this_cpu()->gic.sgi_sources[sgi] : 0;
}

void gicv2_end(unsigned int reg, unsigned int irq)
{
	/* What the handler wrote to its device comes first. */
	__asm__ volatile("dmb oshst" : : : "memory");
	mmio_write32(gic_cpu_interface() + reg, gic_sgi_source(irq) << IAR_SOURCE_SHIFT | irq);
}
