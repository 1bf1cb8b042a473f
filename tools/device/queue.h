/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A split virtqueue, from the device's side. Requests end in the order in which they came, so the
 * used index is all the state that there is: whoever finds it can carry on from there.
 */
#ifndef DEVICE_QUEUE_H
#define DEVICE_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#include "buffers.h"

#define MAX_PARTS 1024 /* what one system call takes */

struct queue_place {
	uint64_t size, descriptors, available, used;
	int kick_fd;
};

struct queue {
	unsigned int size; /* 0 if the driver does not use the queue */
	const struct descriptor *descriptors;
	struct available_ring *available;
	struct used_ring *used;
	int kick_fd, call_fd;
	bool has_indirect, has_event_index;
	uint16_t next;	    /* the request to do now */
	uint16_t batch_end; /* the available index, as last read */
	uint16_t announced; /* the used index, as the driver was last told */
};

struct request {
	uint16_t head;
	struct buffers readable, writable;
	struct iovec parts[MAX_PARTS];
};

void queue_init(struct queue *queue, const struct queue_place *place, uint64_t features,
		int call_fd);

/*
 * Reads the next request, which stays the next until it is finished. Returns false after each
 * batch, once the driver has been told of the finished ones.
 */
bool queue_peek(struct queue *queue, struct request *request);
void queue_finish(struct queue *queue, const struct request *request, uint32_t written);
/* For a device that leaves a batch half done. */
void queue_announce(struct queue *queue);

/* Whether there is no request. If so, the next one comes with a kick. */
bool queue_is_idle(struct queue *queue);
void queue_clear_kick(const struct queue *queue);

/* For a device with one queue: first this, then that. `handle` returns how much it has written. */
void queue_stand_alone(const struct queue *queue);
_Noreturn void queue_serve(struct queue *queue, uint32_t (*handle)(struct request *request));

#endif
