// SPDX-License-Identifier: BSD-2-Clause
/* The entropy device (Virtio 1.2, section 5.4). */
#include "virtio-device.h"

#define MOST 4096

static struct virtio_device rng;

static void start(struct virtio_device *device)
{
	virtq_init(&device->queues[REQUESTS], VIRTIO_LEAST_AREA, 1, MOST, 0);
}

static const struct virtio_driver driver = { .type = 4, .start = start };

long rng_read(void *buffer, size_t size, unsigned long timeout)
{
	struct virtio_call call;
	long result = virtio_begin(&call, &rng, &driver, 0, timeout);
	size_t done = 0;

	if (result)
		return result;
	while (done < size) {
		struct virtio_request request = { .room = smaller(size - done, MOST) };
		const u8 *answer;

		result = virtio_request(&call, &request, &answer) ?: virtio_broken(&rng);
		if (result < 0)
			break;
		memcpy(buffer + done, answer, result);
		done += result;
	}
	return virtio_end(&call, result == -EIO ? result : done_or(done, result));
}
