// SPDX-License-Identifier: BSD-2-Clause
/*
 * Hot standby. Each output of a replicated task has a number. The primary tells the standby which
 * it has sent, the standby keeps those that it is ahead by, and the receiver drops what it has had.
 */
#include "channel.h"

#define MAX_HELD 16

struct numbered {
	u64 number;
	u8 bytes[RT_MAX_REPLICATED];
};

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

struct pair {
	struct channel channel;
	u64 received;
	struct next {
		struct numbered message; /* unless its number has been received */
		size_t size;
	} next[2];
};

static struct replica *replica_of(struct channel *channel)
{
	return container_of(channel, struct replica, channel);
}

static struct held *held_as(struct replica *replica, u64 number)
{
	return &replica->held[number % MAX_HELD];
}

static long pass_on(struct port *port, const void *message, size_t size)
{
	return port->channel.try_send(&port->channel, message, size);
}

/* Returns false if some have found no room. */
static bool flush(struct replica *replica)
{
	for (; replica->sent < replica->made; replica->sent++) {
		const struct held *held = held_as(replica, replica->sent + 1);

		if (pass_on(replica->outside, &held->message, held->size))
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
	held->message.number = replica->made + 1;
	memcpy(held->message.bytes, message, size);
	held->size = sizeof(u64) + size;
	held->due = ticks_now() + replica->patience;
	if (replica->is_standby) {
		/* The watcher has a new deadline if this is the only one. */
		if (replica->made++ == replica->sent)
			channel_poke(&replica->partner->channel);
		return 0;
	}
	/* After a takeover, the primary may have been further. */
	if (replica->made >= replica->sent && pass_on(replica->outside, &held->message, held->size))
		return -RT_ETIMEDOUT;
	if (++replica->made > replica->sent)
		replica->sent = replica->made;
	pass_on(replica->partner, &replica->sent, sizeof(replica->sent));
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

		if ((has_been_there && !is_there) || due <= ticks_now()) {
			replica->is_standby = false;
			flush(replica);
		}
		has_been_there |= is_there;

		bool was_full = replica->made >= before + MAX_HELD;

		mutex_unlock(&replica->channel.lock);
		if (was_full)
			channel_poke(&replica->channel);
		if (replica->is_standby && replica->sent == before)
			channel_await(partner, seen, due);
	}
	return 0;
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
	if (!(replica = object_create(KIND_CHANNEL, sizeof(*replica), &handle)))
		return handle;
	replica->channel = (struct channel){ replica_send, replica_receive, .ports = { outside } };
	replica->outside = outside;
	replica->partner = partner;
	replica->is_standby = config->is_standby;
	replica->patience = ticks_for(config->patience) % (NEVER / 2);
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

/* It waits for neither: one that takes nothing for a whole ring has failed. */
static long pair_send(struct channel *channel, const void *message, size_t size)
{
	long first = pass_on(channel->ports[0], message, size);
	long second = pass_on(channel->ports[1], message, size);

	return first && second ? first : 0;
}

/* Returns whether that replica has a new message. One that is far ahead is not believed. */
static bool look_at(struct pair *pair, unsigned int replica)
{
	struct channel *from = &pair->channel.ports[replica]->channel;
	struct next *next = &pair->next[replica];
	struct numbered *message = &next->message;

	for (unsigned int tries = 0; message->number <= pair->received; tries++) {
		if (tries > MAX_HELD) {
			channel_poke(&pair->channel);
			return false;
		}

		long length = from->try_receive(from, message, sizeof(*message));

		if (length < (long)sizeof(u64) || length > (long)sizeof(*message) ||
		    (pair->received && message->number - pair->received > MAX_HELD))
			message->number = 0;
		if (length < 0)
			return false;
		next->size = length - sizeof(u64);
	}
	return true;
}

/* What the primary has sent is there before the standby sends what follows, so that comes first. */
static long pair_receive(struct channel *channel, void *buffer, size_t size)
{
	struct pair *pair = container_of(channel, struct pair, channel);
	bool has_standby = look_at(pair, 1), has_primary = look_at(pair, 0);
	const struct next *next = pair->next;

	if (!has_primary && !has_standby)
		return -RT_ETIMEDOUT;
	if (!has_primary || (has_standby && next[1].message.number < next[0].message.number))
		next++;
	pair->received = next->message.number;
	memcpy(buffer, next->message.bytes, next->size < size ? next->size : size);
	return next->size;
}

rt_handle rt_replicas_join(rt_handle primary, rt_handle standby)
{
	struct port *first = port_find(primary), *second = port_find(standby);
	struct pair *pair;
	rt_handle handle;

	if (!first || !second || first == second)
		return -RT_EBADF;
	if (!(pair = object_create(KIND_CHANNEL, sizeof(*pair), &handle)))
		return handle;
	pair->channel = (struct channel){ pair_send, pair_receive, .ports = { first, second } };
	first->is_taken = second->is_taken = true;
	if (first->doorbell && second->doorbell)
		second->doorbell->event = first->doorbell->event;
	return handle;
}
