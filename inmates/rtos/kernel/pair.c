// SPDX-License-Identifier: BSD-2-Clause
/* Hot standby, in the cell that talks to both replicas. */
#include "replica.h"

struct pair {
	struct channel channel;
	u64 received;
	struct next {
		struct numbered message; /* unless its number has been received */
		size_t size;
	} next[2];
};

/* Of one whose link is full: whether it is gone, or the other has taken every input. */
static bool has_failed(const struct port *port, struct port *other)
{
	return !other->is_left_out &&
	       ((!link_peer_is_there(&port->link) && link_peer_is_there(&other->link)) ||
		link_has_room(&other->link, link_max_size(&other->link)));
}

/* One that has missed an input must get no more, or its outputs would be wrong. */
static long pair_send(struct channel *channel, const void *message, size_t size)
{
	struct port **ports = channel->ports;

	if (size > RT_MAX_REPLICATED)
		return -RT_EMSGSIZE;
	for (unsigned int n = 0; n < 2; n++) {
		if (ports[n]->is_left_out || link_has_room(&ports[n]->link, size))
			continue;
		if (!has_failed(ports[n], ports[!n]))
			return -RT_ETIMEDOUT;
		/* This thread may have been pre-empted, while both took their inputs. */
		ports[n]->is_left_out = !link_has_room(&ports[n]->link, size);
	}
	for (unsigned int n = 0; n < 2; n++)
		if (!ports[n]->is_left_out)
			port_send(ports[n], message, size);
	return 0;
}

/* Returns whether that replica has a new message. */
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

		if (length < (long)sizeof(u64) || length > (long)sizeof(*message))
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
	struct next *next = pair->next;

	if (!has_primary && !has_standby)
		return -RT_ETIMEDOUT;
	if (!has_primary || (has_standby && next[1].message.number < next[0].message.number))
		next++;
	/* One that is far ahead, with nothing to fill the gap, is not believed. */
	if (pair->received && next->message.number - pair->received > MAX_HELD) {
		next->message.number = 0;
		channel_poke(channel);
		return -RT_ETIMEDOUT;
	}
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
