// SPDX-License-Identifier: BSD-2-Clause
/* A device's life, as <jailhouse/virtio.h> describes it, and the frame of each call on it. */
#include "virtio-device.h"

/* ACKNOWLEDGE, DRIVER, DRIVER_OK and FEATURES_OK */
#define STATUS_RUNNING	0x0f
#define VERSION_1	(1ULL << 32)
#define ACCESS_PLATFORM (1ULL << 33)

static unsigned int num_queues(const struct virtio_driver *driver)
{
	return driver->streams ? NUM_QUEUES : 1;
}

void virtio_notify(struct virtio_device *device, u32 queue)
{
	u32 *kicks = device->place.header->kicks;

	if (device->place.doorbell)
		mmio_write32(device->place.doorbell, queue);
	else if (queue != JAILHOUSE_VIRTIO_CHANGED)
		write_release(kicks[queue], read_once(kicks[queue]) + 1);
}

static void count_change(struct virtio_device *device)
{
	write_release(device->place.header->choice.changes, ++device->changes);
	memory_barrier();
	virtio_notify(device, JAILHOUSE_VIRTIO_CHANGED);
}

int virtio_broken(struct virtio_device *device)
{
	device->state = VIRTIO_DOWN;
	return -EIO;
}

static void reset(struct virtio_device *device)
{
	struct jailhouse_virtio_header *header = device->place.header;

	header->choice.status = 0;
	header->choice.resets++;
	memset(header->choice.queues, 0, sizeof(header->choice.queues));
	device->changes = read_once(header->choice.changes);
	/* After garbage, the next count could be one that looks done. */
	if (device->changes + 1 == read_once(header->offer.changes_done))
		device->changes++;
	device->state = VIRTIO_RESETTING;
	count_change(device);
}

static int start(struct virtio_device *device, const struct virtio_driver *driver)
{
	struct jailhouse_virtio_header *header = device->place.header;

	device->features = read_once(header->offer.features) &
			   (driver->features | VERSION_1 | ACCESS_PLATFORM);
	if (!(device->features & VERSION_1))
		return virtio_broken(device);
	device->life++;
	device->area_used = device->request_size = 0;
	for (unsigned int n = 0; n < NUM_QUEUES; n++)
		device->queues[n].device = device;
	driver->start(device);

	for (unsigned int n = 0; n < num_queues(driver); n++) {
		const struct virtq *queue = &device->queues[n];

		if (2 * queue->count > read_once(header->offer.max_sizes[n]))
			return virtio_broken(device);
		header->choice.queues[n] = (struct jailhouse_virtio_queue){
			.size = 2 * queue->count,
			.ready = 1,
			.descriptors = (unsigned long)queue->descriptors,
			.available = (unsigned long)queue->available,
			.used = (unsigned long)queue->used,
		};
	}
	header->choice.features = device->features;
	write_release(header->choice.status, STATUS_RUNNING);
	device->state = VIRTIO_RUNNING;
	/* Root looks at the queues when it starts, so they can be used at once. */
	count_change(device);
	return 0;
}

/* Root rewrites the header when it learns that the cell has restarted, which may be late. */
static void check_health(struct virtio_device *device)
{
	struct jailhouse_virtio_header *header = device->place.header;

	if (device->state == VIRTIO_DOWN)
		return;
	if (read_once(header->choice.changes) != device->changes)
		virtio_broken(device);
	if (device->state == VIRTIO_RUNNING &&
	    (read_once(header->choice.status) != STATUS_RUNNING ||
	     read_once(header->offer.status) & JAILHOUSE_VIRTIO_NEEDS_RESET))
		virtio_broken(device);
}

