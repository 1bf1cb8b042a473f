// SPDX-License-Identifier: GPL-2.0-only
/* /sys/devices/jailhouse/cells. Directories follow the firmware; files ask it on each read. */
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "internal.h"

#define ALL_CPUS UINT_MAX

/* cells/ID, its statistics, or one CPU's statistics. */
struct directory {
	struct kobject kobject;
	u32 cell;
	unsigned int cpu;
};

struct cell_view {
	struct directory *top, *statistics, *cpus[JAILHOUSE_MAX_CPUS];
};

static struct cell_view *views[JAILHOUSE_MAX_CELLS];

static struct directory *to_directory(struct kobject *kobject)
{
	return container_of(kobject, struct directory, kobject);
}

static void release_directory(struct kobject *kobject)
{
	kfree(to_directory(kobject));
}

/* The files of cells/ID */

struct cell_attribute {
	struct attribute base;
	ssize_t (*show)(const struct jailhouse_cell_info *cell, char *text);
};

static ssize_t name_show(const struct jailhouse_cell_info *cell, char *text)
{
	return sysfs_emit(text, "%.*s\n", JAILHOUSE_CELL_NAME_MAXLEN, cell->name);
}

static ssize_t state_show(const struct jailhouse_cell_info *cell, char *text)
{
	static const char *const names[] = {
		[JAILHOUSE_CELL_RUNNING] = "running",
		[JAILHOUSE_CELL_RUNNING_LOCKED] = "running/locked",
		[JAILHOUSE_CELL_SHUT_DOWN] = "shut down",
		[JAILHOUSE_CELL_FAILED] = "failed",
		[JAILHOUSE_CELL_FAILED_COMM_REV] = "Comm ABI mismatch",
	};

	return sysfs_emit(text, "%s\n",
			  cell->state < ARRAY_SIZE(names) ? names[cell->state] : "invalid");
}

static int cpu_bits(void)
{
	return min_t(int, nr_cpu_ids, JAILHOUSE_MAX_CPUS);
}

static ssize_t cpus_assigned_show(const struct jailhouse_cell_info *cell, char *text)
{
	return sysfs_emit(text, "%*pb\n", cpu_bits(), cell->cpus);
}

static ssize_t cpus_assigned_list_show(const struct jailhouse_cell_info *cell, char *text)
{
	return sysfs_emit(text, "%*pbl\n", cpu_bits(), cell->cpus);
}

static ssize_t cpus_failed_show(const struct jailhouse_cell_info *cell, char *text)
{
	return sysfs_emit(text, "%*pb\n", cpu_bits(), cell->failed_cpus);
}

static ssize_t cpus_failed_list_show(const struct jailhouse_cell_info *cell, char *text)
{
	return sysfs_emit(text, "%*pbl\n", cpu_bits(), cell->failed_cpus);
}

