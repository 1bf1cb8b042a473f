/*
 * A periodic task, and a program that reports on it. Try:
 *	jailhouse cell run @NAME@.elf -c period-ms=250
 */
#include <rt-kernel.h>

static rt_handle delays;

static long control(long period)
{
	for (u64 release = rt_now() + period;; release += period) {
		rt_sleep_until(release);

		u64 delay = rt_now() - release;

		/* With a deadline of 0 it never waits, whatever has become of the reader. */
		if (rt_queue_send(delays, &delay, sizeof(delay), 0))
			printk("@NAME@: %llu ns late, and the report is stuck\n", delay);
	}
	return 0;
}

/* The threads go on when this returns. */
void rt_main(void)
{
	u64 period = RT_MS(cmdline_parse_int("period-ms", 1000));

	delays = rt_must(rt_queue_create(sizeof(u64), 8));

	/* It runs in the kernel, for up to a fifth of each period. */
	rt_must(rt_thread_create(&(struct rt_thread_config){
		.name = "control",
		.vcpu = rt_must(rt_vcpu_create(period / 5, period, 0)),
		.function = control,
		.argument = period,
	}));

	/* programs/report.c reaches only its own memory and the queue. */
	rt_must(rt_thread_create(&(struct rt_thread_config){
		.name = "report",
		.vcpu = rt_must(rt_vcpu_create(period / 5, 2 * period, RT_BACKGROUND)),
		.program = RT_PROGRAM(report),
		.grants.handles = { delays },
		.restart_limit = 3,
	}));
}
