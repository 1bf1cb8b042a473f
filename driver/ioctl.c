// SPDX-License-Identifier: GPL-2.0-only
/* JAILHOUSE_COMMAND, and the six older ioctls, each of which is turned into such a command. */
#include <linux/compat.h>
#include <linux/uaccess.h>

#include "internal.h"

/* The number of JAILHOUSE_ENABLE holds the size of a pointer. */
#define JAILHOUSE_ENABLE_32 _IOW(0, 0, u32)

static_assert(JAILHOUSE_CMD_FORCE == JAILHOUSE_REQ_FORCE);
static_assert(JAILHOUSE_CMD_STANDBY == JAILHOUSE_REQ_STANDBY);
static_assert(JAILHOUSE_CMD_KEEP_MEMORY == JAILHOUSE_REQ_KEEP_MEMORY);

#define FORCE_OR_KEEP (JAILHOUSE_CMD_FORCE | JAILHOUSE_CMD_KEEP_MEMORY)

static const struct {
	const char *name;
	u32 flags; /* that it takes */
	u32 query; /* the request that answers it, or 0 for a command that changes something */
} operations[] = {
	[JAILHOUSE_CMD_ENABLE] = { "enable" },
	[JAILHOUSE_CMD_DISABLE] = { "disable", FORCE_OR_KEEP },
	[JAILHOUSE_CMD_CELL_CREATE] = { "cell create", JAILHOUSE_CMD_FORCE },
	[JAILHOUSE_CMD_CELL_LOAD] = { "cell load", JAILHOUSE_CMD_FORCE },
	[JAILHOUSE_CMD_CELL_START] = { "cell start", JAILHOUSE_CMD_FORCE | JAILHOUSE_CMD_STANDBY },
	[JAILHOUSE_CMD_CELL_DESTROY] = { "cell destroy", FORCE_OR_KEEP },
	[JAILHOUSE_CMD_CELL_INFO] = { .query = JAILHOUSE_REQ_INFO },
	[JAILHOUSE_CMD_CELL_CONFIG] = { .query = JAILHOUSE_REQ_CONFIG },
	[JAILHOUSE_CMD_CELL_HOLDINGS] = { .query = JAILHOUSE_REQ_HOLDINGS },
	[JAILHOUSE_CMD_CELL_LOG] = { .query = JAILHOUSE_REQ_LOG },
	[JAILHOUSE_CMD_CELL_INPUT] = { "cell input" },
	[JAILHOUSE_CMD_SYSTEM_CONFIG] = { "system config" },
	[JAILHOUSE_CMD_TAKE_RAM] = { "take RAM" },
	[JAILHOUSE_CMD_LEARNED] = { .query = JAILHOUSE_REQ_LEARNED },
	[JAILHOUSE_CMD_CHECK_CPUS] = { "check CPUs" },
	[JAILHOUSE_CMD_CHECK_FIRMWARE] = { "check firmware" },
	[JAILHOUSE_CMD_VIRTIO_SLOT] = { "virtio slot" },
	[JAILHOUSE_CMD_VIRTIO_MEMORY] = { "virtio memory" },
	[JAILHOUSE_CMD_CELL_ELASTIC] = { .query = JAILHOUSE_REQ_ELASTIC },
	[JAILHOUSE_CMD_CELL_SET_MEMORY] = { "cell memory" },
	[JAILHOUSE_CMD_CELL_SET_SPARES] = { "cell cpus" },
	[JAILHOUSE_CMD_EVENTS] = { "events" },
	[JAILHOUSE_CMD_CELL_READ] = { "cell dump" },
	[JAILHOUSE_CMD_CELL_REGISTERS] = { .query = JAILHOUSE_REQ_REGISTERS },
	[JAILHOUSE_CMD_LOCK] = { "lock" },
	[JAILHOUSE_CMD_CELL_UNLOCK] = { "unlock" },
};

static int manage_cell(struct jailhouse_command *command, struct jailhouse_diag *why)
{
	struct jailhouse_cell_info cell;
	int err = jh_cell_find(&command->cell, &cell, why);

	if (err)
		return err;
	switch (command->op) {
	case JAILHOUSE_CMD_CELL_LOAD:
		return jh_cell_load(cell.id, u64_to_user_ptr(command->buffer), command->size,
				    command->flags, &command->position, why);
	case JAILHOUSE_CMD_CELL_START:
		return jh_cell_start(cell.id, command->flags, why);
	case JAILHOUSE_CMD_CELL_SET_MEMORY:
		return jh_cell_resize(cell.id, JAILHOUSE_REQ_SET_MEMORY, command->size, why);
	case JAILHOUSE_CMD_CELL_SET_SPARES:
		return jh_cell_resize(cell.id, JAILHOUSE_REQ_SET_SPARES, command->size, why);
	case JAILHOUSE_CMD_CELL_READ:
		return jh_read_memory(cell.id, command, why);
	case JAILHOUSE_CMD_CELL_UNLOCK:
		return jh_cell_seal(cell.id, JAILHOUSE_REQ_UNLOCK, why);
	default:
		return jh_cell_destroy(cell.id, command->flags, why);
	}
}

