// SPDX-License-Identifier: BSD-2-Clause
/*
 * The kernel in two cells, which have two links with each other. The first also has one with root,
 * which echoes a message and then scribbles. The one with "second" on its command line serves.
 */
#include <test.h>

#include "../demos/board.h"
#include "rogue.h"

#define TALK	 0
#define MOVES	 1
#define TO_ROOT	 2
#define PATIENCE RT_MS(50)
#define LARGEST	 32768

/* For the other cell's turn on a shared clock, and for not knowing its skew. */
#define JITTER RT_MS(2)

/* The first byte of a message to the second cell. It echoes any other. */
enum order {
	SINK = 1,
	SEND_BACK,
	COUNT_GUESTS
};

static rt_handle talk, migrator, ticks, guest;
static u8 message[LARGEST], echo[LARGEST];
static u8 num_guests;

static u64 in(u64 time)
{
	return rt_now() + time;
}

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

static void tell(u8 order)
{
	rt_must(rt_channel_send(talk, &order, 1, in(PATIENCE)));
}

static u8 guests_there(void)
{
	u8 count = ~0;

	/* What earlier guests have told. */
	while (rt_channel_receive(talk, echo, 1, 0) >= 0)
		;
	tell(COUNT_GUESTS);
	rt_channel_receive(talk, &count, 1, in(10 * PATIENCE));
	return count;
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

struct run {
	rt_handle vcpu, thread;
};

static struct run start(const char *name, enum deed deed, u64 budget)
{
	struct rt_thread_config config = { name, rt_must(rt_vcpu_create(budget, TICK_PERIOD, 0)),
					   .argument = deed, .program = RT_PROGRAM(rogue),
					   .grants.handles = { [QUEUE] = ticks } };

	config.grants.handles[PING] = rt_semaphore_create(0);
	return (struct run){ config.vcpu, rt_must(rt_thread_create(&config)) };
}

static void end(struct run run)
{
	u64 time;

	rt_must(rt_thread_replace(run.thread, NULL));
	rt_must(rt_thread_join(run.thread, NULL, in(RT_MS(500))));
	rt_vcpu_destroy(run.vcpu);
	while (!rt_queue_receive(ticks, &time, sizeof(time), 0))
		;
}

/* The time of the program's next job, by its clock and by this cell's; or 0. */
struct tick {
	u64 its, ours;
};

static struct tick next_tick(bool is_there)
{
	u64 time = 0, deadline = in(3 * TICK_PERIOD);

	if (is_there)
		rt_channel_receive(talk, &time, sizeof(time), deadline);
	else
		rt_queue_receive(ticks, &time, sizeof(time), deadline);
	return (struct tick){ time, rt_now() };
}

static bool is_a_period_after(u64 later, u64 earlier)
{
	return later - earlier - TICK_PERIOD + JITTER < 2 * JITTER;
}

static bool keeps_time(struct tick *last, bool is_there)
{
	bool is_good = true;

	for (unsigned int n = 0; n < 3; n++) {
		struct tick tick = next_tick(is_there);

		is_good &= is_a_period_after(tick.its, last->its) &&
			   is_a_period_after(tick.ours, last->ours);
		*last = tick;
	}
	return is_good;
}

static void test_sleeper(void)
{
	struct run run = start("sleeper", TICK, RT_MS(1));
	struct tick last = next_tick(false);

	check_equal(rt_migrate(migrator, run.thread, 0, in(PATIENCE)), 0, "it leaves");
	check_equal(rt_vcpu_destroy(run.vcpu), -RT_EBADF, "with its VCPU");
	check(keeps_time(&last, true), "it keeps its state and its pace there");
	tell(SEND_BACK);
	check(keeps_time(&last, false), "and here again");
	rt_must(rt_thread_replace(guest, NULL));
	rt_must(rt_thread_join(guest, NULL, in(PATIENCE)));
}

static void test_spinner(void)
{
	struct run run = start("spinner", SPIN_AND_TELL, RT_US(300));

	next_tick(false);
	check_equal(rt_migrate(migrator, run.thread, 0, in(PATIENCE)), 0,
		    "it leaves without budget");
	check(next_tick(true).its && next_tick(true).its, "and goes on with its registers");
	tell(SEND_BACK);
	check(next_tick(false).its, "also here");
	rt_must(rt_thread_replace(guest, NULL));
	rt_must(rt_thread_join(guest, NULL, in(RT_MS(500))));
}

static void check_stays(const char *name, enum deed deed, u64 budget, int error)
{
	u8 before = error == -RT_EPIPE ? 0 : guests_there();
	struct run run = start(name, deed, budget);

	rt_sleep(RT_MS(2));
	check_equal(rt_migrate(migrator, run.thread, 0, in(PATIENCE)), error, "%s", name);
	/* Until the other cell has come round. */
	for (unsigned int n = 0; error == -RT_ETIMEDOUT && n < 4 * PATIENCE / TICK_PERIOD; n++)
		next_tick(false);
	if (deed == TICK)
		check(next_tick(false).its && next_tick(false).its, "%s goes on here", name);
	if (error != -RT_EPIPE)
		check_equal(guests_there(), before, "and not there");
	end(run);
}

static void test_refusals(void)
{
	check_stays("unwanted", TICK, RT_MS(1), -RT_EPERM);
	check_stays("greedy", TICK, RT_MS(5), -RT_ENOSPC);
	check_stays("waiter", WAIT_FOR_EVER, RT_MS(1), -RT_EBUSY);
	check_equal(rt_migrate(migrator, talk, 0, 0), -RT_EBADF, "no thread");

	struct run run = { rt_vcpu_create(RT_MS(1), TICK_PERIOD, 0), 0 };
	struct rt_thread_config config = { "driver", run.vcpu, .argument = TICK,
					   .program = RT_PROGRAM(rogue),
					   .grants.devices = { { 0, PAGE_SIZE } } };

	run.thread = rt_must(rt_thread_create(&config));
	check_equal(rt_migrate(migrator, run.thread, 0, in(PATIENCE)), -RT_EINVAL, "a driver");
	end(run);

	config = (struct rt_thread_config){ "giant",
					    rt_vcpu_create(RT_MS(1), TICK_PERIOD, RT_BACKGROUND),
					    .program = RT_PROGRAM(giant) };
	run = (struct run){ config.vcpu, rt_must(rt_thread_create(&config)) };
	check_equal(rt_migrate(migrator, run.thread, 0, in(PATIENCE)), -RT_ENOMEM, "one too large");
	end(run);
}

/* Its period is shorter than the copy. */
static void test_guarantee(void)
{
	struct rt_thread_config config = { "hasty",
					   rt_must(rt_vcpu_create(RT_US(20), RT_US(500), 0)),
					   .argument = SPIN_AND_TELL,
					   .program = RT_PROGRAM(rogue) };
	rt_handle thread = rt_must(rt_thread_create(&config));

	rt_sleep(RT_MS(20));
	check_equal(rt_migrate(migrator, thread, 0, in(PATIENCE)), -RT_ETIME, "it is kept");
	check_equal(rt_migrate(migrator, thread, RT_WAIVE_GUARANTEE, in(PATIENCE)), 0, "or waived");
	guest = 0;
	rt_sleep(RT_MS(10));
	tell(SEND_BACK);
	rt_sleep(PATIENCE);
	rt_must(rt_thread_replace(guest, NULL));
	rt_must(rt_thread_join(guest, NULL, in(RT_MS(500))));
}

static void test_failures(void)
{
	check_stays("stalled", TICK, RT_MS(1), -RT_ETIMEDOUT);
	check_stays("fatal", TICK, RT_MS(1), -RT_EPIPE);
	check(!rt_channel_is_up(talk), "the other cell is gone");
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
		TEST("failures", test_failures), TEST_ON_REQUEST("bench", bench),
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
		spawn("conductor", rt_vcpu_create(RT_MS(2), RT_MS(10), RT_BACKGROUND), conduct, 0);
	}
}
