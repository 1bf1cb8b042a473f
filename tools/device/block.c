// SPDX-License-Identifier: GPL-2.0-only
/* virtio-blk on a file or a block device. Doing a request twice does no harm. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "confine.h"
#include "device.h"
#include "process.h"

#define F_FLUSH (1ULL << 9)
#define SECTOR	512
#define ID_SIZE 20

enum {
	READ = 0,
	WRITE = 1,
	FLUSH = 4,
	GET_ID = 8
};

enum status {
	OK,
	IO_ERROR,
	UNSUPPORTED
};

struct header {
	uint32_t type, reserved;
	uint64_t sector;
};

static struct {
	int fd;
	uint64_t sectors;
	bool is_read_only, writes_through;
	char id[ID_SIZE];
	int last_error;
} disk;

static enum status io_error(const char *action, int error)
{
	if (error != disk.last_error)
		say("cannot %s the disk: %s", action, strerror(error));
	disk.last_error = error;
	return IO_ERROR;
}

static bool is_on_disk(uint64_t sector, size_t size)
{
	return sector <= disk.sectors && size / SECTOR <= disk.sectors - sector;
}

static bool fits(uint64_t sector, size_t size)
{
	off_t end;

	if (size % SECTOR)
		return false;
	if (is_on_disk(sector, size))
		return true;
	/* The server offers the size that the disk has now, and it may have grown. */
	end = lseek(disk.fd, 0, SEEK_END);
	disk.sectors = end < 0 ? 0 : end / SECTOR;
	return is_on_disk(sector, size);
}

static enum status transfer(struct buffers *data, uint64_t sector, bool is_write)
{
	off_t offset = sector * SECTOR;

	if (!fits(sector, data->size))
		return IO_ERROR;
	while (data->size) {
		ssize_t done = is_write ? buffers_pwrite(data, disk.fd, offset)
					: buffers_pread(data, disk.fd, offset);

		if (done <= 0)
			return io_error(is_write ? "write" : "read", done ? errno : EIO);
		offset += done;
	}
	return OK;
}

static enum status flush(void)
{
	return !disk.is_read_only && fdatasync(disk.fd) ? io_error("flush", errno) : OK;
}

static enum status execute(const struct header *header, struct request *request)
{
	switch (header->type) {
	case READ:
		if (request->readable.size)
			return IO_ERROR;
		return transfer(&request->writable, header->sector, false);
	case WRITE:
		if (disk.is_read_only || request->writable.size ||
		    transfer(&request->readable, header->sector, true) != OK)
			return IO_ERROR;
		return disk.writes_through ? flush() : OK;
	case FLUSH:
		return flush();
	case GET_ID:
		buffers_put(&request->writable, disk.id, sizeof(disk.id));
		return OK;
	default:
		return UNSUPPORTED;
	}
}

static uint32_t handle(struct request *request)
{
	struct buffers *writable = &request->writable;
	size_t room = writable->size;
	const struct iovec *last;
	struct header header;
	uint8_t *status;

	if (buffers_get(&request->readable, &header, sizeof(header)) < sizeof(header) || !room)
		bad_driver("a request lacks its header or its status");
	last = &writable->parts[writable->count - 1];
	status = (uint8_t *)last->iov_base + last->iov_len - 1;
	buffers_limit(writable, room - 1);
	*status = execute(&header, request);
	return room - writable->size;
}

static void run(struct device *device)
{
	disk.fd = device->fds[FD_FILE];
	disk.is_read_only = device->is_read_only;
	disk.writes_through = !(device->features & F_FLUSH);
	memcpy(disk.id, device->serial, strnlen(device->serial, sizeof(disk.id)));
	queue_serve(&device->queues[0], handle);
}

const struct kind block_kind = {
	.name = "block",
	.num_queues = 1,
	.fds = 1 << FD_FILE,
	.needs = NEEDS_FILE,
	.run = run,
};
