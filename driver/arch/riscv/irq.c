// SPDX-License-Identifier: GPL-2.0-only
/* The interrupt controller of S-mode, and Linux interrupts for sources that no table mentions. */
#include <linux/interrupt.h>
#include <linux/irqdomain.h>
#include <linux/of_address.h>
#include <linux/of_irq.h>
#include <linux/pci-ecam.h>

#include <asm/csr.h>

#include "arch/riscv/irq.h"
#include "internal.h"

#if IS_ENABLED(CONFIG_RISCV_IMSIC)
#include <linux/irqchip/riscv-imsic.h>
#endif

#define MOST_SOURCES 1023

const u32 jh_arch_first_line;

static const struct of_device_id chips[] = {
	{ .compatible = "sifive,plic-1.0.0" },	  { .compatible = "riscv,plic0" },
	{ .compatible = "andestech,nceplic100" }, { .compatible = "thead,c900-plic" },
	{ .compatible = "riscv,aplic" },	  {},
};

/* Returns the last, and how many there are. An APLIC that has children is that of M-mode. */
static struct device_node *find_chip(u32 *count)
{
	struct device_node *node, *found = NULL;

	*count = 0;
	for_each_matching_node(node, chips)
	{
		if (!of_device_is_available(node) || of_find_property(node, "riscv,children", NULL))
			continue;
		of_node_put(found);
		found = of_node_get(node);
		++*count;
	}
	return found;
}

/* From the first of a node's ranges to the last. */
static struct resource hull_of(struct device_node *node)
{
	struct resource hull = { .start = ~0ULL }, range;

	for (int n = 0; !of_address_to_resource(node, n, &range); n++) {
		hull.start = min(hull.start, range.start);
		hull.end = max(hull.end, range.end);
	}
	return hull;
}

static int plic_context_of(struct device_node *plic, unsigned int cpu)
{
	struct device_node *hart = of_cpu_device_node_get(cpu);
	struct of_phandle_args line;
	int found = -1;

	for (int context = 0;
	     found < 0 && context <= U16_MAX && !of_irq_parse_one(plic, context, &line);
	     context++) {
		if (line.np->parent == hart && line.args[0] == IRQ_S_EXT)
			found = context;
		of_node_put(line.np);
	}
	of_node_put(hart);
	return found;
}

static int describe_plic(struct device_node *plic, struct jailhouse_boot_riscv *board,
			 struct jailhouse_diag *why)
{
	unsigned int cpu;

	of_property_read_u32(plic, "riscv,ndev", &board->num_sources);
	for_each_online_cpu(cpu) {
		int context = plic_context_of(plic, cpu);

		if (context < 0)
			return jh_refuse(why, HART_UNWIRED, cpu);
		board->indexes[cpu] = context;
	}
	return 0;
}

#if IS_ENABLED(CONFIG_RISCV_IMSIC)
/* A hart's index at the APLIC is made of the two fields of its file's address. */
static int describe_files(const struct resource *range, struct jailhouse_boot_riscv *board,
			  struct jailhouse_diag *why)
{
	const struct imsic_global_config *imsic = imsic_get_global_config();
	unsigned int cpu;

	if (!imsic)
		return jh_refuse(why, IRQCHIP_KIND, 0);
	board->num_ids = imsic->nr_ids;
	for_each_online_cpu(cpu) {
		u64 file = per_cpu_ptr(imsic->local, cpu)->msi_pa;
		u64 hart = (file >> (IMSIC_MMIO_PAGE_SHIFT + imsic->guest_index_bits)) %
			   BIT(imsic->hart_index_bits);
		u64 group = (file >> imsic->group_index_shift) % BIT(imsic->group_index_bits);

		if ((file - range->start) >> IMSIC_MMIO_PAGE_SHIFT > U16_MAX)
			return jh_refuse(why, HART_UNWIRED, cpu);
		if (!imsic->guest_index_bits || imsic->nr_guest_ids < imsic->nr_ids)
			return jh_refuse(why, NO_GUEST_FILE, cpu, imsic->nr_ids);
		board->files[cpu] = file;
		board->indexes[cpu] = group << imsic->hart_index_bits | hart;
	}
	return 0;
}

