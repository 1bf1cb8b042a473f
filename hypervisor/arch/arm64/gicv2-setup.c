// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a GICv2, taking it over from Linux, and giving it back.
 *
 * We use only what means the same with and without the security extensions: bit 0 of a control
 * register enables the group that Linux has, and bit 9 splits that group's EOI.
 */
#include "arm64.h"
#include "gic.h"

#define GICD_PIDR2 0x0fe8
#define GICC_IIDR  0x00fc

#define CTLR_ENABLE  BIT(0)
#define CTLR_EOIMODE BIT(9)
#define CTLR_CARRIED (CTLR_ENABLE | CTLR_EOIMODE) /* GICH_VMCR has them in the same place */

#define VTR_LIST_REGISTERS 0x3f
#define VTR_FIVE_BITS	   0x90000000 /* of priority and of pre-emption, as in every GICv2 */

#define WIDE_STRIDE 0x10000

#define IIDR_OF_QEMU 0x0002043b
#define TICK_MS	     4

extern const u8 gicv2_vectors[];

struct gicv2 gicv2;

static bool reads_as(u64 page, u32 offset, u32 mask, u32 expected)
{
	u32 value;

	return !page_offset(page) && mmu_try_read(page + offset, &value) &&
	       (value & mask) == expected;
}

static bool is_cpu_interface(u64 page)
{
	return reads_as(page, GICC_IIDR, 0xf << 16, 2 << 16);
}

static bool is_enabled(u64 page)
{
	return reads_as(page, 0, CTLR_ENABLE, CTLR_ENABLE);
}

/* It is, if it shows what we write to GICH_VMCR. */
static bool is_virtual_interface(u64 page)
{
	bool follows = is_cpu_interface(page);

	for (u32 mask = 0xa8; follows && mask; mask = mask << 1 & 0xff) {
		gicv2_write(GICH_VMCR, mask << VMCR_VPMR_SHIFT);
		dsb(sy);
		follows = reads_as(page, GICC_PMR, PRIORITY_MASK, mask);
	}
	gicv2_write(GICH_VMCR, 0);
	return follows;
}

/* Looks for a copy of the CPU interface's first page, next to it in the same 64 KiB. */
static u64 measure_stride(u64 gicc_base)
{
	bool is_last = (gicc_base + PAGE_SIZE) % WIDE_STRIDE == 0;

	return is_cpu_interface(is_last ? gicc_base - PAGE_SIZE : gicc_base + PAGE_SIZE)
		       ? WIDE_STRIDE
		       : PAGE_SIZE;
}

static struct range with_copies(u64 base, u32 pages)
{
	return (struct range){ base & -gicv2.stride, pages * gicv2.stride };
}

bool gicv2_setup(struct platform *platform, struct jailhouse_diag *why)
{
	u64 gicd_base = hypervisor.config->platform_info.arm.gicd_base;
	u64 gicc_base = hypervisor.config->platform_info.arm.gicc_base;
	u64 gich_base = hypervisor.config->platform_info.arm.gich_base;
	u64 gicv_base = hypervisor.config->platform_info.arm.gicv_base;

	if (!reads_as(gicd_base, GICD_PIDR2, 0xf0, 0x20) || !is_enabled(gicd_base))
		return REFUSE(why, GIC_DISTRIBUTOR, .values = { gicd_base });
	if (!is_cpu_interface(gicc_base) || !is_enabled(gicc_base))
		return REFUSE(why, GIC_CPU_INTERFACE, .values = { gicc_base });
	if (!reads_as(gich_base, GICH_VTR - GICH_HCR, ~VTR_LIST_REGISTERS, VTR_FIVE_BITS))
		return REFUSE(why, GIC_VIRTUAL_CONTROL, .values = { gich_base });

	gicv2.stride = measure_stride(gicc_base);
	gic.distributor = mmu_map_device(PA(gicd_base), PAGE_SIZE, why);
	gicv2.interface = mmu_map_device(PA(gicc_base | (gicv2.stride - PAGE_SIZE)), GICH_HCR, why);
	if (!gic.distributor || !gicv2.interface || !mmu_map_device(PA(gich_base), PAGE_SIZE, why))
		return false;
	if ((gicv2_read(GICH_VTR) & VTR_LIST_REGISTERS) + 1 < NUM_LRS)
		return REFUSE(why, GIC_VERSION, .values = { 2 });
	if (!is_virtual_interface(gicv_base))
		return REFUSE(why, GIC_VIRTUAL_INTERFACE, .values = { gicv_base });

	platform->irqchips[0] = with_copies(gicd_base, 1);
	platform->irqchips[1] = with_copies(gicc_base, 2);
	/* A GIC-400 has the controls of all CPUs in the second page. */
	platform->irqchips[2] = with_copies(gich_base, 2);
	platform->irqchips[3] = with_copies(gicv_base, 2);
	hypervisor.limits.stand_in =
		(struct stand_in){ GPA(platform->irqchips[1].start),
				   PA(platform->irqchips[3].start), gicv2.stride, false, 0 };
	if (gicv2_read(GICC_IIDR) == IIDR_OF_QEMU)
		gic.own_ppis |= bit_of(EL2_TIMER_IRQ);
	return true;
}

