// SPDX-License-Identifier: GPL-2.0-only
/* Getting the ITS that Linux drives ready to be shared, and catching up with it afterwards. */
#include <linux/acpi.h>
#include <linux/bitfield.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/irq.h>
#include <linux/irqchip/arm-gic-v3.h>
#include <linux/irqdomain.h>
#include <linux/of_address.h>

#include "internal.h"

#define FIRST_LPI 8192
#define NUM_SGIS  16

/* Each 2^16 of them take about 512 KiB. Devices beyond cannot go to a cell. */
#define MAX_DEVICE_BITS 20
#define CHUNK_SIZE	SZ_512K

static void *shadow;
static size_t shadow_size;

struct search {
	unsigned int count;
	struct resource range;
};

static void consider(struct search *search, const struct resource *range)
{
	void __iomem *registers = ioremap(range->start, SZ_4K);

	if (!registers)
		return;
	if (readl(registers + GITS_CTLR) & GITS_CTLR_ENABLE) {
		search->count++;
		search->range = *range;
	}
	iounmap(registers);
}

static void search_acpi(struct search *search)
{
#if IS_ENABLED(CONFIG_ACPI)
	const struct acpi_madt_generic_translator *entry;
	struct acpi_table_header *madt;

	if (acpi_disabled || ACPI_FAILURE(acpi_get_table(ACPI_SIG_MADT, 0, &madt)))
		return;
	for (entry = (void *)madt + sizeof(struct acpi_table_madt);
	     (void *)(entry + 1) <= (void *)madt + madt->length && entry->header.length;
	     entry = (void *)entry + entry->header.length)
		if (entry->header.type == ACPI_MADT_TYPE_GENERIC_TRANSLATOR)
			consider(search,
				 &(struct resource){ .start = entry->base_address,
						     .end = entry->base_address + SZ_128K - 1 });
	acpi_put_table(madt);
#endif
}

static void search_device_tree(struct search *search)
{
	struct device_node *node;
	struct resource range;

	for_each_compatible_node(node, NULL,
				 "arm,gic-v3-its") if (of_device_is_available(node) &&
						       !of_address_to_resource(node, 0, &range))
		consider(search, &range);
}

/* Few large pieces keep the firmware's ledger small. Linux never frees these pages either. */
static int fill_first_level(u64 baser, u32 device_bits)
{
	size_t page = SZ_4K << 2 * min_t(u64, FIELD_GET(GITS_BASER_PAGE_SIZE_MASK, baser), 2);
	u64 *links = phys_to_virt(baser & GENMASK_ULL(47, 0) & -page);
	size_t count =
		min_t(u64, GITS_BASER_NR_PAGES(baser) * page / sizeof(*links),
		      DIV_ROUND_UP(BIT_ULL(device_bits), page / GITS_BASER_ENTRY_SIZE(baser)));
	size_t missing = 0, left = 0;
	void *next = NULL;

	for (size_t i = 0; i < count; i++)
		missing += !READ_ONCE(links[i]);
	for (size_t i = 0; i < count; i++) {
		if (READ_ONCE(links[i]))
			continue;
		if (!left) {
			left = clamp_t(size_t, missing *page, page, CHUNK_SIZE);
			next = alloc_pages_exact(left, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
			if (!next)
				return -ENOMEM;
			jh_arch_sync_memory(next, left);
		}
		cmpxchg64(&links[i], 0, virt_to_phys(next) | GITS_BASER_VALID);
		next += page;
		left -= page;
		missing--;
	}
	jh_arch_sync_memory(links, count * sizeof(*links));
	return 0;
}

static int prepare(void __iomem *registers)
{
	u32 device_bits = FIELD_GET(GITS_TYPER_DEVBITS, readq(registers + GITS_TYPER)) + 1;

	for (unsigned int n = 0; n < GITS_BASER_NR_REGS; n++) {
		u64 baser = readq(registers + GITS_BASER + n * sizeof(baser));

		if (GITS_BASER_TYPE(baser) == GITS_BASER_TYPE_DEVICE &&
		    (baser & GITS_BASER_VALID) && (baser & GITS_BASER_INDIRECT) &&
		    fill_first_level(baser, min_t(u32, device_bits, MAX_DEVICE_BITS)))
			return -ENOMEM;
	}
	shadow_size = GITS_BASER_NR_PAGES(readq(registers + GITS_CBASER)) * SZ_4K;
	shadow = alloc_pages_exact(shadow_size, GFP_KERNEL | __GFP_ZERO);
	return shadow ? 0 : -ENOMEM;
}

/* If there are several, the firmware finds LPIs that it knows no source of, and refuses. */
int jh_arch_prepare(struct jailhouse_boot *boot)
{
	struct search search = {};
	void __iomem *registers;
	int err;

	search_device_tree(&search);
	search_acpi(&search);
	if (search.count != 1)
		return 0;
	registers = ioremap(search.range.start, SZ_4K);
	if (!registers)
		return -ENOMEM;
	err = prepare(registers);
	iounmap(registers);
	if (!err)
		boot->its = (struct jailhouse_boot_its){ search.range.start,
							 resource_size(&search.range),
							 virt_to_phys(shadow) };
	return err;
}

/* Under ACPI it has no name to look it up by. Linux's first interrupts are the GIC's own. */
static struct irq_domain *gic_domain(void)
{
	for (unsigned int irq = 1; irq <= NUM_SGIS; irq++) {
		struct irq_data *data = irq_get_irq_data(irq);

		if (data && data->chip && !strcmp(data->chip->name, "GICv3"))
			return data->domain;
	}
	return NULL;
}

static void raise_again(unsigned long lpi)
{
	struct irq_domain *gic = gic_domain();
	unsigned int irq = gic ? irq_find_mapping(gic, lpi) : 0;

	if (irq && irq_set_irqchip_state(irq, IRQCHIP_STATE_PENDING, true))
		pr_warn("interrupt %u may have been lost\n", irq);
}

void jh_arch_finish(void)
{
	unsigned long lpi = FIRST_LPI;

	if (!shadow)
		return;
	if (shadow_size >= BIT(JAILHOUSE_LPI_BITS) / 8)
		for_each_set_bit_from(lpi, shadow, BIT(JAILHOUSE_LPI_BITS)) raise_again(lpi);
	free_pages_exact(shadow, shadow_size);
	shadow = NULL;
}
