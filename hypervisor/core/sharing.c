// SPDX-License-Identifier: GPL-2.0-only
/* Root's requests about virtio, pooled memory and spare CPUs. */
#include "core/frames.h"
#include "core/memory.h"
#include "core/sharing.h"
#include "core/spares.h"

#define OUTPUT_CHUNK 256

static bool answer(struct jailhouse_request *request, const void *data, u64 size)
{
	if (!memory_write_root(GPA(request->buffer), data, MIN(size, request->size),
			       &request->diag))
		return false;
	request->size = size;
	return true;
}

static bool describe_virtio(struct jailhouse_request *request, const struct cell *cell)
{
	const struct jailhouse_virtio_record *record = cell->config.virtio;
	struct jailhouse_virtio_info info = { .window = cell_window(cell) };

	if (record) {
		info.fifo = arch_virt_to_phys(cell->fifo).raw;
		info.num_slots = record->num_slots;
		info.root_irq = record->root_irq;
	}
	return answer(request, &info, sizeof(info));
}

static bool describe_elastic(struct jailhouse_request *request, const struct cell *cell)
{
	struct jailhouse_elastic_info info = { 0 };

	if (cell_is_pooled(cell))
		frames_describe(cell, &info);
	if (cell_has_spares(cell))
		spares_describe(cell, &info);
	return answer(request, &info, sizeof(info));
}

static bool resolve(struct jailhouse_request *request, const struct cell *cell)
{
	struct view view = cell_view(cell, ledger_now());
	struct extent extent = view_at(&view, GPA(request->address));

	if (!(extent.flags & JAILHOUSE_MEM_VIRTIO))
		return REFUSE(&request->diag, NOT_SERVED, .other_cell = cell->id,
			      .values = { request->address });
	request->address = extent.pa.raw;
	request->size = extent_has(extent, 0) ? extent.size : 0;
	return true;
}

/* A cell that does not run is about to be loaded, started or zeroed, and keeps its pages. */
static bool move_pages(struct jailhouse_request *request, struct cell *cell)
{
	u64 addresses[JAILHOUSE_PAGES_PER_REQUEST];
	u64 count = MIN(request->size / sizeof(*addresses), ARRAY_SIZE(addresses));
	bool runs = load_acquire(cell->state) == JAILHOUSE_CELL_RUNNING;

	if (!memory_read_root(addresses, GPA(request->buffer), count * sizeof(*addresses),
			      &request->diag))
		return false;
	if (runs && request->op == JAILHOUSE_REQ_TAKE_PAGES)
		frames_take(cell, addresses, count);
	else if (runs)
		count = frames_give(cell, addresses, count);
	request->size = count * sizeof(*addresses);
	return true;
}

static bool output(struct jailhouse_request *request, struct cell *cell)
{
	char chunk[OUTPUT_CHUNK];
	u64 size = MIN(request->size, sizeof(chunk));

	if (!memory_read_root(chunk, GPA(request->buffer), size, &request->diag))
		return false;
	log_keep(cell, chunk, size);
	request->size = size;
	return true;
}

bool sharing_request(struct jailhouse_request *request, struct cell *cell)
{
	struct jailhouse_diag *why = &request->diag;

	switch (request->op) {
	case JAILHOUSE_REQ_VIRTIO:
		return describe_virtio(request, cell);
	case JAILHOUSE_REQ_ELASTIC:
		return describe_elastic(request, cell);
	case JAILHOUSE_REQ_RESOLVE:
		return resolve(request, cell);
	case JAILHOUSE_REQ_OUTPUT:
		return output(request, cell);
	case JAILHOUSE_REQ_SET_SPARES:
		if (!cell_has_spares(cell))
			return REFUSE(why, NO_SPARES, .other_cell = cell->id);
		cell->spare_limit = request->size;
		return true;
	default:
		if (!cell_is_pooled(cell))
			return REFUSE(why, NOT_POOLED, .other_cell = cell->id);
		return request->op == JAILHOUSE_REQ_SET_MEMORY
			       ? frames_set_target(cell, request->size, why)
			       : move_pages(request, cell);
	}
}
