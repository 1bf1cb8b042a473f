/* SPDX-License-Identifier: BSD-2-Clause */
/* For the timer.c of a port that has a counter of a fixed frequency. */
#include <inmate.h>

/* In two steps, because the plain product overflows within minutes. */
static u64 scale(u64 value, u64 multiplier, u64 divisor)
{
	return value / divisor * multiplier + value % divisor * multiplier / divisor;
}

u64 timer_ticks_to_ns(u64 ticks)
{
	return scale(ticks, NS_PER_SEC, timer_get_frequency());
}

u64 timer_ns_to_ticks(u64 ns)
{
	return scale(ns, timer_get_frequency(), NS_PER_SEC);
}

u64 time_ns(void)
{
	return timer_ticks_to_ns(timer_get_ticks());
}

void delay_us(unsigned long microseconds)
{
	wait_until(false, microseconds);
}
