// SPDX-License-Identifier: GPL-2.0-only
/*
 * The history of all cells. The hypervisor interrupts Linux for nothing, so while there are cells
 * we ask it now and then whether anything has happened.
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "internal.h"

#define HISTORY 512
#define BATCH	(JAILHOUSE_MAX_CELLS * (JAILHOUSE_EVENTS_PER_CELL + 1))

static unsigned int event_poll_ms = 100;
module_param(event_poll_ms, uint, 0644);
MODULE_PARM_DESC(event_poll_ms, "how often to look for events of cells; 0 only when asked");

static DEFINE_MUTEX(events_lock);
static struct jailhouse_cell_event history[HISTORY];
static u64 num_events;
static long firmwares_count;
static struct {
	u64 instance;
	u64 position;
} cursors[JAILHOUSE_MAX_CELLS];

static void poll(struct work_struct *work);
static DECLARE_DELAYED_WORK(poller, poll);

static struct jailhouse_cell_event about(const struct jailhouse_cell_info *cell,
					 struct jailhouse_event event)
{
	struct jailhouse_cell_event entry = {
		.time_us = ktime_to_us(ktime_get_real()) - event.age_us,
		.cell = cell->id,
		.instance = cell->instance,
		.event = event,
	};

	memcpy(entry.name, cell->name, sizeof(entry.name));
	return entry;
}

/* Only for what Linux has not done itself. */
static void announce(const struct jailhouse_cell_event *entry)
{
	static const char *const names[] = {
		[JAILHOUSE_EV_FAILED] = "EVENT=failed",
		[JAILHOUSE_EV_WATCHDOG] = "EVENT=watchdog",
		[JAILHOUSE_EV_RESET] = "EVENT=reset",
		[JAILHOUSE_EV_POWER_OFF] = "EVENT=power_off",
		[JAILHOUSE_EV_FAULT] = "EVENT=fault",
		[JAILHOUSE_EV_RESTARTED] = "EVENT=restarted",
		[JAILHOUSE_EV_GAVE_UP] = "EVENT=gave_up",
		[JAILHOUSE_EV_HANDED_OVER] = "EVENT=handed_over",
		[JAILHOUSE_EV_TOOK_OVER] = "EVENT=took_over",
		[JAILHOUSE_EV_NO_STANDBY] = "EVENT=no_standby",
	};
	u32 kind = entry->event.kind;
	struct kobject *directory;
	char id[12];

	if (kind >= ARRAY_SIZE(names) || !names[kind])
		return;
	snprintf(id, sizeof(id), "%u", entry->cell);
	directory = kset_find_obj(jh_sysfs_cells, id);
	if (directory)
		kobject_uevent_env(directory, KOBJ_CHANGE, (char *[]){ (char *)names[kind], NULL });
	kobject_put(directory);
}

static void keep(const struct jailhouse_cell_event *entry)
{
	history[num_events++ % HISTORY] = *entry;
	announce(entry);
}

static bool is_own_fault(const struct jailhouse_event *event)
{
	return event->kind == JAILHOUSE_EV_FAULT && event->fault.cause == JAILHOUSE_FAULT_OWN;
}

/* Returns how many it has put into the batch. */
static size_t fetch(const struct jailhouse_cell_info *cell, struct jailhouse_event *buffer,
		    struct jailhouse_cell_event *batch)
{
	typeof(*cursors) *cursor = &cursors[cell->id];
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_EVENTS,
		.cell = cell->id,
		.size = JAILHOUSE_EVENTS_PER_CELL * sizeof(*buffer),
	};
	size_t count = 0;

	if (cursor->instance != cell->instance)
		*cursor = (typeof(*cursor)){ .instance = cell->instance };
	request.address = cursor->position;
	if (jh_request(&request, buffer, NULL) || !request.size)
		return 0;
	if (request.address > cursor->position)
		batch[count++] = about(
			cell,
			(struct jailhouse_event){
				.sequence = buffer->sequence - 1,
				.age_us = buffer->age_us,
				.kind = JAILHOUSE_EV_LOST,
				.value = min_t(u64, request.address - cursor->position, U32_MAX),
			});
	cursor->position = request.address;
	for (size_t n = 0; n < request.size / sizeof(*buffer); n++, cursor->position++) {
		/* A cell can note faults without end, which would drive others out of the history.
		 */
		if (count && is_own_fault(&batch[count - 1].event) && is_own_fault(&buffer[n]))
			count--;
		batch[count++] = about(cell, buffer[n]);
	}
	return count;
}

