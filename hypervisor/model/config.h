/* SPDX-License-Identifier: GPL-2.0-only */
/* Checks a descriptor on its own, and finds its parts. Who owns what is plan.h's concern. */
#ifndef MODEL_CONFIG_H
#define MODEL_CONFIG_H

#include <jailhouse/ivshmem.h>
#include <jailhouse/request.h>
#include <jailhouse/virtio.h>

#include "model/base.h"
#include "model/refuse.h"

#define MAX_IRQS     1024
#define MAX_IRQCHIPS 8
#define MAX_IVSHMEM  16 /* in one cell */

#define MAX_FUNCTIONS 8 /* physical PCI devices */
#define MAX_STREAMS   64

#define NO_REGION (~0U)

#ifdef CONFIG_NO_VIRTIO
#define HAS_VIRTIO false
#else
#define HAS_VIRTIO true
#endif

#ifdef CONFIG_NO_ELASTIC
#define HAS_ELASTIC false
#else
#define HAS_ELASTIC true
#endif

#ifdef CONFIG_NO_RECOVERY
#define HAS_RECOVERY false
#else
#define HAS_RECOVERY true
#endif

#ifdef CONFIG_NO_IOMMU
#define HAS_IOMMU false
#else
#define HAS_IOMMU true
#endif

#ifdef CONFIG_NO_PCI_DEVICES
#define HAS_PCI_DEVICES false
#else
#define HAS_PCI_DEVICES true
#endif

/* The port's Makefile says so if its machines have no I/O ports. */
#ifdef CONFIG_NO_PORTS
#define HAS_PORTS false
#else
#define HAS_PORTS true
#endif

/* And if they allocate neither cache ways nor bandwidth. */
#ifdef CONFIG_NO_WAYS
#define HAS_WAYS false
#else
#define HAS_WAYS true
#endif

/* And if it may set limits.fence_entries. */
#ifdef CONFIG_FENCE
#define HAS_FENCE true
#else
#define HAS_FENCE false
#endif

#define MAX_WAYS    32
#define MAX_CLASSES 16 /* of service */

/* And if it never sets limits.filters_messages. */
#ifdef CONFIG_NO_MESSAGE_FILTER
#define HAS_MESSAGE_FILTER false
#else
#define HAS_MESSAGE_FILTER true
#endif

#define UART_PORTS 8

/* Such a region has only some pages of its physical range. */
#define MEM_SCATTERED (JAILHOUSE_MEM_COLORED | JAILHOUSE_MEM_POOLED)

#define MEM_WIDTHS \
	(JAILHOUSE_MEM_IO_8 | JAILHOUSE_MEM_IO_16 | JAILHOUSE_MEM_IO_32 | JAILHOUSE_MEM_IO_64)

/* Registers that each cell finds in place of others: a GICv2's virtual CPU interface. */
struct stand_in {
	gpa_t at;
	pa_t pa;
	u64 size; /* 0 if there are none. As much again behind them is left to the port. */
	bool is_read_only;
	u32 cell_flags; /* that a cell must have for it */
};

/* Each CPU has a page of registers, such as an interrupt file, that goes wherever the CPU goes. */
struct cpu_pages {
	const u64 *addresses; /* where its cell sees it, by CPU; or NULL */
	u64 offset;	      /* from there to what it finds */
};

/* What the port and the hardware offer. */
struct limits {
	u32 architecture;
	u32 address_bits;	    /* at most 52 */
	u32 cell_flags;		    /* supported beyond those that the core implements */
	u64 irqchips[MAX_IRQCHIPS]; /* entries with another address are skipped */
	u32 irqs_per_chip; /* the interrupts of one are numbered after those of the one before */
	u32 first_irq;	   /* those outside these two, counted within their chip, are skipped too */
	u32 last_irq;
	u32 last_wired_irq; /* that exists; known after arch_setup() */
	u32 num_colors;
	u32 num_ports;	  /* where it is 0, pio_regions mean nothing */
	u32 num_ways;	  /* and here, cache_regions */
	u32 num_classes;  /* not 0 if there are ways, or one of the next two */
	u32 min_percent;  /* the lowest limit on bandwidth, if the CPU takes those as a share */
	u32 max_mb_per_s; /* the highest, if it takes a rate */
	bool has_direct_irqs;
	bool has_only_direct_irqs; /* so the flags that ask for them change nothing */
	bool keeps_cpu_0;	   /* with root */
	bool starts_all_cpus;	   /* of a cell, and not only the first */
	bool hides_bus_errors;	   /* an access to nothing seems to succeed */
	bool implies_streams; /* a PCI device brings its stream, whether stream_ids has it or not */
	bool filters_messages; /* so a PCI device needs no JAILHOUSE_MSI() */
	bool executes_any_ram; /* whether its region says so or not */
	u32 irqchip_refusal;   /* the code to give in place of MEM_IRQCHIP; or 0 */
	u32 fence_entries; /* not 0 if cells have a fence in place of page tables; see fence.h */
	struct cpu_pages cpu_pages;
	struct stand_in stand_in;
	struct stand_in doorbell; /* what devices find, where they send their messages */
	struct stand_in shadow;	  /* what root's CPUs find in place of a table of the hardware's */

