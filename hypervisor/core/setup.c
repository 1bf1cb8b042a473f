// SPDX-License-Identifier: GPL-2.0-only
/* From the system config to a root cell that CPUs can join. */
#include "core/change.h"
#include "core/learn.h"
#include "core/log.h"
#include "core/paging.h"

struct hypervisor hypervisor;

static struct config root_config;

/* A top-level page table may take several pages. */
static bool check_colors(u64 pattern, struct jailhouse_diag *why)
{
	u32 bits = hypervisor.limits.address_bits;
	u64 pages = paging_top_pages(false);

	for (u64 first = 0; first < JAILHOUSE_MAX_COLORS; first += pages)
		if (!(~pattern >> first & (BIT(pages) - 1)))
			return true;
	return REFUSE(why, HYPERVISOR_COLORS_APART, .values = { pages, bits });
}

bool hypervisor_probe(struct jailhouse_boot *boot)
{
	struct platform *platform = &hypervisor.platform;
	const struct jailhouse_system *config = (const void *)(boot + 1);

	hypervisor.boot = boot;
	hypervisor.config = config;
	platform->ecam.start = config->platform_info.pci_mmconfig_base;
	if (platform->ecam.start)
		platform->ecam.size =
			(config->platform_info.pci_mmconfig_end_bus + 1) * PCI_BUS_SIZE;
	platform->ecam_is_real = !config->platform_info.pci_is_virtual;

	hypervisor.limits = arch_limits(config);
	hypervisor.limits.ecam_size = platform->ecam.size;
	hypervisor.limits.real_ecam = platform->ecam_is_real ? platform->ecam.start : 0;
	if (!config_parse_system(&root_config, config, boot->config_size, &hypervisor.limits,
				 &boot->diag))
		return false;
	if (!HAS_LEARN && (config->flags & JAILHOUSE_SYS_LEARN))
		return REFUSE(&boot->diag, NO_LEARN);
	if (root_config.colors && !check_colors(root_config.colors, &boot->diag))
		return false;
	return arch_setup(platform, &boot->diag);
}

static bool add_cpu(u32 id, struct jailhouse_diag *why)
{
	u8 *stack = pool_alloc(ARCH_CPU_STACK_PAGES + pages_for(sizeof(struct cpu)), 1, why);

	if (!stack)
		return false;

	struct cpu *cpu = (struct cpu *)(stack + ARCH_CPU_STACK_PAGES * PAGE_SIZE);

	cpu->id = id;
	cpu->power = CPU_ON;
	hypervisor.cpus[id] = cpu;
	hypervisor.num_cpus++;
	return arch_cpu_setup(cpu, hypervisor.boot->cpu_ids[id], why);
}

static void warn_about_region(struct cell *root, u32 item)
{
	const struct jailhouse_memory *region = &root->config.regions[item];

	if (region->virt_start != region->phys_start)
		log_event(root, "warning: mem_regions[%u] is at phys_start, not virt_start", item);
	ledger_for_each(entry, ledger_now(),
			span_of(JAILHOUSE_SPACE_MEMORY, region->phys_start, region->size))
		if (entry->owner != OWNER_ROOT && !(entry->marks & MARK_FIRMWARE))
			log_event(root,
				  "warning: mem_regions[%u] loses %#llx-%#llx to the hypervisor",
				  item, entry->key, holding_last(entry));
}

static void warn_about_system(struct cell *root)
{
	const struct jailhouse_system *config = hypervisor.config;

	for (u32 i = 0; i < root->config.desc->num_memory_regions; i++)
		if (region_is_physical(&root->config.regions[i]))
			warn_about_region(root, i);
	if (config->debug_console.type != JAILHOUSE_CON_TYPE_NONE &&
	    !log_can_use(&config->debug_console))
		log_event(root, "warning: no driver for debug_console type %u",
			  config->debug_console.type);
	for (u32 i = 0; i < JAILHOUSE_MAX_IOMMU_UNITS && config->platform_info.iommu_units[i].base;
	     i++)
		if (!(ledger_find(ledger_now(), config->platform_info.iommu_units[i].base)->marks &
		      MARK_IOMMU))
			log_event(
				root,
				"warning: no driver for iommu_units[%u], so its DMA is not confined",
				i);
}

static bool build_root(struct jailhouse_diag *why)
{
	struct change change;

	ledger_init(&hypervisor.ledgers[0]);
	change_begin(&change);
	if (!plan_boot(change.next, &root_config, hypervisor.boot, &hypervisor.platform, why) ||
	    !log_use_uart(&hypervisor.config->debug_console, why))
		return false;

	for (u32 id = 0; id < JAILHOUSE_MAX_CPUS; id++)
		if (bitmap_test(root_config.cpus, id) && !add_cpu(id, why))
			return false;

	struct cell *root = cell_new(JAILHOUSE_ROOT_CELL, &root_config, why);

	if (!root || !change_prepare(&change, root, why))
		return false;
	root->state = JAILHOUSE_CELL_RUNNING;
	cell_publish(root);
	change_commit(&change);
	cell_log_warnings(root);
	warn_about_system(root);
	return !cell_has_dma(root) || dma_start(root, why);
}

bool hypervisor_setup(struct jailhouse_boot *boot, void *free, u64 free_pages)
{
	struct jailhouse_diag *why = &boot->diag;

	pool_init(free, free_pages);
	/* So that no instance number of an earlier enable comes again. */
	hypervisor.num_created = hypervisor.roots_turn.ticks = arch_ticks();
	if (build_root(why))
		return true;
	if (why->code == JAILHOUSE_DIAG_NO_MEMORY) {
		u64 missing = why->values[0] > why->values[1] ? why->values[0] - why->values[1] : 1;

		if (root_config.colors)
			missing = (missing / jailhouse_colors_count(root_config.colors) + 1) *
				  JAILHOUSE_MAX_COLORS;
		REFUSE(why, HYPERVISOR_TOO_SMALL,
		       .values = { boot->memory_size, boot->memory_size + missing * PAGE_SIZE });
	}
	return false;
}
