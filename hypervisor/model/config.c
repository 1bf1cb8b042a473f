// SPDX-License-Identifier: GPL-2.0-only
#include "model/config.h"

#define SIGNATURE_SIZE	 5
#define MAX_CPU_SET_SIZE 4096
#define PINS_PER_IRQCHIP 128

#define CORE_CELL_FLAGS                                                                          \
	(JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_TEST_DEVICE | JAILHOUSE_CELL_NO_FORCE | \
	 JAILHOUSE_CELL_RECORDS | JAILHOUSE_CELL_VIRTUAL_CONSOLE_PERMITTED |                     \
	 JAILHOUSE_CELL_VIRTUAL_CONSOLE_ACTIVE | JAILHOUSE_CELL_DIRECT_IRQ |                     \
	 JAILHOUSE_CELL_TRUSTED_EOI | JAILHOUSE_CELL_TRUSTED_SGI | JAILHOUSE_CELL_LOCAL_TLBI)

#define KNOWN_MEM_FLAGS                                                                         \
	(JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE | JAILHOUSE_MEM_DMA | \
	 JAILHOUSE_MEM_IO | JAILHOUSE_MEM_COMM_REGION | JAILHOUSE_MEM_LOADABLE |                \
	 JAILHOUSE_MEM_ROOTSHARED | JAILHOUSE_MEM_NO_HUGEPAGES | JAILHOUSE_MEM_IO_UNALIGNED |   \
	 JAILHOUSE_MEM_COLORED | JAILHOUSE_MEM_VIRTIO | JAILHOUSE_MEM_POOLED | MEM_WIDTHS)

/* How both kinds of file begin. */
struct preamble {
	char signature[SIGNATURE_SIZE];
	u8 architecture;
	u16 revision;
} __attribute__((packed));

static bool need(u64 size, u64 needed, struct jailhouse_diag *why)
{
	return size >= needed || REFUSE(why, TRUNCATED, .values = { size, needed });
}

static bool check_preamble(const struct preamble *head, u64 size, bool want_system,
			   const struct limits *limits, struct jailhouse_diag *why)
{
	u64 header_size =
		want_system ? sizeof(struct jailhouse_system) : sizeof(struct jailhouse_cell_desc);

	if (size < sizeof(*head))
		return need(size, header_size, why);

	bool is_system = !memcmp(head->signature, JAILHOUSE_SYSTEM_SIGNATURE, SIGNATURE_SIZE);
	bool is_cell = !memcmp(head->signature, JAILHOUSE_CELL_DESC_SIGNATURE, SIGNATURE_SIZE);
	/* Up to revision 13 it was JHCELL. JHSYST begins as today's signature does. */
	bool is_old_cell = !memcmp(head, "JHCELL", SIGNATURE_SIZE + 1) &&
			   head->revision != JAILHOUSE_CONFIG_REVISION;

	if (!is_system && !is_cell && !is_old_cell)
		return REFUSE(why, SIGNATURE);
	if (is_system != want_system)
		return is_system ? REFUSE(why, IS_SYSTEM) : REFUSE(why, IS_CELL);
	if (head->revision != JAILHOUSE_CONFIG_REVISION)
		return REFUSE(why, REVISION,
			      .values = { head->revision, JAILHOUSE_CONFIG_REVISION });
	/* A cell for 32-bit Arm may say so. */
	if (head->architecture != limits->architecture &&
	    !(is_cell && head->architecture == JAILHOUSE_ARM &&
	      limits->architecture == JAILHOUSE_ARM64))
		return REFUSE(why, ARCHITECTURE,
			      .values = { head->architecture, limits->architecture });
	return need(size, header_size, why);
}

static bool parse_cpus(struct config *config, const u8 *set, struct jailhouse_diag *why)
{
	u32 set_size = config->desc->cpu_set_size;
	bool any = false;

	if (set_size > MAX_CPU_SET_SIZE)
		return REFUSE(why, CPU_SET_SIZE, .values = { set_size, MAX_CPU_SET_SIZE });
	for (u32 cpu = 0; cpu < set_size * 8; cpu++) {
		if (!(set[cpu / 8] & BIT(cpu % 8)))
			continue;
		if (cpu >= JAILHOUSE_MAX_CPUS)
			return REFUSE(why, CPU_LIMIT, .values = { cpu, JAILHOUSE_MAX_CPUS });
		bitmap_set(config->cpus, cpu);
		any = true;
	}
	return any || REFUSE(why, CPU_NONE);
}

static bool check_range(u32 item, u64 start, u64 size, const struct limits *limits,
			struct jailhouse_diag *why)
{
	u64 last = start + size - 1;

