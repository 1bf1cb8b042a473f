// SPDX-License-Identifier: BSD-2-Clause
/* Block devices (Virtio 1.2, section 5.2). */
#include "virtio-device.h"

#define FEATURE_READ_ONLY (1 << 5)
#define FEATURE_FLUSH	  (1 << 9)
#define MOST_SECTORS	  96

enum {
	READ = 0,
	WRITE = 1,
	FLUSH = 4
};

struct head {
	u32 type, reserved;
	u64 sector;
};

static struct virtio_device disks[VIRTIO_MAX_OF_KIND];

static void start(struct virtio_device *device)
{
	virtq_init(&device->queues[REQUESTS], VIRTIO_LEAST_AREA, 1,
		   sizeof(struct head) + MOST_SECTORS * DISK_SECTOR + 1, 0);
}

static const struct virtio_driver driver = { .type = 2,
					     .features = FEATURE_READ_ONLY | FEATURE_FLUSH,
					     .start = start };

static int begin(struct virtio_call *call, unsigned int disk, unsigned long timeout)
{
	if (disk >= ARRAY_SIZE(disks))
		return -ENODEV;
	return virtio_begin(call, &disks[disk], &driver, disk, timeout);
}

static u64 capacity(const struct virtio_device *device)
{
	return read_once(*(u64 *)device->place.header->config) & ~0UL >> 1;
}

static int perform(struct virtio_call *call, u32 type, u64 sector, void *data, u32 size)
{
	struct head head = { .type = type, .sector = sector };
	u32 incoming = type == READ ? size : 0;
	struct virtio_request request = { &head, data, sizeof(head), size - incoming,
					  incoming + 1 };
	const u8 *answer;
	long written = virtio_request(call, &request, &answer);

	if (written < 0)
		return written;
	if (written != request.room || read_once(answer[incoming]))
		return -EIO;
	memcpy(data, answer, incoming);
	return 0;
}

static long transfer(unsigned int disk, u32 type, u64 sector, u8 *data, size_t count,
		     unsigned long timeout)
{
	struct virtio_call call;
	int error = begin(&call, disk, timeout);
	size_t done = 0;

	if (error)
		return error;

	u64 sectors = capacity(call.device);

	if (sector > sectors || count > sectors - sector)
		error = -EINVAL;
	if (type == WRITE && call.device->features & FEATURE_READ_ONLY)
		error = -EROFS;
	while (!error && done < count) {
		size_t step = smaller(count - done, MOST_SECTORS);

		error = perform(&call, type, sector + done, data + done * DISK_SECTOR,
				step * DISK_SECTOR);
		done += error ? 0 : step;
	}
	return virtio_end(&call, done_or(done, error));
}

long disk_sectors(unsigned int disk, unsigned long timeout)
{
	struct virtio_call call;

	return begin(&call, disk, timeout) ?: virtio_end(&call, capacity(call.device));
}

long disk_read(unsigned int disk, u64 sector, void *buffer, size_t count, unsigned long timeout)
{
	return transfer(disk, READ, sector, buffer, count, timeout);
}

long disk_write(unsigned int disk, u64 sector, const void *data, size_t count,
		unsigned long timeout)
{
	return transfer(disk, WRITE, sector, (u8 *)data, count, timeout);
}

int disk_flush(unsigned int disk, unsigned long timeout)
{
	struct virtio_call call;
	int error = begin(&call, disk, timeout);

	if (error)
		return error;
	/* Without that feature, a write is on the medium when it ends. */
	if (call.device->features & FEATURE_FLUSH)
		error = perform(&call, FLUSH, 0, NULL, 0);
	return virtio_end(&call, error);
}
