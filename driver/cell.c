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

static int create(struct jailhouse_cell_desc *descriptor, size_t size, u32 flags, s32 *id,
		  struct jailhouse_diag *why)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_CREATE,
		.flags = flags,
		.size = size,
	};
	struct jailhouse_request dry_run = request;
	DECLARE_BITMAP(cpus, JAILHOUSE_MAX_CPUS) = {};
	int err;

	dry_run.flags |= JAILHOUSE_REQ_DRY_RUN;
	err = jh_request(&dry_run, descriptor, why);
	if (err)
		return err;

	/* The firmware has just vouched for the set: it is all there, and all root's. */
	memcpy(cpus, descriptor + 1, min_t(size_t, descriptor->cpu_set_size, sizeof(cpus)));
	err = jh_cpus_borrow(cpus, why) ?: jh_request(&request, descriptor, why);
	if (!err)
		*id = request.cell;
	return follow_firmware(err, why);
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

int jh_cell_start(u32 id, u32 flags, struct jailhouse_diag *why)
{
	struct jailhouse_request request = { .op = JAILHOUSE_REQ_START,
					     .flags = flags,
					     .cell = id };

	return jh_request(&request, NULL, why);
}

int jh_cell_destroy(u32 id, u32 flags, struct jailhouse_diag *why)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_DESTROY,
		.flags = flags,
		.cell = id,
	};

	return follow_firmware(jh_request(&request, NULL, why), why);
}
