// SPDX-License-Identifier: GPL-2.0-only
/*
 * A slot as the cell sees it: the registers of virtio-mmio (Virtio 1.2, section 4.2.2), or a header
 * in its window. Either ends up as a struct jailhouse_virtio_header, which nothing here trusts.
 */
#include <linux/eventfd.h>
#include <linux/nospec.h>
#include <linux/virtio_config.h>
#include <linux/virtio_mmio.h>

#include "virtio.h"

#define MAGIC	  0x74726976 /* "virt" */
#define VERSION	  2
#define VENDOR_ID 0x6c6c6543 /* "Cell" */

void jh_slot_tell_server(struct jh_slot *slot)
{
	slot->has_news = true;
	wake_up_interruptible(&slot->readers);
}

static void count_change(struct jh_slot *slot)
{
	slot->header.choice.changes++;
	jh_slot_tell_server(slot);
}

void jh_slot_notify(struct jh_slot *slot, u32 queue)
{
	if (queue < JAILHOUSE_VIRTIO_MAX_QUEUES) {
		struct eventfd_ctx *kick =
			slot->kicks[array_index_nospec(queue, JAILHOUSE_VIRTIO_MAX_QUEUES)];

		if (kick)
			jh_eventfd_signal(kick);
	} else if (slot->shared) {
		jh_slot_tell_server(slot);
	}
}

void jh_slot_notify_all(struct jh_slot *slot)
{
	for (u32 queue = 0; queue <= JAILHOUSE_VIRTIO_MAX_QUEUES; queue++)
		jh_slot_notify(slot, queue);
}

static void reset(struct jh_slot *slot)
{
	struct jailhouse_virtio_choice *choice = &slot->header.choice;

	*choice = (struct jailhouse_virtio_choice){ .resets = choice->resets + 1,
						    .changes = choice->changes };
	slot->header.offer.status = 0;
	slot->offered_half = slot->chosen_half = slot->selected_queue = 0;
	count_change(slot);
}

void jh_slot_reset(struct jh_slot *slot)
{
	reset(slot);
	memset(slot->header.kicks, 0, sizeof(slot->header.kicks));
	if (slot->shared)
		*slot->shared = slot->header;
}

static struct jailhouse_virtio_queue *selected(struct jh_slot *slot)
{
	u32 n = array_index_nospec(slot->selected_queue, JAILHOUSE_VIRTIO_MAX_QUEUES);

	return n == slot->selected_queue && slot->header.offer.max_sizes[n]
		       ? &slot->header.choice.queues[n]
		       : NULL;
}

u32 jh_slot_read(struct jh_slot *slot, u32 offset, u32 size)
{
	const struct jailhouse_virtio_offer *offer = &slot->header.offer;
	const struct jailhouse_virtio_queue *queue = selected(slot);
	u32 value = 0;

	if (offset >= VIRTIO_MMIO_CONFIG) {
		memcpy(&value, slot->header.config + offset - VIRTIO_MMIO_CONFIG, size);
		return value;
	}
	switch (offset) {
	case VIRTIO_MMIO_MAGIC_VALUE:
		return MAGIC;
	case VIRTIO_MMIO_VERSION:
		return VERSION;
	case VIRTIO_MMIO_DEVICE_ID:
		return slot->shared ? 0 : offer->type;
	case VIRTIO_MMIO_VENDOR_ID:
		return VENDOR_ID;
	case VIRTIO_MMIO_DEVICE_FEATURES:
		return slot->offered_half < 2 ? offer->features >> 32 * slot->offered_half : 0;
	case VIRTIO_MMIO_QUEUE_NUM_MAX:
		return queue ? offer->max_sizes[queue - slot->header.choice.queues] : 0;
	case VIRTIO_MMIO_QUEUE_READY:
		return queue ? queue->ready : 0;
	case VIRTIO_MMIO_STATUS:
		return slot->header.choice.status | offer->status;
	case VIRTIO_MMIO_SHM_LEN_LOW ... VIRTIO_MMIO_SHM_BASE_HIGH:
		return U32_MAX; /* there is no such region */
	case VIRTIO_MMIO_CONFIG_GENERATION:
		return offer->config_generation;
	default:
		return 0;
	}
}

static void set_half(u64 *field, bool upper, u32 value)
{
	*field = upper ? (u32)*field | (u64)value << 32 : (*field & ~(u64)U32_MAX) | value;
}

static void write_status(struct jh_slot *slot, u32 status)
{
	struct jailhouse_virtio_choice *choice = &slot->header.choice;

	if (!status)
		return reset(slot);
	if ((choice->features & ~slot->header.offer.features) ||
	    !(choice->features & BIT_ULL(VIRTIO_F_VERSION_1)))
		status &= ~VIRTIO_CONFIG_S_FEATURES_OK;
	/* Only a reset clears a bit. */
	choice->status |= (u8)status & ~JAILHOUSE_VIRTIO_NEEDS_RESET;
	if (choice->status & VIRTIO_CONFIG_S_DRIVER_OK)
		count_change(slot);
}

