// SPDX-License-Identifier: BSD-2-Clause
#include "wire.h"

/* The channel is peer 1, and the far end peer 0. */
#define OPEN_TO_CHANNEL 0x524e4701

static long try_send(struct channel *channel, const void *message, size_t size)
{
	return link_send(&channel->ports[0]->link, message, size) ? 0 : -RT_ETIMEDOUT;
}

static long try_receive(struct channel *channel, void *buffer, size_t size)
{
	struct wire *wire = container_of(channel, struct wire, port.channel);
	long length = link_receive(&wire->port.link, buffer, size);

	if (length < 0 && wire->after_vain_look)
		wire->after_vain_look();
	return length < 0 ? -RT_ETIMEDOUT : length;
}

struct wire *wire_make(size_t capacity)
{
	size_t size = sizeof(struct ring_section) + capacity;
	void *near = zalloc(size, sizeof(u64)), *far = zalloc(size, sizeof(u64));
	rt_handle handle;
	struct wire *wire = object_create(KIND_CHANNEL, sizeof(*wire), &handle);
	struct link *link = &wire->port.link;

	wire->handle = handle;
	wire->port.channel = (struct channel){ try_send, try_receive, .ports = { &wire->port } };
	link->device =
		(struct ivshmem){ .id = 1, .registers = wire->registers, .states = &wire->state };
	ring_attach(&link->ring, 1, near, 0, far, size);
	ring_attach(&wire->far, 0, far, 1, near, size);
	ring_start(&link->ring, false);
	ring_start(&wire->far, true);
	return wire;
}

void wire_set_up(struct wire *wire)
{
	wire->state = OPEN_TO_CHANNEL;
}

void wire_put(struct wire *wire, const void *message, size_t size)
{
	if (!ring_send(&wire->far, message, size))
		panic("the wire is full\n");
	if (wire->far.ring_bell)
		channel_poke(&wire->port.channel);
}

long wire_take(struct wire *wire, void *buffer, size_t size)
{
	long length = ring_receive(&wire->far, buffer, size);

	if (wire->far.ring_bell)
		channel_poke(&wire->port.channel);
	return length;
}
