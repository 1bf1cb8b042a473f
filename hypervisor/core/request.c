// SPDX-License-Identifier: GPL-2.0-only
#include "core/comm.h"
#include "core/inspect.h"
#include "core/learn.h"
#include "core/lifecycle.h"
#include "core/memory.h"
#include "core/request.h"
#include "core/seal.h"
#include "core/sharing.h"

#define KNOWN_FLAGS                                                                \
	(JAILHOUSE_REQ_DRY_RUN | JAILHOUSE_REQ_FORCE | JAILHOUSE_REQ_KEEP_MEMORY | \
	 JAILHOUSE_REQ_STOP_ONLY | JAILHOUSE_REQ_STANDBY)
#define LOG_CHUNK 256
#define LOG_STEP  0x4000 /* the caller's interrupts wait for this much */

/* An answer on its way to the request's buffer. What does not fit is only counted. */
struct answer {
	struct jailhouse_request *request;
	u64 size;
};

static bool add(struct answer *answer, const void *data, u64 size)
{
	struct jailhouse_request *request = answer->request;
	u64 at = answer->size;

	answer->size += size;
	return at >= request->size ||
	       memory_write_root(GPA(request->buffer + at), data, MIN(size, request->size - at),
				 &request->diag);
}

static bool answer_info(struct answer *answer, struct cell *cell)
{
	if (HAS_IOMMU)
		dma_collect_faults();

	struct jailhouse_cell_info info = {
		.num_blocked_dma = load_acquire(cell->dma.num_blocked),
		.id = cell->id,
		.state = comm_state(cell),
		.instance = cell->instance,
		.num_restarts = load_acquire(cell->recovery.total),
		.status =
			(load_acquire(cell->state) == CELL_RESTARTING ? JAILHOUSE_STATUS_RESTARTING
								      : 0) |
			(cell->stands_by ? JAILHOUSE_STATUS_STANDS_BY : 0) |
			(cell->phase == CELL_READY ? JAILHOUSE_STATUS_READY : 0) |
			(cell->is_sealed ? JAILHOUSE_STATUS_SEALED : 0),
	};
	u64 end = ~0ULL;

	log_read(cell, &end, NULL, 0);
	info.log_written = end;
	info.log_dropped = cell->log_dropped;
	memcpy(info.name, cell->config.name, sizeof(info.name));
	lock_take(&cell->fault_lock);
	for_each_cpu(cpu, cell) {
		bitmap_set(info.cpus, cpu->id);
		if (load_acquire(cpu->power) == CPU_FAILED)
			bitmap_set(info.failed_cpus, cpu->id);
	}
	info.num_faults = cell->num_faults;
	info.last_fault = cell->last_fault;
	lock_give(&cell->fault_lock);
	return add(answer, &info, sizeof(info));
}

static struct jailhouse_holding describe(const struct holding *entry, u32 id)
{
	bool shared =
		(entry->sharers & ~BIT(id)) || (entry->owner != id && entry->owner != OWNER_NOBODY);
	bool is_pooled = (entry->marks & MARK_POOLED) || entry->owner == OWNER_SPARE;
	u32 flags = is_pooled ? JAILHOUSE_HOLDING_POOLED : shared ? JAILHOUSE_HOLDING_SHARED : 0;

	return (struct jailhouse_holding){
		.space = entry->key >> KEY_SPACE_SHIFT,
		.flags = (entry->marks & MARK_COLORED ? JAILHOUSE_HOLDING_COLORED : flags) |
			 (entry->marks & MARK_LENT ? JAILHOUSE_HOLDING_LENT : 0) |
			 (entry->marks & MARK_SNAPSHOT ? JAILHOUSE_HOLDING_SNAPSHOT : 0) |
			 (entry->marks & MARK_PAIRED ? JAILHOUSE_HOLDING_PAIRED : 0) |
			 (entry->marks & MARK_FUNCTION ? JAILHOUSE_HOLDING_FUNCTION : 0) |
			 (entry->marks & MARK_SERVED ? JAILHOUSE_HOLDING_SERVED : 0),
		.first = key_value(entry->key),
		.last = key_value(holding_last(entry)),
	};
}

static bool answer_holdings(struct answer *answer, const struct cell *cell)
{
	ledger_for_each(entry, ledger_now(), SPAN_ALL) {
		if (!holding_is_open_to(entry, cell->id) || entry->owner == OWNER_HYPERVISOR)
			continue;

		struct jailhouse_holding run = describe(entry, cell->id);

		/* Neighbours that differ only in what the answer does not show are one run. */
		while (holding_is_open_to(entry + 1, cell->id) &&
		       entry[1].owner != OWNER_HYPERVISOR &&
		       describe(entry + 1, cell->id).flags == run.flags)
			run.last = key_value(holding_last(++entry));
		if (!add(answer, &run, sizeof(run)))
			return false;
	}
	return true;
}

/* Also what a cell has claimed since. */
static bool answer_learned(struct answer *answer)
{
	ledger_for_each(entry, ledger_now(), SPAN_ALL) {
		struct jailhouse_holding run = { .space = entry->key >> KEY_SPACE_SHIFT,
						 .first = key_value(entry->key) };

		if (!(entry->marks & MARK_LEARNED))
			continue;
		while (entry[1].marks & MARK_LEARNED)
			entry++;
		run.last = key_value(holding_last(entry));
		if (!add(answer, &run, sizeof(run)))
			return false;
	}
	return true;
}

