// SPDX-License-Identifier: GPL-2.0-only
/* The file through which a program serves one virtio slot. */
#include <linux/anon_inodes.h>
#include <linux/delay.h>
#include <linux/eventfd.h>
#include <linux/file.h>
#include <linux/io.h>
#include <linux/kthread.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "virtio.h"

#define MIN_POLL_US 10
#define MAX_POLL_US USEC_PER_SEC

union argument {
	struct jailhouse_virtio_header header;
	struct jailhouse_virtio_update update;
	struct jailhouse_virtio_place place;
	struct jailhouse_virtio_eventfd eventfd;
	struct jailhouse_virtio_pages pages;
};

/* Runs in the context of whoever signals the eventfd, so a call costs no switch of tasks. */
static int on_call(wait_queue_entry_t *waiter, unsigned int mode, int sync, void *key)
{
	if (key_to_poll(key) & EPOLLIN)
		jh_slot_interrupt(container_of(waiter, struct jh_slot, call_waiter),
				  JAILHOUSE_VIRTIO_USED);
	return 0;
}

struct subscription {
	poll_table table;
	struct jh_slot *slot;
};

static void subscribe(struct file *file, wait_queue_head_t *queue, poll_table *table)
{
	add_wait_queue(queue, &container_of(table, struct subscription, table)->slot->call_waiter);
}

static void drop_call(struct jh_slot *slot)
{
	u64 count;

	if (!slot->call)
		return;
	eventfd_ctx_remove_wait_queue(slot->call, &slot->call_waiter, &count);
	eventfd_ctx_put(slot->call);
	slot->call = NULL;
}

static int set_call(struct jh_slot *slot, int fd)
{
	struct subscription subscription = { .slot = slot };
	struct file *file = eventfd_fget(fd);

	if (IS_ERR(file))
		return PTR_ERR(file);
	drop_call(slot);
	slot->call = eventfd_ctx_fileget(file);
	init_waitqueue_func_entry(&slot->call_waiter, on_call);
	init_poll_funcptr(&subscription.table, subscribe);
	if (vfs_poll(file, &subscription.table) & EPOLLIN)
		jh_slot_interrupt(slot, JAILHOUSE_VIRTIO_USED);
	fput(file);
	return 0;
}

static void swap_kick(struct jh_slot *slot, u32 queue, struct eventfd_ctx *kick)
{
	spin_lock_irq(&slot->bus->lock);
	swap(slot->kicks[queue], kick);
	spin_unlock_irq(&slot->bus->lock);
	if (kick)
		eventfd_ctx_put(kick);
}

static int set_eventfd(struct jh_slot *slot, const struct jailhouse_virtio_eventfd *request)
{
	struct eventfd_ctx *kick;

	if (request->queue == JAILHOUSE_VIRTIO_CALL)
		return set_call(slot, request->fd);
	if (request->queue >= JAILHOUSE_VIRTIO_MAX_QUEUES)
		return -EINVAL;
	kick = eventfd_ctx_fdget(request->fd);
	if (IS_ERR(kick))
		return PTR_ERR(kick);
	swap_kick(slot, request->queue, kick);
	return 0;
}

static int poll_window(void *argument)
{
	struct jh_slot *slot = argument;

	while (!kthread_should_stop()) {
		spin_lock_irq(&slot->bus->lock);
		jh_slot_poll_window(slot);
		spin_unlock_irq(&slot->bus->lock);
		usleep_range_state(slot->poll_us, slot->poll_us + slot->poll_us / 4, TASK_IDLE);
	}
	return 0;
}

static void stop_polling(struct jh_slot *slot)
{
	if (slot->poller)
		kthread_stop(slot->poller);
	slot->poller = NULL;
}

static int map_header(struct jh_slot *slot, u64 address)
{
	const struct jailhouse_comm_window *window = &slot->bus->info.window;
	struct jailhouse_virtio_header *shared;
	u64 physical, size;

	if (address - window->address >= window->size || !IS_ALIGNED(address, sizeof(u64)) ||
	    jh_memory_resolve(slot->bus, address, &physical, &size) || size < sizeof(*shared))
		return -EFAULT;
	shared = memremap(physical, sizeof(*shared), MEMREMAP_WB);
	if (!shared)
		return -ENOMEM;
	spin_lock_irq(&slot->bus->lock);
	*shared = slot->header;
	slot->shared = shared;
	spin_unlock_irq(&slot->bus->lock);
	slot->shared_at = address;
	return 0;
}

/* A server that starts again names the same place, and finds the header as the cell has it. */
static int place(struct jh_slot *slot, const struct jailhouse_virtio_place *request)
{
	struct task_struct *poller = NULL;
	int err = 0;

	if (request->poll_us && (request->poll_us < MIN_POLL_US || request->poll_us > MAX_POLL_US))
		return -EINVAL;
	if (slot->shared && slot->shared_at != request->address)
		return -EBUSY;
	if (request->poll_us)
		poller = kthread_create(poll_window, slot, "jailhouse-poll");
	if (IS_ERR(poller))
		return PTR_ERR(poller);
	if (!slot->shared)
		err = map_header(slot, request->address);
	if (err) {
		if (poller)
			kthread_stop(poller);
		return err;
	}
	stop_polling(slot);
	slot->poller = poller;
	slot->poll_us = request->poll_us;
	if (poller)
		wake_up_process(poller);
	return 0;
}

