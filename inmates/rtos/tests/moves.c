// SPDX-License-Identifier: BSD-2-Clause
/* The cases of rt-peer.bin that move programs. Some reach into the kernel, to forge its messages.
 */
#include "../kernel/migration.h"
#include "peer.h"

/* For the other cell's turn on a shared clock, and for not knowing its skew. */
#define JITTER RT_MS(2)

static u8 guests_there(void)
{
	u8 count;

	/* What earlier guests have told. */
	while (rt_channel_receive(talk, &count, 1, 0) >= 0)
		;
	count = ~0;
	tell(COUNT_GUESTS);
	rt_channel_receive(talk, &count, 1, in(10 * PATIENCE));
	return count;
}

struct run {
	rt_handle vcpu, thread;
};

static rt_handle ping;

static struct run start_as(const struct rt_program *program, const char *name, enum deed deed,
			   u64 budget)
{
	struct rt_thread_config config = { name, rt_must(rt_vcpu_create(budget, TICK_PERIOD, 0)),
					   .argument = deed, .program = program,
					   .grants.handles = { [QUEUE] = ticks } };

	config.grants.handles[PING] = ping = rt_semaphore_create(0);
	return (struct run){ config.vcpu, rt_must(rt_thread_create(&config)) };
}

static struct run start(const char *name, enum deed deed, u64 budget)
{
	return start_as(RT_PROGRAM(rogue), name, deed, budget);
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

void test_sleeper(void)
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

void test_spinner(void)
{
	struct run run = start("spinner", SPIN_AND_TELL, RT_US(300));
	struct tick last = next_tick(false);

	/* A budget that came back as it arrives would now be out of step. */
	rt_sleep(TICK_PERIOD / 3);
	check_equal(rt_migrate(migrator, run.thread, 0, in(PATIENCE)), 0,
		    "it leaves without budget");
	check(keeps_time(&last, true), "which comes back on time, as do its registers");
	tell(SEND_BACK);
	check(keeps_time(&last, false), "also here");
	end((struct run){ 0, guest });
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

void test_refusals(void)
{
	check_stays("unwanted", TICK, RT_MS(1), -RT_EACCES);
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
void test_guarantee(void)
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
	end((struct run){ 0, guest });
}

/* Once it is joined, its memory is that of the next. */
static struct run doomed, heir;

static long end_and_inherit(long unused)
{
	rt_sleep(RT_MS(5));
	rt_semaphore_give(ping);
	rt_must(rt_thread_join(doomed.thread, NULL, RT_FOREVER));
	rt_must(rt_vcpu_destroy(doomed.vcpu));
	heir = start("heir", TICK, RT_MS(1));
	return unused;
}

void test_ending(void)
{
	rt_handle vcpu = rt_vcpu_create(RT_MS(1), RT_MS(10), RT_BACKGROUND);
	u8 before = guests_there();

	doomed = start("doomed", WAIT_FOR_EVER, RT_MS(1));
	rt_sleep(RT_MS(2));

	rt_handle joiner = spawn("joiner", vcpu, end_and_inherit, 0);

	check_equal(rt_migrate(migrator, doomed.thread, 0, in(PATIENCE)), -RT_EBUSY,
		    "a program ends amid its move");
	rt_must(rt_thread_join(joiner, NULL, in(PATIENCE)));
	rt_must(rt_vcpu_destroy(vcpu));
	check_equal(guests_there(), before, "and no other leaves for it");
	end(heir);
}

void test_watched(void)
{
	rt_handle vcpu = rt_must(rt_vcpu_create(RT_US(200), TICK_PERIOD, 0));
	rt_handle thread = rt_must(rt_thread_create(&(struct rt_thread_config){
		"watched", vcpu, .argument = WAIT_IN_SLEEP, .program = RT_PROGRAM(rogue),
		.watchdog = 4 * PATIENCE }));
	long status = 0;

	rt_must(rt_migrate(migrator, thread, 0, in(PATIENCE)));
	guest = 0;
	tell(SEND_BACK);
	rt_sleep(PATIENCE);
	rt_thread_join(guest, &status, in(5 * PATIENCE));
	check_equal(status, -RT_EFAULT, "a sleeper's watchdog moves with it");
}

static struct channel honest;

/* Puts those in the way of the migrator's messages. */
static void intercept(typeof(honest.try_send) send, typeof(honest.try_receive) receive)
{
	struct migrator *own = object_of(migrator, KIND_MIGRATOR);
	struct channel *channel = &own->port->channel;

	if (!honest.try_send)
		honest = *channel;
	channel->try_send = send ?: honest.try_send;
	channel->try_receive = receive ?: honest.try_receive;
}

static long send_after_their_offer(struct channel *channel, const void *message, size_t size)
{
	intercept(NULL, NULL);
	tell(SEND_BACK);
	rt_sleep(PATIENCE / 5);
	return honest.try_send(channel, message, size);
}

/* Neither fits into the link. */
void test_crossing(void)
{
	struct run first = start_as(RT_PROGRAM(portly), "first", WAIT_IN_SLEEP, RT_MS(1));
	struct run second = start_as(RT_PROGRAM(portly), "second", WAIT_IN_SLEEP, RT_MS(1));

	rt_must(rt_migrate(migrator, first.thread, 0, in(10 * PATIENCE)));
	rt_sleep(PATIENCE);
	guest = 0;
	intercept(send_after_their_offer, NULL);
	check_equal(rt_migrate(migrator, second.thread, 0, in(PATIENCE)), 0, "one leaves");
	rt_sleep(PATIENCE);
	check(guest, "while another comes");
	end((struct run){ 0, guest });
	tell(SEND_BACK);
	rt_sleep(PATIENCE);
	end((struct run){ 0, guest });
}

static long receive_junk(struct channel *channel, void *buffer, size_t size)
{
	(void)channel, (void)size;
	((struct message *)buffer)->kind = ANSWER;
	return 1;
}

void test_flood(void)
{
	intercept(NULL, receive_junk);
	check_stays("amid junk", TICK, RT_MS(1), -RT_ETIMEDOUT);
	intercept(NULL, NULL);
}

static enum lie {
	LATE_WAKE,
	EXTRA_BUDGET,
	MANY_REFILLS,
	STRAY_PAGE,
	OTHER_CLOCK,
	WORD_BEFORE,
	WORD_AFTER
} lie;

static void scribble(void)
{
	const struct migrator *own = object_of(migrator, KIND_MIGRATOR);

	*verdict_of(own, own->port->link.device.id) = ~0ULL;
}

static long send_lie(struct channel *channel, const void *message, size_t size)
{
	static struct message forged;

	memcpy(&forged, message, size);
	if (forged.kind == STATE && lie == LATE_WAKE)
		forged.state.wake_time = NEVER - 1;
	if (forged.kind == STATE && lie == EXTRA_BUDGET)
		forged.state.refills[0].amount *= 2;
	if (forged.kind == STATE && lie == MANY_REFILLS)
		forged.state.num_refills += 1ULL << 32;
	if (forged.kind == PAGE && lie == STRAY_PAGE)
		forged.offset += 1 << 30;
	if (forged.kind == OFFER && lie == OTHER_CLOCK)
		forged.offer.frequency++;
	if (forged.kind == STATE && lie == WORD_BEFORE)
		scribble();
	return honest.try_send(channel, &forged, size);
}

static long receive_lie(struct channel *channel, void *buffer, size_t size)
{
	const struct migrator *own = object_of(migrator, KIND_MIGRATOR);
	long result = honest.try_receive(channel, buffer, size);

	if (result >= 0 && lie == WORD_AFTER && own->out.kind == PAGE)
		scribble();
	return result;
}

void test_lies(void)
{
	static const char *const names[] = { "late wake", "extra budget", "many refills",
					     "stray page", "other clock" };

	intercept(send_lie, receive_lie);
	for (lie = 0; lie < ARRAY_SIZE(names); lie++)
		check_stays(names[lie], TICK, RT_MS(1), -RT_EPROTO);
	lie = WORD_BEFORE;
	check_stays("bad word", TICK, RT_MS(1), -RT_ETIMEDOUT);

	struct run run = start("taken", TICK, RT_MS(1));

	lie = WORD_AFTER;
	next_tick(false);
	check_equal(rt_migrate(migrator, run.thread, 0, in(PATIENCE)), 0, "a word spoilt too late");
	check(next_tick(true).its && !next_tick(false).its, "leaves one copy");
	intercept(NULL, NULL);
	tell(SEND_BACK);
	rt_sleep(PATIENCE);
	end((struct run){ 0, guest });
}

void test_failures(void)
{
	check_stays("stalled", TICK, RT_MS(1), -RT_ETIMEDOUT);
	check_stays("fatal", TICK, RT_MS(1), -RT_EPIPE);
	check(!rt_channel_is_up(talk), "the other cell is gone");
}
