// SPDX-License-Identifier: GPL-2.0-only
#include "core/change.h"
#include "core/comm.h"
#include "core/frames.h"
#include "core/lifecycle.h"
#include "core/memory.h"
#include "core/paging.h"
#include "core/partner.h"
#include "core/seal.h"
#include "core/snapshot.h"
#include "core/spares.h"

static bool is_forced(const struct cell *cell, u32 flags)
{
	return (flags & JAILHOUSE_REQ_FORCE) && !cell_has_flag(cell, JAILHOUSE_CELL_NO_FORCE);
}

static bool check_unlocked(const struct cell *except, u32 flags, struct jailhouse_diag *why)
{
	for_each_cell(cell) {
		if (cell == except || comm_state(cell) != JAILHOUSE_CELL_RUNNING_LOCKED ||
		    is_forced(cell, flags))
			continue;
		return cell_has_flag(cell, JAILHOUSE_CELL_NO_FORCE)
			       ? REFUSE(why, LOCKED_FINAL, .other_cell = cell->id)
			       : REFUSE(why, LOCKED, .other_cell = cell->id);
	}
	return true;
}

static bool check_identity(const struct config *config, u32 *id, struct jailhouse_diag *why)
{
	for_each_cell(cell)
		if (!memcmp(cell->config.name, config->name, sizeof(config->name)))
			return REFUSE(why, NAME_TAKEN, .other_cell = cell->id);

	if (*id == ID_LOWEST_FREE)
		for (*id = 0; *id < JAILHOUSE_MAX_CELLS && hypervisor.cells[*id];)
			++*id;
	if (*id >= JAILHOUSE_MAX_CELLS)
		return REFUSE(why, TOO_MANY_CELLS, .values = { *id, JAILHOUSE_MAX_CELLS });
	return !hypervisor.cells[*id] ||
	       REFUSE(why, ID_TAKEN, .other_cell = *id, .values = { *id });
}

/* Loading and scrubbing would run through all of a mistyped range. */
static bool check_backing(const struct config *config, struct jailhouse_diag *why)
{
	for (u32 i = 0; i < config->desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &config->regions[i];

		if (!region_is_physical(region) ||
		    !(region->flags &
		      (JAILHOUSE_MEM_LOADABLE | JAILHOUSE_MEM_VIRTIO | MEM_SCATTERED)))
			continue;

		u64 ends[] = { region->phys_start, region_last(config, region) };

		for (u32 end = 0; end < ARRAY_SIZE(ends); end++)
			if (!memory_answers(PA(ends[end])))
				return REFUSE(why, MEM_ABSENT, .item = i,
					      .values = { ends[0], ends[1], ends[end] });
	}
	return true;
}

/* Returns the cell, with all that it needs allocated; or NULL, with nothing. */
static struct cell *prepare(struct change *change, const void *descriptor, u64 size, u32 flags,
			    u32 *id, struct jailhouse_diag *why)
{
	struct config config;

	change_begin(change);
	if (!config_parse_cell(&config, descriptor, size, &hypervisor.limits, why) ||
	    !check_identity(&config, id, why))
		return NULL;

	struct cell *partner = HAS_RECOVERY ? partner_find(&config) : NULL;

	if (!plan_create(change->next, &config, *id, partner ? &partner->config : NULL, why) ||
	    !check_backing(&config, why) || !check_unlocked(NULL, flags, why))
		return NULL;

	struct cell *cell = cell_new(*id, &config, why);

	if (!cell)
		return NULL;
	cell->partner = partner;
	cell->stands_by = partner;
	if ((!cell->fifo ||
	     plan_share_fifo(change->next, *id, arch_virt_to_phys(cell->fifo), why)) &&
	    change_prepare(change, root_cell(), why) && change_prepare(change, cell, why))
		return cell;
	change_discard(change);
	cell_free(cell);
	return NULL;
}

/* Holds those of one cell, and the free CPUs if the other may have any. */
static bool hold_with_spares(struct cpu *self, struct cell *held, const struct cell *cell,
			     struct jailhouse_diag *why)
{
	return cpus_hold(self, held, why) &&
	       (!cell_has_spares(cell) || cpus_hold(self, hypervisor.spares, why));
}

static void commit_with_spares(struct change *change, const struct cell *cell)
{
	change_commit(change);
	if (cell_has_spares(cell))
		arch_cell_update(hypervisor.spares);
}

bool cell_create(struct cpu *self, gpa_t descriptor, u64 size, u32 flags, u32 *id,
		 struct jailhouse_diag *why)
{
	bool dry_run = flags & JAILHOUSE_REQ_DRY_RUN;
	u64 pages = MAX(pages_for(size), 1);
	struct change change;
	struct cell *cell = NULL;

