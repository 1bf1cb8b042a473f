// SPDX-License-Identifier: GPL-2.0-only
/* Reboot, power-off, kexec and system sleep. */
#include <linux/delay.h>
#include <linux/reboot.h>
#include <linux/suspend.h>

#include "internal.h"

/* A command may be stuck fetching its file from a server that has already been shut down. */
#define LOCK_PATIENCE_MS 30000
#define RETRY_MS	 10

static bool going_to_sleep, shutting_down;

bool jh_power_changing(void)
{
	return going_to_sleep || shutting_down;
}

static bool lock_patiently(void)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(LOCK_PATIENCE_MS);

	while (!mutex_trylock(&jh_management_lock)) {
		if (time_after(jiffies, deadline))
			return false;
		msleep(RETRY_MS);
	}
	return true;
}

/* Unlike a user's disable, this does not stop at an offline CPU: kexec needs EL2 back. */
static int force_disable(struct jailhouse_diag *why)
{
	struct jailhouse_cell_info root;
	unsigned int cpu;
	int err;

	err = jh_destroy_cells(JAILHOUSE_REQ_FORCE, why)
		      ?: jh_cell_info(JAILHOUSE_ROOT_CELL, &root, why);
	if (err)
		return err;
	for_each_set_bit(cpu, JH_CPU_BITS(root.cpus), JAILHOUSE_MAX_CPUS) {
		err = jh_cpu_bring_online(cpu, why);
		if (err)
			return err;
	}
	return jh_disable(JAILHOUSE_REQ_FORCE, why);
}

/* If this fails, the hypervisor still passes root's reset or power-off on to the board. */
static int on_shutdown(struct notifier_block *block, unsigned long event, void *unused)
{
	struct jailhouse_diag why = {};

	if (lock_patiently()) {
		shutting_down = true;
		if (jh_enabled() && force_disable(&why))
			jh_diag_log("disable", &why);
		mutex_unlock(&jh_management_lock);
	}
	if (jh_enabled())
		pr_warn("shutting down with the hypervisor enabled\n");
	return NOTIFY_DONE;
}

/* Sleep would take the power, and with it the hypervisor's state, from under the cells. */
static int prepare_sleep(void)
{
	if (!lock_patiently())
		return notifier_from_errno(-EBUSY);
	going_to_sleep = !jh_enabled();
	mutex_unlock(&jh_management_lock);
	if (going_to_sleep)
		return NOTIFY_OK;
	pr_err("the system cannot sleep while the hypervisor is enabled\n");
	return notifier_from_errno(-EBUSY);
}

static int on_sleep(struct notifier_block *block, unsigned long event, void *unused)
{
	switch (event) {
	case PM_SUSPEND_PREPARE:
	case PM_HIBERNATION_PREPARE:
	case PM_RESTORE_PREPARE:
		return prepare_sleep();
	case PM_POST_SUSPEND:
	case PM_POST_HIBERNATION:
	case PM_POST_RESTORE:
		WRITE_ONCE(going_to_sleep, false);
	}
	return NOTIFY_DONE;
}

static struct notifier_block shutdown_notifier = { .notifier_call = on_shutdown };
static struct notifier_block sleep_notifier = { .notifier_call = on_sleep };

int jh_power_init(void)
{
	int err = register_reboot_notifier(&shutdown_notifier);

	if (err)
		return err;
	err = register_pm_notifier(&sleep_notifier);
	if (err)
		unregister_reboot_notifier(&shutdown_notifier);
	return err;
}

void jh_power_exit(void)
{
	unregister_pm_notifier(&sleep_notifier);
	unregister_reboot_notifier(&shutdown_notifier);
}
