// SPDX-License-Identifier: BSD-2-Clause
/*
 * The kernel in two cells, which have two links with each other. The first also has one with root,
 * which echoes a message and then scribbles. The one with "second" on its command line serves.
 */
#include "peer.h"

#define TALK	0
#define MOVES	1
#define TO_ROOT 2
#define LARGEST 32768

rt_handle talk, migrator, ticks, guest;
static u8 message[LARGEST], echo[LARGEST];
static u8 num_guests;
static rt_handle wrong_peer;

/* The second cell */

static long sabotage(long is_fatal)
{
	rt_sleep(RT_US(300));
	if (is_fatal) {
		printk("The second cell fails amid a move\n");
		system_off();
	}
	/* Its migrator shares this VCPU. */
	for (u64 end = in(3 * PATIENCE); rt_now() < end;)
		work(RT_US(100));
	return 0;
}

static rt_handle migrators_vcpu;

static bool admit(struct rt_arrival *arrival)
{
	bool is_fatal = !strcmp(arrival->name, "fatal");

	arrival->grants.handles[QUEUE] = ticks;
	if (is_fatal || !strcmp(arrival->name, "stalled"))
		rt_thread_create(&(struct rt_thread_config){ .vcpu = migrators_vcpu,
							     .priority = 1,
							     .function = sabotage,
							     .argument = is_fatal });
	return strcmp(arrival->name, "unwanted");
}

static void arrived(rt_handle thread, rt_handle vcpu)
{
	(void)vcpu;
	guest = thread;
	num_guests++;
}

static long forward_ticks(long unused)
{
	u64 time;

	while (!rt_queue_receive(ticks, &time, sizeof(time), RT_FOREVER))
		rt_channel_send(talk, &time, sizeof(time), 0);
	return unused;
}

static long serve(long unused)
{
	for (;;) {
		long size = rt_must(rt_channel_receive(talk, message, sizeof(message), RT_FOREVER));
		enum order order = size ? message[0] : 0;

		if (order == SEND_BACK)
			rt_must(rt_migrate(migrator, guest, RT_WAIVE_GUARANTEE, in(PATIENCE)));
		else if (order == COUNT_GUESTS)
			rt_channel_send(talk, &num_guests, sizeof(num_guests), RT_FOREVER);
		else if (order != SINK)
			rt_channel_send(talk, message, size, RT_FOREVER);
	}
	return unused;
}

/* The first cell */

static bool echoes(rt_handle channel, size_t size, u64 patience)
{
	for (size_t n = 0; n < size; n++)
		message[n] = 0x80 | (n + size);
	return !rt_channel_send(channel, message, size, in(patience)) &&
	       rt_channel_receive(channel, echo, sizeof(echo), in(patience)) == (long)size &&
	       !memcmp(message, echo, size);
}

void tell(u8 order)
{
	rt_must(rt_channel_send(talk, &order, 1, in(PATIENCE)));
}

static void test_messages(void)
{
	bool is_good = true;

	for (size_t size = 0; size <= LARGEST; size += size + 1)
		is_good &= echoes(talk, size, PATIENCE);
	check(is_good, "all sizes come back");
	check_equal(rt_channel_send(talk, message, 1 << 20, 0), -RT_EMSGSIZE, "too large");
	check_equal(rt_channel_receive(talk, echo, 1, in(RT_MS(1))), -RT_ETIMEDOUT, "none is left");
	check_equal(rt_channel_open(TALK, 1, 0), -RT_EBUSY, "a link has one channel");
	check_equal(rt_channel_open(9, 1, 0), -RT_ENODEV, "no such link");
}