#define CELL_ATTRIBUTE(file) \
	(&(&(struct cell_attribute){ { .name = #file, .mode = 0444 }, file##_show })->base)

static struct attribute *cell_attrs[] = {
	CELL_ATTRIBUTE(name),
	CELL_ATTRIBUTE(state),
	CELL_ATTRIBUTE(cpus_assigned),
	CELL_ATTRIBUTE(cpus_assigned_list),
	CELL_ATTRIBUTE(cpus_failed),
	CELL_ATTRIBUTE(cpus_failed_list),
	NULL,
};
ATTRIBUTE_GROUPS(cell);

static ssize_t show_cell_file(struct kobject *kobject, struct attribute *attribute, char *text)
{
	struct jailhouse_cell_info cell;

	/* As sysfs itself answers for a file that has been removed. */
	if (jh_cell_info(to_directory(kobject)->cell, &cell, NULL))
		return -ENODEV;
	return container_of(attribute, struct cell_attribute, base)->show(&cell, text);
}

static const struct kobj_type cell_type = {
	.release = release_directory,
	.sysfs_ops = &(const struct sysfs_ops){ .show = show_cell_file },
	.default_groups = cell_groups,
};

/* The files of statistics and statistics/cpuN */

static struct attribute counters[JAILHOUSE_NUM_CPU_STATS];
static struct attribute *counter_attrs[JAILHOUSE_NUM_CPU_STATS + 1];
ATTRIBUTE_GROUPS(counter);

void jh_sysfs_name_counters(void)
{
	for (int n = 0; n < JAILHOUSE_NUM_CPU_STATS; n++) {
		sysfs_attr_init(&counters[n]);
		counters[n].name = jh_arch_counter_names[n];
		counters[n].mode = 0444;
		counter_attrs[n] = &counters[n];
	}
}

static ssize_t show_counter(struct kobject *kobject, struct attribute *attribute, char *text)
{
	const struct directory *directory = to_directory(kobject);
	unsigned long type = JAILHOUSE_CPU_INFO_STAT_BASE + (attribute - counters);
	struct jailhouse_cell_info cell;
	unsigned int cpu;
	u64 sum = 0;

	if (jh_cell_info(directory->cell, &cell, NULL))
		return -ENODEV;
	for_each_set_bit(cpu, JH_CPU_BITS(cell.cpus), JAILHOUSE_MAX_CPUS) {
		long count;

		if (directory->cpu != ALL_CPUS && directory->cpu != cpu)
			continue;
		count = jh_hypercall(JAILHOUSE_HC_CPU_GET_INFO, cpu, type);
		if (count < 0)
			return count;
		sum += count;
	}
	return sysfs_emit(text, "%llu\n", sum);
}

static const struct kobj_type statistics_type = {
	.release = release_directory,
	.sysfs_ops = &(const struct sysfs_ops){ .show = show_counter },
	.default_groups = counter_groups,
};

/* The directories */

/* Adds cells/ID if there is no parent, and statistics otherwise. */
static struct directory *add_directory(struct directory *parent, u32 cell, unsigned int cpu)
{
	struct directory *directory = kzalloc(sizeof(*directory), GFP_KERNEL);
	struct kobject *kobject;
	int err;

	if (!directory)
		return NULL;
	directory->cell = cell;
	directory->cpu = cpu;
	kobject = &directory->kobject;
	kobject_init(kobject, parent ? &statistics_type : &cell_type);

	if (!parent) {
		kobject->kset = jh_sysfs_cells;
		err = kobject_add(kobject, NULL, "%u", cell);
	} else if (cpu == ALL_CPUS) {
		err = kobject_add(kobject, &parent->kobject, "statistics");
	} else {
		err = kobject_add(kobject, &parent->kobject, "cpu%u", cpu);
	}
	if (!err)
		return directory;
	kobject_put(kobject);
	return NULL;
}

/* Waits for reads in progress, and raises a remove uevent if there was an add. */
static void remove_directory(struct directory **directory)
{
	if (!*directory)
		return;
	kobject_del(&(*directory)->kobject);
	kobject_put(&(*directory)->kobject);
	*directory = NULL;
}

static void remove_view(u32 id)
{
	struct cell_view *view = views[id];

	if (!view)
		return;
	for (unsigned int cpu = 0; cpu < JAILHOUSE_MAX_CPUS; cpu++)
		remove_directory(&view->cpus[cpu]);
	remove_directory(&view->statistics);
	remove_directory(&view->top);
	kfree(view);
	views[id] = NULL;
}

/* Returns false if memory ran out. The next update adds what is missing. */
static bool update_view(const struct jailhouse_cell_info *cell)
{
	struct cell_view *view = views[cell->id] ?: kzalloc(sizeof(*view), GFP_KERNEL);

	views[cell->id] = view;
	if (!view)
		return false;
	view->top = view->top ?: add_directory(NULL, cell->id, ALL_CPUS);
	if (!view->top)
		return false;
	view->statistics = view->statistics ?: add_directory(view->top, cell->id, ALL_CPUS);
	if (!view->statistics)
		return false;

	for (unsigned int cpu = 0; cpu < JAILHOUSE_MAX_CPUS; cpu++) {
		if (!test_bit(cpu, JH_CPU_BITS(cell->cpus))) {
			remove_directory(&view->cpus[cpu]);
		} else if (!view->cpus[cpu]) {
			view->cpus[cpu] = add_directory(view->statistics, cell->id, cpu);
			if (!view->cpus[cpu])
				return false;
		}
	}
	if (!view->top->kobject.state_add_uevent_sent)
		kobject_uevent(&view->top->kobject, KOBJ_ADD);
	return true;
}

void jh_sysfs_update_cells(void)
{
	struct jailhouse_cell_info cell;

	for (u32 id = 0; id < JAILHOUSE_MAX_CELLS; id++) {
		if (jh_cell_info(id, &cell, NULL))
			remove_view(id);
		else if (!update_view(&cell))
			pr_warn("out of memory: sysfs shows only part of cell %u\n", id);
	}
}
