// SPDX-License-Identifier: GPL-2.0-only
/* Slipping under Linux, and out again. */
#include "irq.h"
#include "sbi.h"

struct limits arch_limits(const struct jailhouse_system *config)
{
	return (struct limits){
		.architecture = JAILHOUSE_RISCV,
		.address_bits = boot_info.address_bits,
		.irqchips = { config->platform_info.riscv.irqchip_base },
		.irqs_per_chip = MAX_IRQS,
		.last_irq = MAX_IRQS - 1,
		.last_wired_irq = boot_info.riscv.num_sources,
		.num_colors = boot_info.num_colors,
		.has_only_direct_irqs = has_aia(),
		.filters_messages = true,
		.irqchip_refusal = JAILHOUSE_DIAG_MEM_HART_IRQCHIP,
		.cpu_pages = { has_aia() ? boot_info.riscv.files : NULL, PAGE_SIZE },
	};
}

bool arch_setup(struct platform *platform, struct jailhouse_diag *why)
{
	static const u32 needed[] = { SBI_TIME, SBI_IPI, SBI_RFENCE };
	const struct jailhouse_iommu *units = hypervisor.config->platform_info.iommu_units;

	if (boot_info.colors)
		return REFUSE(why, HYPERVISOR_UNCOLORED);
	for (u32 i = 0; i < ARRAY_SIZE(needed); i++)
		if (!board_has(needed[i]))
			return REFUSE(why, SBI_UNFIT, .values = { needed[i] });
	irq_setup(platform);
	for (u32 i = 0; i < JAILHOUSE_MAX_IOMMU_UNITS && units[i].base; i++)
		if (units[i].type == JAILHOUSE_IOMMU_RISCV &&
		    !(HAS_IOMMU ? iommu_setup(platform, i, why) : REFUSE(why, NO_IOMMU)))
			return false;
	return true;
}

bool arch_cpu_setup(struct cpu *cpu, u64 hart, UNUSED struct jailhouse_diag *why)
{
	cpu->arch.hart = hart;
	cpu->arch.index = boot_info.riscv.indexes[cpu->id];
	if (has_aia())
		cpu->arch.guest_file = (u32 *)(boot_info.riscv.files[cpu->id] + PAGE_SIZE);
	else
		plic_cpu_setup(cpu);
	return true;
}

static bool set_up(void)
{
	u64 free = pages_for((u64)(&boot_info + 1) + boot_info.config_size) * PAGE_SIZE;
	u64 end = boot_info.memory_start + boot_info.memory_size;

	return hypervisor_probe(&boot_info) &&
	       hypervisor_setup(&boot_info, (void *)free, (end - free) / PAGE_SIZE);
}

static void take_traps(struct cpu *self)
{
	csr_write(sscratch, self);
	csr_write(stvec, has_aia() ? aia_vector : plic_vector);
}

/* In its kernel, Linux keeps sscratch at 0. */
static __attribute__((noreturn)) void give_traps_back(struct cpu *self, u64 satp)
{
	csr_write(sscratch, 0);
	return_natively(self, satp);
}

void riscv_setup(struct cpu *self, u64 satp)
{
	take_traps(self);
	self->arch.x[A0] = set_up() ? 0 : diag_error(&boot_info.diag);
	give_traps_back(self, satp);
}

void riscv_join(struct cpu *self, u64 satp)
{
	take_traps(self);
	self->arch.native_sie = csr_read(sie);
	csr_write(VSSTATUS, csr_read(sstatus));
	csr_write(VSSCRATCH, 0);
	csr_write(VSATP, satp);
	hart_admit(self);
	csr_write(VSIE, self->arch.native_sie);
	/* An IPI may be on its way, and one too many does no harm. */
	csr_set(HVIP, GUESTS(self->arch.native_sie & IRQ_SOFTWARE));
	csr_clear(sip, IRQ_SOFTWARE);
	timer_join(self);
	irq_join(self);
	self->arch.x[A0] = 0;
}

static void leave(struct cpu *self)
{
	u64 enabled = csr_read(VSIE);

	irq_leave(self);
	timer_leave(self);
	csr_clear(sip, IRQ_SOFTWARE);
	csr_set(sip, enabled & IRQ_SOFTWARE);
	csr_write(VSIE, 0);
	csr_write(HVIP, 0);
	csr_write(HIDELEG, 0);
	csr_write(HEDELEG, 0);
	csr_write(HSTATUS, STATUS_XL64);
	csr_write(HGATP, 0);
	hfence_gvma();
	csr_write(sie, enabled | (self->arch.native_sie & IRQ_OVERFLOW));
	csr_write(sstatus, csr_read(VSSTATUS) & ~STATUS_SIE);
	give_traps_back(self, csr_read(VSATP));
}

void arch_cpu_leave(struct cpu *self)
{
	self->arch.after = leave;
}
