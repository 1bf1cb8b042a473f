// SPDX-License-Identifier: GPL-2.0-only
#include "core/management.h"
#include "core/pool.h"
#include "core/spares.h"

#define CELL_PAGES pages_for(sizeof(struct cell))

bool spares_init(struct cell *cell, struct jailhouse_diag *why)
{
	static const struct jailhouse_cell_desc nothing;

	cell->spare_limit = cell->config.spares->limit;
	if (hypervisor.spares)
		return true;
	hypervisor.spares = pool_alloc(CELL_PAGES, 1, why);
	if (!hypervisor.spares)
		return false;
	hypervisor.spares->id = OWNER_SPARE;
	hypervisor.spares->state = JAILHOUSE_CELL_SHUT_DOWN;
	hypervisor.spares->config =
		(struct config){ .limits = &hypervisor.limits, .desc = &nothing, .name = "spare" };
	return arch_cell_init(hypervisor.spares, why);
}

void spares_free(void)
{
	for_each_cell(cell)
		if (cell_has_spares(cell))
			return;
	pool_free(hypervisor.spares, CELL_PAGES);
	hypervisor.spares = NULL;
}

static void move(struct cpu *cpu, struct cell *cell, struct cell *to)
{
	cpu_move(cpu, to);
	arch_cell_update(cell);
	arch_cell_update(hypervisor.spares);
}

static bool has_spare(const struct cell *cell, u32 id)
{
	return config_is_spare(&cell->config, id) && hypervisor.cpus[id]->cell == cell;
}

void spares_take_back(struct cell *cell)
{
	for (u32 id = 0; id < JAILHOUSE_MAX_CPUS; id++)
		if (has_spare(cell, id))
			move(hypervisor.cpus[id], cell, hypervisor.spares);
}

void spares_describe(const struct cell *cell, struct jailhouse_elastic_info *info)
{
	info->spare_limit = cell->spare_limit;
	for_each_cpu(cpu, hypervisor.spares)
		bitmap_set(info->free_cpus, cpu->id);
}

static bool hold_both(struct cpu *self)
{
	struct jailhouse_diag unused;

	return cpus_hold(self, self->cell, &unused) && cpus_hold(self, hypervisor.spares, &unused);
}

static bool may_claim(const struct cell *cell, const struct cpu *wanted)
{
	u32 count = 0;

	for_each_cpu(cpu, cell)
		count += config_is_spare(&cell->config, cpu->id);
	return config_is_spare(&cell->config, wanted->id) && wanted->cell == hypervisor.spares &&
	       count < cell->spare_limit;
}

bool spares_claim(struct cpu *self, struct cpu *wanted)
{
	if (!management_try(FOR_CELL))
		return false;

	bool is_due = may_claim(self->cell, wanted), is_held = is_due && hold_both(self);

	if (is_held) {
		move(wanted, self->cell, self->cell);
		cpus_release(self);
	}
	management_end();
	return is_held || !is_due;
}

bool spares_hold(struct cpu *self)
{
	if (!management_try(FOR_CELL))
		return false;
	if (hold_both(self))
		return true;
	management_end();
	return false;
}

void spares_release(struct cpu *self)
{
	cpus_release(self);
	management_end();
}

void spares_power_off(struct cpu *self)
{
	if (!config_is_spare(&self->cell->config, self->id))
		return cpu_power_off(self);
	if (!spares_hold(self))
		return;
	move(self, self->cell, hypervisor.spares);
	spares_release(self);
	arch_cpu_park(self);
}
