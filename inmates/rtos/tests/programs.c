// SPDX-License-Identifier: BSD-2-Clause
/* The cases of rt-test.bin about address spaces. */
#include "cases.h"
#include "rogue.h"

static struct rt_grants grants;
static volatile u64 secret = 0x5ec2e7;

struct run {
	rt_handle vcpu, thread;
};

static struct run start(enum deed deed, u64 word, struct rt_thread_config config)
{
	u64 unused;

	if (!grants.handles[QUEUE])
		grants = (struct rt_grants){ .handles = { rt_queue_create(sizeof(u64), 2),
							  rt_mutex_create(),
							  rt_semaphore_create(0) } };
	while (deed != KEEP_FLOATS && deed != MARK_MEMORY &&
	       !rt_queue_receive(grants.handles[QUEUE], &unused, sizeof(unused), 0))
		;
	rt_queue_send(grants.handles[QUEUE], &word, sizeof(word), 0);
	memcpy(config.grants.handles, grants.handles, sizeof(grants.handles));
	config.name = "rogue";
	config.vcpu = rt_must(rt_vcpu_create(RT_US(400), RT_MS(2), 0));
	config.program = RT_PROGRAM(rogue);
	config.argument = deed;
	return (struct run){ config.vcpu, rt_must(rt_thread_create(&config)) };
}

static long end(struct run run)
{
	return finish(run.thread, run.vcpu);
}

static long outcome(enum deed deed, u64 word)
{
	return end(start(deed, word, (struct rt_thread_config){ 0 }));
}

/* It touches no data, so only its fetch can fault. */
static long tell_secret(long unused)
{
	(void)unused;
	return 0x5ec2e7;
}

void test_faults(void)
{
	check_equal(outcome(RETURN_7, 0), 7, "it runs");
	for (enum deed deed = READ_KERNEL; deed <= OVERRUN_STACK; deed++)
		check_equal(outcome(deed, deed == RUN_KERNEL ? (u64)tell_secret : (u64)&secret),
			    -RT_EFAULT, "deed %d ends it", deed);
	check_equal(secret, 0x5ec2e7, "the kernel's memory is as it was");

	struct run run = start(READ_KERNEL, (u64)&secret, (struct rt_thread_config){ 0 });
	struct rt_fault fault;

	rt_sleep(RT_MS(3));
	check(rt_thread_failures(run.thread, &fault) == 1 && fault.is_exception &&
		      fault.address == (u64)&secret && fault.pc > RT_PROGRAM_BASE,
	      "the fault is on record");
	end(run);

	unsigned long heap = heap_pos;

	for (unsigned int n = 0; n < 300; n++)
		outcome(RETURN_7, 0);
	check_equal(heap_pos, heap, "its memory is used again");
}

void test_calls(void)
{
	check_equal(outcome(BAD_CALLS, (u64)&secret), 0, "bad ones are refused");
}

void test_mistakes(void)
{
	rt_handle vcpu = rt_must(rt_vcpu_create(RT_US(100), RT_MS(2), 0));
	const struct rt_thread_config configs[] = {
		{ "no object", vcpu, .program = RT_PROGRAM(rogue), .grants.handles = { 77 } },
		{ "an error", vcpu, .program = RT_PROGRAM(rogue), .grants.handles[9] = -RT_ENODEV },
		{ "a stack", vcpu, .program = RT_PROGRAM(rogue), .stack_size = 8 << 10 },
		{ "a watchdog", vcpu, .function = tell_secret, .watchdog = RT_MS(1) },
	};

	for (const struct rt_thread_config *it = configs; it < configs + ARRAY_SIZE(configs); it++)
		check_equal(rt_thread_create(it), -RT_EINVAL, "%s", it->name);
	rt_must(rt_vcpu_destroy(vcpu));
}

void test_restarts(void)
{
	check_equal(end(start(FAIL_TWICE, 0, (struct rt_thread_config){ .restart_limit = 2 })), 2,
		    "each finds its data afresh");
	check_equal(end(start(FAIL_TWICE, 0, (struct rt_thread_config){ .restart_limit = 1 })),
		    -RT_EFAULT, "up to the limit");
}

