// SPDX-License-Identifier: GPL-2.0-only
/* What a config must be like where nothing translates a cell's addresses. */
#include "model/config.h"

const struct jailhouse_memory *config_comm_region(const struct config *config)
{
	for (u32 i = config->desc->num_memory_regions; i--;)
		if (config->regions[i].size && !region_is_physical(&config->regions[i]))
			return &config->regions[i];
	return NULL;
}

const struct jailhouse_memory *config_comm_host(const struct config *config)
{
	const u64 needed = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_LOADABLE;
	const u64 barred = JAILHOUSE_MEM_IO | JAILHOUSE_MEM_ROOTSHARED;
	const struct jailhouse_memory *comm = config_comm_region(config), *host = NULL;

	for (u32 i = 0; i < config->desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &config->regions[i];

		if (!region_is_physical(region) ||
		    region->phys_start > comm->virt_start + PAGE_SIZE - 1 ||
		    region_last(config, region) < comm->virt_start)
			continue;
		if (host || region > comm || region_is_subpage(region) ||
		    (region->flags & (needed | barred)) != needed)
			return NULL;
		host = region;
	}
	return host;
}

bool config_check_fence(const struct config *config, struct jailhouse_diag *why)
{
	const struct jailhouse_memory *comm = config_comm_region(config);

	for (u32 i = 0; i < config->desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &config->regions[i];

		if (!region->size)
			continue;
		if (region->flags & MEM_SCATTERED)
			return REFUSE(why, FENCE_SCATTERED, .item = i);
		if (region_is_physical(region) && region->virt_start != region->phys_start)
			return REFUSE(why, FENCE_TRANSLATED, .item = i,
				      .values = { region->virt_start, region->phys_start });
		if (!region_is_physical(region) &&
		    (region != comm || region_is_subpage(comm) || comm->size != PAGE_SIZE ||
		     !config_comm_host(config)))
			return REFUSE(why, FENCE_COMM_REGION, .item = i,
				      .values = { region->virt_start });
	}
	return true;
}
