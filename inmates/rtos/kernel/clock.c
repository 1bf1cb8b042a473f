// SPDX-License-Identifier: BSD-2-Clause
/* Time, and sleeping. */
#include "kernel.h"

/* Some centuries, so that no sum overflows. */
#define LATEST (1ULL << 61)

u64 clock_shift;

/* Rounded up, so that no wait ends early. */
u64 ticks_for(u64 ns)
{
	if (ns >= LATEST)
		return NEVER;

	u64 ticks = timer_ns_to_ticks(ns);

	return ticks + (timer_ticks_to_ns(ticks) < ns);
}

u64 rt_now(void)
{
	return timer_ticks_to_ns(ticks_now());
}

void rt_sleep_until(u64 deadline)
{
	u64 ticks = deadline_in_ticks(deadline);
	LOCKED;

	wait_in(NULL, ticks);
}

u64 rt_cpu_time(void)
{
	LOCKED;

	return timer_ticks_to_ns(running->task.cpu_time + ticks_now() - scheduler.since);
}
