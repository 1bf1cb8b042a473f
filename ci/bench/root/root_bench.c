// SPDX-License-Identifier: GPL-2.0-only
/*
 * Times Linux's own timer interrupt or IPIs, in ticks of the counter. Loading it runs the path
 * named in the parameter "path", and leaves a line like those of the inmate bench.c in "report".
 *
 * Linux's vectors cannot read the counter first, so the CPU waits with interrupts masked. It then
 * resumes at the moment at which it would have entered the vector, and reads the counter there. A
 * sample counts only if the GIC offers the expected interrupt, which Linux goes on to handle.
 */
#include <linux/hrtimer.h>
#include <linux/irqchip/arm-gic-v3.h>
#include <linux/module.h>
#include <linux/sort.h>
#include <linux/workqueue.h>
#include <asm/cputype.h>

#define MAX_SAMPLES 2048
#define SENDER	    0
#define RECEIVER    1

#define SGI_RESCHEDULE 0 /* one too many does no harm */
#define PPI_VIRTUAL    27
#define PPI_PHYSICAL   30

#define LEAD_NS 20000

static unsigned int samples = MAX_SAMPLES;
module_param(samples, uint, 0444);

static char *path = "timer";
module_param(path, charp, 0444);

static char report[128];
module_param_string(report, report, sizeof(report), 0444);

/* What to write to ICC_SGI1R_EL1 to reach each of the two CPUs. */
static u64 sgi_value[2];

/* A sample across CPUs goes from IDLE through to WOKEN. */
static enum {
	IDLE,
	REQUESTED,
	ASLEEP,
	WOKEN,
	FINISHED
} phase;
static u64 receiver_woke;
static bool receiver_got_sgi;

static unsigned int offered_irq(void)
{
	return read_sysreg_s(SYS_ICC_HPPIR1_EL1);
}

static void find_sgi_value(void *value)
{
	u64 mpidr = read_cpuid_mpidr();

	*(u64 *)value = MPIDR_AFFINITY_LEVEL(mpidr, 3) << ICC_SGI1R_AFFINITY_3_SHIFT |
			MPIDR_AFFINITY_LEVEL(mpidr, 2) << ICC_SGI1R_AFFINITY_2_SHIFT |
			MPIDR_AFFINITY_LEVEL(mpidr, 1) << ICC_SGI1R_AFFINITY_1_SHIFT |
			SGI_RESCHEDULE << ICC_SGI1R_SGI_ID_SHIFT |
			BIT(MPIDR_AFFINITY_LEVEL(mpidr, 0));
}

static enum hrtimer_restart expire(struct hrtimer *timer)
{
	return HRTIMER_NORESTART;
}