	if (HAS_RECOVERY && !seal_allows(NULL, JAILHOUSE_REQ_CREATE, why))
		return false;
	if (size > JAILHOUSE_CONFIG_MAX_SIZE)
		return REFUSE(why, OVERSIZED, .values = { size, JAILHOUSE_CONFIG_MAX_SIZE });

	void *copy = pool_alloc(pages, 1, why);

	if (copy && memory_read_root(copy, descriptor, size, why))
		cell = prepare(&change, copy, size, flags, id, why);
	if (!cell) {
		pool_free(copy, pages);
		return false;
	}
	cell->descriptor = copy;
	cell->descriptor_pages = pages;

	if (!dry_run && bitmap_test(cell->config.cpus, self->id)) {
		REFUSE(why, CPU_CALLER, .values = { self->id });
	} else if (!dry_run && hold_with_spares(self, root_cell(), cell, why)) {
		((struct jailhouse_cell_desc *)copy)->id = cell->id;
		cell_publish(cell);
		if (cell_has_partner(cell))
			cell->partner->partner = cell;
		commit_with_spares(&change, cell);
		cpus_release(self);
		if (HAS_RECOVERY)
			watchdog_patrol(self);
		cell_log_warnings(cell);
		comm_announce_reconfiguration();
		return true;
	}
	change_discard(&change);
	cell_free(cell);
	return dry_run;
}

static bool stop(struct cpu *self, struct cell *cell, struct jailhouse_diag *why)
{
	if (!hold_with_spares(self, cell, cell, why))
		return false;
	if (cell->state == JAILHOUSE_CELL_RUNNING || cell->state == CELL_RESTARTING)
		event_add(cell, JAILHOUSE_EV_STOPPED, 0);
	cpus_stop(cell, JAILHOUSE_CELL_SHUT_DOWN);
	if (cell_has_spares(cell))
		spares_take_back(cell);
	cpus_release(self);
	return true;
}

/* Stops the cell's CPUs and interrupts. One that has no say is still asked, so it can prepare. */
static bool shut_down(struct cpu *self, struct cell *cell, u32 flags, struct jailhouse_diag *why)
{
	u32 reply = JAILHOUSE_MSG_NONE;
	enum consent consent = comm_ask_consent(cell, &reply);

	cell->condemned = false;
	if (consent == CONSENT_PENDING)
		return REFUSE(why, AGAIN, .values = { REPLY_POLL_US });
	if (consent == CONSENT_REFUSED && !is_forced(cell, flags))
		return cell_has_flag(cell, JAILHOUSE_CELL_NO_FORCE)
			       ? REFUSE(why, VETO_FINAL, .other_cell = cell->id,
					.values = { reply })
			       : REFUSE(why, VETO, .other_cell = cell->id, .values = { reply });

	if (!stop(self, cell, why))
		return false;
	if (consent == CONSENT_SILENT)
		cell_record_fault(cell,
				  &(struct jailhouse_fault){ .cause = JAILHOUSE_FAULT_NO_REPLY });
	return true;
}

static void enter_phase(struct cell *cell, enum cell_phase phase)
{
	cell->phase = phase;
	cell_rewind(cell);
}

/* To be loaded or started, a cell needs all of its memory again. To stay stopped, it does not. */
static bool stop_for_reuse(struct cpu *self, struct cell *cell, u32 flags, bool stays_stopped,
			   struct jailhouse_diag *why)
{
	bool refills = cell_is_pooled(cell) && !stays_stopped;

	if (cell->phase == CELL_DYING)
		return REFUSE(why, DYING, .other_cell = cell->id);
	if ((refills && !frames_can_refill(cell, why)) || !shut_down(self, cell, flags, why))
		return false;
	if (refills)
		frames_refill(cell);
	return true;
}

/* Root runs on meanwhile: only its page tables change. */
static void lend(struct cell *cell, bool lent)
{
	struct jailhouse_diag never;
	struct change change;

	cell->lent = lent;
	/* A loan may take more entries than a fence has, so images go through the hypervisor. */
	if (root_is_fenced(&hypervisor.limits))
		return;
	change_begin(&change);
	plan_lend(change.next, cell->id, lent);
	change_prepare(&change, root_cell(), &never);
	change_commit(&change);
}