static void test_linux(void)
{
	check_equal(wrong_peer, -RT_ENODEV, "no such peer");

	rt_handle root = rt_must(rt_channel_open(TO_ROOT, 0, RT_MS(10)));

	while (!rt_channel_is_up(root))
		rt_sleep(RT_MS(100));
	check(echoes(root, 1000, RT_MS(20000)), "it echoes, to a channel that polls");
	for (u64 end = in(RT_MS(20000)); rt_channel_errors(root) < 3 && rt_now() < end;)
		rt_channel_receive(root, echo, sizeof(echo), in(RT_MS(20)));
	check(rt_channel_errors(root) >= 3, "its nonsense is skipped");
	check(echoes(talk, 1000, RT_MS(1000)) && !rt_channel_errors(talk),
	      "and harms no other channel");
	/* Until Linux has nothing left to do. */
	rt_sleep(RT_MS(3000));
}

static long stream(long size)
{
	u64 start = rt_now();

	message[0] = SINK;
	for (unsigned int n = 0; n < 200; n++)
		rt_channel_send(talk, message, size, RT_FOREVER);
	return (rt_now() - start) / 200;
}

static void bench(void)
{
	static const unsigned int sizes[] = { 8, 256, 4096, LARGEST }, percents[] = { 1, 5, 25 };

	for (const unsigned int *size = sizes; size < sizes + ARRAY_SIZE(sizes); size++) {
		u64 least = RT_FOREVER;

		message[0] = 0;
		for (unsigned int n = 0; n < 32; n++) {
			rt_sleep(RT_MS(10));

			u64 start = rt_now();

			rt_channel_send(talk, message, *size, RT_FOREVER);
			rt_channel_receive(talk, echo, sizeof(echo), RT_FOREVER);
			least = rt_now() - start < least ? rt_now() - start : least;
		}
		printk("bench: message-%u %llu\n", *size, least / 2);
		for (unsigned int n = 0; n < ARRAY_SIZE(percents); n++) {
			rt_handle vcpu = rt_vcpu_create(RT_US(10 * percents[n]), RT_MS(1), 0);
			long time;

			rt_thread_join(spawn("sender", vcpu, stream, *size), &time, RT_FOREVER);
			rt_vcpu_destroy(vcpu);
			printk("bench: stream-%u-%u %ld\n", *size, percents[n], time);
		}
	}
}

static long conduct(long unused)
{
	static const struct test_case cases[] = {
		TEST("linux", test_linux),	 TEST("messages", test_messages),
		TEST("sleeper", test_sleeper),	 TEST("spinner", test_spinner),
		TEST("refusals", test_refusals), TEST("guarantee", test_guarantee),
		TEST("ending", test_ending),	 TEST("crossing", test_crossing),
		TEST("watched", test_watched),	 TEST("flood", test_flood),
		TEST("lies", test_lies),	 TEST("failures", test_failures),
		TEST_ON_REQUEST("bench", bench),
	};

	while (!rt_channel_is_up(talk))
		rt_sleep(RT_MS(100));
	rt_sleep(RT_MS(1000));
	run_tests(cases, ARRAY_SIZE(cases));
	return unused;
}

void rt_main(void)
{
	bool is_second = cmdline_parse_bool("second", false);

	ticks = rt_queue_create(sizeof(u64), 16);
	talk = rt_must(rt_channel_open(TALK, !is_second, 0));
	migrators_vcpu = rt_vcpu_create(RT_US(100), RT_US(1000), RT_KEEP_PHASE);
	migrator = rt_must(rt_migrator_create(
		&(struct rt_migrator_config){ rt_channel_open(MOVES, !is_second, 0), migrators_vcpu,
					      PATIENCE, admit, arrived, 4 << 20 }));
	if (is_second) {
		rt_handle vcpu = rt_vcpu_create(RT_MS(5), RT_MS(10), 0);

		spawn("server", vcpu, serve, 0);
		spawn("forwarder", vcpu, forward_ticks, 0);
	} else {
		/* Root rings when it opens its end, which must then do no harm. */
		wrong_peer = rt_channel_open(TO_ROOT, 7, 0);
		spawn("conductor", rt_vcpu_create(RT_MS(2), RT_MS(10), RT_BACKGROUND), conduct, 0);
	}
}
