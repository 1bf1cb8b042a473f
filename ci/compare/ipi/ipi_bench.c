// SPDX-License-Identifier: GPL-2.0-only
/* Times a function call from one CPU to another that is idle, by Linux's own interface. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <linux/sort.h>
#include <linux/timekeeping.h>

#define SAMPLES 1001
/* Long enough for the target to fall asleep again. */
#define PAUSE_US 200

static unsigned int target;
module_param(target, uint, 0);

/* Medians, in nanoseconds from the call: to the function on the target, and to the return. */
static unsigned long one_way, round_trip;
module_param(one_way, ulong, 0444);
module_param(round_trip, ulong, 0444);

static u64 arrivals[SAMPLES], returns[SAMPLES];

static void note_time(void *time)
{
	*(u64 *)time = ktime_get_ns();
}

static int compare(const void *a, const void *b)
{
	u64 left = *(const u64 *)a, right = *(const u64 *)b;

	return (left > right) - (left < right);
}

static u64 median(u64 *samples)
{
	sort(samples, SAMPLES, sizeof(*samples), compare, NULL);
	return samples[SAMPLES / 2];
}

#ifdef CONFIG_RISCV
/* On QEMU's instruction clock, a hart that spins would not let the other run. */
static int call_target(u64 *arrival)
{
	int error;

	*arrival = 0;
	error = smp_call_function_single(target, note_time, arrival, false);
	while (!error && !READ_ONCE(*arrival))
		wait_for_interrupt();
	return error;
}
#else
static int call_target(u64 *arrival)
{
	return smp_call_function_single(target, note_time, arrival, true);
}
#endif

static int __init ipi_bench_init(void)
{
	if (cpumask_test_cpu(target, current->cpus_ptr))
		return -EINVAL;

	for (unsigned int n = 0; n < SAMPLES; n++) {
		u64 start, arrival;
		int error;

		usleep_range(PAUSE_US, PAUSE_US);
		start = ktime_get_ns();
		error = call_target(&arrival);
		returns[n] = ktime_get_ns() - start;
		if (error)
			return error;
		arrivals[n] = arrival - start;
	}
	one_way = median(arrivals);
	round_trip = median(returns);
	return 0;
}
module_init(ipi_bench_init);

static void __exit ipi_bench_exit(void)
{
}
module_exit(ipi_bench_exit);

MODULE_DESCRIPTION("Latency of a call to another CPU");
MODULE_LICENSE("GPL");