/* Goes as far towards running as it can without waiting. */
static int advance(struct virtio_device *device, const struct virtio_driver *driver,
		   unsigned int index)
{
	check_health(device);
	if (device->state == VIRTIO_DOWN) {
		int error = virtio_find(driver->type, index, &device->place);

		if (error)
			return error;
		reset(device);
	}
	if (device->state == VIRTIO_RUNNING)
		return 0;
	/* Until then, a back end may still write to the old rings. */
	if (read_acquire(device->place.header->offer.changes_done) != device->changes)
		return -ETIMEDOUT;
	return start(device, driver);
}

static bool is_late(const struct virtio_call *call)
{
	return !call->deadline || time_ns() >= call->deadline;
}

static void doze(struct virtio_call *call, unsigned int irq)
{
	if (call->driver->streams)
		virtio_unlock(&call->device->lock);
	virtio_sleep(irq, call->seen, call->deadline);
	/* No other call holds it for longer than it takes to copy. */
	if (call->driver->streams)
		virtio_lock(&call->device->lock, VIRTIO_NEVER);
}

static u64 deadline_after(unsigned long timeout)
{
	if (timeout > VIRTIO_NEVER / 2 / NS_PER_USEC)
		return VIRTIO_NEVER;
	return timeout ? time_ns() + timeout * NS_PER_USEC : 0;
}

int virtio_begin(struct virtio_call *call, struct virtio_device *device,
		 const struct virtio_driver *driver, unsigned int index, unsigned long timeout)
{
	*call = (struct virtio_call){ device, driver, .deadline = deadline_after(timeout) };

	int error = virtio_lock(&device->lock, call->deadline);

	if (error)
		return error;
	while ((error = advance(device, driver, index)) == -ETIMEDOUT && !is_late(call))
		doze(call, 0);
	call->seen = virtio_interrupts();
	return error ? virtio_end(call, error) : 0;
}

long virtio_end(struct virtio_call *call, long result)
{
	struct virtio_device *device = call->device;

	if (call->has_slept && !--device->sleepers && device->state == VIRTIO_RUNNING)
		for (unsigned int n = 0; n < num_queues(call->driver); n++)
			virtq_refuse_interrupts(&device->queues[n]);
	virtio_unlock(&device->lock);
	return result;
}

int virtio_wait(struct virtio_call *call, unsigned int queues)
{
	struct virtio_device *device = call->device;
	u32 life = device->life;
	bool has_news = false;

	check_health(device);
	if (device->state != VIRTIO_RUNNING)
		return -EIO;
	if (is_late(call))
		return -ETIMEDOUT;

	device->sleepers += !call->has_slept;
	call->has_slept = true;
	for (unsigned int n = 0; n < NUM_QUEUES; n++)
		if (queues >> n & 1)
			has_news |= virtq_ask_for_interrupts(&device->queues[n]);
	if (!has_news)
		doze(call, device->place.irq);
	call->seen = virtio_interrupts();
	return device->state == VIRTIO_RUNNING && device->life == life ? 0 : -EIO;
}

const char *virtio_error_text(long error)
{
	switch (-error) {
	case ENOENT:
		return "there is no such file";
	case EIO:
		return "the device has failed";
	case EBADF:
		return "that is no open file or socket of the right kind";
	case EBUSY:
		return "the call has interrupted another one on that device";
	case EEXIST:
		return "the file exists";
	case ENODEV:
		return "there is no such device; have root serve one, with --virtio window or polled";
	case EINVAL:
		return "an argument is out of range";
	case EMFILE:
		return "too many files or sockets are open";
	case EROFS:
		return "it is read-only";
	case EPIPE:
		return "the peer receives no more";
	case ENAMETOOLONG:
		return "the path is too long or too deep";
	case EMSGSIZE:
		return "the frame is too short or too long";
	case EADDRINUSE:
		return "another socket listens on that port";
	case ECONNRESET:
		return "the connection is lost";
	case ETIMEDOUT:
		return "root has not answered in time";
	case ECONNREFUSED:
		return "nobody listens on that port";
	default:
		return error < 0 ? "root has refused it" : "no error";
	}
}
