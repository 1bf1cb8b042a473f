// SPDX-License-Identifier: BSD-2-Clause
/* The kernel in one cell, or on the bare board. The times in it need the instruction clock. */
#include "cases.h"

#if defined(__aarch64__)
#define STUCK_IRQ PHYS_TIMER_IRQ
static void set_stuck_line(bool is_up)
{
	write_sysreg(CNTP_CVAL_EL0, 0);
	write_sysreg(CNTP_CTL_EL0, is_up);
	instruction_barrier();
}
#elif defined(__riscv)
#include "uart-line.h"
#define STUCK_IRQ	      UART_SOURCE
#define set_stuck_line(is_up) uart_set_line(is_up)
#else
#define STUCK_IRQ 0x60
static void set_stuck_line(bool is_up)
{
	static bool is_routed;

	if (!is_routed) {
		is_routed = true;
		ioapic_init();
		ioapic_pin_set_vector(4, TRIGGER_LEVEL_ACTIVE_HIGH, STUCK_IRQ);
	}
	outb(is_up ? 0x2 : 0, 0x3f9);
}
#endif

/* For the kernel's own work, around one event. */
#define SLACK RT_US(5)

static volatile bool is_over;
static rt_handle own_vcpu, mutexes[2];

long finish(rt_handle thread, rt_handle vcpu)
{
	long status = 0;

	rt_must(rt_thread_join(thread, &status, rt_now() + RT_MS(500)));
	if (vcpu)
		rt_must(rt_vcpu_destroy(vcpu));
	return status;
}

static long hog(long unused)
{
	while (!is_over)
		;
	return unused;
}

static struct rt_usage usage_of(rt_handle vcpu)
{
	struct rt_usage usage;

	rt_must(rt_vcpu_usage(vcpu, &usage));
	return usage;
}

static bool is_near(u64 found, u64 expected, u64 slack)
{
	return found + slack >= expected && found <= expected + slack;
}

static void test_admission(void)
{
	/* With this thread's 10%, the bound for three is 77.976%. */
	rt_handle first = rt_vcpu_create(RT_MS(4), RT_MS(10), 0),
		  io = rt_io_vcpu_create(RT_PERCENT(10));
	rt_handle last = rt_vcpu_create(RT_US(897), RT_MS(10), 0);

	check(first > 0 && io > 0 && last > 0, "77.97%% fit");
	check_equal(rt_io_vcpu_create(100), -RT_ENOSPC, "a little more does not");
	rt_vcpu_destroy(last);
	check_equal(rt_vcpu_create(RT_US(898), RT_MS(10), 0), -RT_ENOSPC, "nor does 77.98%%");
	check_equal(rt_vcpu_create(RT_MS(2), RT_MS(1), 0), -RT_EINVAL, "a budget above the period");
	check_equal(rt_vcpu_destroy(last), -RT_EBADF, "an old handle");
	check_equal(rt_vcpu_destroy(own_vcpu), -RT_EBUSY, "one that has a thread");
	rt_vcpu_destroy(first);
	rt_vcpu_destroy(io);
}

static void test_sleep(void)
{
	for (u64 time = RT_US(10); time <= RT_MS(1000); time *= 10) {
		rest();

		u64 end = rt_now() + time;

		rt_sleep_until(end);

		u64 late = rt_now() - end;

		check(late < SLACK, "%llu ns end %lld late", time, late);
	}
}

