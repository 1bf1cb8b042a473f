// SPDX-License-Identifier: GPL-2.0-only
#include "queue.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>

#include "memory.h"
#include "process.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "virtio and 9P are little-endian");

#define F_INDIRECT_DESC (1ULL << 28)
#define F_EVENT_IDX	(1ULL << 29)

#define DESC_NEXT     1
#define DESC_WRITE    2
#define DESC_INDIRECT 4

#define NO_INTERRUPT 1
#define NO_NOTIFY    1

#define MAX_QUEUE_SIZE 32768

#define load(place)	    __atomic_load_n(place, __ATOMIC_RELAXED)
#define store(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)

struct descriptor {
	uint64_t address;
	uint32_t size;
	uint16_t flags, next;
};

struct available_ring {
	uint16_t flags, index;
	uint16_t heads[]; /* and after them, the used index that is worth an interrupt */
};

struct used_ring {
	uint16_t flags, index;
	struct {
		uint32_t head, written;
	} entries[]; /* and after them, the available index that is worth a kick */
};

void queue_init(struct queue *queue, const struct queue_place *place, uint64_t features,
		int call_fd)
{
	uint64_t size = place->size;

	*queue = (struct queue){ .kick_fd = -1 };
	if (!size)
		return;
	if (size > MAX_QUEUE_SIZE || (size & (size - 1)))
		bad_driver("a queue's size is no power of two up to %u", MAX_QUEUE_SIZE);
	if (place->descriptors % 16 || place->available % 2 || place->used % 4)
		bad_driver("a ring is not aligned");
	*queue = (struct queue){
		.size = size,
		.descriptors = memory_at(place->descriptors, 16 * size, "a ring"),
		.available = memory_at(place->available, 6 + 2 * size, "a ring"),
		.used = memory_at(place->used, 6 + 8 * size, "a ring"),
		.kick_fd = place->kick_fd,
		.call_fd = call_fd,
		.has_indirect = features & F_INDIRECT_DESC,
		.has_event_index = features & F_EVENT_IDX,
	};
	queue->next = queue->batch_end = queue->announced = load(&queue->used->index);
}

static void add_buffer(struct request *request, const struct descriptor *descriptor)
{
	bool is_writable = descriptor->flags & DESC_WRITE;
	struct buffers *buffers = is_writable ? &request->writable : &request->readable;
	struct iovec *end = request->parts + request->readable.count + request->writable.count;
	char *start;

	if (!descriptor->size)
		return;
	if (!is_writable && request->writable.count)
		bad_driver("a buffer to read follows one to write");
	if (descriptor->size > UINT32_MAX - request->readable.size - request->writable.size)
		bad_driver("a request has 4 GiB or more");
	start = memory_at(descriptor->address, descriptor->size, "a buffer");
	buffers->size += descriptor->size;
	if (buffers->count && (char *)end[-1].iov_base + end[-1].iov_len == start) {
		end[-1].iov_len += descriptor->size;
		return;
	}
	if (!buffers->count++)
		buffers->parts = end;
	*end = (struct iovec){ start, descriptor->size };
}

static void read_chain(const struct queue *queue, struct request *request)
{
	const char *table = (const char *)queue->descriptors;
	unsigned int table_size = queue->size, index = request->head, length = 0;
	bool may_be_indirect = queue->has_indirect;

	request->readable = request->writable = (struct buffers){ .parts = request->parts };
	for (;;) {
		struct descriptor descriptor;

		if (index >= table_size)
			bad_driver("there is no descriptor %u in a table of %u", index, table_size);
		copy_once(&descriptor, table + index * sizeof(descriptor), sizeof(descriptor));
		if (descriptor.flags & DESC_INDIRECT) {
			if (!may_be_indirect || (descriptor.flags & DESC_NEXT))
				bad_driver("an indirect descriptor is where none may be");
			if (descriptor.size % sizeof(descriptor))
				bad_driver("an indirect table has %u bytes", descriptor.size);
			table = memory_at(descriptor.address, descriptor.size, "an indirect table");
			table_size = descriptor.size / sizeof(descriptor);
			index = 0;
			may_be_indirect = false;
			continue;
		}
		if (++length > MAX_PARTS)
			bad_driver("a chain loops, or has more than %u descriptors", MAX_PARTS);
		add_buffer(request, &descriptor);
		if (!(descriptor.flags & DESC_NEXT))
			return;
		index = descriptor.next;
	}
}

bool queue_peek(struct queue *queue, struct request *request)
{
	if (queue->next == queue->batch_end) {
		queue_announce(queue);
		return false;
	}
	exit_if_told();
	request->head = load(&queue->available->heads[queue->next & (queue->size - 1)]);
	read_chain(queue, request);
	return true;
}

void queue_finish(struct queue *queue, const struct request *request, uint32_t written)
{
	unsigned int place = queue->next++ & (queue->size - 1);

	store(&queue->used->entries[place].head, request->head);
	store(&queue->used->entries[place].written, written);
	/* The driver may take the buffers back as soon as it sees this. */
	__atomic_store_n(&queue->used->index, queue->next, __ATOMIC_RELEASE);
}

void queue_announce(struct queue *queue)
{
	uint16_t news = queue->next - queue->announced;
	bool is_wanted;

	if (!news)
		return;
	queue->announced = queue->next;
	/* Either the driver sees the used index, or we see that it wants an interrupt. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (queue->has_event_index)
		is_wanted = (uint16_t)(queue->next - 1 -
				       load(&queue->available->heads[queue->size])) < news;
	else
		is_wanted = !(load(&queue->available->flags) & NO_INTERRUPT);
	if (is_wanted)
		eventfd_write(queue->call_fd, 1);
}

static bool start_batch(struct queue *queue)
{
	uint16_t waiting;

	/* The driver has written the requests before this index. */
	queue->batch_end = __atomic_load_n(&queue->available->index, __ATOMIC_ACQUIRE);
	waiting = queue->batch_end - queue->next;
	if (waiting > queue->size)
		bad_driver("%u requests wait in a queue of %u", waiting, queue->size);
	/* An event index falls behind, and so stops the kicks, by itself. */
	if (waiting && !queue->has_event_index)
		store(&queue->used->flags, NO_NOTIFY);
	return waiting;
}

bool queue_is_idle(struct queue *queue)
{
	if (!queue->size)
		return true;
	if (start_batch(queue))
		return false;
	if (queue->has_event_index)
		store((uint16_t *)&queue->used->entries[queue->size], queue->next);
	else
		store(&queue->used->flags, 0);
	/* Either the driver sees that we want a kick, or we see its request. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return !start_batch(queue);
}

void queue_clear_kick(const struct queue *queue)
{
	eventfd_t count;

	eventfd_read(queue->kick_fd, &count);
}

/* One call then both waits for a kick and clears it. The server only ever writes to it. */
void queue_stand_alone(const struct queue *queue)
{
	if (queue->size && fcntl(queue->kick_fd, F_SETFL, 0))
		fail("cannot wait for the driver: %s", strerror(errno));
}

void queue_serve(struct queue *queue, uint32_t (*handle)(struct request *request))
{
	static struct request request;

	while (!queue->size)
		sleep_on(NULL, 0, -1);
	for (;;) {
		while (queue_is_idle(queue))
			sleep_on_eventfd(queue->kick_fd);
		while (queue_peek(queue, &request))
			queue_finish(queue, &request, handle(&request));
	}
}
