// SPDX-License-Identifier: BSD-2-Clause
/* Hot standby, on links that are made of queues, so that each order of events can be had. */
#include "../kernel/channel.h"
#include "cases.h"

#define PATIENCE RT_MS(3)

/* An output's number and its value, or only a number. */
struct note {
	u64 words[2];
	size_t size;
};

struct wire {
	struct port port;
	rt_handle handle, in, out;
	void (*after_vain_look)(void);
};

static struct wire *primary, *standby;

static long wire_send(struct channel *channel, const void *message, size_t size)
{
	struct note note = { .size = size };

	memcpy(note.words, message, size);
	return rt_queue_send(((struct wire *)channel)->out, &note, sizeof(note), 0);
}

static long wire_receive(struct channel *channel, void *buffer, size_t size)
{
	struct wire *wire = (struct wire *)channel;
	struct note note;

	if (rt_queue_receive(wire->in, &note, sizeof(note), 0)) {
		if (wire->after_vain_look)
			wire->after_vain_look();
		return -RT_ETIMEDOUT;
	}
	memcpy(buffer, note.words, note.size < size ? note.size : size);
	return note.size;
}

static struct wire *make_wire(void)
{
	static const u32 state;
	rt_handle handle;
	struct wire *wire = object_create(KIND_CHANNEL, sizeof(*wire), &handle);

	wire->port.channel = (struct channel){ wire_send, wire_receive, .ports = { &wire->port } };
	wire->port.link.ring.capacity = PAGE_SIZE;
	wire->port.link.device.states = &state;
	wire->handle = handle;
	wire->in = rt_queue_create(sizeof(struct note), 8);
	wire->out = rt_queue_create(sizeof(struct note), 8);
	return wire;
}

/* The value of an output is its number too. */
static void deliver(struct wire *wire, u64 number, unsigned int words)
{
	struct note note = { { number, number }, words * sizeof(u64) };

	rt_must(rt_queue_send(wire->in, &note, sizeof(note), 0));
	channel_poke(&wire->port.channel);
}

/* These two return the values as decimal digits. */
static u64 received(rt_handle channel)
{
	u64 digits = 0, value;

	while (rt_channel_receive(channel, &value, sizeof(value), 0) == sizeof(value))
		digits = 10 * digits + value;
	return digits;
}

static u64 sent(const struct wire *wire)
{
	u64 digits = 0;

	for (struct note note; !rt_queue_receive(wire->out, &note, sizeof(note), 0);)
		digits = 10 * digits + note.words[1];
	return digits;
}

static void fail_over(void)
{
	primary->after_vain_look = NULL;
	deliver(primary, 5, 2);
	deliver(standby, 6, 2);
}

void test_receiver(void)
{
	primary = make_wire();
	standby = make_wire();

	rt_handle pair = rt_must(rt_replicas_join(primary->handle, standby->handle));

	deliver(standby, 3, 2);
	deliver(primary, 1, 2);
	deliver(primary, 2, 2);
	check_equal(received(pair), 123, "a standby's early output waits for its turn");

	deliver(primary, 3, 2);
	deliver(primary, 4, 2);
	deliver(standby, 4, 2);
	check_equal(received(pair), 4, "each arrives once");

	primary->after_vain_look = fail_over;
	check_equal(received(pair), 0, "a takeover between two looks");
	check_equal(received(pair), 56, "loses none");

	deliver(primary, 1000, 2);
	deliver(standby, 7, 2);
	check_equal(received(pair), 7, "one that is far ahead is not believed");
}

void test_standby(void)
{
	struct wire *outside = make_wire(), *partner = make_wire();
	rt_handle replica = rt_must(rt_replica_open(
		&(struct rt_replica_config){ outside->handle, partner->handle, true, PATIENCE,
					     rt_vcpu_create(RT_US(100), RT_MS(2), 0) }));
	u64 value = 1;

	for (; value <= 2; value++)
		rt_must(rt_channel_send(replica, &value, sizeof(value), 0));
	deliver(partner, 2, 1);
	rt_sleep(2 * PATIENCE);
	check_equal(sent(outside), 0, "what the primary has sent is dropped");

	for (; value <= 4; value++)
		rt_must(rt_channel_send(replica, &value, sizeof(value), 0));
	deliver(partner, 1000, 1);
	rt_sleep(PATIENCE / 2);
	check_equal(sent(outside), 0, "the rest is held back");
	rt_sleep(PATIENCE);
	check_equal(sent(outside), 34, "until the primary is late, whatever it claims");

	rt_must(rt_channel_send(replica, &value, sizeof(value), 0));
	check_equal(sent(outside), 5, "and then nothing is");
}
