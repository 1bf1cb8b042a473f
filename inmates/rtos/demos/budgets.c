// SPDX-License-Identifier: BSD-2-Clause
/*
 * A control task beside a hog, and beside a device that never stops interrupting, for a more urgent
 * VCPU. It prints how many deadlines it has missed, and each VCPU's share.
 *
 *   jobs=N  settle-ms=N
 *   margin-us=N   what the task's VCPU has beyond the job, for a thread of lower priority to use up
 */
#include "board.h"
#include "timeline.h"

#define JOB    RT_MS(2)
#define PERIOD RT_MS(5)

/* In an emulator, whatever root's CPU executes is charged to the running VCPU too. */
#define MARGIN_US 200

#define SHOWN_JOBS 8

static struct server {
	const char *name;
	u64 budget, period;
	unsigned int flags;
	rt_handle vcpu;
	struct rt_usage before;
} control = { "control", JOB, PERIOD, RT_KEEP_PHASE, 0, {} },
  hog = { "hog", RT_MS(4), RT_MS(20), RT_BACKGROUND | RT_KEEP_PHASE, 0, {} },
  sensor = { "sensor", RT_US(100), RT_US(2500), 0, 0, {} }, storm = { "storm", 5, 100, 0, 0, {} };

static struct server *const servers[] = { &storm, &sensor, &control, &hog };

static volatile u64 interrupts;
static volatile bool is_over;
static u64 jobs, missed, worst, began;

static long spin(long unused)
{
	while (!is_over)
		;
	return unused;
}

static void on_interrupt(void)
{
	interrupts++;
	if (!is_over)
		raise_own_irq();
}

static long run_control(long unused)
{
	u64 release = began;

	for (u64 job = 0; job < jobs; job++, release += PERIOD) {
		rt_sleep_until(release);
		if (job == 0)
			spawn("filler", control.vcpu, spin, 0);
		if (job == 4)
			timeline_start();
		if (job == 4 + SHOWN_JOBS)
			timeline_stop();
		work(JOB);

		u64 response = rt_now() - release;

		missed += response > PERIOD;
		worst = response > worst ? response : worst;
	}
	rt_sleep_until(release);
	is_over = true;
	return unused;
}

void rt_main(void)
{
	jobs = cmdline_parse_int("jobs", 10000);
	control.budget += RT_US(cmdline_parse_int("margin-us", MARGIN_US));
	rt_sleep(RT_MS(cmdline_parse_int("settle-ms", 0)));
	for (unsigned int n = 0; n < ARRAY_SIZE(servers); n++) {
		struct server *each = servers[n];

		each->vcpu = timeline_name(
			each == &storm ? rt_io_vcpu_create(RT_PERCENT(each->budget))
				       : rt_vcpu_create(each->budget, each->period, each->flags),
			each->name);
	}
	printk("A further VCPU does not fit:\n");
	rt_vcpu_create(RT_MS(1), RT_MS(10), 0);

	rt_handle irq = rt_irq_open(&(struct rt_irq_config){ OWN_IRQ, .serves = sensor.vcpu });

	rt_must(rt_irq_attach(irq, storm.vcpu, on_interrupt));
	rt_sleep(RT_MS(1));
	raise_own_irq();
	spawn(sensor.name, sensor.vcpu, spin, 0);
	began = rt_now() + RT_MS(1);

	rt_handle controller = rt_must(rt_thread_create(&(struct rt_thread_config){
		control.name, control.vcpu, .priority = 1, .function = run_control }));

	for (unsigned int n = 0; n < ARRAY_SIZE(servers); n++)
		rt_vcpu_usage(servers[n]->vcpu, &servers[n]->before);
	spawn(hog.name, hog.vcpu, spin, 0);
	rt_thread_join(controller, NULL, RT_FOREVER);

	printk("result: deadlines=%llu missed=%llu worst_ns=%llu interrupts=%llu\n", jobs, missed,
	       worst, interrupts);
	for (unsigned int n = 0; n < ARRAY_SIZE(servers); n++) {
		const struct server *each = servers[n];
		struct rt_usage usage;

		rt_vcpu_usage(each->vcpu, &usage);
		printk("result: %s_due=%llu %s_had=%llu\n", each->name,
		       jobs * PERIOD / each->period * each->budget, each->name,
		       usage.foreground - each->before.foreground);
	}
	timeline_print();
	printk("done\n");
}
