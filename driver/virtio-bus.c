// SPDX-License-Identifier: GPL-2.0-only
/* The FIFO through which a cell's virtio accesses come, from the cell's creation to its end. */
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/slab.h>

#include "virtio.h"

/*
 * What a cell sends beyond this in one tick is left to a worker, which the scheduler keeps in
 * check. Until that has emptied the FIFO, the cell causes no interrupt.
 */
#define BURST 256

#define STOP_PATIENCE_MS 5000

/* Changed with jh_management_lock held too. */
static DEFINE_MUTEX(buses_lock);
static struct jh_bus *buses[JAILHOUSE_MAX_CELLS];

void jh_slot_interrupt(struct jh_slot *slot, u32 causes)
{
	struct jh_bus *bus = slot->bus;

	jh_hypercall(JAILHOUSE_HC_VIRTIO_RAISE, bus->cell.id, (slot - bus->slots) << 8 | causes);
}

static void answer(struct jh_bus *bus, u32 cpu, u32 position, u32 value)
{
	smp_store_release(&bus->fifo->answers[cpu], (u64)position << 32 | value);
}

void jh_slot_caught_up(struct jh_slot *slot)
{
	struct jh_bus *bus = slot->bus;

	for (u32 cpu = 0; cpu < JAILHOUSE_MAX_CPUS; cpu++) {
		if (bus->unanswered[cpu].slot != slot)
			continue;
		bus->unanswered[cpu].slot = NULL;
		answer(bus, cpu, bus->unanswered[cpu].position, 0);
	}
	wake_up(&bus->progress);
}

static void handle(struct jh_bus *bus, struct jailhouse_virtio_access access, u32 position)
{
	struct jh_slot *slot = &bus->slots[access.offset / JAILHOUSE_VIRTIO_SLOT_SIZE];
	u32 offset = access.offset % JAILHOUSE_VIRTIO_SLOT_SIZE;

	if (!access.size)
		return jh_slot_notify(slot, access.value);

	bus->unanswered[access.cpu].slot = NULL;
	if (!access.is_write) {
		answer(bus, access.cpu, position, jh_slot_read(slot, offset, access.size));
	} else if (jh_slot_write(slot, offset, access.size, access.value)) {
		bus->unanswered[access.cpu].slot = slot;
		bus->unanswered[access.cpu].position = position;
	} else {
		answer(bus, access.cpu, position, 0);
	}
}

/* Returns false if there is more than that many entries to do. Needs the lock. */
static bool drain(struct jh_bus *bus, unsigned int *allowance)
{
	struct jailhouse_virtio_fifo *fifo = bus->fifo;

	for (;;) {
		/* Last first: what came before a stop or an entry is then seen too. */
		u32 stops = smp_load_acquire(&fifo->stops);
		u32 produced = smp_load_acquire(&fifo->produced);
		u32 overflows = smp_load_acquire(&fifo->overflows);

		if (overflows != bus->overflows) {
			bus->overflows = overflows;
			for_each_slot(slot, bus)
				jh_slot_notify_all(slot);
		}
		if (produced == bus->consumed && stops == bus->stops)
			return true;
		if (!*allowance)
			return false;
		--*allowance;
		if (produced == bus->consumed) {
			bus->stops = stops;
			memset(bus->unanswered, 0, sizeof(bus->unanswered));
			for_each_slot(slot, bus)
				jh_slot_reset(slot);
			queue_work(system_unbound_wq, &bus->stopped);
			continue;
		}
		handle(bus, fifo->entries[bus->consumed % JAILHOUSE_VIRTIO_FIFO_SIZE],
		       bus->consumed);
		smp_store_release(&fifo->consumed, ++bus->consumed);
		/* The firmware sees that store and interrupts us, or we see its next entry. */
		smp_mb();
	}
}

static void drain_at_length(struct jh_bus *bus)
{
	unsigned int allowance = JAILHOUSE_VIRTIO_FIFO_SIZE + 1;

	spin_lock_irq(&bus->lock);
	if (!drain(bus, &allowance))
		queue_work(system_unbound_wq, &bus->backlog);
	spin_unlock_irq(&bus->lock);
}

static void work_off_backlog(struct work_struct *work)
{
	drain_at_length(container_of(work, struct jh_bus, backlog));
}

static irqreturn_t interrupt(int irq, void *argument)
{
	struct jh_bus *bus = argument;

	spin_lock(&bus->lock);
	if (bus->burst_start != jiffies) {
		bus->burst_start = jiffies;
		bus->burst = BURST;
	}
	if (!drain(bus, &bus->burst))
		queue_work(system_unbound_wq, &bus->backlog);
	spin_unlock(&bus->lock);
	/* An earlier round may have done what this interrupt was for. */
	return IRQ_HANDLED;
}

static bool all_have_stopped(struct jh_bus *bus)
{
	bool stopped = true;

	spin_lock_irq(&bus->lock);
	for_each_slot(slot, bus)
		stopped &= !slot->is_served ||
			   slot->header.offer.changes_done == slot->header.choice.changes;
	spin_unlock_irq(&bus->lock);
	return stopped;
}

static void await_stop(struct jh_bus *bus)
{
	if (!wait_event_timeout(bus->progress, all_have_stopped(bus),
				msecs_to_jiffies(STOP_PATIENCE_MS)))
		pr_warn("a program that serves cell %u has not stopped its device\n", bus->cell.id);
	down_write(&bus->memory_lock);
	jh_memory_forget(bus);
	up_write(&bus->memory_lock);
}

