// SPDX-License-Identifier: GPL-2.0-only
/* What the core asks about interrupts, for either kind of controller. */
#include "core/pool.h"
#include "irq.h"

/* What arch_irq_raise() takes for a message: this, the CPU and the identity. */
#define MESSAGE BIT(31)

static const struct irqchip *chip;
static struct lock handover_lock;
static bool is_adopted;

void irq_setup(struct platform *platform)
{
	const struct jailhouse_system *config = hypervisor.config;

	platform->irqchips[0] = (struct range){ config->platform_info.riscv.irqchip_base,
						config->platform_info.riscv.irqchip_size };
	platform->irqchips[1] = (struct range){ config->platform_info.riscv.imsic_base,
						config->platform_info.riscv.imsic_size };
	chip = has_aia() ? &aplic : &plic;
	if (has_aia())
		aplic_setup();
}

static void hand_over(bool adopt, void (*for_all)(void))
{
	lock_take(&handover_lock);
	if (is_adopted != adopt)
		for_all();
	is_adopted = adopt;
	fence(iorw, iorw);
	lock_give(&handover_lock);
}

void irq_join(struct cpu *self)
{
	hand_over(true, chip->adopt);
	chip->join(self);
}

void irq_leave(struct cpu *self)
{
	hand_over(false, chip->give_back);
	chip->leave(self);
}

static int chip_access(struct cpu *self, struct mmio *access, u64 offset)
{
	if (access->size != 4)
		return JAILHOUSE_FAULT_WIDTH;
	return ((mmio_handler_t *)access->context)(self, access, offset);
}

bool arch_cell_init(struct cell *cell, struct jailhouse_diag *why)
{
	const struct range *ranges = hypervisor.platform.irqchips;

	mmio_register(cell, GPA(ranges[0].start), ranges[0].size, chip_access, chip->access);
	if (has_aia())
		mmio_register(cell, GPA(ranges[1].start), ranges[1].size, chip_access,
			      imsic_access);
	return (!cell->config.budget || REFUSE(why, BUDGET_PMU)) && mode_cell_init(cell, why);
}

void arch_irq_move(u32 irq, struct cell *from, struct cell *to)
{
	if (!irq || irq > boot_info.riscv.num_sources)
		return;
	if (from)
		from->arch.sources[irq / 32] &= ~bit_of(irq);
	if (is_adopted)
		chip->quiet(irq);
	if (to)
		to->arch.sources[irq / 32] |= bit_of(irq);
}

/* A source may have come, or a hart that it was aimed at gone. */
void arch_cell_update(struct cell *cell)
{
	for_each_source(irq) if (is_adopted && owns_source(cell, irq)) chip->apply(cell, irq);
}

void arch_cell_stop(struct cell *cell)
{
	cell->arch.is_domain_on = false;
	for_each_source(irq)
	{
		if (owns_source(cell, irq)) {
			chip->quiet(irq);
			chip->apply(cell, irq);
		}
	}
}

bool arch_cell_has_irq(const struct cell *cell, u32 irq)
{
	return owns_source(cell, irq);
}

void arch_irq_raise(u32 irq)
{
	fence(w, ow);
	if (irq & MESSAGE)
		io_write32(hypervisor.cpus[(u8)(irq >> IMSIC_ID_BITS)]->arch.guest_file,
			   irq % BIT(IMSIC_ID_BITS));
	else if (has_aia())
		aplic_raise(irq);
	else
		plic_raise(irq);
}

void arch_irq_lower(u32 irq)
{
	has_aia() ? aplic_lower(irq) : plic_lower(irq);
}

static const struct cpu *message_target(const struct cell *cell, u64 address, u32 data)
{
	return has_aia() && data && data <= boot_info.riscv.num_ids ? imsic_hart_at(cell, address)
								    : NULL;
}

/* What this returns is kept, and a spare hart may meanwhile go to another cell. */
u32 arch_irq_of_message(const struct cell *cell, UNUSED u16 bdf, u64 address, u32 data)
{
	const struct cpu *cpu = message_target(cell, address, data);

	return cpu && !config_is_spare(&cell->config, cpu->id)
		       ? MESSAGE | cpu->id << IMSIC_ID_BITS | data
		       : 0;
}

struct msi_route {
	const struct cell *cell;
	bool is_translated;
};

struct msi_route *arch_msi_prepare(struct cell *cell, u32 stream, UNUSED u32 num_slots,
				   struct jailhouse_diag *why)
{
	struct msi_route *route = pool_alloc(1, 1, why);

	if (route)
		*route = (struct msi_route){ cell, config_has_stream(&cell->config, stream) };
	return route;
}

void arch_msi_connect(UNUSED struct msi_route *route, UNUSED bool is_connected)
{
}

void arch_msi_free(struct msi_route *route)
{
	pool_free(route, 1);
}

u64 arch_msi_address(void)
{
	return 0;
}

/* Behind an IOMMU, the device finds the guest file where the cell does. */
bool arch_msi_translate(struct msi_route *route, UNUSED u32 slot, u64 *address, u32 *data)
{
	const struct cpu *cpu = has_aia() ? imsic_hart_at(route->cell, *address) : NULL;

	if (!cpu || *data > boot_info.riscv.num_ids ||
	    config_is_spare(&route->cell->config, cpu->id))
		return false;
	if (!route->is_translated)
		*address = (u64)cpu->arch.guest_file;
	return true;
}

void arch_cell_describe(const struct cell *cell, struct jailhouse_comm_region *region)
{
	const struct jailhouse_boot_riscv *board = &boot_info.riscv;
	const struct range *ranges = hypervisor.platform.irqchips;
	struct jailhouse_comm_hart *harts = (void *)((u8 *)region + JAILHOUSE_COMM_HARTS_OFFSET);
	u16 count = 0;

	for (u32 id = 0; id < JAILHOUSE_MAX_CPUS; id++)
		if (bitmap_test(cell->config.cpus, id))
			harts[count++] = (struct jailhouse_comm_hart){
				boot_info.cpu_ids[id], id, board->indexes[id],
				(board->files[id] - ranges[1].start) / PAGE_SIZE
			};
	region->riscv = (typeof(region->riscv)){
		count,		 board->num_sources, board->num_ids,	board->cache_block,
		ranges[0].start, ranges[1].start,    board->ticks_per_s
	};
	region->vpci_irq_base = cell->config.desc->vpci_irq_base;
	if (boot_info.flags & JAILHOUSE_BOOT_SSTC)
		region->flags |= JAILHOUSE_COMM_FLAG_SSTC;
}