static int update(struct jh_slot *slot, const struct jailhouse_virtio_update *request)
{
	bool is_due;

	if ((u64)request->config_offset + request->config_size > JAILHOUSE_VIRTIO_CONFIG_SIZE)
		return -EINVAL;
	spin_lock_irq(&slot->bus->lock);
	is_due = jh_slot_update(slot, request);
	spin_unlock_irq(&slot->bus->lock);
	if (is_due)
		jh_slot_interrupt(slot, JAILHOUSE_VIRTIO_CONFIG);
	return 0;
}

static int run(struct jh_slot *slot, unsigned int number, union argument *argument)
{
	switch (number) {
	case JAILHOUSE_VIRTIO_READ:
		spin_lock_irq(&slot->bus->lock);
		jh_slot_snapshot(slot, &argument->header);
		spin_unlock_irq(&slot->bus->lock);
		return 0;
	case JAILHOUSE_VIRTIO_UPDATE:
		return update(slot, &argument->update);
	case JAILHOUSE_VIRTIO_PLACE:
		return place(slot, &argument->place);
	case JAILHOUSE_VIRTIO_EVENTFD:
		return set_eventfd(slot, &argument->eventfd);
	case JAILHOUSE_VIRTIO_TAKE_PAGES:
		return jh_memory_move_pages(slot->bus, JAILHOUSE_REQ_TAKE_PAGES, &argument->pages);
	case JAILHOUSE_VIRTIO_GIVE_PAGES:
		return jh_memory_move_pages(slot->bus, JAILHOUSE_REQ_GIVE_PAGES, &argument->pages);
	default:
		return -ENOTTY;
	}
}

static long slot_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	struct jh_slot *slot = file->private_data;
	size_t size = _IOC_SIZE(number);
	union argument *argument;
	int err;

	if (size > sizeof(*argument))
		return -ENOTTY;
	argument = kzalloc(sizeof(*argument), GFP_KERNEL);
	if (!argument)
		return -ENOMEM;
	if ((_IOC_DIR(number) & _IOC_WRITE) &&
	    copy_from_user(argument, (void __user *)address, size)) {
		kfree(argument);
		return -EFAULT;
	}
	mutex_lock(&slot->bus->mutex);
	err = slot->bus->is_gone ? -ENODEV : run(slot, number, argument);
	mutex_unlock(&slot->bus->mutex);
	if (!err && (_IOC_DIR(number) & _IOC_READ) &&
	    copy_to_user((void __user *)address, argument, size))
		err = -EFAULT;
	kfree(argument);
	return err;
}

static ssize_t slot_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	struct jh_bus *bus = ((struct jh_slot *)file->private_data)->bus;
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_OUTPUT,
		.cell = bus->cell.id,
		.size = min_t(size_t, size, SZ_4K),
	};
	void *copy = size ? memdup_user(text, request.size) : NULL;
	int err;

	if (IS_ERR(copy))
		return PTR_ERR(copy);
	mutex_lock(&bus->mutex);
	err = bus->is_gone ? -ENODEV : jh_request(&request, copy, NULL);
	mutex_unlock(&bus->mutex);
	kfree(copy);
	return err ? err : (ssize_t)request.size;
}

static __poll_t slot_poll(struct file *file, poll_table *table)
{
	struct jh_slot *slot = file->private_data;

	poll_wait(file, &slot->readers, table);
	if (READ_ONCE(slot->bus->is_gone))
		return EPOLLHUP;
	return READ_ONCE(slot->has_news) ? EPOLLIN : 0;
}

static void drop_server(struct jh_slot *slot)
{
	stop_polling(slot);
	drop_call(slot);
	for (u32 queue = 0; queue < JAILHOUSE_VIRTIO_MAX_QUEUES; queue++)
		swap_kick(slot, queue, NULL);
}

void jh_slot_cut_off(struct jh_slot *slot)
{
	drop_server(slot);
	if (slot->shared)
		memunmap(slot->shared);
	wake_up_interruptible(&slot->readers);
}

static void let_go(struct jh_slot *slot)
{
	struct jh_bus *bus = slot->bus;

	mutex_lock(&bus->mutex);
	drop_server(slot);
	spin_lock_irq(&bus->lock);
	slot->is_served = false;
	if (!bus->is_gone)
		jh_slot_caught_up(slot);
	spin_unlock_irq(&bus->lock);
	mutex_unlock(&bus->mutex);
	jh_bus_put(bus);
}

static int slot_release(struct inode *inode, struct file *file)
{
	let_go(file->private_data);
	return 0;
}

static const struct file_operations slot_operations = {
	.owner = THIS_MODULE,
	.release = slot_release,
	.write = slot_write,
	.poll = slot_poll,
	.unlocked_ioctl = slot_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

int jh_virtio_open_slot(struct jailhouse_command *command, struct jailhouse_diag *why)
{
	struct jh_bus *bus =
		jh_bus_get(&command->cell, min_t(u64, command->position, U32_MAX) + 1, why);
	struct jh_slot *slot;
	bool was_served;
	int fd;

	if (IS_ERR(bus))
		return PTR_ERR(bus);
	slot = &bus->slots[command->position];
	spin_lock_irq(&bus->lock);
	was_served = slot->is_served;
	slot->is_served = slot->has_news = true;
	spin_unlock_irq(&bus->lock);
	if (was_served) {
		fd = jh_refuse_for(why, &bus->cell, SLOT_SERVED, command->position);
		jh_bus_put(bus);
		return fd;
	}
	fd = anon_inode_getfd("jailhouse-virtio", &slot_operations, slot, O_RDWR | O_CLOEXEC);
	if (fd < 0) {
		let_go(slot);
		return fd;
	}
	command->position = fd;
	return 0;
}