/* Gives a cell that restarts its images again, which its last run may have damaged. */
static bool restore(struct cell *cell, struct jailhouse_diag *why)
{
	if (!cell_has_snapshot(cell))
		return true;
	if (!cell_devices_are_quiet(cell))
		return REFUSE(why, AGAIN, .values = { REPLY_POLL_US });
	return snapshot_restore(cell) || REFUSE(why, AGAIN);
}

bool cell_set_loadable(struct cpu *self, struct cell *cell, u32 flags, struct jailhouse_diag *why)
{
	bool stays_stopped = flags & JAILHOUSE_REQ_STOP_ONLY;

	if (cell->phase != CELL_LOADING) {
		if (!stop_for_reuse(self, cell, flags, stays_stopped, why))
			return false;
		enter_phase(cell, CELL_LOADING);
	}
	if (!stays_stopped && !restore(cell, why))
		return false;
	if (!stays_stopped && cell_has_snapshot(cell))
		snapshot_note_loan(cell);
	enter_phase(cell, CELL_IDLE);
	lend(cell, true);
	return true;
}

bool cell_start(struct cpu *self, struct cell *cell, u32 flags, struct jailhouse_diag *why)
{
	if (cell->phase != CELL_STARTING) {
		if ((flags & JAILHOUSE_REQ_STANDBY) && !cell->stands_by)
			return REFUSE(why, NOT_STANDING_BY, .other_cell = cell->id);
		if ((cell_has_snapshot(cell) && !snapshot_has_room(cell, why)) ||
		    !stop_for_reuse(self, cell, flags, false, why))
			return false;
		lend(cell, false);
		enter_phase(cell, CELL_STARTING);
	}
	if (flags & JAILHOUSE_REQ_STOP_ONLY)
		return true;
	if (HAS_PCI_DEVICES && !functions_are_ready(cell))
		return REFUSE(why, AGAIN, .values = { REPLY_POLL_US });
	if (!restore(cell, why))
		return false;
	/* The cell starts with its caches off: no line of root's, its own or ours may linger. */
	if ((cell_has_snapshot(cell) && !snapshot_take(cell)) || !memory_sweep(cell, false))
		return REFUSE(why, AGAIN);

	/* Its partner may have failed over meanwhile. */
	bool waits = (flags & JAILHOUSE_REQ_STANDBY) && cell->stands_by;

	enter_phase(cell, waits ? CELL_READY : CELL_IDLE);
	if (!waits)
		recovery_launch(cell, false);
	return true;
}

void cell_erase(struct cpu *self, struct cell *cell)
{
	struct jailhouse_diag why;

	stop(self, cell, &why);
	enter_phase(cell, CELL_DYING);
	while (!memory_sweep(cell, true))
		continue;
}

bool cell_destroy(struct cpu *self, struct cell *cell, u32 flags, struct jailhouse_diag *why)
{
	struct change change;

	if (cell->phase != CELL_DYING) {
		/* Once the cell has been asked, a lock that comes later is too late. */
		if (!cell->condemned && !check_unlocked(cell, flags, why))
			return false;
		if (!shut_down(self, cell, flags, why)) {
			cell->condemned = why->code == JAILHOUSE_DIAG_AGAIN;
			return false;
		}
		enter_phase(cell, CELL_DYING);
	}
	if (cell_has_partner(cell) && !partner_hand_over(self, cell, why))
		return false;
	if (flags & JAILHOUSE_REQ_STOP_ONLY)
		return true;
	/* An unfinished destroy that kept memory has passed over what this one must zero. */
	if (!cell->scrub && !(flags & JAILHOUSE_REQ_KEEP_MEMORY)) {
		cell->scrub = true;
		cell_rewind(cell);
	}
	if (HAS_PCI_DEVICES && !functions_are_ready(cell))
		return REFUSE(why, AGAIN, .values = { REPLY_POLL_US });
	if (!memory_sweep(cell, cell->scrub))
		return REFUSE(why, AGAIN);
	if (HAS_IOMMU)
		dma_collect_faults();

	change_begin(&change);
	if (cell_has_partner(cell))
		plan_unpair(change.next, cell->partner->id);
	plan_destroy(change.next, cell->id);
	change_prepare(&change, root_cell(), why);
	if (!cpus_hold(self, cell, why) || !hold_with_spares(self, root_cell(), cell, why))
		return false;
	commit_with_spares(&change, cell);
	cell_withdraw(cell);
	if (cell_has_partner(cell))
		cell->partner->partner = NULL;
	cpus_release(self);
	if (HAS_RECOVERY)
		watchdog_patrol(self);

	paging_flush(cell);
	cell_free(cell);
	comm_announce_reconfiguration();
	return true;
}
