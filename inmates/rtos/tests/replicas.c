// SPDX-License-Identifier: BSD-2-Clause
/* The cases of rt-test.bin about hot standby. */
#include "wire.h"

#define PATIENCE RT_MS(3)
#define CAPACITY 1024

static struct wire *primary, *standby;

/* An output's number, and perhaps its value, which is the same. */
static void deliver(struct wire *wire, u64 number, unsigned int words)
{
	wire_put(wire, (u64[]){ number, number }, words * sizeof(u64));
}

/* These two return the values as decimal digits. */
static u64 received(rt_handle channel)
{
	u64 digits = 0, value;

	while (rt_channel_receive(channel, &value, sizeof(value), 0) == sizeof(value))
		digits = 10 * digits + value;
	return digits;
}

static u64 sent(struct wire *wire)
{
	u64 digits = 0;

	for (u64 words[2]; wire_take(wire, words, sizeof(words)) >= 0;)
		digits = 10 * digits + words[1];
	return digits;
}

static void fail_over(void)
{
	primary->after_vain_look = NULL;
	deliver(primary, 5, 2);
	deliver(standby, 6, 2);
}

static rt_handle make_pair(void)
{
	primary = wire_make(CAPACITY);
	standby = wire_make(CAPACITY);
	return rt_must(rt_replicas_join(primary->handle, standby->handle));
}

void test_receiver(void)
{
	rt_handle pair = make_pair();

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

	u64 next = 8, value;

	for (u64 number = next; number < 80; number++)
		deliver(number < 48 ? primary : standby, number, 2);
	while (rt_channel_receive(pair, &value, sizeof(value), 0) > 0 && value == next)
		next++;
	check_equal(next, 80, "unless the receiver is as far behind");
}

/* Returns how many inputs found room, or were there. */
static u64 fill(rt_handle pair)
{
	u64 count = 0;

	while (count < CAPACITY && !rt_channel_send(pair, &count, sizeof(count), 0))
		count++;
	return count;
}

static u64 drain(struct wire *wire, u64 most)
{
	u64 count = 0, value;

	while (count < most && wire_take(wire, &value, sizeof(value)) >= 0)
		count++;
	return count;
}

void test_inputs(void)
{
	rt_handle pair = make_pair();

	wire_set_up(primary);
	wire_set_up(standby);

	u64 room = fill(pair);

	drain(primary, 5);
	check_equal(fill(pair), 0, "none goes to only one of two that are busy");
	drain(standby, 3);
	check_equal(fill(pair), 3, "the slower sets the pace");
	drain(primary, room);
	check_equal(fill(pair), room, "until it is a whole link behind");
	check(rt_channel_is_up(primary->handle) && !rt_channel_is_up(standby->handle),
	      "which shows");
	drain(primary, room);
	drain(standby, room);
	check(fill(pair) == room && !drain(standby, 1), "it gets none after those it has missed");

	pair = make_pair();
	wire_set_up(standby);
	fill(pair);
	drain(standby, 1);
	check_equal(fill(pair), 1, "one that is gone holds nothing up");
}

static rt_handle make_standby(struct wire *outside, struct wire *partner, u64 patience)
{
	return rt_must(rt_replica_open(
		&(struct rt_replica_config){ outside->handle, partner->handle, true, patience,
					     rt_vcpu_create(RT_US(20), RT_MS(2), 0) }));
}

void test_standby(void)
{
	struct wire *outside = wire_make(CAPACITY), *partner = wire_make(CAPACITY);
	rt_handle replica = make_standby(outside, partner, PATIENCE);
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

void test_patience(void)
{
	struct wire *outside = wire_make(CAPACITY), *partner = wire_make(CAPACITY);
	struct rt_replica_config endless = { outside->handle, partner->handle, true, RT_FOREVER,
					     0 };

	check_equal(rt_replica_open(&endless), -RT_EINVAL, "it must end");
	wire_set_up(partner);

	rt_handle replica = make_standby(outside, partner, RT_FOREVER - 1);
	u64 message[RT_MAX_REPLICATED / sizeof(u64)] = { 0 };

	while (++message[0] <= 5)
		rt_must(rt_channel_send(replica, message, sizeof(message), 0));
	rt_sleep(2 * PATIENCE);
	check_equal(sent(outside), 0, "but can be very long");
	partner->state = 0;
	channel_poke(&partner->port.channel);
	rt_sleep(2 * PATIENCE);
	check_equal(sent(outside), 123, "until the primary is gone");
	rt_sleep(PATIENCE);
	check_equal(sent(outside), 45, "and what had no room follows");
}