bool jh_clear_guest_file(u32 num_ids)
{
	unsigned long hstatus;

	csr_write(CSR_HGEIE, BIT(1));
	if (!csr_swap(CSR_HGEIE, 0))
		return false;
	hstatus = csr_read(CSR_HSTATUS);
	csr_write(CSR_HSTATUS, (hstatus & ~HSTATUS_VGEIN) | BIT(HSTATUS_VGEIN_SHIFT));
	for (u32 word = 0; word <= num_ids / IMSIC_EIPx_BITS; word += 2) {
		csr_write(CSR_VSISELECT, IMSIC_EIP0 + word);
		csr_write(CSR_VSIREG, 0);
	}
	csr_write(CSR_HSTATUS, hstatus);
	return true;
}
#else
#define describe_files(range, board, why) jh_refuse(why, IRQCHIP_KIND, 0)

bool jh_clear_guest_file(u32 num_ids)
{
	return false;
}
#endif

static int compare(const struct jailhouse_system *config, const struct resource *chip,
		   const struct resource *imsic, struct jailhouse_diag *why)
{
	typeof(config->platform_info.riscv) said = config->platform_info.riscv;
	u64 imsic_size = imsic->end ? resource_size(imsic) : 0;

	if (said.irqchip_base != chip->start || said.irqchip_size != resource_size(chip))
		return jh_refuse(why, IRQCHIP_PLACE, said.irqchip_base, said.irqchip_size,
				 chip->start, resource_size(chip));
	if (said.imsic_base != imsic->start || said.imsic_size != imsic_size)
		return jh_refuse(why, IMSIC_PLACE, said.imsic_base, said.imsic_size, imsic->start,
				 imsic_size);
	return 0;
}

int jh_describe_irqchip(const struct jailhouse_system *config, struct jailhouse_boot *boot,
			struct jailhouse_diag *why)
{
	struct jailhouse_boot_riscv *board = &boot->riscv;
	struct resource range, files = {};
	u32 count;
	struct device_node *chip = find_chip(&count);
	struct device_node *imsic = of_parse_phandle(chip, "msi-parent", 0);
	int err;

	if (count != 1 || (of_device_is_compatible(chip, "riscv,aplic") && !imsic)) {
		err = jh_refuse(why, IRQCHIP_KIND, count == 1 ? 0 : count);
	} else if (imsic) {
		files = hull_of(imsic);
		of_property_read_u32(chip, "riscv,num-sources", &board->num_sources);
		err = describe_files(&files, board, why);
	} else {
		err = describe_plic(chip, board, why);
	}
	board->num_sources = min_t(u32, board->num_sources, MOST_SOURCES);
	if (!err && config->signature[0]) {
		range = hull_of(chip);
		err = compare(config, &range, &files, why);
	}
	of_node_put(imsic);
	of_node_put(chip);
	return err;
}

void *jh_arch_pci_sysdata(unsigned int domain)
{
	static struct pci_config_window nothing;

	return &nothing;
}

unsigned int jh_arch_map_irq(u32 line)
{
	struct of_phandle_args source = { .args = { line, IRQ_TYPE_EDGE_RISING } };
	unsigned int irq = 0;
	u32 count;

	source.np = find_chip(&count);
	if (line && !of_property_read_u32(source.np, "#interrupt-cells", &count) && count <= 2) {
		source.args_count = count;
		irq = irq_create_of_mapping(&source);
	}
	of_node_put(source.np);
	return irq;
}

void jh_arch_unmap_irq(unsigned int irq)
{
	/* A config may have named an interrupt that some driver uses. */
	if (irq && !irq_has_action(irq))
		irq_dispose_mapping(irq);
}
