// SPDX-License-Identifier: GPL-2.0-only
/* The caches. They are coherent, and each hart fences its own fetches before it enters new code. */
#include <linux/log2.h>
#include <linux/of.h>

#include "arch.h"

#define MOST_LEVELS 8

void jh_arch_sync_memory(void *start, size_t size)
{
	mb();
}

/* Of the last cache in the device tree. A number of sets that is no power of two means a hash. */
static u64 way_size(unsigned int cpu)
{
	struct device_node *node = of_cpu_device_node_get(cpu), *next;
	u32 sets = 0, block = 0;

	for (int n = 0; n < MOST_LEVELS && (next = of_parse_phandle(node, "next-level-cache", 0));
	     n++) {
		of_node_put(node);
		node = next;
	}
	of_property_read_u32(node, "cache-sets", &sets);
	of_property_read_u32(node, "cache-block-size", &block);
	of_node_put(node);
	return is_power_of_2(sets) && is_power_of_2(block) ? (u64)sets * block : 0;
}

u32 jh_arch_num_colors(void)
{
	u32 colors = JAILHOUSE_MAX_COLORS;
	unsigned int cpu;

	for_each_present_cpu(cpu)
		colors = clamp_t(u64, way_size(cpu) >> JAILHOUSE_COLOR_SHIFT, 1, colors);
	return colors;
}
