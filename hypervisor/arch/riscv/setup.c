// SPDX-License-Identifier: GPL-2.0-only
/* What the core asks of the port as it sets up. */
#include "irq.h"
#include "sbi.h"

struct limits arch_limits(const struct jailhouse_system *config)
{
	return (struct limits){
		.architecture = JAILHOUSE_RISCV,
		.address_bits = boot_info.address_bits,
		.cell_flags = JAILHOUSE_CELL_G_STAGE,
		.irqchips = { config->platform_info.riscv.irqchip_base },
		.irqs_per_chip = MAX_IRQS,
		.last_irq = MAX_IRQS - 1,
		.last_wired_irq = boot_info.riscv.num_sources,
		.num_colors = boot_info.num_colors,
		.has_only_direct_irqs = has_aia(),
		.filters_messages = true,
		.fence_entries = IS_MONITOR ? MAX(config->platform_info.riscv.pmp_entries, 1) : 0,
		.irqchip_refusal = JAILHOUSE_DIAG_MEM_HART_IRQCHIP,
		.cpu_pages = { has_aia() ? boot_info.riscv.files : NULL, PAGE_SIZE },
	};
}

bool arch_setup(struct platform *platform, struct jailhouse_diag *why)
{
	if (boot_info.colors)
		return REFUSE(why, HYPERVISOR_UNCOLORED);
	irq_setup(platform);
	return mode_setup(platform, why);
}

bool arch_cpu_setup(struct cpu *cpu, u64 hart, struct jailhouse_diag *why)
{
	cpu->arch.hart = hart;
	cpu->arch.index = boot_info.riscv.indexes[cpu->id];
	if (has_aia())
		cpu->arch.guest_file = (u32 *)(boot_info.riscv.files[cpu->id] + PAGE_SIZE);
	else
		plic_cpu_setup(cpu);
	return mode_cpu_setup(cpu, why);
}

bool set_up(u64 end)
{
	u64 free = pages_for((u64)(&boot_info + 1) + boot_info.config_size) * PAGE_SIZE;

	return hypervisor_probe(&boot_info) &&
	       hypervisor_setup(&boot_info, (void *)free, (end - free) / PAGE_SIZE);
}