static int by_sequence(const void *a, const void *b)
{
	u64 left = ((const struct jailhouse_cell_event *)a)->event.sequence;
	u64 right = ((const struct jailhouse_cell_event *)b)->event.sequence;

	return (left > right) - (left < right);
}

/* Short of memory, it leaves the events where they are for next time. */
static void collect(void)
{
	long total = jh_hypercall(JAILHOUSE_HC_HYPERVISOR_GET_INFO, JAILHOUSE_INFO_NUM_EVENTS, 0);
	struct jailhouse_cell_event *batch;
	struct jailhouse_cell_info cell;
	struct jailhouse_event *buffer;
	size_t count = 0;

	if (total < 0 || total == firmwares_count)
		return;
	buffer = kmalloc_array(JAILHOUSE_EVENTS_PER_CELL, sizeof(*buffer), GFP_KERNEL);
	batch = kvmalloc_array(BATCH, sizeof(*batch), GFP_KERNEL);
	if (buffer && batch) {
		firmwares_count = total;
		for_each_cell(&cell)
			count += fetch(&cell, buffer, batch + count);
		sort(batch, count, sizeof(*batch), by_sequence, NULL);
		for (size_t n = 0; n < count; n++)
			keep(&batch[n]);
	}
	kvfree(batch);
	kfree(buffer);
}

void jh_events_collect(void)
{
	mutex_lock(&events_lock);
	collect();
	mutex_unlock(&events_lock);
}

static void poll_later(void)
{
	unsigned int ms = READ_ONCE(event_poll_ms);

	if (ms)
		queue_delayed_work(system_unbound_wq, &poller, msecs_to_jiffies(ms));
}

static void poll(struct work_struct *work)
{
	jh_events_collect();
	poll_later();
}

void jh_events_note(const struct jailhouse_cell_info *cell, enum jailhouse_event_kind kind)
{
	struct jailhouse_cell_event entry = about(cell, (struct jailhouse_event){ .kind = kind });

	mutex_lock(&events_lock);
	collect();
	keep(&entry);
	mutex_unlock(&events_lock);

	if (jh_hypercall(JAILHOUSE_HC_HYPERVISOR_GET_INFO, JAILHOUSE_INFO_NUM_CELLS, 0) > 1)
		poll_later();
	else
		cancel_delayed_work_sync(&poller);
}

void jh_events_begin(void)
{
	mutex_lock(&events_lock);
	firmwares_count = 0;
	mutex_unlock(&events_lock);
}

int jh_events_answer(struct jailhouse_command *command)
{
	size_t room = min_t(u64, command->size / sizeof(*history), HISTORY), count = 0;
	struct jailhouse_cell_event *copy = kvmalloc_array(room, sizeof(*copy), GFP_KERNEL);
	int err = 0;

	if (!copy)
		return -ENOMEM;
	mutex_lock(&events_lock);
	collect();
	command->position = clamp_t(u64, command->position,
				    num_events - min_t(u64, num_events, HISTORY), num_events);
	for (; count < room && command->position + count < num_events; count++)
		copy[count] = history[(command->position + count) % HISTORY];
	mutex_unlock(&events_lock);

	command->size = count * sizeof(*copy);
	if (copy_to_user(u64_to_user_ptr(command->buffer), copy, command->size))
		err = -EFAULT;
	kvfree(copy);
	return err;
}
