// SPDX-License-Identifier: BSD-2-Clause
/* One request at a time, which outlives a call that times out. */
#include "virtio-device.h"

static long await_answer(struct virtio_call *call)
{
	struct virtio_device *device = call->device;
	u32 written;

	while (virtq_take(&device->queues[REQUESTS], &written) < 0) {
		int error = virtio_wait(call, 1 << REQUESTS);

		if (error)
			return error;
	}
	device->request_size = 0;
	return written;
}

long virtio_request(struct virtio_call *call, const struct virtio_request *request,
		    const u8 **answer)
{
	struct virtio_device *device = call->device;
	struct virtq *queue = &device->queues[REQUESTS];
	u8 *head = virtq_buffer(queue, 0), *data = head + request->head_size;
	u32 size = request->head_size + request->data_size;

	*answer = head + size;
	if (queue->lent) {
		bool is_same = device->request_size == size && queue->room == request->room &&
			       !memcmp(head, request->head, request->head_size) &&
			       !memcmp(data, request->data, request->data_size);
		long result = await_answer(call);

		if (is_same || result < 0)
			return result;
	}
	memcpy(head, request->head, request->head_size);
	memcpy(data, request->data, request->data_size);
	device->request_size = size;
	virtq_lend(queue, 0, size, request->room);
	virtq_kick(queue);
	return await_answer(call);
}
