/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of the whole system. */
#ifndef CORE_HYPERVISOR_H
#define CORE_HYPERVISOR_H

#include "core/cell.h"
#include "core/cpu.h"

struct hypervisor {
	/* Fixed after setup. */
	const struct jailhouse_boot *boot;
	const struct jailhouse_system *config;
	struct limits limits;
	struct platform platform;
	struct cpu *cpus[JAILHOUSE_MAX_CPUS]; /* NULL unless in the system config */
	u32 num_cpus;

	deadline_t roots_turn; /* until then, other cells leave the lock alone */
	bool is_locked_by_cell;
	u32 num_failovers; /* that wait for the lock */
	u64 num_events;

	/* Held by whoever manages cells, never across a return to the guest. Guards the rest. */
	struct lock lock;
	/* These change only while root's CPUs are held, so those need no lock to find a cell. */
	struct cell *cells[JAILHOUSE_MAX_CELLS];
	struct cell *spares; /* see spares.h */
	u32 num_cells;
	u64 num_created;
	bool leaving; /* the first CPU has returned to native Linux */

	/* ledgers[generation % 2] is in force, and is never written. The other is for planning. */
	u64 generation;
	struct ledger ledgers[2];
};

extern struct hypervisor hypervisor;

#define for_each_cell(each) \
	for (struct cell *each = cell_from(0); each; each = cell_from(each->id + 1))

static inline struct cell *cell_from(u32 id)
{
	while (id < JAILHOUSE_MAX_CELLS && !hypervisor.cells[id])
		id++;
	return id < JAILHOUSE_MAX_CELLS ? hypervisor.cells[id] : NULL;
}

static inline struct cell *root_cell(void)
{
	return hypervisor.cells[JAILHOUSE_ROOT_CELL];
}

static inline const struct ledger *ledger_of(u64 generation)
{
	return &hypervisor.ledgers[generation % 2];
}

/* Needs hypervisor.lock. Without it, check afterwards that the generation has not changed. */
static inline const struct ledger *ledger_now(void)
{
	return ledger_of(hypervisor.generation);
}

/*
 * Setup has two steps, between which the port may take pages for itself. The first checks the
 * system config, which lies behind boot, and the machine. The second builds the root cell from the
 * free pages. After a refusal, boot->diag says why and the firmware must be loaded afresh.
 */
bool hypervisor_probe(struct jailhouse_boot *boot);
bool hypervisor_setup(struct jailhouse_boot *boot, void *free, u64 free_pages);

#endif
