// SPDX-License-Identifier: BSD-2-Clause
/* The GIC. gicv2.c has the CPU interface of version 2. */
#include <gic.h>
#include "port.h"

#define GICD_SIZE	     0x10000
#define GICR_SIZE	     0x20000
#define GICR_SIZE_WITH_VLPIS 0x40000

#define ICC_SRE_SRE 1

#define SETTLE_US 1000000

extern char stamping_vectors[];

irq_handler_t irq_program_handler;

/* The same variable, unless the program links a part of the library that has interrupts too. */
extern irq_handler_t irq_first_handler __attribute__((weak, alias("irq_program_handler")));

void *gic_distributor(void)
{
	return (void *)comm_region->gicd_base;
}

void *gic_redistributor(void)
{
	void *frame = this_cpu()->gic.redistributor;

	if (!frame)
		panic("GIC: CPU 0x%lx has not called irq_init()\n", cpu_id());
	return frame;
}

static void *map_redistributor(void *frame)
{
	map_range(frame, GICR_SIZE, MAP_UNCACHED);
	return frame;
}

void *gic_first_redistributor(void)
{
	if (comm_region->gic_version != 3)
		panic("GIC: version %u has no redistributors\n", comm_region->gic_version);
	return map_redistributor((void *)comm_region->gicr_base);
}

void *gic_next_redistributor(void *frame)
{
	u64 typer = mmio_read64(frame + GICR_TYPER);

	if (typer & GICR_TYPER_LAST)
		return NULL;
	return map_redistributor(frame +
				 (typer & GICR_TYPER_VLPIS ? GICR_SIZE_WITH_VLPIS : GICR_SIZE));
}

unsigned long gic_redistributor_cpu(void *frame)
{
	unsigned long affinity = mmio_read64(frame + GICR_TYPER) >> 32;

	return (affinity & 0xffffff) | (affinity >> 24) << 32;
}

void *gic_redistributor_of(unsigned long cpu)
{
	void *frame = gic_first_redistributor();

	while (frame && gic_redistributor_cpu(frame) != cpu)
		frame = gic_next_redistributor(frame);
	return frame;
}

static void wait_for_clear(void *reg, u32 bit)
{
	if (!wait_until(!(mmio_read32(reg) & bit), SETTLE_US))
		panic("GIC: bit 0x%x of the register at %p does not clear\n", bit, reg);
}

static void gicv3_init(void)
{
	void *frame = gic_redistributor_of(cpu_id());

	if (!frame)
		panic("GIC: CPU 0x%lx has no redistributor\n", cpu_id());
	this_cpu()->gic.redistributor = frame;
	map_range(gic_distributor(), GICD_SIZE, MAP_UNCACHED);

	mmio_write32(frame + GICR_WAKER, mmio_read32(frame + GICR_WAKER) & ~GICR_WAKER_SLEEP);
	wait_for_clear(frame + GICR_WAKER, GICR_WAKER_ASLEEP);

	/* A cell starts like this; a bare board does not. */
	mmio_write32(frame + GICR_SGI_BASE + GICD_IGROUPR, ~0U);
	mmio_write32(frame + GICR_SGI_BASE + GICD_ISENABLER, (1U << GIC_FIRST_PPI) - 1);

	write_sysreg(ICC_SRE_EL1, read_sysreg(ICC_SRE_EL1) | ICC_SRE_SRE);
	instruction_barrier();
	irq_set_split_eoi(this_cpu()->gic.split_eoi ||
			  (comm_region->flags & JAILHOUSE_COMM_FLAG_SPLIT_EOI));
	irq_set_priority_mask(0xff);
	write_sysreg(ICC_BPR1_EL1, 0); /* as many levels of pre-emption as there are */
	write_sysreg(ICC_IGRPEN1_EL1, 1);
	instruction_barrier();
}