	if (last < start)
		return REFUSE(why, MEM_WRAPS, .item = item, .values = { start, size });
	if (last >> limits->address_bits)
		return REFUSE(why, MEM_RANGE, .item = item,
			      .values = { start, last, limits->address_bits });
	return true;
}

/* Only registers can be served access by access; RAM has to be mapped. */
static bool may_be_subpage(const struct jailhouse_memory *region)
{
	return page_offset(region->virt_start | region->size) &&
	       (region->flags & (JAILHOUSE_MEM_IO | MEM_WIDTHS)) &&
	       !(region->flags & JAILHOUSE_MEM_LOADABLE);
}

static bool check_region(u32 item, const struct jailhouse_memory *region,
			 const struct limits *limits, struct jailhouse_diag *why)
{
	u64 unknown = region->flags & ~(u64)KNOWN_MEM_FLAGS;

	if (!region->size)
		return true;
	if (unknown)
		return REFUSE(why, MEM_FLAGS, .item = item, .values = { unknown });
	if (region_is_physical(region) &&
	    !check_range(item, region->phys_start, region->size, limits, why))
		return false;
	if (!check_range(item, region->virt_start, region->size, limits, why))
		return false;

	if (region->flags & JAILHOUSE_MEM_COMM_REGION) {
		if (page_offset(region->virt_start) || region->size != PAGE_SIZE)
			return REFUSE(why, COMM_REGION, .item = item,
				      .values = { region->virt_start, region->size });
	} else if (region_is_subpage(region) && !may_be_subpage(region)) {
		return REFUSE(why, MEM_UNALIGNED, .item = item,
			      .values = { region->phys_start, region->virt_start, region->size });
	}
	return true;
}

u32 config_region_over(const struct config *config, u64 address, u64 size)
{
	for (u32 i = 0; i < config->desc->num_memory_regions; i++) {
		const struct jailhouse_memory *region = &config->regions[i];

		if (region->size && region->virt_start < address + size &&
		    address < region->virt_start + region->size)
			return i;
	}
	return NO_REGION;
}

u32 config_region_beside(const struct config *config, u32 item)
{
	const struct jailhouse_memory *region = &config->regions[item];
	u64 first = region->phys_start, last = region_last(config, region);

	for (u32 i = 0; i < config->desc->num_memory_regions; i++) {
		const struct jailhouse_memory *other = &config->regions[i];

		if (i != item && region_is_physical(other) && other->phys_start <= last &&
		    first <= region_last(config, other))
			return i;
	}
	return NO_REGION;
}

/* Returns the number of the chip's interrupt 0, or MAX_IRQS if the machine has no such chip. */
static u32 irqchip_origin(const struct jailhouse_irqchip *chip, const struct limits *limits)
{
	u32 origin = 0;

	for (u32 n = 0; origin < MAX_IRQS && limits->irqchips[n] != chip->address; n++)
		origin += limits->irqs_per_chip;
	return chip->address ? origin : MAX_IRQS;
}

static bool irqchip_grants(const struct jailhouse_irqchip *chip, const struct limits *limits,
			   u32 irq)
{
	u32 within = irq - irqchip_origin(chip, limits), pin = within - chip->pin_base;

	return within >= limits->first_irq && within <= limits->last_irq &&
	       pin < PINS_PER_IRQCHIP && (chip->pin_bitmap[pin / 32] & BIT(pin % 32));
}

u32 config_irqchip_of(const struct config *config, const struct limits *limits, u32 irq)
{
	u32 item = 0;

	while (!irqchip_grants(&config->irqchips[item], limits, irq))
		item++;
	return item;
}

static bool parse_irqchip(struct config *config, u32 item, const struct limits *limits,
			  struct jailhouse_diag *why)
{
	const struct jailhouse_irqchip *chip = &config->irqchips[item];
	u32 max_base = limits->irqs_per_chip - PINS_PER_IRQCHIP;
	u32 origin = irqchip_origin(chip, limits), first = origin + chip->pin_base;

	if (origin == MAX_IRQS)
		return true;
	if (chip->pin_base % 32 || chip->pin_base > max_base)
		return REFUSE(why, IRQ_PIN_BASE, .item = item,
			      .values = { chip->pin_base, max_base });
	for (u32 irq = first; irq < first + PINS_PER_IRQCHIP; irq++)
		if (irqchip_grants(chip, limits, irq))
			bitmap_set(config->irqs, irq);
	return true;
}

