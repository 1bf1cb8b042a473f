// SPDX-License-Identifier: BSD-2-Clause
/*
 * An image filter goes to and fro between two cells, each of which also has a bystander. They have
 * one link, and the cell that is its peer 1 has "second" on its command line.
 */
#include "board.h"
#include "filter.h"
#include "timeline.h"

#define FRAMES	     100
#define STAY	     20 /* frames */
#define SHOWN_FRAMES 3

#define JOB	   RT_US(500)
#define JOB_PERIOD RT_MS(10)

static rt_handle reports, migrator, filter;
static u64 times[FRAMES];
static u32 checksums[FRAMES];
static u64 began, jobs, late_jobs, moves;

static long stand_by(long unused)
{
	u64 end = began + FRAMES * FRAME_PERIOD;

	for (u64 release = began; release < end; release += JOB_PERIOD) {
		rt_sleep_until(release);
		work(JOB);
		jobs++;
		late_jobs += rt_now() > release + JOB_PERIOD;
	}
	return unused;
}

static long conduct(long unused)
{
	struct frame_report report;

	while (!rt_queue_receive(reports, &report, sizeof(report), RT_FOREVER)) {
		times[report.number % FRAMES] = rt_now();
		checksums[report.number % FRAMES] = report.checksum;
		if (report.number % STAY == STAY - 1 && report.number < FRAMES - 1) {
			if (report.number == STAY - 1)
				timeline_mark("the filter leaves");
			rt_must(rt_migrate(migrator, filter, 0, rt_now() + FRAME_PERIOD / 2));
			moves++;
		}
	}
	return unused;
}

static bool admit(struct rt_arrival *arrival)
{
	arrival->grants.handles[0] = reports;
	return !strcmp(arrival->name, "filter") && arrival->size <= 1 << 20;
}

static void arrived(rt_handle thread, rt_handle vcpu)
{
	filter = thread;
	timeline_name(vcpu, "filter");
}

/* The first cell says when all begins. */
static void agree(rt_handle channel, bool is_second)
{
	if (is_second) {
		rt_channel_receive(channel, &began, sizeof(began), RT_FOREVER);
		began += JOB_PERIOD / 2;
		return;
	}
	while (!rt_channel_is_up(channel))
		rt_sleep(RT_MS(100));
	began = rt_now() + RT_MS(cmdline_parse_int("settle-ms", 0) + 10);
	rt_channel_send(channel, &began, sizeof(began), RT_FOREVER);
}

void rt_main(void)
{
	bool is_second = cmdline_parse_bool("second", false);
	rt_handle channel = rt_must(rt_channel_open(0, !is_second, 0));
	rt_handle vcpu =
		timeline_name(rt_vcpu_create(RT_US(200), RT_MS(2), RT_KEEP_PHASE), "migrator");
	rt_handle bystander = rt_vcpu_create(RT_MS(1), JOB_PERIOD, RT_KEEP_PHASE);

	agree(channel, is_second);
	reports = rt_queue_create(sizeof(struct frame_report), 4);
	migrator = rt_must(rt_migrator_create(&(struct rt_migrator_config){
		channel, vcpu, FRAME_PERIOD, admit, arrived, 1 << 20 }));
	spawn("conductor", rt_vcpu_create(RT_US(100), RT_MS(5), 0), conduct, 0);
	spawn("bystander", timeline_name(bystander, "bystander"), stand_by, 0);
	rt_sleep_until(began + RT_MS(1));
	if (!is_second)
		filter = rt_must(rt_thread_create(&(struct rt_thread_config){
			"filter",
			timeline_name(rt_vcpu_create(RT_MS(2), FRAME_PERIOD, 0), "filter"),
			.argument = FRAMES, .program = RT_PROGRAM(filter),
			.grants.handles = { reports } }));
	rt_sleep((STAY - SHOWN_FRAMES) * FRAME_PERIOD);
	timeline_start();
	rt_sleep(2 * SHOWN_FRAMES * FRAME_PERIOD);
	timeline_stop();
	rt_sleep_until(began + (FRAMES + 5) * FRAME_PERIOD);

	for (unsigned int n = 0; n < FRAMES; n++)
		if (times[n])
			printk("frame: %u %llu %u\n", n, times[n], checksums[n]);
	printk("result: moves=%llu jobs=%llu late_jobs=%llu\n", moves, jobs, late_jobs);
	timeline_print();
	printk("done\n");
}
