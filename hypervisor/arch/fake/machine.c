// SPDX-License-Identifier: GPL-2.0-only
/* Setup, and an interrupt controller that only knows who owns what. */
#include "fake.h"

u8 fake_irq_owners[MAX_IRQS];
struct fake_irq fake_irqs[MAX_IRQS];

static bool booted;

u32 fake_num_ports;
bool fake_has_cpu_pages;

struct limits arch_limits(const struct jailhouse_system *config)
{
	static u64 pages[JAILHOUSE_MAX_CPUS];

	for (u32 cpu = 0; cpu < ARRAY_SIZE(pages); cpu++)
		pages[cpu] = FAKE_CPU_PAGE(cpu);
	return (struct limits){
		.architecture = JAILHOUSE_ARM64,
		.address_bits = hypervisor.boot->address_bits,
		.cell_flags = FAKE_CELL_FLAGS,
		.irqchips = { config->platform_info.arm.gicd_base },
		.irqs_per_chip = MAX_IRQS,
		.first_irq = FAKE_FIRST_IRQ,
		.last_irq = FAKE_LAST_IRQ,
		.last_wired_irq = FAKE_LAST_WIRED_IRQ,
		.num_colors = hypervisor.boot->num_colors,
		.num_ports = fake_num_ports,
		.has_direct_irqs = true,
		.executes_any_ram = true,
		.cpu_pages = { fake_has_cpu_pages ? pages : NULL, PAGE_SIZE },
	};
}

bool arch_setup(struct platform *platform, struct jailhouse_diag *why)
{
	struct range *next_chip = &platform->irqchips[1];

	if (hypervisor.limits.irqchips[0] != FAKE_IRQCHIP)
		return REFUSE(why, GIC_DISTRIBUTOR, .values = { hypervisor.limits.irqchips[0] });
	platform->irqchips[0] = (struct range){ FAKE_IRQCHIP, FAKE_IRQCHIP_SIZE };
	if (fake_has_cpu_pages)
		*next_chip++ =
			(struct range){ FAKE_CPU_PAGE(0), 2 * PAGE_SIZE * JAILHOUSE_MAX_CPUS };

	const struct jailhouse_iommu *unit = hypervisor.config->platform_info.iommu_units;

	if (unit->type != JAILHOUSE_IOMMU_SMMUV3 && unit->type != JAILHOUSE_IOMMU_INTEL)
		return true;
	hypervisor.limits.implies_streams = unit->type == JAILHOUSE_IOMMU_INTEL;
	hypervisor.limits.filters_messages = unit->type == JAILHOUSE_IOMMU_INTEL;
	platform->iommus[0] = (struct range){ unit->base, unit->size };
	*next_chip = (struct range){ FAKE_DOORBELL, PAGE_SIZE };
	hypervisor.limits.num_streams = FAKE_NUM_STREAMS;
	hypervisor.limits.dma_bits = 39;
	hypervisor.limits.dma_needs_no_break = one_in(2);
	hypervisor.limits.doorbell =
		(struct stand_in){ GPA(FAKE_DOORBELL), PA(FAKE_DOORBELL), PAGE_SIZE, false, 0 };
	return true;
}

bool arch_cpu_setup(struct cpu *cpu, u64 hardware_id, struct jailhouse_diag *why)
{
	cpu->arch.hardware_id = hardware_id;
	return hardware_id != ~0ULL ||
	       REFUSE(why, GIC_REDISTRIBUTOR, .values = { FAKE_IRQCHIP, cpu->id });
}

bool fake_boot(const struct jailhouse_boot *boot, const void *config, struct jailhouse_diag *why)
{
	struct jailhouse_boot *copy =
		fake_add_hypervisor_memory(boot->memory_start, boot->memory_size);
	u64 pages = fake_color_hypervisor_memory(boot->colors ?: ~0ULL);
	u64 used = pages_for(sizeof(*boot) + boot->config_size);

	EXPECT(used < pages);
	memset(fake_irq_owners, OWNER_NOBODY, sizeof(fake_irq_owners));
	*copy = *boot;
	memcpy(copy + 1, config, boot->config_size);

	booted = hypervisor_probe(copy) &&
		 hypervisor_setup(copy, (u8 *)copy + used * PAGE_SIZE, pages - used);
	*why = copy->diag;
	if (!booted)
		return false;
	for_each_cpu(cpu, root_cell())
		fake_cpu_join(cpu->id);
	fake_tlb_check();
	return true;
}

bool fake_is_booted(void)
{
	return booted;
}

static void expect_suspended(const struct cell *cell)
{
	if (booted && cell)
		for_each_cpu(cpu, cell)
			EXPECT(fake_cpus[cpu->id].suspended);
}

void arch_irq_move(u32 irq, struct cell *from, struct cell *to)
{
	EXPECT(irq >= FAKE_FIRST_IRQ && irq <= FAKE_LAST_IRQ && from != to);
	EXPECT(fake_irq_owners[irq] == (from ? from->id : OWNER_NOBODY));
	expect_suspended(from);
	expect_suspended(to);
	fake_irq_owners[irq] = to ? to->id : OWNER_NOBODY;
}

bool arch_cell_has_irq(const struct cell *cell, u32 irq)
{
	return irq <= FAKE_LAST_WIRED_IRQ && fake_irq_owners[irq] == cell->id;
}

u32 arch_irq_of_message(const struct cell *cell, UNUSED u16 bdf, UNUSED u64 address, u32 data)
{
	return arch_cell_has_irq(cell, data) ? data : 0;
}

void arch_irq_raise(u32 irq)
{
	EXPECT(irq >= FAKE_FIRST_IRQ && irq <= FAKE_LAST_WIRED_IRQ);
	fake_irqs[irq].raised++;
	fake_irqs[irq].pending = true;
	fake_irqs[irq].raised_for = fake_irq_owners[irq];
}

void arch_irq_lower(u32 irq)
{
	fake_irqs[irq].pending = false;
}

static int irqchip_access(struct cpu *self, struct mmio *access, u64 offset)
{
	(void)self;
	if (!access->is_write)
		access->value = FAKE_IRQCHIP_READS + offset;
	return MMIO_DONE;
}

bool arch_cell_init(struct cell *cell, struct jailhouse_diag *why)
{
	(void)why;
	EXPECT(!cell->first_cpu);
	mmio_register(cell, GPA(FAKE_IRQCHIP), FAKE_IRQCHIP_SIZE, irqchip_access, NULL);
	return true;
}

void arch_cell_update(struct cell *cell)
{
	expect_suspended(cell);
	cell->arch.num_cpus = 0;
	for_each_cpu(cpu, cell)
		cell->arch.num_cpus++;
}

void arch_cell_stop(struct cell *cell)
{
	expect_suspended(cell);
	cell->arch.stops++;
}

void arch_cell_describe(const struct cell *cell, struct jailhouse_comm_region *region)
{
	region->gicd_base = FAKE_IRQCHIP;
	region->vpci_irq_base = cell->config.desc->vpci_irq_base;
}
