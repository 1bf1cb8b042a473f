// SPDX-License-Identifier: GPL-2.0-only
/* Slipping under Linux, and out again. */
#include "remap.h"
#include "vcpu.h"

#define MAX_ADDRESS_BITS 48 /* of four levels */

u32 tsc_khz, apic_khz;

static u32 num_joined, num_left;
static bool is_taken_over;

struct limits arch_limits(const struct jailhouse_system *config)
{
	struct limits limits = {
		.architecture = JAILHOUSE_X86,
		.irqchip_refusal = JAILHOUSE_DIAG_MEM_APIC,
		.address_bits = boot_info.address_bits,
		.cell_flags = JAILHOUSE_CELL_PC_PROFILE,
		.irqs_per_chip = JAILHOUSE_IOAPIC_IRQS,
		.last_irq = JAILHOUSE_IOAPIC_PINS - 1,
		.last_wired_irq = MAX_IRQS - 1,
		.num_colors = 1,
		.num_ports = NUM_PORTS,
		.has_only_direct_irqs = true,
		.keeps_cpu_0 = true,
		.starts_all_cpus = true,
		.hides_bus_errors = true,
		.implies_streams = true,
		.filters_messages = true,
	};

	ioapic_list(config, &limits);
	rdt_probe(&limits);
	return limits;
}

bool arch_setup(struct platform *platform, struct jailhouse_diag *why)
{
	tsc_khz = hypervisor.config->platform_info.x86.tsc_khz ?: boot_info.x86.tsc_khz;
	apic_khz = hypervisor.config->platform_info.x86.apic_khz ?: boot_info.x86.apic_khz;
	if (!tsc_khz)
		return REFUSE(why, NO_TSC);
	ports_setup(platform);
	reset_setup();
	return vcpu_setup(why) && rdt_setup(why) && screen_setup(why) &&
	       apic_setup(platform, why) && ioapic_setup(platform, why) &&
	       remap_setup(platform, why);
}

bool arch_cpu_setup(struct cpu *cpu, u64 hardware_id, struct jailhouse_diag *why)
{
	cpu->arch.vcpu_address = arch_virt_to_phys(cpu->arch.vcpu).raw;
	cpu->arch.fetcher.window = mmu_window(cpu->id);
	return apic_cpu_setup(cpu, hardware_id, why);
}

bool arch_cell_init(struct cell *cell, struct jailhouse_diag *why)
{
	if (cell->config.budget)
		return REFUSE(why, BUDGET_PMU);
	memset(cell->arch.trapped_ports, 0xff, sizeof(cell->arch.trapped_ports));
	if (!vcpu_cell_init(cell, why) || !msrs_cell_init(cell, why) ||
	    !pci_ports_cell_init(cell, why))
		return false;
	vapic_cell_init(cell);
	ioapic_cell_init(cell);
	remap_cell_init(cell);
	return true;
}

void arch_cell_update(struct cell *cell)
{
	ports_cell_update(cell);
	remap_cell_update(cell);
	ioapic_cell_update(cell);
	if (cell_is_root(cell))
		rdt_update();
}

void arch_cell_stop(struct cell *cell)
{
	ioapic_cell_stop(cell);
	cell->arch.pci_address = 0;
	cell->arch.num_mistakes = 0;
}

void arch_cell_describe(const struct cell *cell, struct jailhouse_comm_region *region)
{
	const struct jailhouse_system *config = hypervisor.config;

	region->pm_timer_address = config->platform_info.x86.pm_timer_address;
	region->tsc_khz = tsc_khz;
	region->apic_khz = apic_khz;
	for_each_cpu(cpu, cell)
		region->num_cpus++;
}

static long set_up(void)
{
	u64 pages;

	boot_info.address_bits = MIN(boot_info.address_bits, MAX_ADDRESS_BITS);
	if (hypervisor_probe(&boot_info)) {
		void *free = mmu_free_memory(&pages);

		if (hypervisor_setup(&boot_info, free, pages))
			return 0;
	}
	return diag_error(&boot_info.diag);
}

/* Linux has used the interrupt hardware since the setup, so the last CPU to come takes that over.
 */
static void join(struct cpu *self)
{
	apic_join(self);
	rdt_join(&self->arch.rdt);
	if (__atomic_add_fetch(&num_joined, 1, __ATOMIC_ACQ_REL) == hypervisor.num_cpus) {
		remap_join();
		ioapic_join();
		store_release(is_taken_over, true);
	}
	while (!load_acquire(is_taken_over))
		arch_relax();
	arch_cpu_resume(self);
}

void x86_enter(struct cpu *self, u64 step)
{
	host_save_linux(self);
	if (step == JAILHOUSE_ENTRY_SETUP) {
		mmu_bootstrap();
		host_build_idts();
	}
	host_load(self);
	if (step == JAILHOUSE_ENTRY_SETUP) {
		self->arch.gpr[RAX] = set_up();
		host_leave(self, false);
	}
	join(self);
	vcpu_join(self);
}

void arch_cpu_leave(struct cpu *self)
{
	if (!num_left++)
		ioapic_leave();
	rdt_leave(&self->arch.rdt);
	self->arch.is_leaving = self->arch.has_work = true;
}
