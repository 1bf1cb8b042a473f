// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copying a system config from user space. JAILHOUSE_ENABLE passes no length, so the config is
 * read in steps, each telling how long the next is, and no byte is read twice.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

#define SIGNATURE_SIZE sizeof_field(struct jailhouse_system, signature)

/* Revisions 12 and 13. Their "JHSYST" begins like today's signature. */
#define OLD_CELL_SIGNATURE "JHCELL"

struct fetch {
	struct jh_sysconfig *config;
	const void __user *source;
	u64 available;
	struct jailhouse_diag *why;
};

/* Extends the copy to size bytes. */
static int fetch_up_to(const struct fetch *fetch, u64 size)
{
	struct jh_sysconfig *config = fetch->config;
	size_t done = config->size;

	if (size > JAILHOUSE_CONFIG_MAX_SIZE)
		return jh_refuse(fetch->why, OVERSIZED, size, JAILHOUSE_CONFIG_MAX_SIZE);
	if (size > fetch->available)
		return jh_refuse(fetch->why, TRUNCATED, fetch->available,
				 max_t(u64, size, sizeof(*config->header)));
	if (copy_from_user((void *)config->header + done, fetch->source + done, size - done))
		return -EFAULT;
	config->size = size;
	return 0;
}

static int check_identity(const struct jailhouse_system *header, struct jailhouse_diag *why)
{
	bool is_system = !memcmp(header, JAILHOUSE_SYSTEM_SIGNATURE, SIGNATURE_SIZE);

	if (!memcmp(header, JAILHOUSE_CELL_DESC_SIGNATURE, SIGNATURE_SIZE))
		return jh_refuse(why, IS_CELL);
	if (!is_system && memcmp(header, OLD_CELL_SIGNATURE, strlen(OLD_CELL_SIGNATURE)))
		return jh_refuse(why, SIGNATURE);
	if (header->revision != JAILHOUSE_CONFIG_REVISION)
		return jh_refuse(why, REVISION, header->revision, JAILHOUSE_CONFIG_REVISION);
	if (!is_system)
		return jh_refuse(why, IS_CELL);
	if (header->architecture != jh_arch_id)
		return jh_refuse(why, ARCHITECTURE, header->architecture, jh_arch_id);
	return 0;
}

static int fetch_records(const struct fetch *fetch)
{
	struct jh_sysconfig *config = fetch->config;
	size_t start = config->size;
	u32 length;
	int err = fetch_up_to(fetch, start + sizeof(length));

	if (err)
		return err;
	memcpy(&length, (void *)config->header + start, sizeof(length));
	return fetch_up_to(fetch, (u64)config->size + length);
}

static int fetch_all(const struct fetch *fetch)
{
	const struct jailhouse_system *header = fetch->config->header;
	int err;

	err = fetch_up_to(fetch, offsetofend(struct jailhouse_system, revision));
	if (err)
		return err;
	err = check_identity(header, fetch->why);
	if (err)
		return err;
	err = fetch_up_to(fetch, sizeof(*header));
	if (err)
		return err;
	err = fetch_up_to(fetch, sizeof(*header) + jailhouse_cell_arrays_size(&header->root_cell));
	if (err)
		return err;
	return header->root_cell.flags & JAILHOUSE_CELL_RECORDS ? fetch_records(fetch) : 0;
}

int jh_sysconfig_fetch(struct jh_sysconfig *config, const void __user *source, u64 size,
		       struct jailhouse_diag *why)
{
	const struct fetch fetch = { config, source, size, why };
	int err;

	config->size = 0;
	config->header = kvmalloc(JAILHOUSE_CONFIG_MAX_SIZE, GFP_KERNEL);
	if (!config->header)
		return -ENOMEM;
	err = fetch_all(&fetch);
	if (err)
		kvfree(config->header);
	return err;
}

u64 jh_sysconfig_colors(const struct jh_sysconfig *config)
{
	const struct jailhouse_system *header = config->header;
	const struct jailhouse_colors_record *record;
	u64 at = sizeof(*header) + jailhouse_cell_arrays_size(&header->root_cell) + sizeof(u32);

	for (; at + sizeof(*record) <= config->size;
	     at += sizeof(record->header) + record->header.length) {
		record = (const void *)header + at;
		if (record->header.type == JAILHOUSE_RECORD_COLORS)
			return jailhouse_colors_pattern(record->mask, record->count);
	}
	return 0;
}

/* That of the running hypervisor, under jh_management_lock. */
static struct jh_sysconfig kept;

void jh_sysconfig_keep(const struct jh_sysconfig *config)
{
	kept = *config;
}

void jh_sysconfig_drop(void)
{
	kvfree(kept.header);
	kept = (struct jh_sysconfig){};
}

bool jh_sysconfig_has_iommu(void)
{
	const struct jailhouse_iommu *units = kept.header->platform_info.iommu_units;

	for (u32 i = 0; i < JAILHOUSE_MAX_IOMMU_UNITS && units[i].base; i++)
		if (units[i].type == JAILHOUSE_IOMMU_SMMUV3 ||
		    units[i].type == JAILHOUSE_IOMMU_RISCV ||
		    units[i].type == JAILHOUSE_IOMMU_INTEL || units[i].type == JAILHOUSE_IOMMU_AMD)
			return true;
	return false;
}

bool jh_sysconfig_is_fenced(void)
{
	return jh_arch_id == JAILHOUSE_RISCV && kept.header->platform_info.riscv.pmp_entries;
}

int jh_sysconfig_answer(struct jailhouse_command *command)
{
	size_t size = min_t(u64, command->size, kept.size);

	if (copy_to_user(u64_to_user_ptr(command->buffer), kept.header, size))
		return -EFAULT;
	command->size = kept.size;
	return 0;
}
