// SPDX-License-Identifier: BSD-2-Clause
/* Split virtqueues (Virtio 1.2, section 2.7). */
#include "virtio-device.h"

#define DESCRIPTOR_NEXT	 1
#define DESCRIPTOR_WRITE 2
#define NO_INTERRUPT	 1
#define NO_NOTIFY	 1
#define CACHE_LINE	 64

struct virtq_descriptor {
	u64 address;
	u32 size;
	u16 flags, next;
};

struct virtq_available {
	u16 flags, index;
	u16 ring[];
};

struct virtq_used {
	u16 flags, index;
	struct {
		u32 id, written;
	} ring[];
};

/* Returns the number of bytes that the queue takes. */
static size_t lay_out(struct virtq *queue, u8 *start, u32 header_size)
{
	size_t entries = 2 * queue->count;
	size_t available = entries * sizeof(*queue->descriptors);
	size_t used = align_up(available + 6 + 2 * entries, CACHE_LINE);
	size_t buffers = align_up(used + 6 + 8 * entries, CACHE_LINE) + -header_size % sizeof(u64);

	queue->descriptors = (void *)start;
	queue->available = (void *)(start + available);
	queue->used = (void *)(start + used);
	queue->buffers = start + buffers;
	return align_up(buffers + queue->count * align_up(queue->size, sizeof(u64)), CACHE_LINE);
}

void virtq_init(struct virtq *queue, size_t share, u32 most, u32 size, u32 header_size)
{
	struct virtio_device *device = queue->device;
	u8 *start = device->place.area + device->area_used;
	size_t taken;

	*queue = (struct virtq){ .device = device, .count = most, .size = size };
	while ((taken = lay_out(queue, start, header_size)) > share)
		queue->count /= 2;
	device->area_used += taken;
	memset(start, 0, queue->buffers - start);
	virtq_refuse_interrupts(queue);
}

void virtq_lend(struct virtq *queue, unsigned int number, u32 filled, u32 room)
{
	struct virtq_descriptor *next = &queue->descriptors[2 * number];
	u64 address = (unsigned long)virtq_buffer(queue, number);

	if (filled)
		*next++ = (struct virtq_descriptor){ address, filled, room ? DESCRIPTOR_NEXT : 0,
						     2 * number + 1 };
	if (room)
		*next = (struct virtq_descriptor){ address + filled, room, DESCRIPTOR_WRITE, 0 };
	queue->lent |= 1ULL << number;
	queue->room = room;
	queue->available->ring[queue->next_available++ % (2 * queue->count)] = 2 * number;
	write_release(queue->available->index, queue->next_available);
}

void virtq_lend_all(struct virtq *queue)
{
	for (unsigned int number = 0; number < queue->count; number++)
		virtq_lend(queue, number, 0, queue->size);
}

void virtq_kick(struct virtq *queue)
{
	/* Either the device sees the new index, or we see that it has stopped looking. */
	memory_barrier();
	if (!(read_once(queue->used->flags) & NO_NOTIFY))
		virtio_notify(queue->device, queue - queue->device->queues);
}

static bool has_news(const struct virtq *queue)
{
	return read_acquire(queue->used->index) != queue->next_used;
}

int virtq_take(struct virtq *queue, u32 *written)
{
	if (queue->device->state != VIRTIO_RUNNING || !has_news(queue))
		return -1;

	unsigned int position = queue->next_used++ % (2 * queue->count);
	u32 id = read_once(queue->used->ring[position].id), number = id / 2;

	/* Some devices count what they have read from a buffer that they cannot write. */
	*written = queue->room ? read_once(queue->used->ring[position].written) : 0;
	if (id % 2 || number >= queue->count || !(queue->lent >> number & 1) ||
	    *written > queue->room) {
		virtio_broken(queue->device);
		return -1;
	}
	queue->lent &= ~(1ULL << number);
	return number;
}

int virtq_find_free(struct virtq *queue)
{
	u32 written;

	/* Each turn clears a bit of `lent`. */
	while (virtq_take(queue, &written) >= 0)
		;

	u64 free = ~queue->lent & ~0ULL >> (VIRTQ_MAX_BUFFERS - queue->count);

	return free && queue->device->state == VIRTIO_RUNNING ? __builtin_ctzll(free) : -1;
}

bool virtq_ask_for_interrupts(struct virtq *queue)
{
	write_release(queue->available->flags, 0);
	/* Either the device sees the flag, or we see its new index. */
	memory_barrier();
	return has_news(queue);
}

void virtq_refuse_interrupts(struct virtq *queue)
{
	write_release(queue->available->flags, NO_INTERRUPT);
}