static void test_budgets(void)
{
	rest();

	static struct rt_switch trace[256];
	rt_handle vcpus[] = { rt_vcpu_create(RT_MS(1), RT_MS(4), 0),
			      rt_vcpu_create(RT_MS(1), RT_MS(7), RT_KEEP_PHASE | RT_BACKGROUND),
			      rt_vcpu_create(RT_MS(1), RT_MS(14), RT_BACKGROUND) };
	rt_handle threads[ARRAY_SIZE(vcpus)];
	struct rt_usage used[ARRAY_SIZE(vcpus)];
	u64 most = 0;

	is_over = false;
	for (unsigned int n = 0; n < ARRAY_SIZE(vcpus); n++)
		threads[n] = spawn("hog", vcpus[n], hog, 0);
	rt_trace(trace, ARRAY_SIZE(trace));
	rt_sleep(RT_US(55500));

	size_t count = rt_trace(NULL, 0);

	for (unsigned int n = 0; n < ARRAY_SIZE(vcpus); n++)
		used[n] = usage_of(vcpus[n]);
	is_over = true;
	for (size_t first = 0; first < count; first++) {
		u64 sum = 0, end = trace[first].time + RT_MS(4);

		for (size_t n = first; n + 1 < count && trace[n].time < end; n++)
			if (trace[n].vcpu == vcpus[0])
				sum += (trace[n + 1].time < end ? trace[n + 1].time : end) -
				       trace[n].time;
		most = sum > most ? sum : most;
	}
	check(is_near(most, RT_MS(1), SLACK), "at most %llu ns in a window", most);
	check(is_near(used[0].foreground, RT_MS(14), SLACK) && !used[0].background,
	      "the first has had %llu", used[0].foreground);
	check(is_near(used[1].foreground, RT_MS(8), SLACK), "the second %llu", used[1].foreground);
	check(is_near(used[1].background, used[2].background, RT_MS(1)) &&
		      used[1].background > RT_MS(13),
	      "the background is shared");
	for (unsigned int n = 0; n < ARRAY_SIZE(vcpus); n++)
		finish(threads[n], vcpus[n]);
}

static long hold_mutex(long n)
{
	rt_mutex_lock(mutexes[n], RT_FOREVER);
	if (n)
		rt_mutex_lock(mutexes[0], RT_FOREVER);
	else
		work(RT_US(260));
	return 0;
}

/* The owner has spent its budget, and a hog has a higher priority than it. */
static void test_inversion(void)
{
	rest();

	rt_handle low = rt_vcpu_create(RT_US(100), RT_MS(200), 0);
	rt_handle middle = rt_vcpu_create(RT_US(100), RT_MS(100), 0);
	rt_handle high = rt_vcpu_create(RT_MS(20), RT_MS(50), 0);
	rt_handle owner = spawn("owner", low, hold_mutex, 0), between, other;

	rt_sleep(RT_US(200));
	between = spawn("between", middle, hold_mutex, 1);
	rest();
	is_over = false;
	other = spawn("hog", high, hog, 0);
	check_equal(rt_mutex_lock(mutexes[1], 0), -RT_ETIMEDOUT, "it is taken");
	check_equal(rt_mutex_lock(mutexes[1], rt_now() + RT_US(20)), -RT_ETIMEDOUT, "for a while");

	u64 start = rt_now();
	int error = rt_mutex_lock(mutexes[1], RT_FOREVER);
	u64 wait = rt_now() - start;

	check(!error && wait > RT_US(20) && wait < RT_US(60), "two owners take %llu ns", wait);
	check_equal(rt_mutex_lock(mutexes[1], RT_FOREVER), -RT_EDEADLK, "twice");
	check_equal(rt_mutex_unlock(mutexes[0]), -RT_EPERM, "another's");
	rt_mutex_unlock(mutexes[1]);
	is_over = true;
	finish(other, high);
	finish(between, middle);
	finish(owner, low);
}

static long produce(long queue)
{
	for (u32 n = 0; n < 1000; n++)
		rt_queue_send(queue, &n, sizeof(n), RT_FOREVER);
	return 0;
}

static void test_queues(void)
{
	rt_handle queue = rt_queue_create(sizeof(u32), 3), semaphore = rt_semaphore_create(1);
	rt_handle vcpu = rt_vcpu_create(RT_US(30), RT_MS(2), 0),
		  thread = spawn("a", vcpu, produce, queue);
	u32 item = 0, n = 0;

	while (n < 1000 && !rt_queue_receive(queue, &item, sizeof(item), RT_FOREVER) && item == n)
		n++;
	check_equal(n, 1000, "all come in order");
	finish(thread, vcpu);
	check_equal(rt_queue_receive(queue, &item, sizeof(item), rt_now() + RT_US(50)),
		    -RT_ETIMEDOUT, "empty");
	for (n = 0; !rt_queue_send(queue, &n, sizeof(n), 0);)
		n++;
	check_equal(n, 3, "full");
	check(!rt_semaphore_take(semaphore, 0) && rt_semaphore_take(semaphore, 0) == -RT_ETIMEDOUT,
	      "a semaphore counts");
	check_equal(rt_semaphore_give(queue), -RT_EBADF, "a queue is none");
}

static char order[8];

static long note(long letter)
{
	for (unsigned int n = 0; n < 2; n++) {
		order[strlen(order)] = letter;
		rt_yield();
	}
	return 0;
}

