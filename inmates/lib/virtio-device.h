/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the virtio drivers stand on. Root can write anything to the window at any time, so all that
 * steers an access is kept here, and whatever comes from there is read once and checked.
 */
#ifndef INMATE_VIRTIO_DEVICE_H
#define INMATE_VIRTIO_DEVICE_H

#include <jailhouse/virtio.h>
#include <virtio-scheduler.h>
#include "internal.h"

#define VIRTIO_LEAST_AREA (60 * 1024UL)
#define VIRTQ_MAX_BUFFERS 64

/* The queues of a device that streams, and the only one of a device that answers requests. */
enum {
	RX = 0,
	TX = 1,
	REQUESTS = 0,
	NUM_QUEUES = 2
};

#define read_once(field)	 __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define read_acquire(field)	 __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define write_release(to, value) __atomic_store_n(&(to), value, __ATOMIC_RELEASE)

static inline size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* For transfers in steps: an error counts only if nothing was done before it. */
static inline long done_or(size_t done, long error)
{
	return done ? (long)done : error;
}

/* virtio-window.c */

struct virtio_place {
	struct jailhouse_virtio_header *header;
	u8 *area;
	size_t area_size; /* at least VIRTIO_LEAST_AREA */
	void *doorbell;	  /* NULL if root polls */
	unsigned int irq; /* 0 if there is none */
};

/* Returns 0, -ENODEV, or -ETIMEDOUT as long as the window does not describe its devices. */
int virtio_find(u32 type, unsigned int index, struct virtio_place *place);

/* virtio-queue.c: a split ring, with a buffer and two descriptors for each of its numbers */

struct virtq {
	struct virtio_device *device;
	struct virtq_descriptor *descriptors;
	struct virtq_available *available;
	struct virtq_used *used;
	u8 *buffers;
	u64 lent; /* a bit for each buffer that the device has */
	u32 count, size;
	u32 room; /* what the device may write to each of those */
	u16 next_available, next_used;
};

/*
 * Takes at most `share` bytes of the device's area, for up to `most` buffers of `size` bytes. What
 * follows a buffer's first `header_size` bytes is aligned, and so copied faster.
 */
void virtq_init(struct virtq *queue, size_t share, u32 most, u32 size, u32 header_size);

static inline u8 *virtq_buffer(const struct virtq *queue, unsigned int number)
{
	return queue->buffers + number * align_up(queue->size, sizeof(u64));
}

/* The device reads the first `filled` bytes, and may write `room` bytes after them. */
void virtq_lend(struct virtq *queue, unsigned int number, u32 filled, u32 room);
void virtq_lend_all(struct virtq *queue);
void virtq_kick(struct virtq *queue);

/* These return a buffer's number, or -1: one that has come back, or any that is not lent. */
int virtq_take(struct virtq *queue, u32 *written);
int virtq_find_free(struct virtq *queue);

/* Returns whether a buffer has come back already, for which there may be no interrupt. */
bool virtq_ask_for_interrupts(struct virtq *queue);
void virtq_refuse_interrupts(struct virtq *queue);

/* virtio-device.c */

struct virtio_driver {
	u32 type;
	u64 features; /* taken if they are offered */
	bool streams; /* has RX and TX; while one call sleeps, others go on */
	void (*start)(struct virtio_device *device); /* after each reset; sets the queues up */
};

/* Starts as zeros. */
struct virtio_device {
	unsigned long lock;
	enum {
		VIRTIO_DOWN,
		VIRTIO_RESETTING,
		VIRTIO_RUNNING
	} state;
	u32 life; /* counts the starts */
	u32 changes;
	u32 sleepers;
	u64 features;
	struct virtio_place place;
	size_t area_used;
	struct virtq queues[NUM_QUEUES];
	u32 request_size; /* of the one that has not been picked up */
};

struct virtio_call {
	struct virtio_device *device;
	const struct virtio_driver *driver;
	u64 deadline;
	u32 seen;
	bool has_slept;
};

/* Locks the device, and has it running. If this returns 0, virtio_end() must follow. */
int virtio_begin(struct virtio_call *call, struct virtio_device *device,
		 const struct virtio_driver *driver, unsigned int index, unsigned long timeout);
long virtio_end(struct virtio_call *call, long result);

/* Takes a bit for each queue. Returns 0 if it is worth looking again, or -ETIMEDOUT or -EIO. */
int virtio_wait(struct virtio_call *call, unsigned int queues);

/* Returns -EIO, and has the next call reset the device. */
int virtio_broken(struct virtio_device *device);

void virtio_notify(struct virtio_device *device, u32 queue);

/* virtio-request.c */

struct virtio_request {
	const void *head, *data;
	u32 head_size, data_size;
	u32 room; /* for the answer */
};

/*
 * For a device with one buffer. Returns the answer's size, and its place in the window. If the same
 * request has timed out before, it is not made again.
 */
long virtio_request(struct virtio_call *call, const struct virtio_request *request,
		    const u8 **answer);

#endif