void gic_init(void)
{
	if (gic_is_v2())
		gicv2_init();
	else
		gicv3_init();
}

unsigned int gic_acknowledge(void)
{
	unsigned int irq = gic_is_v2() ? gicv2_acknowledge() : read_sysreg(ICC_IAR1_EL1);

	/* The handler must not read its device, or an SGI's data, ahead of this. */
	__asm__ volatile("dsb sy" : : : "memory");
	return irq;
}

void gic_end(unsigned int irq)
{
	if (gic_is_v2())
		return gicv2_end(GICC_EOIR, irq);
	write_sysreg(ICC_EOIR1_EL1, irq);
	instruction_barrier();
}

void gic_deactivate(unsigned int irq)
{
	if (gic_is_v2())
		return gicv2_end(GICC_DIR, irq);
	write_sysreg(ICC_DIR_EL1, irq);
	instruction_barrier();
}

void irq_set_handler(irq_handler_t handler)
{
	__atomic_store_n(&irq_program_handler, handler, __ATOMIC_RELEASE);
}

void irq_init(irq_handler_t handler)
{
	irq_set_handler(handler);
	gic_init();
	enable_irqs();
}

void irq_stamp_entries(void)
{
	write_sysreg(VBAR_EL1, stamping_vectors);
	instruction_barrier();
}

void irq_dispatch(void)
{
	irq_handler_t handler = __atomic_load_n(&irq_first_handler, __ATOMIC_ACQUIRE);
	const struct cpu *cpu = this_cpu();
	unsigned int irq = gic_acknowledge();

	if (irq >= GIC_FIRST_SPECIAL && irq <= GIC_SPURIOUS)
		return;
	if (!handler)
		panic("Interrupt %u on CPU 0x%lx has no handler\n", irq, cpu_id());
	handler(irq);

	/* Or a stream of interrupts would pile frames on top of this one. */
	disable_irqs();
	if (cpu->gic.manual_eoi)
		return;
	gic_end(irq);
	if (cpu->gic.split_eoi)
		gic_deactivate(irq);
}

void irq_set_split_eoi(bool split)
{
	unsigned long flags = irqs_save();

	this_cpu()->gic.split_eoi = split;
	if (gic_is_v2())
		gicv2_split_eoi(split);
	else
		write_sysreg(ICC_CTLR_EL1, (read_sysreg(ICC_CTLR_EL1) & ~ICC_CTLR_EOIMODE) |
						   (split ? ICC_CTLR_EOIMODE : 0));
	instruction_barrier();
	irqs_restore(flags);
}

void irq_set_auto_eoi(bool automatic)
{
	this_cpu()->gic.manual_eoi = !automatic;
}

void irq_set_priority_mask(u8 mask)
{
	if (gic_is_v2())
		mmio_write32(gic_cpu_interface() + GICC_PMR, mask);
	else
		write_sysreg(ICC_PMR_EL1, mask);
	/* The redistributor may hold interrupts back until it learns of the new mask. */
	__asm__ volatile("dsb sy; isb" : : : "memory");
}

static bool in_redistributor(unsigned int irq)
{
	return irq < GIC_FIRST_SPI && !gic_is_v2();
}

static void *registers_of(unsigned int irq)
{
	if (irq >= GIC_FIRST_SPECIAL)
		panic("GIC: there is no interrupt %u\n", irq);
	return in_redistributor(irq) ? gic_redistributor() + GICR_SGI_BASE : gic_distributor();
}

static void write_bit(unsigned int array, unsigned int irq)
{
	/* The handler may run at once, on any CPU, and must find what was prepared for it. */
	__asm__ volatile("dmb oshst" : : : "memory");
	mmio_write32(registers_of(irq) + array + irq / 32 * 4, 1U << irq % 32);
}

static bool read_bit(unsigned int array, unsigned int irq)
{
	return mmio_read32(registers_of(irq) + array + irq / 32 * 4) & 1U << irq % 32;
}