/* A restart waits for this. */
static void confirm_stop(struct work_struct *work)
{
	struct jh_bus *bus = container_of(work, struct jh_bus, stopped);
	u32 stops;

	spin_lock_irq(&bus->lock);
	stops = bus->stops;
	spin_unlock_irq(&bus->lock);
	await_stop(bus);
	smp_store_release(&bus->fifo->stops_done, stops);
}

static void free_bus(struct kref *references)
{
	struct jh_bus *bus = container_of(references, struct jh_bus, references);

	if (bus->sink)
		__free_page(bus->sink);
	kvfree(bus);
}

void jh_bus_put(struct jh_bus *bus)
{
	kref_put(&bus->references, free_bus);
}

struct jh_bus *jh_bus_get(const struct jailhouse_cell_id *id, u64 num_slots,
			  struct jailhouse_diag *why)
{
	struct jailhouse_cell_info cell;
	struct jh_bus *bus;
	int err = jh_cell_find(id, &cell, why);
	u32 has = 0;

	if (err)
		return ERR_PTR(err);
	mutex_lock(&buses_lock);
	bus = buses[cell.id];
	if (bus && bus->cell.instance == cell.instance)
		has = bus->info.num_slots;
	if (has && has >= num_slots)
		kref_get(&bus->references);
	else
		bus = ERR_PTR(jh_refuse_for(why, &cell, NO_SLOT, has, num_slots));
	mutex_unlock(&buses_lock);
	return bus;
}

static struct jh_bus *new_bus(const struct jailhouse_virtio_info *info)
{
	struct jh_bus *bus = kvzalloc(struct_size(bus, slots, info->num_slots), GFP_KERNEL);

	if (!bus)
		return NULL;
	bus->info = *info;
	kref_init(&bus->references);
	INIT_WORK(&bus->backlog, work_off_backlog);
	INIT_WORK(&bus->stopped, confirm_stop);
	init_waitqueue_head(&bus->progress);
	mutex_init(&bus->mutex);
	init_rwsem(&bus->memory_lock);
	address_space_init_once(&bus->mappings);
	bus->mappings.a_ops = &empty_aops;
	spin_lock_init(&bus->lock);
	for_each_slot(slot, bus) {
		slot->bus = bus;
		init_waitqueue_head(&slot->readers);
	}
	bus->sink = alloc_page(GFP_KERNEL | __GFP_ZERO);
	bus->fifo = bus->sink ? memremap(info->fifo, sizeof(*bus->fifo), MEMREMAP_WB) : NULL;
	if (bus->fifo)
		return bus;
	jh_bus_put(bus);
	return NULL;
}

static int listen(struct jh_bus *bus, struct jailhouse_diag *why)
{
	int err = -EINVAL;

	bus->irq = jh_arch_map_irq(bus->info.root_irq - jh_arch_first_line);
	if (bus->irq)
		err = request_irq(bus->irq, interrupt, IRQF_SHARED, "jailhouse-virtio", bus);
	if (!err)
		return 0;
	jh_arch_unmap_irq(bus->irq);
	return jh_refuse_for(why, &bus->cell, VIRTIO_IRQ_UNUSABLE, bus->info.root_irq, -err);
}

int jh_virtio_add(u32 id, struct jailhouse_diag *why)
{
	struct jailhouse_virtio_info info;
	struct jh_bus *bus;
	int err = jh_ask(JAILHOUSE_REQ_VIRTIO, id, &info, sizeof(info), why);

	if (err || !info.num_slots)
		return err;
	bus = new_bus(&info);
	if (!bus)
		return -ENOMEM;
	err = jh_cell_info(id, &bus->cell, why) ?: listen(bus, why);
	if (err) {
		memunmap(bus->fifo);
		jh_bus_put(bus);
		return err;
	}
	mutex_lock(&buses_lock);
	buses[id] = bus;
	mutex_unlock(&buses_lock);
	return 0;
}

void jh_virtio_stop(u32 id)
{
	struct jh_bus *bus = buses[id];

	if (!bus)
		return;
	drain_at_length(bus);
	flush_work(&bus->backlog);
	flush_work(&bus->stopped);
}

void jh_virtio_tell_servers(u32 id)
{
	struct jh_bus *bus = buses[id];

	if (!bus)
		return;
	spin_lock_irq(&bus->lock);
	for_each_slot(slot, bus)
		jh_slot_tell_server(slot);
	spin_unlock_irq(&bus->lock);
}

void jh_virtio_remove(u32 id)
{
	struct jh_bus *bus = buses[id];

	if (!bus)
		return;
	jh_virtio_stop(id);
	mutex_lock(&buses_lock);
	buses[id] = NULL;
	mutex_unlock(&buses_lock);

	free_irq(bus->irq, bus);
	jh_arch_unmap_irq(bus->irq);
	cancel_work_sync(&bus->backlog);
	cancel_work_sync(&bus->stopped);

	mutex_lock(&bus->mutex);
	down_write(&bus->memory_lock);
	WRITE_ONCE(bus->is_gone, true);
	jh_memory_forget(bus);
	up_write(&bus->memory_lock);
	for_each_slot(slot, bus)
		jh_slot_cut_off(slot);
	memunmap(bus->fifo);
	mutex_unlock(&bus->mutex);
	jh_bus_put(bus);
}
