// SPDX-License-Identifier: GPL-2.0-only
/* Starting the hypervisor under running Linux. */
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "internal.h"

static int list_cpus(struct jailhouse_boot *boot, struct jailhouse_diag *why)
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		if (cpu >= JAILHOUSE_MAX_CPUS)
			return jh_refuse(why, TOO_MANY_CPUS, cpu, JAILHOUSE_MAX_CPUS - 1);
		boot->online_cpus[cpu / 64] |= BIT_ULL(cpu % 64);
	}
	return 0;
}

static int check_memory_range(const struct jailhouse_boot *boot, struct jailhouse_diag *why)
{
	u64 start = boot->memory_start, size = boot->memory_size;

	if (!IS_ALIGNED(start | size, SZ_4K) || size > JAILHOUSE_MAX_HYPERVISOR_MEMORY ||
	    start > BIT_ULL(boot->address_bits) - size)
		return jh_refuse(why, HYPERVISOR_RANGE, start, size);
	return 0;
}

static int describe_machine(const struct file *file, const struct jh_sysconfig *config,
			    struct jailhouse_boot *boot, struct jailhouse_diag *why)
{
	int err;

	boot->memory_start = config->header->hypervisor_memory.phys_start;
	boot->memory_size = config->header->hypervisor_memory.size;
	boot->config_size = config->size;
	boot->num_colors = jh_arch_num_colors();
	boot->colors = jh_sysconfig_colors(config);

	err = list_cpus(boot, why);
	if (err)
		return err;
	err = jh_arch_probe(config->header, boot, why);
	if (err)
		return err;
	err = check_memory_range(boot, why);
	if (err)
		return err;
	return jh_ram_list(file, boot, why);
}

/* CPU hotplug is off. */
static int take_over(const struct file *file, const struct jh_sysconfig *config,
		     struct jailhouse_boot *boot, struct jailhouse_diag *why)
{
	phys_addr_t entry;
	int err;

	err = describe_machine(file, config, boot, why);
	if (err)
		return err;
	err = jh_pci_prepare(config->header, why);
	if (err)
		return err;
	err = jh_arch_prepare(boot) ?: jh_firmware_install(config, boot, why);
	if (!err) {
		err = jh_firmware_setup(&entry, why);
		if (err)
			jh_firmware_remove();
	}
	if (err)
		jh_arch_finish();
	else
		jh_join(entry);
	return err;
}

int jh_check_disabled(struct jailhouse_diag *why)
{
	struct jailhouse_cell_info root;

	if (!jh_enabled())
		return 0;
	jh_cell_info(JAILHOUSE_ROOT_CELL, &root, NULL);
	return jh_refuse_for(why, &root, ALREADY_ENABLED);
}

int jh_check_cpus(u64 *boot_flags, struct jailhouse_diag *why)
{
	static const struct jailhouse_system no_config;
	struct jailhouse_boot *boot = kvzalloc(sizeof(*boot), GFP_KERNEL);
	int err;

	if (!boot)
		return -ENOMEM;
	cpu_hotplug_disable();
	err = list_cpus(boot, why) ?: jh_arch_probe(&no_config, boot, why);
	cpu_hotplug_enable();
	*boot_flags = boot->flags;
	kvfree(boot);
	return err;
}

int jh_enable(const struct file *file, const void __user *source, u64 size,
	      struct jailhouse_diag *why)
{
	struct jailhouse_boot *boot;
	struct jh_sysconfig config;
	int err;

	if (jh_power_changing())
		return jh_refuse(why, POWER_TRANSITION);
	err = jh_sysconfig_fetch(&config, source, size, why);
	if (err)
		return err;

	jh_taken_erase(file);
	boot = kvzalloc(sizeof(*boot), GFP_KERNEL);
	if (boot) {
		/* Not cpus_read_lock(): stop_machine() takes that, and it does not nest. */
		cpu_hotplug_disable();
		err = take_over(file, &config, boot, why);
		cpu_hotplug_enable();
	} else {
		err = -ENOMEM;
	}
	kvfree(boot);
	if (err) {
		kvfree(config.header);
		return err;
	}

	jh_taken_hand_over(file);
	jh_sysconfig_keep(&config);
	__module_get(THIS_MODULE);
	jh_sysfs_update_core();
	jh_sysfs_update_cells();
	jh_pci_add();
	pr_info("the hypervisor is enabled\n");
	return 0;
}
