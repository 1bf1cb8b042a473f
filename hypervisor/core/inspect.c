// SPDX-License-Identifier: GPL-2.0-only
/* Root's requests about events, dumps, snapshots and seals. */
#include "core/inspect.h"
#include "core/memory.h"
#include "core/seal.h"
#include "core/snapshot.h"

/* Returns false only after a refusal. What does not fit is left out. */
static bool append(struct jailhouse_request *request, u64 *done, const void *data, u64 size)
{
	if (size > request->size - *done)
		return true;
	*done += size;
	return memory_write_root(GPA(request->buffer + *done - size), data, size, &request->diag);
}

static bool read_events(struct jailhouse_request *request, struct cell *cell)
{
	struct jailhouse_event event;
	u64 position = request->address, done = 0;

	for (u32 n = 0; n < JAILHOUSE_EVENTS_PER_CELL && event_read(cell, &position, &event); n++) {
		if (!n)
			request->address = position;
		else if (position != request->address + n)
			break; /* overtaken: the next request reports the gap */
		if (!append(request, &done, &event, sizeof(event)))
			return false;
		position++;
	}
	request->size = done;
	return true;
}

static bool read_registers(struct cpu *self, struct jailhouse_request *request, struct cell *cell)
{
	bool is_copied = true;
	u64 done = 0;

	if (!cpus_hold(self, cell, &request->diag))
		return false;
	for_each_cpu(cpu, cell) {
		struct jailhouse_registers registers = { .cpu = cpu->id, .is_valid = cpu->has_run };

		/* Or they are those of its last cell. */
		if (cpu->has_run)
			arch_cpu_describe(cpu, &registers);
		is_copied = is_copied && append(request, &done, &registers, sizeof(registers));
	}
	cpus_release(self);
	if (is_copied)
		request->size = done;
	return is_copied;
}

static bool read_memory(struct jailhouse_request *request, const struct cell *cell)
{
	u64 size = request->size;

	if (!memory_read_cell(cell, GPA(request->buffer), GPA(request->address), &size,
			      &request->diag))
		return false;
	request->size = size;
	return true;
}

bool inspect_request(struct cpu *self, struct jailhouse_request *request, struct cell *cell)
{
	struct jailhouse_diag *why = &request->diag;

	if (request->op == JAILHOUSE_REQ_EVENTS)
		return read_events(request, cell);
	if (request->op == JAILHOUSE_REQ_LOADED)
		return !cell_has_snapshot(cell) || !request->size ||
		       snapshot_add_image(cell, GPA(request->address), request->size, why);
	if (!HAS_RECOVERY)
		return REFUSE(why, NO_RECOVERY);
	if (request->op == JAILHOUSE_REQ_LOCK)
		return seal_all(why);
	if (cell_is_root(cell))
		return REFUSE(why, ROOT_CELL, .other_cell = cell->id);
	switch (request->op) {
	case JAILHOUSE_REQ_DONATE:
		return cell_has_snapshot(cell)
			       ? snapshot_donate(cell, PA(request->address), request->size, why)
			       : REFUSE(why, SNAPSHOT_UNUSED);
	case JAILHOUSE_REQ_READ:
		return read_memory(request, cell);
	case JAILHOUSE_REQ_REGISTERS:
		return read_registers(self, request, cell);
	default:
		return seal_break(cell, why);
	}
}
