/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Root's end of a cell's virtio slots:
 *
 *   virtio-bus.c       the FIFO from the firmware, and following the cell's life
 *   virtio-registers.c what the cell reads and writes, in either transport
 *   virtio-slot.c      the file through which a program serves a slot
 *   virtio-memory.c    the file through which it maps what the cell shares
 *
 * A slot's state is here and not in that program, so it outlasts it. The cell then sees a pause.
 *
 * Lock order: the bus's mutex, its memory_lock, its lock.
 */
#ifndef JH_VIRTIO_H
#define JH_VIRTIO_H

#include <linux/kref.h>
#include <linux/poll.h>
#include <linux/rwsem.h>
#include <linux/workqueue.h>

#include "internal.h"

struct jh_slot {
	struct jh_bus *bus;
	wait_queue_head_t readers;

	/* Under the bus's lock. */
	struct jailhouse_virtio_header header;
	struct jailhouse_virtio_header *shared; /* in the window, where the cell may garble it */
	u32 offered_half, chosen_half, selected_queue;
	bool is_served;
	bool has_news;
	struct eventfd_ctx *kicks[JAILHOUSE_VIRTIO_MAX_QUEUES];

	/* Under its mutex. */
	struct eventfd_ctx *call;
	wait_queue_entry_t call_waiter;
	struct task_struct *poller;
	u32 poll_us;
	u64 shared_at;
};

struct jh_bus {
	struct kref references;
	struct jailhouse_cell_info cell;
	struct jailhouse_virtio_info info;
	unsigned int irq;
	struct work_struct backlog, stopped;
	wait_queue_head_t progress; /* of a slot's changes_done */

	struct mutex mutex;
	bool is_gone; /* set with the mutex and memory_lock held */

	struct rw_semaphore memory_lock; /* for writing while pages are taken from the cell */
	struct address_space mappings;
	struct page *sink; /* stands in for pages that the cell has given up */

	spinlock_t lock;
	struct jailhouse_virtio_fifo *fifo;
	u32 consumed, overflows, stops;
	unsigned long burst_start;
	unsigned int burst;
	/* By CPU: a write that stops a device, whose answer waits until the device has stopped. */
	struct {
		struct jh_slot *slot;
		u32 position;
	} unanswered[JAILHOUSE_MAX_CPUS];

	struct jh_slot slots[];
};

#define for_each_slot(slot, of_bus)                  \
	for (struct jh_slot *slot = (of_bus)->slots; \
	     slot < (of_bus)->slots + (of_bus)->info.num_slots; slot++)

/* virtio-bus.c */

/* Fails unless the cell has that many slots. */
struct jh_bus *jh_bus_get(const struct jailhouse_cell_id *cell, u64 num_slots,
			  struct jailhouse_diag *why);
void jh_bus_put(struct jh_bus *bus);

/* The cell must still exist. */
void jh_slot_interrupt(struct jh_slot *slot, u32 causes);
/* Answers the writes that have waited for the slot's server. Needs the bus's lock. */
void jh_slot_caught_up(struct jh_slot *slot);

/* virtio-registers.c; all need the bus's lock */

u32 jh_slot_read(struct jh_slot *slot, u32 offset, u32 size);
/* Returns whether the answer has to wait for the server. */
bool jh_slot_write(struct jh_slot *slot, u32 offset, u32 size, u32 value);
void jh_slot_notify(struct jh_slot *slot, u32 queue);
void jh_slot_notify_all(struct jh_slot *slot);
void jh_slot_tell_server(struct jh_slot *slot);
/* For a cell that has stopped. */
void jh_slot_reset(struct jh_slot *slot);
void jh_slot_poll_window(struct jh_slot *slot);
void jh_slot_snapshot(struct jh_slot *slot, struct jailhouse_virtio_header *copy);
/* Returns whether the cell is due an interrupt. */
bool jh_slot_update(struct jh_slot *slot, const struct jailhouse_virtio_update *update);

/* virtio-slot.c */

/* Lets go of all that leads to the cell. Needs the bus's mutex. */
void jh_slot_cut_off(struct jh_slot *slot);

/* virtio-memory.c */

/* Each next access finds out anew where the cell's page is. Needs memory_lock, for writing. */
void jh_memory_forget(struct jh_bus *bus);
int jh_memory_resolve(struct jh_bus *bus, u64 address, u64 *physical, u64 *size);
/* op is JAILHOUSE_REQ_TAKE_PAGES or _GIVE_PAGES. */
int jh_memory_move_pages(struct jh_bus *bus, u32 op, struct jailhouse_virtio_pages *pages);

#endif
