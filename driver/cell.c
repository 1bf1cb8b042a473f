// SPDX-License-Identifier: GPL-2.0-only
/* Creating, starting and destroying cells. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

/* Makes Linux follow what the firmware has done or left undone. An earlier error comes first. */
static int follow_firmware(int err, struct jailhouse_diag *why)
{
	int settled = jh_cpus_settle(err ? NULL : why);

	jh_sysfs_update_cells();
	return err ?: settled;
}

static int manage(u32 op, u32 id, u32 flags, struct jailhouse_diag *why)
{
	struct jailhouse_request request = { .op = op, .flags = flags, .cell = id };

	return jh_request(&request, NULL, why);
}

static int add_devices(u32 id, u32 flags, struct jailhouse_diag *why)
{
	int err = jh_virtio_add(id, why);

	if (err)
		manage(JAILHOUSE_REQ_DESTROY, id, flags | JAILHOUSE_REQ_KEEP_MEMORY, NULL);
	return err;
}

static int create(struct jailhouse_cell_desc *descriptor, size_t size, u32 flags, s32 *id,
		  struct jailhouse_diag *why)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_CREATE,
		.flags = flags,
		.size = size,
	};
	struct jailhouse_request dry_run = request;
	struct jailhouse_cell_info cell;
	DECLARE_BITMAP(cpus, JAILHOUSE_MAX_CPUS) = {};
	int err, result;

	dry_run.flags |= JAILHOUSE_REQ_DRY_RUN;
	err = jh_request(&dry_run, descriptor, why);
	if (err)
		return err;

	/* The firmware has just vouched for the set: it is all there, and root's or spare. */
	memcpy(cpus, descriptor + 1, min_t(size_t, descriptor->cpu_set_size, sizeof(cpus)));
	err = jh_pci_borrow(descriptor, why) ?: jh_cpus_borrow(cpus, why);
	err = err ?: jh_request(&request, descriptor, why);
	err = err ?: add_devices(request.cell, flags, why);
	if (!err && !jh_cell_info(request.cell, &cell, NULL))
		jh_events_note(&cell, JAILHOUSE_EV_CREATED);
	if (!err)
		*id = request.cell;
	result = follow_firmware(err, why);
	jh_pci_settle(!err, request.cell);
	return result;
}

int jh_cell_create(const void __user *source, u64 size, u32 flags, s32 *id,
		   struct jailhouse_diag *why)
{
	struct jailhouse_cell_desc *descriptor;
	int err = -EFAULT;

	if (size > JAILHOUSE_CONFIG_MAX_SIZE)
		return jh_refuse(why, OVERSIZED, size, JAILHOUSE_CONFIG_MAX_SIZE);
	descriptor = kzalloc(max_t(size_t, size, sizeof(*descriptor)), GFP_KERNEL | __GFP_NOWARN);
	if (!descriptor)
		return -ENOMEM;
	if (!copy_from_user(descriptor, source, size))
		err = create(descriptor, size, flags, id, why);
	kfree(descriptor);
	return err;
}

/* The devices of a cell that is asked for its consent have to work until it has given that. */
static int stop_first(u32 op, u32 id, u32 flags, struct jailhouse_diag *why)
{
	return manage(op, id, flags | JAILHOUSE_REQ_STOP_ONLY, why);
}

int jh_cell_start(u32 id, u32 flags, struct jailhouse_diag *why)
{
	int err = stop_first(JAILHOUSE_REQ_START, id, flags, why);

	if (err && why->code == JAILHOUSE_DIAG_SNAPSHOT_MEMORY)
		err = jh_snapshot_donate(id, why)
			      ?: stop_first(JAILHOUSE_REQ_START, id, flags, why);
	if (err)
		return err;
	jh_virtio_stop(id);
	return manage(JAILHOUSE_REQ_START, id, flags, why);
}

int jh_cell_destroy(u32 id, u32 flags, struct jailhouse_diag *why)
{
	struct jailhouse_cell_info cell;
	int err = jh_cell_info(id, &cell, why) ?: stop_first(JAILHOUSE_REQ_DESTROY, id, flags, why);

	if (err)
		return err;
	jh_virtio_remove(id);
	jh_events_collect();
	err = manage(JAILHOUSE_REQ_DESTROY, id, flags, why);
	if (err)
		return follow_firmware(err, why);
	jh_snapshot_reclaim(id);
	jh_events_note(&cell, JAILHOUSE_EV_DESTROYED);
	/* First the CPUs, by which a driver chooses its number of queues. */
	err = follow_firmware(0, why);
	jh_pci_return(id);
	return err;
}

int jh_cell_seal(u32 id, u32 op, struct jailhouse_diag *why)
{
	return manage(op, id, 0, why);
}

int jh_cell_resize(u32 id, u32 op, u64 size, struct jailhouse_diag *why)
{
	struct jailhouse_request request = { .op = op, .cell = id, .size = size };
	int err = jh_request(&request, NULL, why);

	if (!err)
		jh_virtio_tell_servers(id);
	return err;
}
