// SPDX-License-Identifier: GPL-2.0-only
#include "core/frames.h"
#include "core/memory.h"
#include "core/paging.h"
#include "core/snapshot.h"
#include "core/spares.h"

#define CELL_PAGES pages_for(sizeof(struct cell))

static bool check_takeover_irq(const struct cell *cell, struct jailhouse_diag *why)
{
	const struct jailhouse_partner_record *record = cell->config.partner_record;

	return !record || record->irq <= hypervisor.limits.last_wired_irq ||
	       REFUSE(why, PARTNER_IRQ, .values = { record->irq });
}

static bool create_devices(struct cell *cell, struct jailhouse_diag *why)
{
	if (!check_takeover_irq(cell, why) || !arch_cell_init(cell, why))
		return false;
	for_each_device_kind(kind)
		if (!kind->create(cell, why))
			return false;
	return true;
}

/* Behind a fence, it is in the cell's own RAM. */
static bool owns_comm_page(const struct cell *cell)
{
	return config_is_fenced(&cell->config) && !cell_is_root(cell) &&
	       config_comm_region(&cell->config);
}

static void *find_comm_page(const struct cell *cell, struct jailhouse_diag *why)
{
	if (!owns_comm_page(cell))
		return pool_alloc(1, 1, why);

	const struct jailhouse_memory *region = config_comm_region(&cell->config);

	if (memory_answers(PA(region->virt_start)))
		return arch_phys_to_virt(PA(region->virt_start));
	REFUSE(why, FENCE_COMM_REGION, .item = region - cell->config.regions,
	       .values = { region->virt_start });
	return NULL;
}

struct cell *cell_new(u32 id, const struct config *config, struct jailhouse_diag *why)
{
	struct cell *cell = pool_alloc(CELL_PAGES, 1, why);

	if (!cell)
		return NULL;
	cell->id = id;
	cell->config = *config;
	cell->state = JAILHOUSE_CELL_SHUT_DOWN;
	cell->comm_region = find_comm_page(cell, why);
	if (cell->comm_region && paging_init(cell, why) && create_devices(cell, why) &&
	    (!cell_is_pooled(cell) || frames_init(cell, why)) &&
	    (!HAS_RECOVERY || snapshot_init(cell, why)) &&
	    (!cell_has_spares(cell) || spares_init(cell, why)))
		return cell;
	cell_free(cell);
	return NULL;
}

void cell_free(struct cell *cell)
{
	devices_call(free, cell);
	paging_free(cell);
	if (cell_has_snapshot(cell))
		snapshot_free(cell);
	if (cell_is_pooled(cell))
		frames_free(cell);
	if (cell_has_spares(cell))
		spares_free();
	/* The cell may have written past the caches, and the next user will not. */
	if (cell->comm_region)
		arch_flush_cache(cell->comm_region, PAGE_SIZE);
	if (!owns_comm_page(cell))
		pool_free(cell->comm_region, 1);
	pool_free(cell->descriptor, cell->descriptor_pages);
	pool_free(cell, CELL_PAGES);
}

bool cell_check_raised_irq(const struct cell *cell, u32 irq, struct jailhouse_diag *why)
{
	u32 last = hypervisor.limits.last_wired_irq;

	return irq <= last || !cell->config.is_direct ||
	       REFUSE(why, DIRECT_IRQ_ABSENT, .values = { irq, last });
}

void cell_publish(struct cell *cell)
{
	cell->instance = hypervisor.num_created++;
	hypervisor.cells[cell->id] = cell;
	store_release(hypervisor.num_cells, hypervisor.num_cells + 1);
}

void cell_log_warnings(struct cell *cell)
{
	for (u32 i = 0; i < cell->config.desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &cell->config.regions[i];

		if (region_is_physical(region) && region_is_subpage(region) &&
		    !(region->flags & MEM_WIDTHS))
			log_event(cell, "warning: sub-page mem_regions[%u] has no access width", i);
	}
	for_each_function(device, &cell->config)
		if (!config_has_stream(&cell->config,
				       config_function(&cell->config, device).stream_id))
			log_event(cell, "warning: the DMA of pci_devices[%u] is not confined",
				  (u32)(device - cell->config.pci_devices));
}

void cell_withdraw(struct cell *cell)
{
	hypervisor.cells[cell->id] = NULL;
	store_release(hypervisor.num_cells, hypervisor.num_cells - 1);
}

bool cell_devices_are_quiet(const struct cell *cell)
{
	for_each_device_kind(kind)
		if (kind->is_quiet && !kind->is_quiet(cell))
			return false;
	return true;
}

void cell_record_fault(struct cell *cell, const struct jailhouse_fault *fault)
{
	static const char *const causes[] = {
		[JAILHOUSE_FAULT_UNMAPPED] = "outside the cell",
		[JAILHOUSE_FAULT_PERMISSION] = "not permitted",
		[JAILHOUSE_FAULT_WIDTH] = "wrong width or alignment",
		[JAILHOUSE_FAULT_UNDECODABLE] = "instruction cannot be emulated",
		[JAILHOUSE_FAULT_BUS] = "refused by the hardware",
		[JAILHOUSE_FAULT_IRQ_ROUTE] = "interrupt aimed outside the cell",
		[JAILHOUSE_FAULT_INSTRUCTION] = "forbidden instruction",
		[JAILHOUSE_FAULT_UNSPLIT_EOI] = "direct interrupts need EOImode 1",
		[JAILHOUSE_FAULT_PORT] = "forbidden I/O port",
		[JAILHOUSE_FAULT_MSR] = "forbidden MSR",
		[JAILHOUSE_FAULT_TRIPLE] = "triple fault",
	};
	static const char *const accesses[] = {
		[JAILHOUSE_ACCESS_READ] = "read",
		[JAILHOUSE_ACCESS_WRITE] = "write",
		[JAILHOUSE_ACCESS_EXECUTE] = "execute",
	};

	lock_take(&cell->fault_lock);
	cell->last_fault = *fault;
	cell->num_faults++;
	lock_give(&cell->fault_lock);
	event_add_fault(cell, fault);

	if (fault->cause == JAILHOUSE_FAULT_OWN || fault->cause == JAILHOUSE_FAULT_DMA)
		return;
	if (fault->cause == JAILHOUSE_FAULT_NO_REPLY)
		log_event(cell, "fault: no reply to a message");
	else if (fault->cause == JAILHOUSE_FAULT_WATCHDOG)
		log_event(cell, "fault on CPU %u at PC %#llx: the watchdog was not fed", fault->cpu,
			  fault->pc);
	else if (fault->access == JAILHOUSE_ACCESS_NONE)
		log_event(cell, "fault on CPU %u at PC %#llx: %s (syndrome %#llx)", fault->cpu,
			  fault->pc, causes[fault->cause], fault->syndrome);
	else
		log_event(cell, "fault on CPU %u at PC %#llx: %s at %#llx: %s", fault->cpu,
			  fault->pc, accesses[fault->access], fault->address, causes[fault->cause]);
}