	u64 ecam_size;
	u64 real_ecam; /* 0 if it is virtual */

	/* Known after arch_setup(). Without an IOMMU they are 0, and stream_ids mean nothing. */
	u32 num_streams;
	u32 dma_bits;
	bool dma_needs_no_break; /* before a block is split or joined */
};

/* A checked descriptor. The pointers lead to the bytes and limits that it was parsed with. */
struct config {
	const struct limits *limits;
	const struct jailhouse_cell_desc *desc;
	const struct jailhouse_memory *regions;
	const struct jailhouse_irqchip *irqchips;
	const struct jailhouse_cache *caches;
	const struct jailhouse_pio *ports;
	const struct jailhouse_pci_device *pci_devices;
	const struct jailhouse_pci_capability *pci_caps;
	const union jailhouse_stream_id *streams;
	/* Each of these may be NULL. */
	const struct jailhouse_uart_record *uart;
	const struct jailhouse_budget_record *budget;
	const struct jailhouse_virtio_record *virtio;
	const struct jailhouse_pool_record *pool;
	const struct jailhouse_spares_record *spares;
	const struct jailhouse_recovery_record *recovery;
	const struct jailhouse_snapshot_record *snapshot;
	const struct jailhouse_watchdog_record *watchdog;
	const struct jailhouse_partner_record *partner_record;
	const struct jailhouse_msi_record *msi;
	const struct jailhouse_bandwidth_record *bandwidth;
	const struct jailhouse_cache *ways;
	const struct jailhouse_memory *window;
	const struct jailhouse_memory *pooled;
	/* For each page of pooled, which page of the pool it is now, from 1; or 0. See frames.h. */
	u32 *frames;

