// SPDX-License-Identifier: GPL-2.0-only
/* The top of /sys/devices/jailhouse. */
#include <linux/sysfs.h>

#include "internal.h"

struct kset *jh_sysfs_cells;

static ssize_t enabled_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%d\n", jh_enabled());
}

static ssize_t console_show(struct device *device, struct device_attribute *attribute, char *text)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_LOG,
		.cell = JAILHOUSE_LOG_HYPERVISOR,
		.size = JAILHOUSE_LOG_SIZE,
	};
	struct jailhouse_diag why = {};
	/* text is one page of the linear map, and so as contiguous as the request needs. */
	int err = jh_request(&request, text, &why);

	if (why.code == JAILHOUSE_DIAG_NOT_ENABLED)
		return 0;
	return err ? err : (ssize_t)request.size;
}

static ssize_t taken_ram_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return jh_taken_show(text);
}

static ssize_t cache_colors_show(struct device *device, struct device_attribute *attribute,
				 char *text)
{
	return sysfs_emit(text, "%u\n", jh_arch_num_colors());
}

struct pool_attribute {
	struct device_attribute base;
	unsigned int type;
};

static ssize_t pool_show(struct device *device, struct device_attribute *attribute, char *text)
{
	unsigned int type = container_of(attribute, struct pool_attribute, base)->type;
	long pages = jh_hypercall(JAILHOUSE_HC_HYPERVISOR_GET_INFO, type, 0);

	if (pages == -ENODEV)
		pages = 0;
	return pages < 0 ? pages : sysfs_emit(text, "%ld\n", pages);
}

#define POOL_ATTRIBUTE(name, type) \
	struct pool_attribute pool_attr_##name = { __ATTR(name, 0444, pool_show, NULL), type }

static DEVICE_ATTR_RO(enabled);
static DEVICE_ATTR_RO(console);
static DEVICE_ATTR_RO(taken_ram);
static DEVICE_ATTR_RO(cache_colors);
static POOL_ATTRIBUTE(mem_pool_size, JAILHOUSE_INFO_MEM_POOL_SIZE);
static POOL_ATTRIBUTE(mem_pool_used, JAILHOUSE_INFO_MEM_POOL_USED);
static POOL_ATTRIBUTE(remap_pool_size, JAILHOUSE_INFO_REMAP_POOL_SIZE);
static POOL_ATTRIBUTE(remap_pool_used, JAILHOUSE_INFO_REMAP_POOL_USED);

static struct attribute *attributes[] = {
	&dev_attr_enabled.attr,
	&dev_attr_console.attr,
	&dev_attr_taken_ram.attr,
	&dev_attr_cache_colors.attr,
	&pool_attr_mem_pool_size.base.attr,
	&pool_attr_mem_pool_used.base.attr,
	&pool_attr_remap_pool_size.base.attr,
	&pool_attr_remap_pool_used.base.attr,
	NULL,
};

static const struct attribute_group group = { .attrs = attributes };

static ssize_t core_read(struct file *file, struct kobject *kobject,
			 BIN_ATTR_CONST struct bin_attribute *attribute, char *buffer,
			 loff_t offset, size_t size)
{
	return jh_firmware_read_core(buffer, offset, size);
}

/* The file exists while the size is not 0. */
static struct bin_attribute core_attribute = __BIN_ATTR(core, 0400, core_read, NULL, 0);

static void resize_core(size_t size)
{
	if (size == core_attribute.size)
		return;
	if (core_attribute.size)
		device_remove_bin_file(jh_device, &core_attribute);
	core_attribute.size = size;
	if (size && device_create_bin_file(jh_device, &core_attribute)) {
		pr_warn("cannot add the core file to sysfs\n");
		core_attribute.size = 0;
	}
}

void jh_sysfs_update_core(void)
{
	resize_core(jh_firmware_core_size());
}

static const char *uevent_subsystem(UEVENT_CONST struct kobject *kobject)
{
	return "jailhouse";
}

/* Without a kset of their own, the cells' uevents would be dropped for not being a device's. */
static const struct kset_uevent_ops uevent_operations = { .name = uevent_subsystem };

int jh_sysfs_init(void)
{
	int err = sysfs_create_group(&jh_device->kobj, &group);

	if (err)
		return err;
	jh_sysfs_name_counters();
	jh_sysfs_cells = kset_create_and_add("cells", &uevent_operations, &jh_device->kobj);
	if (jh_sysfs_cells)
		return 0;
	sysfs_remove_group(&jh_device->kobj, &group);
	return -ENOMEM;
}

void jh_sysfs_exit(void)
{
	resize_core(0);
	kset_unregister(jh_sysfs_cells);
	sysfs_remove_group(&jh_device->kobj, &group);
}
