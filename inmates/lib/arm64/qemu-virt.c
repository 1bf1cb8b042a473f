// SPDX-License-Identifier: BSD-2-Clause
/*
 * The platform of a program that has QEMU's virt board to itself, at EL1. Linked ahead of the
 * library, it takes the place of cell.c, and does what the hypervisor would have done.
 */
#include <gic.h>
#include <psci.h>
#include "port.h"

LINK_BASE(0x70000000);

static struct jailhouse_comm_region board = {
	.signature = COMM_REGION_MAGIC,
	.revision = COMM_REGION_ABI_REVISION,
	.console = {
		.address = 0x09000000,
		.size = 0x1000,
		.type = JAILHOUSE_CON_TYPE_PL011,
		.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
	},
	.pci_mmconfig_base = 0x4010000000,
	.gic_version = 3,
	.gicd_base = 0x08000000,
	.gicc_base = 0x08010000,
	.gicr_base = 0x080a0000,
};

const bool hypervisor_present = false;
struct jailhouse_comm_region *const comm_region = &board;

void platform_init(void)
{
	void *gicd = gic_distributor();
	unsigned int last_word;

	map_range(gicd, PAGE_SIZE, MAP_UNCACHED);
	last_word = mmio_read32(gicd + GICD_TYPER) & 0x1f;
	if (!(read_sysreg(ID_AA64PFR0_EL1) >> 24 & 0xf)) { /* the GIC's system registers */
		board.gic_version = 2;
		for (unsigned int irq = GIC_FIRST_SPI; irq < (last_word + 1) * 32; irq++)
			mmio_write8(gicd + GICD_ITARGETSR + irq, 1);
		return mmio_write32(gicd + GICD_CTLR, 1);
	}
	for (unsigned int word = 1; word <= last_word; word++)
		mmio_write32(gicd + GICD_IGROUPR + 4 * word, ~0U);
	mmio_write32(gicd + GICD_CTLR, GICD_CTLR_ARE | GICD_CTLR_ENABLE_GRP1);
}

void platform_exit(void)
{
	psci_system_off();
}

long smccc_call(u32 function, unsigned long arg1, unsigned long arg2, unsigned long arg3)
{
	return SMCCC_CALL("hvc", function, arg1, arg2, arg3);
}
