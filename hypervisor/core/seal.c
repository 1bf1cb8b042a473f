// SPDX-License-Identifier: GPL-2.0-only
#include "core/comm.h"
#include "core/lifecycle.h"
#include "core/management.h"
#include "core/seal.h"

static bool check_private(const struct cell *cell, struct jailhouse_diag *why)
{
	const u64 open_to_root = JAILHOUSE_MEM_VIRTIO | JAILHOUSE_MEM_ROOTSHARED;

	for (u32 i = 0; i < cell->config.desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &cell->config.regions[i];

		if (region_is_physical(region) && (region->flags & JAILHOUSE_MEM_LOADABLE) &&
		    (region->flags & open_to_root))
			return REFUSE(why, SEAL_EXPOSED, .item = i, .other_cell = cell->id);
	}
	return true;
}

static bool check_running(const struct cell *cell, struct jailhouse_diag *why)
{
	u32 state = load_acquire(cell->state);

	return cell->phase == CELL_READY || state == JAILHOUSE_CELL_RUNNING ||
	       state == CELL_RESTARTING || REFUSE(why, SEAL_STOPPED, .other_cell = cell->id);
}

bool seal_all(struct jailhouse_diag *why)
{
	if (hypervisor.num_cells == 1)
		return REFUSE(why, SEAL_NOTHING);
	for_each_cell(cell)
		if (!cell_is_root(cell) && !cell->is_sealed &&
		    !(check_running(cell, why) && check_private(cell, why)))
			return false;
	for_each_cell(cell) {
		if (cell_is_root(cell) || cell->is_sealed)
			continue;
		cell->is_sealed = true;
		event_add(cell, JAILHOUSE_EV_LOCKED, 0);
	}
	return true;
}

/* Silence is no consent here. A standby that has not run yet goes by its partner's word. */
static bool ask(struct cell *cell, struct jailhouse_diag *why)
{
	u32 state = load_acquire(cell->state), reply = JAILHOUSE_MSG_NONE;

	if (cell->phase == CELL_READY)
		return !cell->partner || !cell->partner->is_sealed ||
		       REFUSE(why, SEALED, .other_cell = cell->partner->id);
	/* A reset may be how it has crashed. */
	if (state == JAILHOUSE_CELL_SHUT_DOWN && cell->recovery.cause != JAILHOUSE_EV_RESET)
		return true;
	if (state == JAILHOUSE_CELL_SHUT_DOWN || state == JAILHOUSE_CELL_FAILED)
		return REFUSE(why, SEAL_FAILED, .other_cell = cell->id);
	switch (comm_ask(cell, JAILHOUSE_MSG_UNLOCK_REQUEST, &reply)) {
	case CONSENT_GIVEN:
		return true;
	case CONSENT_PENDING:
		return REFUSE(why, AGAIN, .values = { REPLY_POLL_US });
	default:
		return REFUSE(why, SEAL_KEPT, .other_cell = cell->id, .values = { reply });
	}
}

bool seal_break(struct cell *cell, struct jailhouse_diag *why)
{
	if (!cell->is_sealed)
		return true;
	if (!ask(cell, why))
		return false;
	cell->is_sealed = false;
	event_add(cell, JAILHOUSE_EV_UNLOCKED, 0);
	return true;
}

/* What is not named here is forbidden, also an operation that is added later. */
static bool is_harmless(enum jailhouse_request_op op)
{
	const u64 harmless = BIT(JAILHOUSE_REQ_INFO) | BIT(JAILHOUSE_REQ_CONFIG) |
			     BIT(JAILHOUSE_REQ_HOLDINGS) | BIT(JAILHOUSE_REQ_LOG) |
			     BIT(JAILHOUSE_REQ_INPUT) | BIT(JAILHOUSE_REQ_OUTPUT) |
			     BIT(JAILHOUSE_REQ_VIRTIO) | BIT(JAILHOUSE_REQ_RESOLVE) |
			     BIT(JAILHOUSE_REQ_ELASTIC) | BIT(JAILHOUSE_REQ_EVENTS) |
			     BIT(JAILHOUSE_REQ_LOCK) | BIT(JAILHOUSE_REQ_UNLOCK);

	return harmless & BIT(op);
}

bool seal_allows(const struct cell *cell, enum jailhouse_request_op op, struct jailhouse_diag *why)
{
	if (cell)
		return !cell->is_sealed || is_harmless(op) ||
		       REFUSE(why, SEALED, .other_cell = cell->id);
	for_each_cell(other)
		if (other->is_sealed)
			return REFUSE(why, SEALED, .other_cell = other->id);
	return true;
}

bool seal_erase(struct cpu *self, bool *any)
{
	if (!management_try(FOR_ROOT))
		return false;
	for_each_cell(cell) {
		*any |= cell->is_sealed;
		if (cell->is_sealed)
			cell_erase(self, cell);
	}
	management_end();
	return true;
}
