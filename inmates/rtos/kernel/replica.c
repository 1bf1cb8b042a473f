// SPDX-License-Identifier: BSD-2-Clause
/* Hot standby, in the two cells that run the task. */
#include "replica.h"

struct replica {
	struct channel channel;
	struct port *outside, *partner;
	bool is_standby;
	u64 patience;
	u64 made; /* the number of the last output */
	u64 sent; /* and of the last that has left either cell */
	struct held {
		struct numbered message;
		size_t size;
		u64 due;
	} held[MAX_HELD];
};

/* To send this is to send only what is held. */
static const u8 nothing_new;

static struct replica *replica_of(struct channel *channel)
{
	return container_of(channel, struct replica, channel);
}

static struct held *held_as(struct replica *replica, u64 number)
{
	return &replica->held[number % MAX_HELD];
}

/* Returns false if some have found no room. */
static bool flush(struct replica *replica)
{
	for (; replica->sent < replica->made; replica->sent++) {
		const struct held *held = held_as(replica, replica->sent + 1);

		if (port_send(replica->outside, &held->message, held->size))
			return false;
	}
	return true;
}

static long replica_send(struct channel *channel, const void *message, size_t size)
{
	struct replica *replica = replica_of(channel);
	struct held *held = held_as(replica, replica->made + 1);

	if (size > RT_MAX_REPLICATED)
		return -RT_EMSGSIZE;
	if (replica->is_standby ? replica->made >= replica->sent + MAX_HELD : !flush(replica))
		return -RT_ETIMEDOUT;
	if (message == &nothing_new)
		return 0;
	held->message.number = replica->made + 1;
	memcpy(held->message.bytes, message, size);
	held->size = sizeof(u64) + size;
	held->due = ticks_after(ticks_now(), replica->patience);
	if (replica->is_standby) {
		/* The watcher has a new deadline if this is the only one. */
		if (replica->made++ == replica->sent)
			channel_poke(&replica->partner->channel);
		return 0;
	}
	/* After a takeover, the primary may have been further. */
	if (replica->made >= replica->sent &&
	    port_send(replica->outside, &held->message, held->size))
		return -RT_ETIMEDOUT;
	if (++replica->made > replica->sent)
		replica->sent = replica->made;
	port_send(replica->partner, &replica->sent, sizeof(replica->sent));
	return 0;
}

static long replica_receive(struct channel *channel, void *buffer, size_t size)
{
	struct channel *outside = &replica_of(channel)->outside->channel;

	return outside->try_receive(outside, buffer, size);
}

/* A primary cannot be far ahead, so one that says so is not believed. */
static void take_reports(struct replica *replica)
{
	struct channel *partner = &replica->partner->channel;
	u64 number;

	for (unsigned int n = 0; n < MAX_HELD; n++) {
		long size = partner->try_receive(partner, &number, sizeof(number));

		if (size < 0)
			return;
		if (size == sizeof(number) && number > replica->sent &&
		    number <= replica->made + MAX_HELD)
			replica->sent = number;
	}
}

static long watch(long argument)
{
	struct replica *replica = (void *)argument;
	struct channel *partner = &replica->partner->channel;
	bool has_been_there = false;

	while (replica->is_standby) {
		u32 seen = channel_listen(partner);
		bool is_there = link_peer_is_there(&replica->partner->link);

		mutex_lock(&replica->channel.lock, NEVER);

		u64 before = replica->sent;

		take_reports(replica);

		u64 due = replica->sent < replica->made ? held_as(replica, replica->sent + 1)->due
							: NEVER;

		if ((has_been_there && !is_there) || due <= ticks_now())
			replica->is_standby = false;
		has_been_there |= is_there;

		bool was_full = replica->made >= before + MAX_HELD;

		mutex_unlock(&replica->channel.lock);
		if (was_full)
			channel_poke(&replica->channel);
		if (replica->is_standby && replica->sent == before)
			channel_await(partner, seen, due);
	}
	return channel_send(&replica->channel, &nothing_new, 0, NEVER);
}

rt_handle rt_replica_open(const struct rt_replica_config *config)
{
	struct port *outside = port_find(config->outside), *partner = port_find(config->partner);
	struct replica *replica;
	rt_handle handle, watcher = 0;

	if (!outside || !partner)
		return -RT_EBADF;
	if (outside == partner || (config->is_standby && !config->patience) ||
	    link_max_size(&outside->link) < sizeof(struct numbered))
		return REFUSE(EINVAL, "a replica needs two channels, and a standby .patience\n");
	if (config->is_standby && config->patience == RT_FOREVER)
		return REFUSE(EINVAL,
			      "a primary that stalls gets no more inputs, and a standby would "
			      "wait for it for ever; give a .patience that ends\n");
	if (!(replica = object_create(KIND_CHANNEL, sizeof(*replica), &handle)))
		return handle;
	replica->channel = (struct channel){ replica_send, replica_receive, .ports = { outside } };
	replica->outside = outside;
	replica->partner = partner;
	replica->is_standby = config->is_standby;
	replica->patience = ticks_for(config->patience);
	if (config->is_standby)
		watcher = rt_thread_create(&(struct rt_thread_config){ .name = "standby",
								       .vcpu = config->vcpu,
								       .priority = __INT_MAX__,
								       .function = watch,
								       .argument = (long)replica });
	if (watcher < 0) {
		object_destroy(handle);
		return watcher;
	}
	outside->is_taken = partner->is_taken = true;
	return handle;
}
