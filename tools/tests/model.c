// SPDX-License-Identifier: GPL-2.0-only
/* The firmware's model as a library, for tests to compare the checker with. */
#include <jailhouse/x86.h>

#include "model/plan.h"

static struct ledger ledger;
static struct limits limits;
static struct config configs[JAILHOUSE_MAX_CELLS];
static u8 descriptors[JAILHOUSE_MAX_CELLS][JAILHOUSE_CONFIG_MAX_SIZE];
static u32 num_cells;

static struct limits arm_limits(const struct jailhouse_system *system)
{
	return (struct limits){ .architecture = JAILHOUSE_ARM64,
				.address_bits = 48,
				.cell_flags = JAILHOUSE_CELL_AARCH32,
				.irqchips = { system->platform_info.arm.gicd_base },
				.irqs_per_chip = MAX_IRQS,
				.first_irq = 32,
				.last_irq = 1019,
				.num_colors = JAILHOUSE_MAX_COLORS,
				.has_direct_irqs = system->platform_info.arm.gic_version == 3 };
}

static struct platform arm_platform(const struct jailhouse_system *system, u64 num_cpus)
{
	const struct jailhouse_iommu *smmu = system->platform_info.iommu_units;
	struct platform platform = { .irqchips = { { limits.irqchips[0], 0x10000 },
						   { system->platform_info.arm.gicr_base,
						     num_cpus * 0x20000 } } };

	if (system->platform_info.arm.gic_version == 2)
		platform = (struct platform){
			.irqchips = { { limits.irqchips[0], 0x1000 },
				      { system->platform_info.arm.gicc_base, 0x2000 },
				      { system->platform_info.arm.gich_base, 0x2000 },
				      { system->platform_info.arm.gicv_base, 0x2000 } }
		};
	if (smmu->type == JAILHOUSE_IOMMU_SMMUV3) {
		platform.iommus[0] = (struct range){ smmu->base, smmu->size };
		limits.num_streams = 1 << 24;
	}
	return platform;
}

/* Intel's best, with two IOAPICs. */
static const struct limits pc_limits = {
	.architecture = JAILHOUSE_X86,
	.address_bits = 48,
	.cell_flags = JAILHOUSE_CELL_PC_PROFILE,
	.irqchips = { 0xfec00000, 0xfec01000 },
	.irqs_per_chip = JAILHOUSE_IOAPIC_IRQS,
	.last_irq = JAILHOUSE_IOAPIC_PINS - 1,
	.num_colors = 1,
	.num_ports = 0x10000,
	.num_ways = MAX_WAYS,
	.num_classes = MAX_CLASSES,
	.min_percent = 1,
	.has_only_direct_irqs = true,
	.keeps_cpu_0 = true,
	.implies_streams = true,
	.irqchip_refusal = JAILHOUSE_DIAG_MEM_APIC,
	.filters_messages = true,
};

static struct platform pc_platform(const struct jailhouse_system *system)
{
	static struct port_rule rules[] = {
		{ PIO_RANGE(0, 4), true },	  { PIO_RANGE(0xcf8, 8), true },
		{ PIO_RANGE(0, 0x20), false },	  { PIO_RANGE(0x81, 0xf), false },
		{ PIO_RANGE(0xc0, 0x20), false }, { PIO_RANGE(0x92, 1), false },
		{ PIO_RANGE(0xb2, 1), false },
	};
	const struct jailhouse_iommu *unit = system->platform_info.iommu_units;

	limits.num_streams = unit->base ? 0x10000 : 0;
	rules[0].ports.base = system->platform_info.x86.pm_timer_address;
	return (struct platform){ .irqchips = { { 0xfee00000, 0x100000 },
						{ limits.irqchips[0], 0x1000 },
						{ limits.irqchips[1], 0x1000 } },
				  .iommus = { { unit->base, unit->size } },
				  .port_rules = rules,
				  .num_port_rules = ARRAY_SIZE(rules) };
}