static bool parse_smc_record(struct config *config, const struct jailhouse_smc_record *record,
			     u32 item, struct jailhouse_diag *why)
{
	const u32 length = sizeof(*record) - sizeof(record->header);

	if (record->header.length != length)
		return REFUSE(why, SMC_RECORD, .item = item,
			      .values = { record->header.length, length });

	/* Within one calling convention, no other owner lies between two trusted ones. */
	u32 first = record->first, last = record->last;
	bool unbroken = smc_owner(first) == SMC_OWNER_SIP ? first >> 24 == last >> 24
							  : first >> 30 == last >> 30;

	config->lists_smcs = true;
	return (first <= last && smc_is_vendors(first) && unbroken) ||
	       REFUSE(why, SMC_RANGE, .item = item, .values = { first, last });
}

bool config_allows_smc(const struct config *config, u32 function)
{
	for_each_record(header, config)
	{
		const struct jailhouse_smc_record *record = (const void *)header;

		if (header->type == JAILHOUSE_RECORD_SMC && record->first <= function &&
		    function <= record->last)
			return true;
	}
	return false;
}

bool config_check_record(const void *earlier, const struct jailhouse_record *record, u32 size,
			 u32 item, struct jailhouse_diag *why)
{
	u32 length = size - sizeof(*record);

	return (!earlier && record->length == length) ||
	       REFUSE(why, RECORD_FORM, .item = item,
		      .values = { record->type, record->length, length });
}

#define KEEP_RECORD(field, record, item, why)                               \
	(config_check_record(field, record, sizeof(*(field)), item, why) && \
	 ((field) = (const void *)(record)))

static bool parse_record(struct config *config, const struct jailhouse_record *record, u32 item,
			 struct jailhouse_diag *why)
{
	const u32 length = sizeof(*config->uart) - sizeof(*record);

	if (record->type == JAILHOUSE_RECORD_SMC)
		return parse_smc_record(config, (const void *)record, item, why);
	if (record->type == JAILHOUSE_RECORD_MSR)
		return config_parse_msrs((const void *)record, item, why);
	if (record->type == JAILHOUSE_RECORD_COLORS)
		return config_parse_colors(config, (const void *)record, item, why);
	if (record->type == JAILHOUSE_RECORD_BUDGET)
		return config_parse_budget(config, (const void *)record, item, why);
	if (record->type == JAILHOUSE_RECORD_VIRTIO)
		return KEEP_RECORD(config->virtio, record, item, why);
	if (record->type == JAILHOUSE_RECORD_POOL)
		return KEEP_RECORD(config->pool, record, item, why);
	if (record->type == JAILHOUSE_RECORD_SPARES)
		return KEEP_RECORD(config->spares, record, item, why);
	if (record->type == JAILHOUSE_RECORD_RECOVERY)
		return KEEP_RECORD(config->recovery, record, item, why);
	if (record->type == JAILHOUSE_RECORD_SNAPSHOT)
		return KEEP_RECORD(config->snapshot, record, item, why);
	if (record->type == JAILHOUSE_RECORD_WATCHDOG)
		return KEEP_RECORD(config->watchdog, record, item, why);
	if (record->type == JAILHOUSE_RECORD_PARTNER)
		return KEEP_RECORD(config->partner_record, record, item, why);
	if (record->type == JAILHOUSE_RECORD_FUNCTION)
		return config_check_record(NULL, record, sizeof(struct jailhouse_function_record),
					   item, why);
	if (record->type == JAILHOUSE_RECORD_MSI)
		return KEEP_RECORD(config->msi, record, item, why);
	if (record->type == JAILHOUSE_RECORD_BANDWIDTH)
		return KEEP_RECORD(config->bandwidth, record, item, why);
	if (record->type != JAILHOUSE_RECORD_UART)
		return (record->flags & JAILHOUSE_RECORD_OPTIONAL) ||
		       REFUSE(why, RECORD_UNKNOWN, .item = item, .values = { record->type });
	if (config->uart || record->length != length)
		return REFUSE(why, UART_RECORD, .item = item, .values = { record->length, length });
	config->uart = (const void *)record;
	return true;
}

static bool parse_records(struct config *config, const u8 *list, u64 left,
			  struct jailhouse_diag *why)
{
	config->records = list;
	config->records_size = left;
	for (u32 item = 0; left; item++) {
		const struct jailhouse_record *record = (const void *)list;
		u64 size = sizeof(*record) + (left >= sizeof(*record) ? record->length : 0);

		if (size > left)
			return REFUSE(why, RECORD_TRUNCATED, .item = item,
				      .values = { left, size });
		if (!parse_record(config, record, item, why))
			return false;
		list += size;
		left -= size;
	}
	return true;
}

