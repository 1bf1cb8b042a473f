// SPDX-License-Identifier: GPL-2.0-only
/* virtio-balloon. The hypervisor passes over a page that is not pooled, or has moved already. */
#include <errno.h>
#include <linux/types.h>
#include <string.h>
#include <sys/ioctl.h>

#include <jailhouse/virtio-server.h>

#include "confine.h"
#include "device.h"
#include "process.h"

#define PAGE_SHIFT 12
#define RETRY_MS   100

enum {
	INFLATE,
	DEFLATE
};

struct direction {
	struct queue *queue;
	unsigned long command;
	size_t done; /* bytes of the next request's list */
	bool is_held;
};

/* Returns false if the rest has to wait. */
static bool move_pages(struct direction *direction, struct buffers *list, int slot)
{
	buffers_skip(list, direction->done);
	while (list->size) {
		uint32_t numbers[JAILHOUSE_PAGES_PER_REQUEST];
		size_t count = buffers_get(list, numbers, sizeof(numbers)) / sizeof(numbers[0]);
		struct jailhouse_virtio_pages pages = { .count = count };

		exit_if_told();
		for (size_t n = 0; n < count; n++)
			pages.addresses[n] = (uint64_t)numbers[n] << PAGE_SHIFT;
		if (ioctl(slot, direction->command, &pages))
			fail("cannot move pages: %s", strerror(errno));
		direction->done += pages.count * sizeof(numbers[0]);
		if (pages.count < count)
			return false;
	}
	direction->done = 0;
	return true;
}

static void serve_batch(struct direction *direction, int slot)
{
	static struct request request;
	bool was_held = direction->is_held;

	direction->is_held = false;
	while (queue_peek(direction->queue, &request)) {
		if (request.writable.size || request.readable.size % sizeof(uint32_t))
			bad_driver("a request is no list of pages");
		if (!move_pages(direction, &request.readable, slot)) {
			if (!was_held)
				say("the pool has no free page; the cell waits for one");
			direction->is_held = true;
			queue_announce(direction->queue);
			return;
		}
		queue_finish(direction->queue, &request, 0);
	}
}

static void run(struct device *device)
{
	struct direction directions[] = {
		{ .queue = &device->queues[INFLATE], .command = JAILHOUSE_VIRTIO_TAKE_PAGES },
		{ .queue = &device->queues[DEFLATE], .command = JAILHOUSE_VIRTIO_GIVE_PAGES },
	};

	for (;;) {
		struct pollfd fds[ARRAY_SIZE(directions)];
		int timeout = -1;

		for (size_t n = 0; n < ARRAY_SIZE(directions); n++) {
			struct direction *direction = &directions[n];

			fds[n] = (struct pollfd){ direction->queue->kick_fd, POLLIN, 0 };
			if (queue_is_idle(direction->queue))
				continue;
			serve_batch(direction, device->fds[FD_SLOT]);
			timeout = direction->is_held && timeout ? RETRY_MS : 0;
		}
		sleep_on(fds, ARRAY_SIZE(fds), timeout);
		for (size_t n = 0; n < ARRAY_SIZE(directions); n++)
			if (fds[n].revents)
				queue_clear_kick(directions[n].queue);
	}
}

const struct kind balloon_kind = {
	.name = "balloon",
	.num_queues = 2,
	.fds = 1 << FD_SLOT,
	.needs = NEEDS_IOCTL,
	.run = run,
};