static int manage(struct file *file, struct jailhouse_command *command, struct jailhouse_diag *why)
{
	const void __user *buffer = u64_to_user_ptr(command->buffer);

	if (command->op == JAILHOUSE_CMD_ENABLE)
		return jh_check_disabled(why) ?: jh_enable(file, buffer, command->size, why);
	if (command->op == JAILHOUSE_CMD_TAKE_RAM)
		return jh_check_disabled(why)
			       ?: jh_taken_add(file, command->size, &command->position, why);
	if (command->op == JAILHOUSE_CMD_CHECK_CPUS)
		return jh_check_disabled(why) ?: jh_check_cpus(&command->position, why);
	if (command->op == JAILHOUSE_CMD_CHECK_FIRMWARE)
		return jh_firmware_check(why);
	if (!jh_enabled())
		return jh_refuse(why, NOT_ENABLED);
	if (command->op == JAILHOUSE_CMD_SYSTEM_CONFIG)
		return jh_sysconfig_answer(command);
	if (command->op == JAILHOUSE_CMD_LOCK)
		return jh_cell_seal(JAILHOUSE_ROOT_CELL, JAILHOUSE_REQ_LOCK, why);
	if (command->op == JAILHOUSE_CMD_DISABLE)
		return jh_disable(command->flags, why);
	if (command->op == JAILHOUSE_CMD_CELL_CREATE)
		return jh_cell_create(buffer, command->size, command->flags, &command->cell.id,
				      why);
	return manage_cell(command, why);
}

static int run(struct file *file, struct jailhouse_command *command, struct jailhouse_diag *why)
{
	int err;

	if (command->op >= ARRAY_SIZE(operations) ||
	    command->flags & ~operations[command->op].flags)
		return jh_refuse(why, BAD_REQUEST, command->op, command->flags);
	if (operations[command->op].query)
		return jh_query(operations[command->op].query, command, why);
	if (command->op == JAILHOUSE_CMD_EVENTS)
		return jh_events_answer(command);
	if (command->op == JAILHOUSE_CMD_CELL_INPUT)
		return jh_input(command, why);
	if (command->op == JAILHOUSE_CMD_VIRTIO_SLOT)
		return jh_virtio_open_slot(command, why);
	if (command->op == JAILHOUSE_CMD_VIRTIO_MEMORY)
		return jh_virtio_open_memory(command, why);

	if (mutex_lock_interruptible(&jh_management_lock))
		return -EINTR;
	err = manage(file, command, why);
	mutex_unlock(&jh_management_lock);
	return err;
}

static bool write_back(struct jailhouse_command __user *argument,
		       const struct jailhouse_command *command, const struct jailhouse_diag *why)
{
	return !copy_to_user(argument, command, sizeof(*command)) &&
	       !(command->diag && copy_to_user(u64_to_user_ptr(command->diag), why, sizeof(*why)));
}

static long command_ioctl(struct file *file, struct jailhouse_command __user *argument)
{
	struct jailhouse_command command;
	struct jailhouse_diag why = {};
	int err;

	/* Writing back first as well finds a bad pointer before anything has changed. */
	if (copy_from_user(&command, argument, sizeof(command)) ||
	    !write_back(argument, &command, &why))
		return -EFAULT;
	err = run(file, &command, &why);
	return write_back(argument, &command, &why) ? err : -EFAULT;
}

static int translate_create(struct jailhouse_command *command, const void __user *argument)
{
	struct jailhouse_cell_create create;

	if (copy_from_user(&create, argument, sizeof(create)))
		return -EFAULT;
	command->buffer = create.config_address;
	command->size = create.config_size;
	return 0;
}

static int translate_load(struct jailhouse_command *command, const void __user *argument)
{
	struct jailhouse_cell_load load;

	if (copy_from_user(&load, argument, sizeof(load)))
		return -EFAULT;
	command->cell = load.cell_id;
	command->buffer = (uintptr_t)argument + sizeof(load);
	command->size = (u64)load.num_preload_images * sizeof(load.image[0]);
	return 0;
}

static int translate_cell_id(struct jailhouse_command *command, const void __user *argument)
{
	return copy_from_user(&command->cell, argument, sizeof(command->cell)) ? -EFAULT : 0;
}

static int translate(struct jailhouse_command *command, unsigned int number,
		     const void __user *argument)
{
	switch (number) {
	case JAILHOUSE_ENABLE:
		command->op = JAILHOUSE_CMD_ENABLE;
		command->buffer = (uintptr_t)argument;
		command->size = JH_SIZE_UNKNOWN;
		return 0;
	case JAILHOUSE_DISABLE:
		command->op = JAILHOUSE_CMD_DISABLE;
		return 0;
	case JAILHOUSE_CELL_CREATE:
		command->op = JAILHOUSE_CMD_CELL_CREATE;
		return translate_create(command, argument);
	case JAILHOUSE_CELL_LOAD:
		command->op = JAILHOUSE_CMD_CELL_LOAD;
		return translate_load(command, argument);
	case JAILHOUSE_CELL_START:
		command->op = JAILHOUSE_CMD_CELL_START;
		return translate_cell_id(command, argument);
	case JAILHOUSE_CELL_DESTROY:
		command->op = JAILHOUSE_CMD_CELL_DESTROY;
		return translate_cell_id(command, argument);
	default:
		return -EINVAL;
	}
}

/* The caller only gets an errno, so the reason goes to the kernel log. */
static long old_ioctl(struct file *file, unsigned int number, const void __user *argument)
{
	struct jailhouse_command command = {};
	struct jailhouse_diag why = {};
	int err = translate(&command, number, argument) ?: run(file, &command, &why);

	if (err)
		jh_diag_log(operations[command.op].name, &why);
	return err;
}

long jh_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	if (number == JAILHOUSE_COMMAND)
		return command_ioctl(file, (void __user *)argument);
	return old_ioctl(file, number, (void __user *)argument);
}

/* The structs are laid out alike for 32-bit programs. */
long jh_compat_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	if (number == JAILHOUSE_ENABLE_32)
		number = JAILHOUSE_ENABLE;
	return jh_ioctl(file, number, (uintptr_t)compat_ptr(argument));
}