/*
 * When a guest deactivates an interrupt that is pending again, QEMU does not signal it until
 * something else happens at the GIC, on any CPU. So there, a timer ticks on root's CPUs.
 */
u64 gicv2_next_tick(void)
{
	return gic.own_ppis & bit_of(EL2_TIMER_IRQ) ? deadline_in_ms(TICK_MS).ticks : 0;
}

static void clear_pending_sgis(void)
{
	for (u32 sgi = 0; sgi < NUM_SGIS; sgi += 4)
		io_write32(gic.distributor + GICD_CPENDSGIR + sgi, ~0U);
}

void gicv2_join(struct cpu *self)
{
	struct arch_cpu *arch = &self->arch;
	u32 control = gicv2_read(GICC_CTLR);

	/* A GIC for one CPU leaves ITARGETSR at 0. */
	arch->interface = io_read(gic.distributor + GICD_ITARGETSR + SGI_MAIL, 1) ?: 1;
	arch->sgi_source = __builtin_ctz(arch->interface) << GICV2_SOURCE_SHIFT;
	arch->gicv2_interface = gicv2.interface;
	arch->distributor_page = hypervisor.config->platform_info.arm.gicd_base >> PAGE_SHIFT << 4;
	gicv2.cpus[__builtin_ctz(arch->interface)] = self;
	__atomic_fetch_or(&self->cell->arch.interfaces, arch->interface, __ATOMIC_RELAXED);

	/* Linux may have moved interrupts since the setup. */
	for (u32 irq = FIRST_SPI; self == self->cell->first_cpu && irq < gic.num_irqs; irq++)
		gicv2.targets[irq] = io_read(gic.distributor + GICD_ITARGETSR + irq, 1);

	arch->sgis_enabled = SGI_BITS;
	for (u32 sgi = 0; sgi < NUM_SGIS; sgi++)
		arch->mail[sgi] = io_read(gic.distributor + GICD_SPENDSGIR + sgi, 1);
	clear_pending_sgis();

	gicv2_write(GICH_VMCR, (control & CTLR_CARRIED) | (gicv2_read(GICC_PMR) & PRIORITY_MASK)
								  << VMCR_VPMR_SHIFT);
	gicv2_write(GICC_CTLR, control | CTLR_CARRIED);
	gicv2_write(GICC_PMR, 0xff);
	write_sysreg(vbar_el2, gicv2_vectors);
	gic_rest_timer(self);
}

void gicv2_leave(struct cpu *self)
{
	u32 vmcr = gicv2_read(GICH_VMCR);

	write_sysreg(cnthp_ctl_el2, 0);
	clear_pending_sgis();
	for (u32 sgi = 0; sgi < NUM_SGIS; sgi++)
		if (self->arch.mail[sgi])
			io_write(gic.distributor + GICD_SPENDSGIR + sgi, 1, self->arch.mail[sgi]);

	gicv2_write(GICC_CTLR, (gicv2_read(GICC_CTLR) & ~CTLR_CARRIED) | (vmcr & CTLR_CARRIED));
	gicv2_write(GICC_PMR, vmcr >> VMCR_VPMR_SHIFT & PRIORITY_MASK);
	/* Or the next setup could take the virtual interface for the physical one. */
	gicv2_write(GICH_VMCR, 0);
	dsb(sy);
}
