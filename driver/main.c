// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading the module, and /dev/jailhouse. */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "internal.h"

DEFINE_MUTEX(jh_management_lock);
struct device *jh_device;

static int release(struct inode *inode, struct file *file)
{
	jh_taken_return(file);
	jh_console_release(file);
	return 0;
}

static const struct file_operations file_operations = {
	.owner = THIS_MODULE,
	.open = jh_console_open,
	.release = release,
	.read = jh_console_read,
	.llseek = noop_llseek,
	.unlocked_ioctl = jh_ioctl,
	.compat_ioctl = IS_ENABLED(CONFIG_COMPAT) ? jh_compat_ioctl : NULL,
};

static struct miscdevice misc_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "jailhouse",
	.fops = &file_operations,
};

bool jh_misc_device_exists(const char *name)
{
	struct device *device = class_find_device_by_name(misc_device.this_device->class, name);

	put_device(device);
	return device;
}

/*
 * Neither is marked __init or __exit. That would make them cold, and GCC before version 14 does not
 * align cold functions as the ftrace of a kernel built with a newer one needs.
 */
static int jailhouse_init(void)
{
	int err;

	jh_device = root_device_register("jailhouse");
	if (IS_ERR(jh_device))
		return PTR_ERR(jh_device);
	err = jh_sysfs_init();
	if (err)
		goto no_sysfs;
	err = jh_hotplug_init();
	if (err)
		goto no_hotplug;
	err = jh_power_init();
	if (err)
		goto no_power;
	err = misc_register(&misc_device);
	if (!err)
		return 0;

	jh_power_exit();
no_power:
	jh_hotplug_exit();
no_hotplug:
	jh_sysfs_exit();
no_sysfs:
	root_device_unregister(jh_device);
	return err;
}

static void jailhouse_exit(void)
{
	misc_deregister(&misc_device);
	jh_power_exit();
	jh_hotplug_exit();
	jh_sysfs_exit();
	jh_firmware_exit();
	jh_pci_exit();
	root_device_unregister(jh_device);
}

module_init(jailhouse_init);
module_exit(jailhouse_exit);

MODULE_DESCRIPTION("Management driver of the Cellblock partitioning hypervisor");
MODULE_LICENSE("GPL");
