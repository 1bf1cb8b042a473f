// SPDX-License-Identifier: GPL-2.0-only
/* virtio-console with one port. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "device.h"
#include "process.h"

enum {
	RECEIVE,
	TRANSMIT
};

static struct request request;

static void print(int fd, const char *text, size_t size)
{
	while (size) {
		ssize_t done = write(fd, text, size);

		if (done > 0) {
			text += done;
			size -= done;
		} else if (done && errno == EAGAIN) {
			sleep_on(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else {
			/* Linux spins until its text is taken, so drop what has nowhere to go. */
			return;
		}
	}
}

static void transmit(struct queue *queue, int fd)
{
	while (queue_peek(queue, &request)) {
		char text[4096];

		if (request.writable.size)
			bad_driver("the transmit queue has a buffer to write");
		while (request.readable.size) {
			exit_if_told();
			print(fd, text, buffers_get(&request.readable, text, sizeof(text)));
		}
		queue_finish(queue, &request, 0);
	}
}

/* Fills one buffer. Returns false at the end of the input. */
static bool receive(struct queue *queue, int fd)
{
	ssize_t size;

	if (!queue_peek(queue, &request))
		return true;
	if (request.readable.size || !request.writable.size)
		bad_driver("the receive queue has other than a buffer to write");
	size = readv(fd, request.writable.parts, request.writable.count);
	if (size < 0 && errno != EAGAIN)
		fail("cannot read the input: %s", strerror(errno));
	if (size > 0) {
		queue_finish(queue, &request, size);
		queue_announce(queue);
	}
	return size;
}

static void run(struct device *device)
{
	struct queue *queues = device->queues;
	int input = device->fds[FD_INPUT];

	for (;;) {
		bool has_room = !queue_is_idle(&queues[RECEIVE]);
		bool has_text = !queue_is_idle(&queues[TRANSMIT]);
		struct pollfd fds[] = {
			[RECEIVE] = { has_room ? input : queues[RECEIVE].kick_fd, POLLIN, 0 },
			[TRANSMIT] = { queues[TRANSMIT].kick_fd, POLLIN, 0 },
		};

		transmit(&queues[TRANSMIT], device->fds[FD_OUTPUT]);
		sleep_on(fds, ARRAY_SIZE(fds), has_text ? 0 : -1);
		if (fds[TRANSMIT].revents)
			queue_clear_kick(&queues[TRANSMIT]);
		if (fds[RECEIVE].revents && !has_room)
			queue_clear_kick(&queues[RECEIVE]);
		else if (fds[RECEIVE].revents && !receive(&queues[RECEIVE], input))
			input = -1;
	}
}

const struct kind console_kind = {
	.name = "console",
	.num_queues = 2,
	.fds = 1 << FD_INPUT | 1 << FD_OUTPUT,
	.run = run,
};
