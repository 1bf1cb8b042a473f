// SPDX-License-Identifier: BSD-2-Clause
/*
 * A plant in one cell, and its controller in two. Each has a link with each of the others: the
 * plant is peer 0 of its two, and the primary is peer 0 of the third.
 *
 *   role=plant|primary|standby
 *   fault=crash|hang   how the primary fails
 */
#include "board.h"
#include "timeline.h"

#define PERIOD	    RT_MS(5)
#define PERIODS	    400
#define FATAL_STEP  200
#define SHOWN_STEPS 6

#define SETPOINT 100000
#define LOAD	 (-3000) /* only the integral makes up for it, so that must survive */

struct reading {
	s64 step, position;
};

struct command {
	s64 step, force;
};

static volatile s64 step_seen;
static volatile bool is_stuck;

/* The application. It knows of no second copy. */
static long control(long channel)
{
	s64 integral = 0, last_error = SETPOINT;
	struct reading reading;

	while (rt_channel_receive(channel, &reading, sizeof(reading), RT_FOREVER) > 0) {
		s64 error = SETPOINT - reading.position;

		/* A spin would hold the other cells up, on the emulator's shared clock. */
		if (is_stuck)
			rt_sleep_until(RT_FOREVER);
		integral += error;

		struct command command = { reading.step,
					   error / 2 + integral / 40 + (error - last_error) * 4 };

		last_error = error;
		work(RT_US(100));
		rt_channel_send(channel, &command, sizeof(command), RT_FOREVER);
		step_seen = reading.step;
	}
	return 0;
}

/* A mass. Without a new command in time, the last one holds. */
static long simulate(long channel)
{
	s64 position = 0, speed = 0, force = 0, missed = 0, worst = 0;
	u64 release = rt_now();

	for (s64 step = 0; step < PERIODS; step++) {
		struct command command = { .step = -1 };

		if (step == FATAL_STEP - SHOWN_STEPS)
			timeline_start();
		if (step == FATAL_STEP + SHOWN_STEPS)
			timeline_stop();
		rt_channel_send(channel, &(struct reading){ step, position },
				sizeof(struct reading), 0);
		release += PERIOD;
		while (command.step < step &&
		       rt_channel_receive(channel, &command, sizeof(command), release) > 0)
			force = command.force;
		missed += command.step < step;
		speed += (force + LOAD) / 16;
		position += speed;
		if (step >= FATAL_STEP && __builtin_labs(position - SETPOINT) > worst)
			worst = __builtin_labs(position - SETPOINT);
		rt_sleep_until(release);
	}
	printk("result: periods=%d missed=%lld setpoint=%d worst_error=%lld\n", PERIODS, missed,
	       SETPOINT, worst);
	return 0;
}

static rt_handle open_link(unsigned int device, unsigned int peer)
{
	return rt_must(rt_channel_open(device, peer, 0));
}

static void run_plant(void)
{
	rt_handle primary = open_link(0, 1), standby = open_link(1, 1);
	rt_handle vcpu = timeline_name(rt_vcpu_create(RT_MS(1), PERIOD, 0), "plant");

	while (!rt_channel_is_up(primary) || !rt_channel_is_up(standby))
		rt_sleep(RT_MS(100));
	rt_sleep(RT_MS(cmdline_parse_int("settle-ms", 0)));
	rt_thread_join(spawn("plant", vcpu, simulate, rt_must(rt_replicas_join(primary, standby))),
		       NULL, RT_FOREVER);
}

static void await_step(s64 step)
{
	while (step_seen < step)
		rt_sleep(PERIOD / 2);
}

static void run_controller(bool is_standby)
{
	rt_handle vcpu = timeline_name(rt_vcpu_create(RT_MS(1), PERIOD, 0), "controller");
	rt_handle watcher = timeline_name(rt_vcpu_create(RT_US(100), RT_MS(1), 0), "watcher");
	rt_handle outside = open_link(0, 0), partner = open_link(1, !is_standby);

	spawn("control", vcpu, control,
	      rt_must(rt_replica_open(&(struct rt_replica_config){ outside, partner, is_standby,
								   PERIOD / 2, watcher })));
	await_step(FATAL_STEP - SHOWN_STEPS);
	timeline_start();
	await_step(FATAL_STEP + is_standby * SHOWN_STEPS);
	timeline_stop();
}

static void fail(void)
{
	char fault[8];

	if (strcmp(cmdline_parse_str("fault", fault, sizeof(fault), ""), "hang")) {
		map_range((void *)0x3f000000, PAGE_SIZE, MAP_UNCACHED);
		mmio_write32((void *)0x3f000000, 0);
	}
	is_stuck = true;
	enable_irqs();
}

void rt_main(void)
{
	char role[8];
	bool is_primary = !strcmp(cmdline_parse_str("role", role, sizeof(role), ""), "primary");

	if (!strcmp(role, "plant"))
		run_plant();
	else
		run_controller(!is_primary);
	if (is_primary) {
		disable_irqs();
		timeline_mark("the primary fails");
	} else {
		/* On a shared clock, printing would hold the others up. */
		rt_sleep(PERIODS * PERIOD);
	}
	timeline_print();
	printk("done\n");
	if (is_primary)
		fail();
}
