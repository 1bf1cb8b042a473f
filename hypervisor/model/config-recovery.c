// SPDX-License-Identifier: GPL-2.0-only
/* The parts of a descriptor that are about failure: its policy, snapshot, watchdog and partner. */
#include "model/config.h"

#define KNOWN_ACTIONS (JAILHOUSE_DO_STOP | JAILHOUSE_DO_RESTART | JAILHOUSE_DO_FAIL_OVER)

/* A top-level entry of the page tables cannot change while a direct cell is recalled. */
#define MAX_PAIRED_SIZE (BIT(30) - PAGE_SIZE)

static bool check_policy(const struct config *config, struct jailhouse_diag *why)
{
	u32 actions = config_actions(config);

	if (actions & ~KNOWN_ACTIONS)
		return REFUSE(why, RECOVERY_ACTIONS, .values = { actions & ~KNOWN_ACTIONS });
	if ((actions & JAILHOUSE_DO_FAIL_OVER) && !config->partner_record)
		return REFUSE(why, RECOVERY_NO_PARTNER);
	return !config->snapshot || (actions & JAILHOUSE_DO_RESTART) ||
	       REFUSE(why, SNAPSHOT_UNUSED);
}

static bool check_snapshot(const struct config *config, struct jailhouse_diag *why)
{
	u64 first = config->snapshot->phys_start, size = config->snapshot->size;
	u32 bits = config->limits->address_bits;

	if (page_offset(first | size) || !size || first >> bits || size > BIT(bits) - first)
		return REFUSE(why, SNAPSHOT_RANGE, .values = { first, size, bits });
	for (u32 i = 0; i < config->desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &config->regions[i];

		if (region_is_physical(region) && region->phys_start < first + size &&
		    first <= region_last(config, region))
			return REFUSE(why, SNAPSHOT_ON_REGION, .item = i,
				      .values = { first, first + size - 1 });
	}
	return true;
}

static bool check_watchdog(const struct config *config, struct jailhouse_diag *why)
{
	u64 address = config->watchdog->address;
	u32 bits = config->limits->address_bits;

	if (!address)
		return config->watchdog->timeout_ms || REFUSE(why, WATCHDOG_USELESS);
	if (page_offset(address) || address > BIT(bits) - JAILHOUSE_WATCHDOG_SIZE)
		return REFUSE(why, WATCHDOG_ADDRESS, .values = { address, bits });

	u32 item = config_region_over(config, address, JAILHOUSE_WATCHDOG_SIZE);

	return item == NO_REGION ||
	       REFUSE(why, WATCHDOG_ON_REGION, .item = item, .values = { address });
}

static bool names(const struct config *config, const struct config *other)
{
	const char *name = config->partner_record->name;

	for (u32 i = 0; i < JAILHOUSE_CELL_NAME_MAXLEN && (name[i] || other->name[i]); i++)
		if (name[i] != other->name[i])
			return false;
	return true;
}

static bool check_partner(const struct config *config, struct jailhouse_diag *why)
{
	u32 irq = config->partner_record->irq;

	if (!config->partner_record->name[0] || names(config, config))
		return REFUSE(why, PARTNER_NAME);
	return !irq || config_has_irq(config, irq) || REFUSE(why, PARTNER_IRQ, .values = { irq });
}

bool config_check_recovery(const struct config *config, bool is_root, struct jailhouse_diag *why)
{
	if (!config->recovery && !config->snapshot && !config->watchdog && !config->partner_record)
		return true;
	if (is_root)
		return REFUSE(why, RECOVERY_ROOT);
	if (!HAS_RECOVERY)
		return REFUSE(why, NO_RECOVERY);
	return check_policy(config, why) && (!config->snapshot || check_snapshot(config, why)) &&
	       (!config->watchdog || check_watchdog(config, why)) &&
	       (!config->partner_record || check_partner(config, why));
}

bool configs_are_partners(const struct config *a, const struct config *b)
{
	return a->partner_record && b->partner_record && names(a, b) && names(b, a);
}

/* Alone in its range, it has page tables of one shape, whether the cell has it or not. */
static bool can_be_paired(const struct config *config, u32 item)
{
	const u64 kind = JAILHOUSE_MEM_IO | JAILHOUSE_MEM_LOADABLE | JAILHOUSE_MEM_ROOTSHARED;
	const struct jailhouse_memory *region = &config->regions[item];

	return region_is_physical(region) && (region->flags & kind) == JAILHOUSE_MEM_IO &&
	       region->size <= MAX_PAIRED_SIZE && config_region_beside(config, item) == NO_REGION;
}

bool config_pairs_region(const struct config *config, const struct config *partner, u32 item)
{
	const struct jailhouse_memory *region = &config->regions[item];

	for (u32 i = 0; i < partner->desc->num_memory_regions; i++)
		if (partner->regions[i].size == region->size &&
		    partner->regions[i].phys_start == region->phys_start)
			return can_be_paired(config, item) && can_be_paired(partner, i);
	return false;
}

/* The hypervisor raises these for the one cell, and they must not reach the other. */
static bool is_raised(const struct config *config, u32 irq)
{
	return (config->uart && config->uart->irq == irq) || config->partner_record->irq == irq ||
	       (config->msi && irq - config->msi->first_irq < config->msi->num_irqs) ||
	       (config->virtio && irq - config->virtio->first_irq < config->virtio->num_irqs);
}

bool config_pairs_irq(const struct config *config, const struct config *partner, u32 irq)
{
	return config_has_irq(config, irq) && config_has_irq(partner, irq) &&
	       !is_raised(config, irq) && !is_raised(partner, irq);
}
