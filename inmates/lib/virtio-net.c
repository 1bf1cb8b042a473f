// SPDX-License-Identifier: BSD-2-Clause
/* Network devices (Virtio 1.2, section 5.1), with no offloads. */
#include "virtio-device.h"

#define FEATURE_MAC (1 << 5)
#define HEADER_SIZE 12
#define MAC_SIZE    6
#define LEAST_FRAME 14

static struct virtio_device nics[VIRTIO_MAX_OF_KIND];

static void start(struct virtio_device *device)
{
	for (unsigned int n = 0; n < NUM_QUEUES; n++)
		virtq_init(&device->queues[n], device->place.area_size / 2, VIRTQ_MAX_BUFFERS,
			   HEADER_SIZE + NET_MAX_FRAME, HEADER_SIZE);
	virtq_lend_all(&device->queues[RX]);
}

static const struct virtio_driver driver = {
	.type = 1, .features = FEATURE_MAC, .streams = true, .start = start
};

static int begin(struct virtio_call *call, unsigned int nic, unsigned long timeout)
{
	if (nic >= ARRAY_SIZE(nics))
		return -ENODEV;
	return virtio_begin(call, &nics[nic], &driver, nic, timeout);
}

int net_get_mac(unsigned int nic, u8 mac[MAC_SIZE], unsigned long timeout)
{
	struct virtio_call call;
	int error = begin(&call, nic, timeout);

	if (error)
		return error;
	if (!(call.device->features & FEATURE_MAC))
		return virtio_end(&call, -ENODEV);
	memcpy(mac, call.device->place.header->config, MAC_SIZE);
	return virtio_end(&call, 0);
}

int net_send(unsigned int nic, const void *frame, size_t size, unsigned long timeout)
{
	struct virtio_call call;
	int error, number;

	if (size < LEAST_FRAME || size > NET_MAX_FRAME)
		return -EMSGSIZE;
	if ((error = begin(&call, nic, timeout)))
		return error;

	struct virtq *queue = &call.device->queues[TX];

	while ((number = virtq_find_free(queue)) < 0)
		if ((error = virtio_wait(&call, 1 << TX)))
			return virtio_end(&call, error);
	memset(virtq_buffer(queue, number), 0, HEADER_SIZE);
	memcpy(virtq_buffer(queue, number) + HEADER_SIZE, frame, size);
	virtq_lend(queue, number, HEADER_SIZE + size, 0);
	virtq_kick(queue);
	return virtio_end(&call, 0);
}

long net_receive(unsigned int nic, void *buffer, size_t size, unsigned long timeout)
{
	struct virtio_call call;
	int error = begin(&call, nic, timeout), number;
	u32 written;

	if (error)
		return error;

	struct virtq *queue = &call.device->queues[RX];

	while ((number = virtq_take(queue, &written)) < 0)
		if ((error = virtio_wait(&call, 1 << RX)))
			return virtio_end(&call, error);
	if (written < HEADER_SIZE)
		return virtio_end(&call, virtio_broken(call.device));
	written -= HEADER_SIZE;
	memcpy(buffer, virtq_buffer(queue, number) + HEADER_SIZE, smaller(size, written));
	virtq_lend(queue, number, 0, queue->size);
	virtq_kick(queue);
	return virtio_end(&call, written);
}
