// SPDX-License-Identifier: GPL-2.0-only
/* Taking CPUs from Linux for a cell, giving them back, and keeping Linux off them in between. */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/workqueue.h>

#include "internal.h"

/* Hotplug fails with EBUSY while any driver has it turned off, as every PCI probe does. */
#define OFFLINE_PATIENCE_MS 1000
#define ONLINE_PATIENCE_MS  30000
#define RETRY_MS	    10

/* CPUs on their way to a cell. The firmware still counts them as root's. */
static DECLARE_BITMAP(leaving, JAILHOUSE_MAX_CPUS);

/* CPUs that this driver took offline, and so owes Linux. */
static DECLARE_BITMAP(borrowed, JAILHOUSE_MAX_CPUS);

static enum cpuhp_state guard_state;

struct hotplug_job {
	struct work_struct work;
	int (*change)(unsigned int cpu);
	unsigned int cpu;
	int result;
};

static void run_job(struct work_struct *work)
{
	struct hotplug_job *job = container_of(work, struct hotplug_job, work);

	job->result = job->change(job->cpu);
}

/*
 * Returns as add_cpu() and remove_cpu() do: 0, -errno, or 1 if the CPU was in that state already.
 *
 * A worker makes the call. Hotplug callbacks create threads and allocate memory, which can fail in
 * a task that has been killed, and a killed destroy must still bring its CPUs back.
 */
static int hotplug(int (*change)(unsigned int cpu), unsigned int cpu, unsigned int patience_ms)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(patience_ms);
	struct hotplug_job job = { .change = change, .cpu = cpu };

	INIT_WORK_ONSTACK(&job.work, run_job);
	for (;;) {
		queue_work(system_unbound_wq, &job.work);
		flush_work(&job.work);
		if (job.result != -EBUSY || time_after(jiffies, deadline))
			break;
		msleep(RETRY_MS);
	}
	destroy_work_on_stack(&job.work);
	return job.result;
}

static int take_offline(unsigned int cpu, struct jailhouse_diag *why)
{
	int result;
	bool online;

	/* First, so that nobody can undo what follows. */
	set_bit(cpu, leaving);
	result = hotplug(remove_cpu, cpu, OFFLINE_PATIENCE_MS);
	if (result < 0)
		return jh_refuse(why, CPU_NOT_RELEASED, cpu, -result);
	if (result == 0)
		set_bit(cpu, borrowed);

	/* remove_cpu() goes by the CPU's device, which its hotplug/target file bypasses. */
	cpus_read_lock();
	online = cpu_online(cpu);
	cpus_read_unlock();
	return online ? jh_refuse(why, CPU_NOT_RELEASED, cpu, EBUSY) : 0;
}

int jh_cpus_borrow(const unsigned long *cpus, struct jailhouse_diag *why)
{
	unsigned int cpu;

	for_each_set_bit(cpu, cpus, JAILHOUSE_MAX_CPUS) {
		int err = take_offline(cpu, why);

		if (err)
			return err;
	}
	return 0;
}

int jh_cpu_bring_online(unsigned int cpu, struct jailhouse_diag *why)
{
	int result = hotplug(add_cpu, cpu, ONLINE_PATIENCE_MS);

	if (result >= 0)
		return 0;
	pr_err("cannot bring CPU %u online: %pe\n", cpu, ERR_PTR(result));
	return jh_refuse(why, CPU_NOT_BACK, cpu, -result);
}

int jh_cpus_settle(struct jailhouse_diag *why)
{
	struct jailhouse_cell_info root;
	unsigned int cpu;
	int err;

	bitmap_zero(leaving, JAILHOUSE_MAX_CPUS);
	err = jh_cell_info(JAILHOUSE_ROOT_CELL, &root, why);
	if (err)
		return err;
	for_each_set_bit(cpu, JH_CPU_BITS(root.cpus), JAILHOUSE_MAX_CPUS)
		if (test_and_clear_bit(cpu, borrowed))
			err = jh_cpu_bring_online(cpu, why) ?: err;
	return err;
}

bool jh_cpu_borrowed(unsigned int cpu)
{
	return test_bit(cpu, borrowed);
}

static bool linux_may_use(unsigned int cpu)
{
	struct jailhouse_cell_info root;

	if (cpu >= JAILHOUSE_MAX_CPUS || test_bit_acquire(cpu, leaving))
		return false;
	return !jh_cell_info(JAILHOUSE_ROOT_CELL, &root, NULL) &&
	       test_bit(cpu, JH_CPU_BITS(root.cpus));
}

/* Runs on another CPU before this one is started, where a refusal costs nothing. */
static int guard_online(unsigned int cpu)
{
	if (!jh_enabled() || linux_may_use(cpu))
		return 0;
	pr_warn_ratelimited("CPU %u cannot come online: it is not the root cell's\n", cpu);
	return -EPERM;
}

int jh_hotplug_init(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "jailhouse:prepare",
					      guard_online, NULL);

	if (state < 0)
		return state;
	guard_state = state;
	return 0;
}

void jh_hotplug_exit(void)
{
	cpuhp_remove_state_nocalls(guard_state);
}