static bool answer_log(struct answer *answer, struct cell *cell)
{
	struct jailhouse_request *request = answer->request;
	u64 limit = MIN(request->size, LOG_STEP), size;
	char chunk[LOG_CHUNK];

	if (!cell && !SYS_FLAGS_VIRTUAL_DEBUG_CONSOLE(hypervisor.config->flags))
		return REFUSE(&request->diag, LOG_FORBIDDEN);
	do {
		u64 position = request->address + answer->size;

		size = log_read(cell, &position, chunk, MIN(sizeof(chunk), limit - answer->size));
		if (!answer->size)
			request->address = position;
		else if (position != request->address + answer->size)
			break; /* overtaken by the writer: the next request reports the gap */
		if (!add(answer, chunk, size))
			return false;
	} while (size);
	return true;
}

static bool query(struct jailhouse_request *request, struct cell *cell)
{
	struct answer answer = { request, 0 };
	bool done;

	if (request->op == JAILHOUSE_REQ_INFO)
		done = answer_info(&answer, cell);
	else if (request->op == JAILHOUSE_REQ_CONFIG)
		done = add(&answer, cell->config.desc, cell->config.size);
	else if (request->op == JAILHOUSE_REQ_HOLDINGS)
		done = answer_holdings(&answer, cell);
	else if (request->op == JAILHOUSE_REQ_LEARNED)
		done = !HAS_LEARN || answer_learned(&answer);
	else
		done = answer_log(&answer, cell);
	if (done)
		request->size = answer.size;
	return done;
}

static bool locate(struct jailhouse_request *request, const struct cell *cell)
{
	struct view view = cell_view(cell, ledger_now());
	u32 item;

	if (!view_locate(&view, GPA(request->address), request->size, &item, &request->diag))
		return false;

	struct extent extent = view_at(&view, GPA(request->address));

	if (!(extent.flags & JAILHOUSE_MEM_POOLED) && !memory_answers(extent.pa))
		return REFUSE(&request->diag, IMAGE_NO_MEMORY, .item = item, .other_cell = cell->id,
			      .values = { extent.pa.raw });
	if ((extent.flags & MEM_SCATTERED) || root_is_fenced(&hypervisor.limits)) {
		request->address = JAILHOUSE_ADDRESS_BY_WRITE;
		return true;
	}
	request->address = extent.pa.raw;
	request->size = MIN(request->size, extent.size);
	return true;
}

static bool write_image(struct jailhouse_request *request, const struct cell *cell)
{
	u64 size = request->size;

	if (!memory_write_cell(cell, GPA(request->address), GPA(request->buffer), &size,
			       &request->diag))
		return false;
	request->size = size;
	return true;
}

static bool input(struct jailhouse_request *request, struct cell *cell)
{
	u8 chunk[LOG_CHUNK];
	u64 size = MIN(request->size, sizeof(chunk));

	if (!cell->take_input)
		return REFUSE(&request->diag, NO_INPUT, .other_cell = cell->id);
	if (!memory_read_root(chunk, GPA(request->buffer), size, &request->diag))
		return false;
	request->size = cell->take_input(cell, chunk, size);
	return true;
}

static bool create(struct cpu *self, struct jailhouse_request *request)
{
	u32 id = ID_LOWEST_FREE;

	if (!cell_create(self, GPA(request->buffer), request->size, request->flags, &id,
			 &request->diag))
		return false;
	request->cell = id;
	return true;
}

static bool run(struct cpu *self, struct jailhouse_request *request)
{
	struct jailhouse_diag *why = &request->diag;
	u32 op = request->op, flags = request->flags, id = request->cell;
	struct cell *cell = id < JAILHOUSE_MAX_CELLS ? hypervisor.cells[id] : NULL;

	if (op > JAILHOUSE_REQ_UNLOCK || (flags & ~KNOWN_FLAGS) ||
	    ((flags & JAILHOUSE_REQ_DRY_RUN) && op != JAILHOUSE_REQ_CREATE))
		return REFUSE(why, BAD_REQUEST, .values = { op, flags });
	if (op == JAILHOUSE_REQ_CREATE)
		return create(self, request);
	if (!cell && !(op == JAILHOUSE_REQ_LOG && id == JAILHOUSE_LOG_HYPERVISOR))
		return REFUSE(why, NO_SUCH_CELL, .values = { id });
	if (HAS_RECOVERY && cell && !seal_allows(cell, op, why))
		return false;
	if (op >= JAILHOUSE_REQ_EVENTS)
		return inspect_request(self, request, cell);
	if (op > JAILHOUSE_REQ_WRITE)
		return sharing_request(request, cell);
	if (op == JAILHOUSE_REQ_INPUT)
		return input(request, cell);
	if (op >= JAILHOUSE_REQ_INFO && op != JAILHOUSE_REQ_WRITE)
		return query(request, cell);
	if (cell_is_root(cell))
		return REFUSE(why, ROOT_CELL, .other_cell = id);

	switch (op) {
	case JAILHOUSE_REQ_SET_LOADABLE:
		return cell_set_loadable(self, cell, flags, why);
	case JAILHOUSE_REQ_START:
		return cell_start(self, cell, flags, why);
	case JAILHOUSE_REQ_DESTROY:
		return cell_destroy(self, cell, flags, why);
	case JAILHOUSE_REQ_WRITE:
		return write_image(request, cell);
	default:
		return locate(request, cell);
	}
}

long request_run(struct cpu *self, struct jailhouse_request *request)
{
	struct jailhouse_diag *why = &request->diag;

	*why = (struct jailhouse_diag){ 0 };
	if (run(self, request))
		return 0;
	memcpy(why->other_name, hypervisor.cells[why->other_cell]->config.name,
	       sizeof(why->other_name));
	return diag_error(why);
}
