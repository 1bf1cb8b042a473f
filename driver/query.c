// SPDX-License-Identifier: GPL-2.0-only
/* Finding cells, asking about them, and typing to them. None of this waits for a management
 * command. */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

/* A descriptor is the longest answer. */
#define MAX_ANSWER JAILHOUSE_CONFIG_MAX_SIZE

int jh_ask(u32 op, u32 id, void *answer, size_t size, struct jailhouse_diag *why)
{
	struct jailhouse_request request = { .op = op, .cell = id, .size = size };
	void *contiguous = kzalloc(size, GFP_KERNEL | __GFP_NOFAIL);
	int err = jh_request(&request, contiguous, why);

	memcpy(answer, contiguous, size);
	kfree(contiguous);
	return err;
}

int jh_cell_info(u32 id, struct jailhouse_cell_info *info, struct jailhouse_diag *why)
{
	return jh_ask(JAILHOUSE_REQ_INFO, id, info, sizeof(*info), why);
}

bool jh_cell_next(u32 id, struct jailhouse_cell_info *info)
{
	for (; id < JAILHOUSE_MAX_CELLS; id++)
		if (!jh_cell_info(id, info, NULL))
			return true;
	return false;
}

int jh_cell_find(const struct jailhouse_cell_id *cell, struct jailhouse_cell_info *info,
		 struct jailhouse_diag *why)
{
	if (cell->id != JAILHOUSE_CELL_ID_UNUSED)
		return jh_cell_info(cell->id, info, why);

	for_each_cell(info)
		if (!strncmp(info->name, cell->name, JAILHOUSE_CELL_ID_NAMELEN))
			return 0;
	return jh_enabled() ? jh_refuse_for(why, cell, NO_SUCH_NAME) : jh_refuse(why, NOT_ENABLED);
}

/* Asks again if the cell went away meanwhile, because another one may have answered to its ID. */
static int ask(const struct jailhouse_cell_id *cell, struct jailhouse_request *request,
	       void *answer, struct jailhouse_diag *why)
{
	const struct jailhouse_request question = *request;
	struct jailhouse_cell_info info;
	u64 instance;
	int err;

	do {
		err = jh_cell_find(cell, &info, why);
		if (err)
			return err;
		instance = info.instance;
		*request = question;
		request->cell = info.id;
		memset(why, 0, sizeof(*why));
		err = jh_request(request, answer, why);
	} while (jh_cell_info(info.id, &info, NULL) || info.instance != instance);
	return err;
}

int jh_query(u32 op, struct jailhouse_command *command, struct jailhouse_diag *why)
{
	size_t room = min_t(u64, command->size, MAX_ANSWER);
	struct jailhouse_request request = { .op = op, .size = room, .address = command->position };
	void *answer = kzalloc(room ?: 1, GFP_KERNEL | __GFP_NOWARN);
	int err;

	if (!answer)
		return -ENOMEM;
	err = ask(&command->cell, &request, answer, why);
	if (err)
		goto out;

	if (request.size > room && command->size > room) {
		err = -E2BIG;
	} else if (copy_to_user(u64_to_user_ptr(command->buffer), answer,
				min_t(u64, request.size, room))) {
		err = -EFAULT;
	} else {
		command->size = request.size;
		command->position = request.address;
	}
out:
	kfree(answer);
	return err;
}

int jh_read_memory(u32 id, struct jailhouse_command *command, struct jailhouse_diag *why)
{
	void *page = kmalloc(SZ_4K, GFP_KERNEL);
	u64 done = 0;
	int err = page ? 0 : -ENOMEM;

	while (!err && done < command->size) {
		struct jailhouse_request request = {
			.op = JAILHOUSE_REQ_READ,
			.cell = id,
			.address = command->position + done,
			.size = min_t(u64, command->size - done, SZ_4K),
		};

		err = fatal_signal_pending(current) ? -EINTR : jh_request(&request, page, why);
		if (err || !request.size)
			break;
		if (copy_to_user(u64_to_user_ptr(command->buffer + done), page, request.size))
			err = -EFAULT;
		done += request.size;
		cond_resched();
	}
	if (!err)
		command->size = done;
	kfree(page);
	return err;
}

int jh_input(struct jailhouse_command *command, struct jailhouse_diag *why)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_INPUT,
		.size = min_t(u64, command->size, SZ_4K),
	};
	struct jailhouse_cell_info cell;
	void *bytes;
	int err = jh_cell_find(&command->cell, &cell, why);

	if (err)
		return err;
	bytes = memdup_user(u64_to_user_ptr(command->buffer), request.size);
	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	request.cell = cell.id;
	err = jh_request(&request, request.size ? bytes : NULL, why);
	if (!err)
		command->size = request.size;
	kfree(bytes);
	return err;
}