void irq_enable(unsigned int irq)
{
	write_bit(GICD_ISENABLER, irq);
}

void irq_disable(unsigned int irq)
{
	write_bit(GICD_ICENABLER, irq);
	if (in_redistributor(irq))
		wait_for_clear(gic_redistributor() + GICR_CTLR, GICR_CTLR_RWP);
	else
		wait_for_clear(gic_distributor() + GICD_CTLR, GICD_CTLR_RWP);
}

void irq_set_pending(unsigned int irq)
{
	if (gic_is_v2() && irq < GIC_FIRST_PPI)
		irq_send_sgi(cpu_id(), irq);
	else
		write_bit(GICD_ISPENDR, irq);
}

void irq_clear_pending(unsigned int irq)
{
	if (gic_is_v2() && irq < GIC_FIRST_PPI)
		mmio_write8(gic_distributor() + GICD_CPENDSGIR + irq, 0xff);
	else
		write_bit(GICD_ICPENDR, irq);
}

bool irq_is_enabled(unsigned int irq)
{
	return read_bit(GICD_ISENABLER, irq);
}

bool irq_is_pending(unsigned int irq)
{
	return read_bit(GICD_ISPENDR, irq);
}

bool irq_is_active(unsigned int irq)
{
	return read_bit(GICD_ISACTIVER, irq);
}

void irq_set_priority(unsigned int irq, u8 priority)
{
	mmio_write8(registers_of(irq) + GICD_IPRIORITYR + irq, priority);
}

u8 irq_get_priority(unsigned int irq)
{
	return mmio_read8(registers_of(irq) + GICD_IPRIORITYR + irq);
}

void irq_set_edge_triggered(unsigned int irq, bool edge)
{
	static struct spinlock lock; /* sixteen interrupts share the register */
	void *reg = registers_of(irq) + GICD_ICFGR + irq / 16 * 4;
	u32 bit = 2U << irq % 16 * 2;
	unsigned long flags = irqs_save();

	spin_lock(&lock);
	mmio_write32(reg, (mmio_read32(reg) & ~bit) | (edge ? bit : 0));
	__asm__ volatile("dsb st" : : : "memory");
	spin_unlock(&lock);
	irqs_restore(flags);
}

void irq_route(unsigned int irq, unsigned long cpu)
{
	if (irq < GIC_FIRST_SPI)
		panic("GIC: interrupt %u is no SPI, and has no route\n", irq);
	if (gic_is_v2())
		mmio_write8(registers_of(irq) + GICD_ITARGETSR + irq, 1U << gic_interface_of(cpu));
	else
		mmio_write64(registers_of(irq) + GICD_IROUTER + irq * 8, cpu);
}

u64 gic_sgi_value(unsigned long cpu, unsigned int sgi)
{
	u64 aff0 = (u8)cpu, aff1 = (u8)(cpu >> 8), aff2 = (u8)(cpu >> 16), aff3 = (u8)(cpu >> 32);

	if (sgi >= GIC_FIRST_PPI)
		panic("GIC: interrupt %u is no SGI\n", sgi);
	if (gic_is_v2())
		return 0x10000U << gic_interface_of(cpu) | sgi;
	return aff3 << 48 | aff0 / 16 << 44 | aff2 << 32 | sgi << 24 | aff1 << 16 | 1U << aff0 % 16;
}

void gic_send_sgi_value(u64 value)
{
	/* Only a DSB orders stores before the write of a system register. */
	__asm__ volatile("dsb ishst" : : : "memory");
	if (gic_is_v2())
		mmio_write32(gic_distributor() + GICD_SGIR, value);
	else
		write_sysreg(ICC_SGI1R_EL1, value);
	instruction_barrier();
}

void irq_send_sgi(unsigned long cpu, unsigned int sgi)
{
	gic_send_sgi_value(gic_sgi_value(cpu, sgi));
}