static void write_queue(struct jh_slot *slot, u32 offset, u32 value)
{
	struct jailhouse_virtio_queue *queue = selected(slot);

	if (!queue || (queue->ready && offset != VIRTIO_MMIO_QUEUE_READY))
		return;
	switch (offset) {
	case VIRTIO_MMIO_QUEUE_NUM:
		queue->size = value;
		break;
	case VIRTIO_MMIO_QUEUE_READY:
		queue->ready = value & 1;
		if (slot->header.choice.status & VIRTIO_CONFIG_S_DRIVER_OK)
			count_change(slot);
		break;
	case VIRTIO_MMIO_QUEUE_DESC_LOW ... VIRTIO_MMIO_QUEUE_DESC_HIGH:
		set_half(&queue->descriptors, offset & 4, value);
		break;
	case VIRTIO_MMIO_QUEUE_AVAIL_LOW ... VIRTIO_MMIO_QUEUE_AVAIL_HIGH:
		set_half(&queue->available, offset & 4, value);
		break;
	case VIRTIO_MMIO_QUEUE_USED_LOW ... VIRTIO_MMIO_QUEUE_USED_HIGH:
		set_half(&queue->used, offset & 4, value);
		break;
	}
}

bool jh_slot_write(struct jh_slot *slot, u32 offset, u32 size, u32 value)
{
	struct jailhouse_virtio_choice *choice = &slot->header.choice;
	bool may_run = (choice->status & VIRTIO_CONFIG_S_DRIVER_OK) ||
		       choice->changes != slot->header.offer.changes_done;

	if (slot->shared)
		return false;
	if (offset >= VIRTIO_MMIO_CONFIG) {
		memcpy(slot->header.config + offset - VIRTIO_MMIO_CONFIG, &value, size);
		count_change(slot);
		return false;
	}
	switch (offset) {
	case VIRTIO_MMIO_DEVICE_FEATURES_SEL:
		slot->offered_half = value;
		break;
	case VIRTIO_MMIO_DRIVER_FEATURES_SEL:
		slot->chosen_half = value;
		break;
	case VIRTIO_MMIO_DRIVER_FEATURES:
		if (slot->chosen_half < 2 && !(choice->status & VIRTIO_CONFIG_S_FEATURES_OK))
			set_half(&choice->features, slot->chosen_half, value);
		break;
	case VIRTIO_MMIO_QUEUE_SEL:
		slot->selected_queue = value;
		break;
	case VIRTIO_MMIO_STATUS:
		write_status(slot, value);
		break;
	default:
		write_queue(slot, offset, value);
	}
	/* After these, the guest may reuse its buffers. */
	return slot->is_served && may_run && !value &&
	       (offset == VIRTIO_MMIO_STATUS || offset == VIRTIO_MMIO_QUEUE_READY) &&
	       choice->changes != slot->header.offer.changes_done;
}

void jh_slot_poll_window(struct jh_slot *slot)
{
	for (u32 queue = 0; queue < JAILHOUSE_VIRTIO_MAX_QUEUES; queue++) {
		u32 kicks = smp_load_acquire(&slot->shared->kicks[queue]);

		if (kicks != slot->header.kicks[queue])
			jh_slot_notify(slot, queue);
		slot->header.kicks[queue] = kicks;
	}
	if (READ_ONCE(slot->shared->choice.changes) != slot->header.choice.changes)
		jh_slot_tell_server(slot);
}

void jh_slot_snapshot(struct jh_slot *slot, struct jailhouse_virtio_header *copy)
{
	slot->has_news = false;
	if (slot->shared) {
		/* The count first: a change that is under way then comes again. */
		u32 changes = smp_load_acquire(&slot->shared->choice.changes);

		slot->header.choice = slot->shared->choice;
		slot->header.choice.changes = changes;
	}
	*copy = slot->header;
	if (slot->shared)
		memcpy(copy->config, slot->shared->config, sizeof(copy->config));
}

static void show_in_window(struct jh_slot *slot, const struct jailhouse_virtio_update *update)
{
	const struct jailhouse_virtio_offer *offer = &slot->header.offer;
	struct jailhouse_virtio_header *shared = slot->shared;

	memcpy(shared->config + update->config_offset, update->config, update->config_size);
	memcpy(shared->offer.max_sizes, offer->max_sizes, sizeof(offer->max_sizes));
	shared->offer.features = offer->features;
	shared->offer.status = offer->status;
	/* The cell waits for one of these. */
	smp_store_release(&shared->offer.config_generation, offer->config_generation);
	smp_store_release(&shared->offer.type, offer->type);
	smp_store_release(&shared->offer.changes_done, offer->changes_done);
}

bool jh_slot_update(struct jh_slot *slot, const struct jailhouse_virtio_update *update)
{
	struct jailhouse_virtio_header *header = &slot->header;
	struct jailhouse_virtio_offer before = header->offer;
	u8 *config = header->config + update->config_offset;
	bool config_differs = memcmp(config, update->config, update->config_size);

	memcpy(config, update->config, update->config_size);
	header->offer = update->offer;
	header->offer.config_generation = before.config_generation + config_differs;
	header->offer.status &= JAILHOUSE_VIRTIO_NEEDS_RESET;
	if (slot->shared)
		show_in_window(slot, update);
	if (header->offer.changes_done == header->choice.changes)
		jh_slot_caught_up(slot);
	return (header->choice.status & VIRTIO_CONFIG_S_DRIVER_OK) &&
	       (config_differs || (header->offer.status & ~before.status));
}
