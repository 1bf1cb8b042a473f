// SPDX-License-Identifier: BSD-2-Clause
/* Messages over ivshmem. A doorbell is let in only for a thread that waits, whose VCPU pays. */
#include "channel.h"

static struct port *port_of(struct channel *channel)
{
	return container_of(channel, struct port, channel);
}

static long try_send(struct channel *channel, const void *message, size_t size)
{
	struct link *link = &port_of(channel)->link;

	if (size > link_max_size(link))
		return -RT_EMSGSIZE;
	return link_send(link, message, size) ? 0 : -RT_ETIMEDOUT;
}

static long try_receive(struct channel *channel, void *buffer, size_t size)
{
	long length = link_receive(&port_of(channel)->link, buffer, size);

	return length < 0 ? -RT_ETIMEDOUT : length;
}

/* The kernel must know of the interrupt before the peer can ring. */
static void take_doorbell(struct port *port)
{
	if (!PORT_HOLDS_MESSAGES)
		ivshmem_set_one_shot(&port->link.device);
	port->doorbell = source_for_doorbell(port->link.device.irq);
	ivshmem_arm(&port->link.device);
}

static rt_handle open_port(unsigned int device, unsigned int peer, u64 poll)
{
	static u64 opened;
	rt_handle handle;
	struct port *port;

	if (device >= 64 || opened >> device & 1)
		return REFUSE(EBUSY,
			      "ivshmem device %u has a channel; give each a link of its own\n",
			      device);
	if (!(port = object_create(KIND_CHANNEL, sizeof(*port), &handle)))
		return handle;
	if (!link_open_unarmed(&port->link, device, peer)) {
		object_destroy(handle);
		return -RT_ENODEV;
	}
	opened |= 1ULL << device;
	port->channel = (struct channel){ try_send, try_receive, .ports = { port } };
	if (poll)
		port->poll = ticks_for(poll);
	else
		take_doorbell(port);
	return handle;
}

rt_handle rt_channel_open(unsigned int device, unsigned int peer, u64 poll)
{
	static struct mutex bus;

	mutex_lock(&bus, NEVER);

	rt_handle handle = open_port(device, peer, poll);

	mutex_unlock(&bus);
	return handle;
}

static struct port *plain(rt_handle handle)
{
	struct channel *channel = object_of(handle, KIND_CHANNEL);

	return channel && channel->ports[0] == port_of(channel) ? port_of(channel) : NULL;
}

struct port *port_find(rt_handle handle)
{
	struct port *port = plain(handle);

	if (port && !port->is_taken)
		return port;
	printk("rt: handle %d is no channel from rt_channel_open(), or has another use\n", handle);
	return NULL;
}

long rt_channel_errors(rt_handle handle)
{
	const struct port *port = plain(handle);

	return port ? (long)(port->link.ring.errors & __LONG_MAX__) : -RT_EBADF;
}

bool rt_channel_is_up(rt_handle handle)
{
	const struct port *port = plain(handle);

	return port && !port->is_left_out && link_peer_is_there(&port->link);
}

#define for_each_port(port, channel)                            \
	for (struct port *const *at_ = (channel)->ports, *port; \
	     at_ < (channel)->ports + ARRAY_SIZE((channel)->ports) && (port = *at_); at_++)

/* Both doorbells of a channel have the same. */
static struct event *event_of(struct channel *channel)
{
	for_each_port(port, channel)
		if (port->doorbell)
			return port->doorbell->event;
	return &channel->ports[0]->polled;
}

u32 channel_listen(struct channel *channel)
{
	u32 seen = __atomic_load_n(&event_of(channel)->count, __ATOMIC_RELAXED);

	for_each_port(port, channel) {
		if (!port->doorbell)
			continue;
		source_listen(port->doorbell);
		if (!PORT_HOLDS_MESSAGES)
			ivshmem_arm(&port->link.device);
	}
	return seen;
}

int channel_await(struct channel *channel, u32 seen, u64 deadline)
{
	u64 end = deadline, now = ticks_now();

	for_each_port(port, channel)
		if (port->poll && ticks_after(now, port->poll) < end)
			end = now + port->poll;

	int error = event_wait(event_of(channel), seen, end);

	/* Or a peer that keeps ringing would keep the deadline from counting. */
	if (error != -RT_EINTR)
		error = now >= deadline ? -RT_ETIMEDOUT : 0;
	return error;
}

void channel_wake(struct channel *channel, u64 now)
{
	event_of(channel)->count++;
	wake_all(&event_of(channel)->waiters, now);
}

void channel_poke(struct channel *channel)
{
	LOCKED;
	u64 now = ticks_now();

	channel_wake(channel, now);
	reschedule(now);
}

/* The copy can be pre-empted. Whoever then wants the lock pays for the rest of it. */
static long attempt(struct channel *channel, bool sends, void *bytes, size_t size)
{
	long result = mutex_lock(&channel->lock, NEVER);

	if (result)
		return result;
	result = sends ? channel->try_send(channel, bytes, size)
		       : channel->try_receive(channel, bytes, size);
	mutex_unlock(&channel->lock);
	return result;
}

static long persist(struct channel *channel, bool sends, void *bytes, size_t size, u64 deadline)
{
	for (;;) {
		u32 seen = channel_listen(channel);
		long result = attempt(channel, sends, bytes, size);

		if (result != -RT_ETIMEDOUT || (result = channel_await(channel, seen, deadline)))
			return result;
	}
}

static long transfer(struct channel *channel, bool sends, void *bytes, size_t size, u64 deadline)
{
	long result = attempt(channel, sends, bytes, size);

	if (result == -RT_ETIMEDOUT && deadline) {
		__atomic_add_fetch(&channel->waiting[sends], 1, __ATOMIC_RELAXED);
		result = persist(channel, sends, bytes, size, deadline);
		__atomic_sub_fetch(&channel->waiting[sends], 1, __ATOMIC_RELAXED);
	}
	/* A success withdraws the request for a doorbell, which the others must then make again. */
	if (result >= 0 && __atomic_load_n(&channel->waiting[sends], __ATOMIC_RELAXED))
		channel_poke(channel);
	return result;
}

long channel_send(struct channel *channel, const void *message, size_t size, u64 deadline)
{
	return transfer(channel, true, (void *)message, size, deadline);
}

long channel_receive(struct channel *channel, void *buffer, size_t size, u64 deadline)
{
	return transfer(channel, false, buffer, size, deadline);
}

static struct channel *usable(rt_handle handle)
{
	const struct port *port = plain(handle);

	return port && port->is_taken ? NULL : object_of(handle, KIND_CHANNEL);
}

int rt_channel_send(rt_handle handle, const void *message, size_t size, u64 deadline)
{
	struct channel *channel = usable(handle);

	return channel ? channel_send(channel, message, size, deadline_in_ticks(deadline))
		       : -RT_EBADF;
}

long rt_channel_receive(rt_handle handle, void *buffer, size_t size, u64 deadline)
{
	struct channel *channel = usable(handle);

	return channel ? channel_receive(channel, buffer, size, deadline_in_ticks(deadline))
		       : -RT_EBADF;
}