	u64 colors; /* a pattern, or 0 */
	const u8 *records;
	u32 records_size;
	bool lists_smcs;
	bool is_aarch32;
	bool is_direct; /* unlike other cells, it takes its interrupts without the hypervisor */
	u32 num_ivshmem;
	u32 num_functions; /* 0 for root, which has all that no other cell has */
	u64 size;	   /* from desc to the last array or record */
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
bool config_check_record(const void *earlier, const struct jailhouse_record *record, u32 size,
			 u32 item, struct jailhouse_diag *why);
bool config_parse_colors(struct config *config, const struct jailhouse_colors_record *record,
			 u32 item, struct jailhouse_diag *why);
bool config_parse_budget(struct config *config, const struct jailhouse_budget_record *record,
			 u32 item, struct jailhouse_diag *why);
bool config_check_timing(const struct config *config, bool is_root, struct jailhouse_diag *why);
bool config_check_sharing(struct config *config, bool is_root, struct jailhouse_diag *why);
bool config_check_recovery(const struct config *config, bool is_root, struct jailhouse_diag *why);
bool config_check_dma(struct config *config, bool is_root, struct jailhouse_diag *why);
bool config_check_ports(const struct config *config, bool is_root, struct jailhouse_diag *why);
bool config_check_ways(struct config *config, struct jailhouse_diag *why);
bool config_check_fence(const struct config *config, struct jailhouse_diag *why);
bool config_parse_msrs(const struct jailhouse_msr_record *record, u32 item,
		       struct jailhouse_diag *why);
bool config_check_devices(struct config *config, const struct limits *limits,
			  struct jailhouse_diag *why);

#define for_each_ivshmem(device, config)                                                 \
	for (const struct jailhouse_pci_device *device = (config)->pci_devices;          \
	     device < (config)->pci_devices + (config)->desc->num_pci_devices; device++) \
		if (device->type == JAILHOUSE_PCI_TYPE_IVSHMEM)

#define for_each_function(device, config)                                       \
	for (const struct jailhouse_pci_device *device = (config)->pci_devices; \
	     HAS_PCI_DEVICES && (config)->num_functions &&                      \
	     device < (config)->pci_devices + (config)->desc->num_pci_devices;  \
	     device++)                                                          \
		if (device->type == JAILHOUSE_PCI_TYPE_DEVICE)

#define for_each_record(record, config)                                               \
	for (const struct jailhouse_record *record = (const void *)(config)->records; \
	     (const u8 *)record < (config)->records + (config)->records_size;         \
	     record = (const void *)((const u8 *)(record + 1) + record->length))

/* Its record, or what stands for a missing one. */
struct jailhouse_function_record config_function(const struct config *config,
						 const struct jailhouse_pci_device *device);
bool config_has_function_at(const struct config *config, u64 config_address);
/* Those of stream_ids come first, then the implied ones. */
u32 config_stream(const struct config *config, u32 item);
bool config_has_stream(const struct config *config, u32 stream);

static inline u32 config_num_streams(const struct config *config)
{
	if (!HAS_IOMMU || !config->limits->num_streams)
		return 0;
	return config->desc->num_stream_ids +
	       (config->limits->implies_streams ? config->num_functions : 0);
}

static inline u32 config_num_ports(const struct config *config)
{
	return HAS_PORTS && config->limits->num_ports ? config->desc->num_pio_regions : 0;
}

static inline bool function_has_table(const struct jailhouse_pci_device *device)
{
	return device->msix_address && device->msix_region_size;
}

/* The first region that the cell sees in that range, or NO_REGION. */
u32 config_region_over(const struct config *config, u64 address, u64 size);
/* The first other region that lies in the same physical range, or NO_REGION. */
u32 config_region_beside(const struct config *config, u32 item);

/* The one that counts, or NULL. The second finds the RAM that it lies in behind a fence, or NULL.
 */
const struct jailhouse_memory *config_comm_region(const struct config *config);
const struct jailhouse_memory *config_comm_host(const struct config *config);

static inline bool root_is_fenced(const struct limits *limits)
{
	return HAS_FENCE && limits->fence_entries;
}

static inline bool config_is_fenced(const struct config *config)
{
	return root_is_fenced(config->limits) && !(config->desc->flags & JAILHOUSE_CELL_G_STAGE);
}

/* Whether each names the other; and for two that do, what moves between them. */
bool configs_are_partners(const struct config *a, const struct config *b);
bool config_pairs_region(const struct config *config, const struct config *partner, u32 item);
bool config_pairs_irq(const struct config *config, const struct config *partner, u32 irq);

/* All JAILHOUSE_DO_* of its policy. */
static inline u32 config_actions(const struct config *config)
{
	const struct jailhouse_recovery_record *policy = config->recovery;

	return policy ? policy->on_fault | policy->on_watchdog | policy->on_reset |
				policy->on_power_off
		      : 0;
}

static inline bool config_has_irq(const struct config *config, u64 irq)
{
	return irq < MAX_IRQS && bitmap_test(config->irqs, irq);
}

static inline bool config_is_spare(const struct config *config, u32 cpu)
{
	return HAS_ELASTIC && config->spares && (config->spares->cpus[cpu / 64] & BIT(cpu % 64));
}

/* The slots take whole pages. */
static inline u64 virtio_size(const struct jailhouse_virtio_record *record)
{
	return pages_for((u64)record->num_slots * JAILHOUSE_VIRTIO_SLOT_SIZE) * PAGE_SIZE;
}

/* The index of the first irqchips entry that grants an interrupt in config->irqs. */
u32 config_irqchip_of(const struct config *config, const struct limits *limits, u32 irq);

/* Whether pio_regions has a port in that range. */
bool config_has_port(const struct config *config, u32 first, u32 count);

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

static inline bool region_is_pooled(const struct jailhouse_memory *region)
{
	return region->flags & JAILHOUSE_MEM_POOLED;
}

static inline pa_t frame_address(const struct jailhouse_memory *pooled, u32 frame)
{
	return PA(pooled->phys_start + (frame - 1) * PAGE_SIZE);
}

/* Where a byte of a physical region is. Returns false for a page that the cell has given up. */
static inline bool region_locate(const struct config *config, const struct jailhouse_memory *region,
				 u64 offset, pa_t *address)
{
	if (HAS_ELASTIC && region_is_pooled(region)) {
		u32 frame = __atomic_load_n(&config->frames[offset / PAGE_SIZE], __ATOMIC_RELAXED);

		*address = PA(frame_address(region, frame).raw + page_offset(offset));
		return frame;
	}
	*address = PA(region_is_colored(region)
			      ? jailhouse_colors_address(config->colors, region->phys_start, offset)
			      : region->phys_start + offset);
	return true;
}

/* The last physical address that it may have. */
static inline u64 region_last(const struct config *config, const struct jailhouse_memory *region)
{
	if (region == config->pooled)
		return region->phys_start + config->pool->size - 1;
	return region_is_colored(region)
		       ? jailhouse_colors_address(config->colors, region->phys_start,
						  region->size - 1)
		       : region->phys_start + region->size - 1;
}

#endif