/* Which of the two timers Linux uses depends on how it was booted. */
static bool sample_timer(u64 *ticks)
{
	bool physical = read_sysreg(cntp_ctl_el0) & 1;
	struct hrtimer timer;
	u64 deadline, woke;
	bool valid;

	hrtimer_init_on_stack(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = expire;

	local_irq_disable();
	hrtimer_start(&timer, LEAD_NS, HRTIMER_MODE_REL_PINNED_HARD);
	deadline = physical ? read_sysreg(cntp_cval_el0) : read_sysreg(cntv_cval_el0);
	valid = offered_irq() == ICC_IAR1_EL1_SPURIOUS;
	if (physical)
		asm volatile("wfi; mrs %0, cntpct_el0" : "=r"(woke) : : "memory");
	else
		asm volatile("wfi; mrs %0, cntvct_el0" : "=r"(woke) : : "memory");
	valid &= offered_irq() == (physical ? PPI_PHYSICAL : PPI_VIRTUAL) && woke > deadline;
	local_irq_enable();

	hrtimer_cancel(&timer);
	destroy_hrtimer_on_stack(&timer);
	*ticks = woke - deadline;
	return valid;
}

static bool sample_sgi_to_self(u64 *ticks)
{
	u64 start, end;
	bool valid;

	local_irq_disable();
	valid = offered_irq() == ICC_IAR1_EL1_SPURIOUS;
	asm volatile("mrs %0, cntvct_el0; msr icc_sgi1r_el1, %2; mrs %1, cntvct_el0"
		     : "=&r"(start), "=r"(end)
		     : "r"(sgi_value[SENDER])
		     : "memory");
	valid &= offered_irq() == SGI_RESCHEDULE;
	local_irq_enable();

	*ticks = end - start;
	return valid;
}

static void receive_sgis(struct work_struct *work)
{
	while (READ_ONCE(phase) != FINISHED) {
		if (READ_ONCE(phase) != REQUESTED) {
			cpu_relax();
			continue;
		}
		local_irq_disable();
		WRITE_ONCE(phase, ASLEEP);
		asm volatile("wfi; mrs %0, cntvct_el0" : "=r"(receiver_woke) : : "memory");
		receiver_got_sgi = offered_irq() == SGI_RESCHEDULE;
		write_sysreg_s(sgi_value[SENDER], SYS_ICC_SGI1R_EL1);
		smp_store_release(&phase, WOKEN);
		local_irq_enable();
	}
}

static bool sample_sgi_to_other(u64 *ticks)
{
	u64 start;

	local_irq_disable();
	WRITE_ONCE(phase, REQUESTED);
	while (READ_ONCE(phase) == REQUESTED)
		cpu_relax();
	asm volatile("mrs %0, cntvct_el0; msr icc_sgi1r_el1, %1; wfi"
		     : "=&r"(start)
		     : "r"(sgi_value[RECEIVER])
		     : "memory");
	while (smp_load_acquire(&phase) != WOKEN)
		cpu_relax();
	local_irq_enable();

	*ticks = receiver_woke - start;
	return receiver_got_sgi && receiver_woke > start;
}

static int compare(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

static int measure(bool (*sample)(u64 *ticks))
{
	static u64 ticks[MAX_SAMPLES];
	unsigned int taken = 0, spoilt = 0;

	while (taken < samples) {
		if (sample(&ticks[taken])) {
			taken++;
		} else if (++spoilt > samples) {
			pr_err("root_bench: %s: the expected interrupt does not come\n", path);
			return -EIO;
		}
	}
	sort(ticks, samples, sizeof(ticks[0]), compare, NULL);
	scnprintf(report, sizeof(report), "count: %s min=%llu median=%llu max=%llu\n", path,
		  ticks[0], ticks[samples / 2], ticks[samples - 1]);
	return 0;
}

static int measure_across(void)
{
	static DECLARE_WORK(receiver, receive_sgis);
	int error;

	schedule_work_on(RECEIVER, &receiver);
	error = measure(sample_sgi_to_other);
	WRITE_ONCE(phase, FINISHED);
	flush_work(&receiver);
	return error;
}

static long measure_path(void *unused)
{
	if (!strcmp(path, "timer"))
		return measure(sample_timer);
	if (!strcmp(path, "sgi-self"))
		return measure(sample_sgi_to_self);
	if (!strcmp(path, "sgi-other"))
		return measure_across();
	return -EINVAL;
}

static int __init root_bench_init(void)
{
	if (!samples || samples > MAX_SAMPLES || !cpu_online(SENDER) || !cpu_online(RECEIVER))
		return -EINVAL;
	for (int cpu = SENDER; cpu <= RECEIVER; cpu++)
		smp_call_function_single(cpu, find_sgi_value, &sgi_value[cpu], true);
	return work_on_cpu(SENDER, measure_path, NULL);
}

static void __exit root_bench_exit(void)
{
}

module_init(root_bench_init);
module_exit(root_bench_exit);

MODULE_DESCRIPTION("Times the root cell's interrupts");
MODULE_LICENSE("GPL");