void test_watchdog(void)
{
	struct rt_thread_config watched = { .watchdog = RT_MS(3), .restart_limit = 1 };
	struct run run = start(HANG_WITH_MUTEX, 0, watched);
	struct rt_fault fault;

	rt_sleep(RT_MS(7));
	check_equal(rt_thread_failures(run.thread, NULL), 0, "it is content while it is fed");
	rt_sleep(RT_MS(4));
	check(rt_thread_failures(run.thread, &fault) == 1 && !fault.is_exception, "then it bites");
	check_equal(end(run), 1, "and the next run gets the mutex");
	check_equal(end(start(WAIT_FOR_EVER, 0, watched)), -RT_EFAULT, "it also ends a wait");
	check_equal(end(start(WAIT_IN_SLEEP, 0, watched)), -RT_EFAULT, "and an endless sleep");
	watched.watchdog = RT_FOREVER;
	check_equal(end(start(KEEP_FLOATS, 1, watched)), 1, "an endless one never bites");
}

void test_replacing(void)
{
	struct run run = start(WAIT_FOR_EVER, 0, (struct rt_thread_config){ 0 });

	rt_sleep(RT_MS(1));
	check_equal(rt_thread_replace(run.thread, (void *)&grants), -RT_EINVAL, "not with junk");
	rt_thread_replace(run.thread, RT_PROGRAM(successor));
	check_equal(end(run), 100 + WAIT_FOR_EVER + 1, "with another");
	run = start(SPIN_AND_TELL, 0, (struct rt_thread_config){ 0 });
	rt_sleep(RT_MS(1));
	rt_thread_replace(run.thread, NULL);
	check_equal(end(run), 0, "with none");
	outcome(READ_KERNEL, 0);
}

static u64 shortest_stop;

static void stop_slowly(long unused)
{
	u64 start = rt_now();

	(void)unused;
	rt_sleep(RT_MS(2));
	rt_sleep(RT_MS(2));
	if (rt_now() - start < shortest_stop)
		shortest_stop = rt_now() - start;
}

void test_stopping(void)
{
	struct run run =
		start(WAIT_FOR_EVER, 0, (struct rt_thread_config){ .stop_dma = stop_slowly });

	shortest_stop = RT_FOREVER;
	rest();
	rt_thread_replace(run.thread, RT_PROGRAM(rogue));
	rt_sleep(RT_MS(1));
	rt_thread_replace(run.thread, NULL);
	check_equal(end(run), 0, "a driver is replaced while its device stops");
	check_equal(shortest_stop / RT_MS(1), 4, "which is not cut short");
}

void test_separation(void)
{
	struct run one = start(MARK_MEMORY, 10, (struct rt_thread_config){ 0 });
	struct run other = start(MARK_MEMORY, 11, (struct rt_thread_config){ 0 });
	long first = end(one), second = end(other);

	check(first == 20 && second == 22, "each has its own memory");
	one = start(KEEP_FLOATS, 3, (struct rt_thread_config){ 0 });
	other = start(KEEP_FLOATS, 5, (struct rt_thread_config){ 0 });
	check_equal(end(one) + end(other), 2, "and its own floating-point registers");
}

/* RAM stands in for the device. */
void test_devices(void)
{
	volatile u64 *page = zalloc(PAGE_SIZE, PAGE_SIZE);
	struct rt_thread_config config = { .grants.devices[1] = { (u64)page, PAGE_SIZE } };

	map_range((void *)page, PAGE_SIZE, MAP_CACHED);
	cache_flush((void *)page, PAGE_SIZE);

	struct run run = start(TOUCH_DEVICE, 0, config);

	rt_sleep(RT_MS(1));
	cache_flush((void *)page, PAGE_SIZE);
	check(*page && *(u64 *)*page == 42, "it reaches its device, and that its memory");
	check_equal(end(run), -RT_EFAULT, "but not the next page");
}