static void test_priorities(void)
{
	rest();

	rt_handle vcpu = rt_vcpu_create(RT_MS(1), RT_MS(10), 0), threads[3];

	for (unsigned int n = 0; n < 3; n++)
		threads[n] = rt_thread_create(&(struct rt_thread_config){
			.vcpu = vcpu, .priority = n / 2, .function = note, .argument = 'a' + n });
	for (unsigned int n = 0; n < 3; n++)
		finish(threads[n], 0);
	check(!strcmp(order, "ccabab"), "within a VCPU: %s", order);
	rt_vcpu_destroy(vcpu);
}

static volatile u64 served;

static void count_irq(void)
{
	served++;
	work(RT_US(3));
	set_stuck_line(false);
	if (!is_over)
		set_stuck_line(true);
}

static void test_storm(void)
{
	rest();

	rt_handle io = rt_io_vcpu_create(RT_PERCENT(5)),
		  client = rt_vcpu_create(RT_US(10), RT_MS(2), 0);
	rt_handle victim = rt_vcpu_create(RT_MS(4), RT_MS(10), RT_KEEP_PHASE), thread;
	rt_handle irq = rt_irq_open(&(struct rt_irq_config){ STUCK_IRQ, .serves = client });

	is_over = false;
	rt_must(rt_irq_attach(irq, io, count_irq));
	rt_sleep(RT_MS(1));
	thread = spawn("victim", victim, hog, 0);
	set_stuck_line(true);
	rt_sleep(RT_US(39900));

	u64 ios = usage_of(io).foreground, victims = usage_of(victim).foreground;

	is_over = true;
	finish(thread, victim);
	rt_sleep(RT_MS(3));
	check(served > 100 && is_near(ios, RT_MS(2), RT_US(110)), "%llu interrupts take %llu ns",
	      served, ios);
	check(is_near(victims, RT_MS(16), SLACK), "the victim has had %llu", victims);
	check_equal(rt_irq_open(&(struct rt_irq_config){ STUCK_IRQ, .serves = client }), -RT_EBUSY,
		    "it is open");
}

static volatile u64 handled_at;

static void note_time(void)
{
	handled_at = rt_now();
}

/* This thread's VCPU has a period of 1 ms. */
static void test_inheritance(void)
{
	rt_handle slow = rt_vcpu_create(RT_US(10), RT_MS(50), 0),
		  io = rt_io_vcpu_create(RT_PERCENT(2));
	rt_handle irq = rt_irq_open(&(struct rt_irq_config){ OWN_IRQ, .serves = slow });

	rt_must(rt_irq_attach(irq, io, note_time));
	for (unsigned int is_urgent = 0; is_urgent < 2; is_urgent++) {
		rt_sleep(RT_MS(5));
		handled_at = 0;
		raise_own_irq();
		work(RT_US(20));
		check_equal(!!handled_at, is_urgent, "it pre-empts only for an urgent VCPU");
		rt_sleep(RT_US(20));
		check(handled_at, "and else runs afterwards");
		rt_irq_serve(irq, own_vcpu);
	}
}

static long conduct(long unused)
{
	static const struct test_case cases[] = {
		TEST("admission", test_admission),   TEST("sleep", test_sleep),
		TEST("budgets", test_budgets),	     TEST("inversion", test_inversion),
		TEST("queues", test_queues),	     TEST("priorities", test_priorities),
		TEST("faults", test_faults),	     TEST("calls", test_calls),
		TEST("mistakes", test_mistakes),     TEST("restarts", test_restarts),
		TEST("watchdog", test_watchdog),     TEST("replacing", test_replacing),
		TEST("separation", test_separation), TEST("devices", test_devices),
		TEST("receiver", test_receiver),     TEST("standby", test_standby),
		TEST("inputs", test_inputs),	     TEST("patience", test_patience),
		TEST("senders", test_senders),	     TEST("stopping", test_stopping),
		TEST("storm", test_storm),	     TEST("inheritance", test_inheritance),
	};

	run_tests(cases, ARRAY_SIZE(cases));
	system_off();
	return unused;
}

void rt_main(void)
{
	for (unsigned int n = 0; n < ARRAY_SIZE(mutexes); n++)
		mutexes[n] = rt_mutex_create();
	own_vcpu = rt_vcpu_create(RT_US(100), RT_MS(1), RT_BACKGROUND);
	spawn("conductor", own_vcpu, conduct, 0);
}
