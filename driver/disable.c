// SPDX-License-Identifier: GPL-2.0-only
/* Ending the partitioning, and giving Linux the machine back. */
#include <linux/cpu.h>
#include <linux/module.h>

#include "internal.h"

/* A CPU leaves the hypervisor by calling it, so each must be online once the cells are gone. */
static int check_cpus(struct jailhouse_diag *why)
{
	struct jailhouse_cell_info cell;
	unsigned int cpu;

	for_each_cell(&cell) {
		for_each_set_bit(cpu, JH_CPU_BITS(cell.cpus), JAILHOUSE_MAX_CPUS) {
			if (cell.id == JAILHOUSE_ROOT_CELL && !cpu_online(cpu))
				return jh_refuse_for(why, &cell, DISABLE_CPU_OFFLINE, cpu);
			if (cell.id != JAILHOUSE_ROOT_CELL && !jh_cpu_borrowed(cpu))
				return jh_refuse_for(why, &cell, DISABLE_CPU_STAYS_OFFLINE, cpu);
		}
	}
	return 0;
}

/* Returns the root cell only if there is no other. */
static u32 oldest_cell(void)
{
	struct jailhouse_cell_info cell;
	u32 oldest = JAILHOUSE_ROOT_CELL;
	u64 instance = U64_MAX;

	for_each_cell(&cell) {
		if (cell.id != JAILHOUSE_ROOT_CELL && cell.instance < instance) {
			oldest = cell.id;
			instance = cell.instance;
		}
	}
	return oldest;
}

int jh_destroy_cells(u32 flags, struct jailhouse_diag *why)
{
	int err = 0;

	for (u32 id; !err && (id = oldest_cell()) != JAILHOUSE_ROOT_CELL;)
		err = jh_cell_destroy(id, flags, why);
	return err;
}

int jh_disable(u32 flags, struct jailhouse_diag *why)
{
	int err;

	err = check_cpus(why);
	if (err)
		return err;
	err = jh_destroy_cells(flags, why);
	if (err)
		return err;

	jh_pci_remove();
	/* Destroying cells needs hotplug, so a user may have taken a CPU offline meanwhile. */
	cpu_hotplug_disable();
	err = check_cpus(why) ?: jh_leave();
	cpu_hotplug_enable();
	if (err) {
		jh_pci_add();
		return err;
	}

	jh_arch_finish();
	jh_sysfs_update_cells();
	jh_firmware_remove();
	jh_taken_return(NULL);
	jh_sysconfig_drop();
	pr_info("the hypervisor is disabled\n");
	module_put(THIS_MODULE);
	return 0;
}
