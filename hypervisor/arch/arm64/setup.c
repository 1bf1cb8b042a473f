// SPDX-License-Identifier: GPL-2.0-only
/* Slipping under Linux, and out again. */
#include "arm64.h"
#include "gic.h"

struct limits arch_limits(const struct jailhouse_system *config)
{
	return (struct limits){
		.architecture = JAILHOUSE_ARM64,
		.address_bits = boot_info.address_bits,
		.cell_flags = JAILHOUSE_CELL_AARCH32, /* until a CPU joins that lacks it */
		.irqchips = { config->platform_info.arm.gicd_base },
		.irqs_per_chip = MAX_IRQS,
		.first_irq = FIRST_SPI,
		.last_irq = FIRST_SPECIAL_INTID - 1,
		.num_colors = boot_info.num_colors,
		.executes_any_ram = true,
		.has_direct_irqs = HAS_DIRECT_IRQ && config->platform_info.arm.gic_version == 3,
	};
}

bool arch_setup(struct platform *platform, struct jailhouse_diag *why)
{
	const struct jailhouse_iommu *units = hypervisor.config->platform_info.iommu_units;

	if (!gic_setup(platform, why))
		return false;
	for (u32 i = 0; i < JAILHOUSE_MAX_IOMMU_UNITS && units[i].base; i++)
		if (units[i].type == JAILHOUSE_IOMMU_SMMUV3 &&
		    !(HAS_IOMMU ? smmu_setup(platform, i, why) : REFUSE(why, NO_IOMMU)))
			return false;
	return true;
}

struct msi_route *arch_msi_prepare(struct cell *cell, u32 device_id, UNUSED u32 num_slots,
				   struct jailhouse_diag *why)
{
	if (has_its() && its.first_own_lpi)
		return its_prepare(cell, device_id, why);
	REFUSE(why, MSI_NO_ITS);
	return NULL;
}

void arch_msi_connect(struct msi_route *route, bool is_connected)
{
	if (HAS_ITS)
		its_connect(route, is_connected);
}

void arch_msi_free(struct msi_route *route)
{
	if (HAS_ITS)
		its_free(route);
}

u64 arch_msi_address(void)
{
	return boot_info.its.address + GITS_TRANSLATER;
}

bool arch_cell_init(struct cell *cell, struct jailhouse_diag *why)
{
	gic_cell_init(cell);
	if (HAS_RECOVERY && !cell_is_direct(cell) &&
	    (cell_is_root(cell) || cell->config.watchdog || cell->config.recovery))
		cell->arch.own_ppis |= bit_of(EL2_TIMER_IRQ);
	if (!cell->config.budget)
		return true;
	return HAS_BUDGET ? budget_cell_init(cell, why) : REFUSE(why, BUDGET_PMU);
}

long arm64_setup(void)
{
	u64 pages;

	if (hypervisor_probe(&boot_info)) {
		void *free = mmu_free_memory(&pages);

		if (hypervisor_setup(&boot_info, free, pages))
			return 0;
	}
	own_memory_report();
	return diag_error(&boot_info.diag);
}

void arm64_join(struct cpu *self, u64 native_vbar, u64 native_sctlr)
{
	self->arch.native.vbar = native_vbar;
	self->arch.native.sctlr = native_sctlr;
	if (!HAS_AARCH32 || !aarch32_exists())
		__atomic_fetch_and(&hypervisor.limits.cell_flags, ~JAILHOUSE_CELL_AARCH32,
				   __ATOMIC_RELAXED);
	cpu_save_native(self);
	gic_join(self);
	if (HAS_BUDGET)
		budget_join(self);
	cpu_set_traps(self);
	mmu_load_stage2(self->cell);
}

void arch_cpu_leave(struct cpu *self)
{
	if (cell_has_budget(self->cell))
		budget_leave(self);
	gic_leave(self);
	own_memory_report();
	cpu_restore_native(self);
	write_sysreg(vttbr_el2, 0);
	isb();
	tlbi(alle1);
	dsb(nsh);
	self->arch.after = AFTER_LEAVE;
}