/* Checks that all that the descriptor announces is there, and sets config->size. */
static bool measure(struct config *config, const u8 *bytes, u64 size, u64 desc_offset,
		    struct jailhouse_diag *why)
{
	const struct jailhouse_cell_desc *desc = config->desc;
	u64 end = desc_offset + sizeof(*desc) + jailhouse_cell_arrays_size(desc);
	u32 records_size = 0;

	if (desc->flags & JAILHOUSE_CELL_RECORDS) {
		end += sizeof(records_size);
		if (end <= size)
			memcpy(&records_size, bytes + end - sizeof(records_size),
			       sizeof(records_size));
		end += records_size;
	}
	if (end > JAILHOUSE_CONFIG_MAX_SIZE)
		return REFUSE(why, OVERSIZED, .values = { end, JAILHOUSE_CONFIG_MAX_SIZE });
	config->size = end - desc_offset;
	return need(size, end, why) &&
	       parse_records(config, bytes + end - records_size, records_size, why);
}

static bool parse(struct config *config, const u8 *bytes, u64 size, u64 desc_offset,
		  const struct limits *limits, struct jailhouse_diag *why)
{
	const struct jailhouse_cell_desc *desc = (const void *)(bytes + desc_offset);
	const u8 *cpu_set = (const void *)(desc + 1);
	bool is_root = desc_offset;
	u32 supported = CORE_CELL_FLAGS | limits->cell_flags;
	u32 unsupported = desc->flags &
			  ~(is_root ? supported & ~(JAILHOUSE_CELL_AARCH32 | JAILHOUSE_CELL_G_STAGE)
				    : supported | JAILHOUSE_CELL_AARCH32);

	*config = (struct config){ .limits = limits, .desc = desc };
	if (unsupported)
		return REFUSE(why, CELL_FLAGS, .values = { unsupported });
	config->is_aarch32 = (desc->flags & JAILHOUSE_CELL_AARCH32) ||
			     (!is_root && desc->architecture == JAILHOUSE_ARM);
	if (config->is_aarch32 && !(supported & JAILHOUSE_CELL_AARCH32))
		return REFUSE(why, NO_AARCH32);
	config->is_direct =
		(desc->flags & JAILHOUSE_CELL_DIRECT_IRQ) && !limits->has_only_direct_irqs;
	if (!measure(config, bytes, size, desc_offset, why))
		return false;

	config->regions = (const void *)(cpu_set + desc->cpu_set_size);
	config->caches = (const void *)(config->regions + desc->num_memory_regions);
	config->irqchips = (const void *)(config->caches + desc->num_cache_regions);
	config->ports = (const void *)(config->irqchips + desc->num_irqchips);
	config->pci_devices = (const void *)(config->ports + desc->num_pio_regions);
	config->pci_caps = (const void *)(config->pci_devices + desc->num_pci_devices);
	config->streams = (const void *)(config->pci_caps + desc->num_pci_caps);

	for (u32 i = 0; i < JAILHOUSE_CELL_NAME_MAXLEN && desc->name[i]; i++)
		config->name[i] = desc->name[i];
	if (!config->name[0])
		return REFUSE(why, NAME_EMPTY);
	if (!parse_cpus(config, cpu_set, why))
		return false;
	for (u32 i = 0; i < desc->num_memory_regions; i++)
		if (!check_region(i, &config->regions[i], limits, why))
			return false;
	for (u32 i = 0; i < desc->num_irqchips; i++)
		if (!parse_irqchip(config, i, limits, why))
			return false;
	if (config_is_fenced(config) && !is_root && !config_check_fence(config, why))
		return false;
	return config_check_timing(config, is_root, why) &&
	       config_check_sharing(config, is_root, why) &&
	       config_check_recovery(config, is_root, why) &&
	       (!HAS_PORTS || config_check_ports(config, is_root, why)) &&
	       config_check_ways(config, why) && config_check_devices(config, limits, why) &&
	       config_check_dma(config, is_root, why);
}

bool config_parse_cell(struct config *config, const void *bytes, u64 size,
		       const struct limits *limits, struct jailhouse_diag *why)
{
	return check_preamble(bytes, size, false, limits, why) &&
	       parse(config, bytes, size, 0, limits, why);
}

bool config_parse_system(struct config *root, const void *bytes, u64 size,
			 const struct limits *limits, struct jailhouse_diag *why)
{
	const struct jailhouse_system *system = bytes;

	return check_preamble(bytes, size, true, limits, why) &&
	       parse(root, bytes, size, __builtin_offsetof(struct jailhouse_system, root_cell),
		     limits, why) &&
	       (region_is_colored(&system->hypervisor_memory) == !!root->colors ||
		REFUSE(why, HYPERVISOR_COLORS));
}
