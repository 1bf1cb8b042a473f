// SPDX-License-Identifier: GPL-2.0-only
/* virtio-rng, from root's generator. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "confine.h"
#include "device.h"
#include "process.h"

static uint32_t handle(struct request *request)
{
	char bytes[4096];
	ssize_t size;

	if (request->readable.size || !request->writable.size)
		bad_driver("a request is not just a buffer to write");
	/* The C library's function may map memory, which is forbidden by now. */
	size = syscall(SYS_getrandom, bytes, MIN(sizeof(bytes), request->writable.size), 0);
	if (size <= 0)
		fail("cannot get random bytes: %s", strerror(errno));
	return buffers_put(&request->writable, bytes, size);
}

static void run(struct device *device)
{
	queue_serve(&device->queues[0], handle);
}

const struct kind rng_kind = { .name = "rng", .num_queues = 1, .needs = NEEDS_RANDOM, .run = run };