/* Each hart has one guest file, and the driver chooses the width by root's regions. */
static struct limits riscv_limits(const struct jailhouse_system *system)
{
	static u64 files[JAILHOUSE_MAX_CPUS];
	const struct jailhouse_memory *regions =
		(const void *)(system + 1) + system->root_cell.cpu_set_size;
	u64 imsic = system->platform_info.riscv.imsic_base;
	u32 address_bits = 41;

	for (u32 i = 0; i < system->root_cell.num_memory_regions; i++)
		if (regions[i].size && (regions[i].phys_start + regions[i].size - 1) >> 41)
			address_bits = 50;
	for (u32 cpu = 0; cpu < ARRAY_SIZE(files); cpu++)
		files[cpu] = imsic + cpu * 2 * PAGE_SIZE;
	return (struct limits){ .architecture = JAILHOUSE_RISCV,
				.address_bits = address_bits,
				.irqchips = { system->platform_info.riscv.irqchip_base },
				.irqs_per_chip = MAX_IRQS,
				.last_irq = MAX_IRQS - 1,
				.num_colors = JAILHOUSE_MAX_COLORS,
				.has_only_direct_irqs = imsic,
				.filters_messages = true,
				.irqchip_refusal = JAILHOUSE_DIAG_MEM_HART_IRQCHIP,
				.cpu_pages = { imsic ? files : NULL, PAGE_SIZE } };
}

static struct platform riscv_platform(const struct jailhouse_system *system)
{
	const struct jailhouse_iommu *unit = system->platform_info.iommu_units;
	typeof(system->platform_info.riscv) chips = system->platform_info.riscv;
	struct platform platform = { .irqchips = { { chips.irqchip_base, chips.irqchip_size },
						   { chips.imsic_base, chips.imsic_size } } };

	if (unit->type == JAILHOUSE_IOMMU_RISCV) {
		platform.iommus[0] = (struct range){ unit->base, PAGE_SIZE };
		limits.num_streams = 0x10000;
	}
	return platform;
}

/* On a machine that has root's CPUs, and whose Linux uses no RAM. */
bool model_enable(const struct jailhouse_system *system, u64 size, struct jailhouse_diag *why)
{
	static struct jailhouse_boot boot;
	bool is_pc = system->architecture == JAILHOUSE_X86;
	bool is_riscv = system->architecture == JAILHOUSE_RISCV;
	struct range ecam = { system->platform_info.pci_mmconfig_base, 0 };
	struct config root;
	u64 num_cpus = 0;

	limits = is_pc ? pc_limits : is_riscv ? riscv_limits(system) : arm_limits(system);
	if (ecam.start)
		ecam.size = (system->platform_info.pci_mmconfig_end_bus + 1) << 20;
	limits.ecam_size = ecam.size;
	limits.real_ecam = system->platform_info.pci_is_virtual ? 0 : ecam.start;
	if (!config_parse_system(&root, system, size, &limits, why))
		return false;

	boot.address_bits = limits.address_bits;
	boot.memory_start = system->hypervisor_memory.phys_start;
	boot.memory_size = system->hypervisor_memory.size;
	for (u32 i = 0; i < ARRAY_SIZE(root.cpus); i++) {
		boot.online_cpus[i] = root.cpus[i];
		num_cpus += __builtin_popcountll(root.cpus[i]);
	}

	struct platform platform = is_pc      ? pc_platform(system)
				   : is_riscv ? riscv_platform(system)
					      : arm_platform(system, num_cpus);

	platform.ecam = ecam;
	platform.ecam_is_real = limits.real_ecam;
	num_cells = 1;
	return plan_boot(&ledger, &root, &boot, &platform, why);
}

bool model_create(const void *descriptor, u64 size, struct jailhouse_diag *why)
{
	struct jailhouse_cell_desc *copy = (void *)descriptors[num_cells];
	struct config *config = &configs[num_cells], *partner = NULL;

	memcpy(copy, descriptor, MIN(size, JAILHOUSE_CONFIG_MAX_SIZE));
	copy->id = num_cells;
	if (!config_parse_cell(config, copy, size, &limits, why))
		return false;
	for (u32 id = 1; id < num_cells; id++)
		if (configs_are_partners(config, &configs[id]))
			partner = &configs[id];
	return plan_create(&ledger, config, num_cells++, partner, why);
}
