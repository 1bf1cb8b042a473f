/* SPDX-License-Identifier: GPL-2.0-only */
/* Checks a descriptor on its own, and finds its parts. Who owns what is plan.h's concern. */
#ifndef MODEL_CONFIG_H
#define MODEL_CONFIG_H

#include <jailhouse/ivshmem.h>
#include <jailhouse/request.h>

#include "model/base.h"
#include "model/refuse.h"

#define MAX_IRQS    1024
#define MAX_IVSHMEM 16 /* in one cell */

#define MEM_WIDTHS \
	(JAILHOUSE_MEM_IO_8 | JAILHOUSE_MEM_IO_16 | JAILHOUSE_MEM_IO_32 | JAILHOUSE_MEM_IO_64)

/* Registers that each cell finds in place of others: a GICv2's virtual CPU interface. */
struct stand_in {
	gpa_t at;
	pa_t pa;
	u64 size; /* 0 if there are none. As much again behind them is left to the port. */
};

/* What the port and the hardware offer. */
struct limits {
	u32 architecture;
	u32 address_bits; /* at most 52 */
	u32 cell_flags;	  /* supported beyond those that the core implements */
	u64 irqchip;	  /* irqchips entries with another address are skipped */
	u32 first_irq;	  /* as are interrupts outside these two */
	u32 last_irq;
	u32 last_wired_irq; /* that exists; known after arch_setup() */
	u32 num_colors;
	bool has_direct_irqs;
	struct stand_in stand_in;
};

/* A checked descriptor. The pointers lead to the bytes and limits that it was parsed with. */
struct config {
	const struct limits *limits;
	const struct jailhouse_cell_desc *desc;
	const struct jailhouse_memory *regions;
	const struct jailhouse_irqchip *irqchips;
	const struct jailhouse_pci_device *pci_devices;
	const struct jailhouse_uart_record *uart;     /* or NULL */
	const struct jailhouse_budget_record *budget; /* or NULL */
	u64 colors;				      /* a pattern, or 0 */
	const u8 *records;
	u32 records_size;
	bool lists_smcs;
	bool is_aarch32;
	u32 num_ivshmem;
	u64 size; /* from desc to the last array or record */
	char name[JAILHOUSE_CELL_NAME_MAXLEN + 1];
	u64 cpus[JAILHOUSE_MAX_CPUS / 64];
	u64 irqs[MAX_IRQS / 64];
};

/* The bytes must be the hypervisor's own copy, and stay unchanged while the config is in use. */
bool config_parse_cell(struct config *config, const void *bytes, u64 size,
		       const struct limits *limits, struct jailhouse_diag *why);
bool config_parse_system(struct config *root, const void *bytes, u64 size,
			 const struct limits *limits, struct jailhouse_diag *why);

/* Steps of both. */
bool config_parse_colors(struct config *config, const struct jailhouse_colors_record *record,
			 u32 item, struct jailhouse_diag *why);
bool config_parse_budget(struct config *config, const struct jailhouse_budget_record *record,
			 u32 item, struct jailhouse_diag *why);
bool config_check_timing(const struct config *config, bool is_root, struct jailhouse_diag *why);
bool config_check_devices(struct config *config, const struct limits *limits,
			  struct jailhouse_diag *why);

#define for_each_ivshmem(device, config)                                                 \
	for (const struct jailhouse_pci_device *device = (config)->pci_devices;          \
	     device < (config)->pci_devices + (config)->desc->num_pci_devices; device++) \
		if (device->type == JAILHOUSE_PCI_TYPE_IVSHMEM)

/* The index of the first irqchips entry that grants an interrupt in config->irqs. */
u32 config_irqchip_of(const struct config *config, const struct limits *limits, u32 irq);

/* Whether one of its records allows that SMC function ID. */
bool config_allows_smc(const struct config *config, u32 function);

#define SMC_OWNER_SIP		2
#define SMC_OWNER_FIRST_TRUSTED 48

static inline u32 smc_owner(u32 function)
{
	return function >> 24 & 0x3f;
}

/* Only these can be passed on: calls to the silicon's provider, or a trusted application or OS. */
static inline bool smc_is_vendors(u32 function)
{
	return smc_owner(function) == SMC_OWNER_SIP ||
	       smc_owner(function) >= SMC_OWNER_FIRST_TRUSTED;
}

/* Whether the region stands for a range of physical addresses. */
static inline bool region_is_physical(const struct jailhouse_memory *region)
{
	return region->size && !(region->flags & JAILHOUSE_MEM_COMM_REGION);
}

static inline bool region_is_subpage(const struct jailhouse_memory *region)
{
	return page_offset(region->phys_start | region->virt_start | region->size);
}

static inline bool region_is_colored(const struct jailhouse_memory *region)
{
	return region->flags & JAILHOUSE_MEM_COLORED;
}

/* Where a byte of a physical region is. */
static inline pa_t region_address(const struct config *config,
				  const struct jailhouse_memory *region, u64 offset)
{
	return PA(region_is_colored(region)
			  ? jailhouse_colors_address(config->colors, region->phys_start, offset)
			  : region->phys_start + offset);
}

static inline u64 region_last(const struct config *config, const struct jailhouse_memory *region)
{
	return region_address(config, region, region->size - 1).raw;
}

#endif
