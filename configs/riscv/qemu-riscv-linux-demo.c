// SPDX-License-Identifier: BSD-2-Clause
/*
 * A cell for qemu-riscv.c that runs Linux: CPUs 1 and 2, 256 MiB of RAM, peer 2 of the ivshmem
 * link, and an emulated UART. CPU 3 stays free for one of the bare-metal cells.
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#include "qemu-riscv.h"

#define FIRST_PCI_IRQ 76 /* INTA to INTD */
#define UART_IRQ      82

struct {
	struct jailhouse_cell_desc cell;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[LINK_NUM_REGIONS + 3];
	struct jailhouse_irqchip irqchips[1];
	struct jailhouse_pci_device pci_devices[1];
	__u32 records_size;
	struct jailhouse_uart_record uart;
} __attribute__((packed)) config = {
	.cell = {
		.signature = JAILHOUSE_CELL_DESC_SIGNATURE,
		.architecture = JAILHOUSE_RISCV,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.name = "linux-demo",
		.flags = JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_RECORDS,
		.cpu_reset_address = SEEN_AT(0xbfb00000),
		.cpu_set_size = sizeof(config.cpus),
		.num_memory_regions = ARRAY_SIZE(config.mem_regions),
		.num_irqchips = ARRAY_SIZE(config.irqchips),
		.num_pci_devices = ARRAY_SIZE(config.pci_devices),
		.vpci_irq_base = FIRST_PCI_IRQ,
		.console = {
			.address = 0x10000000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_8250,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_1,
		},
	},

	.cpus = { 1 << 1 | 1 << 2 },

	.mem_regions = {
		LINK_REGIONS(2),
		/* For the loader, at the reset address */
		{
			.phys_start = 0xbfb00000,
			.virt_start = SEEN_AT(0xbfb00000),
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE |
				 JAILHOUSE_MEM_LOADABLE,
		},
		/* Linux's RAM: the regions that have JAILHOUSE_MEM_DMA */
		{
			.phys_start = 0xd0000000,
			.virt_start = 0xd0000000,
			.size = 0x10000000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE |
				 JAILHOUSE_MEM_DMA | JAILHOUSE_MEM_LOADABLE,
		},
		/* The comm region */
		{
			.virt_start = COMM_REGION(0xbfb10000),
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				 JAILHOUSE_MEM_COMM_REGION,
		},
	},

	.irqchips = {
		{
			.address = IRQCHIP,
			.pin_base = 64,
			.pin_bitmap = { 0xf << (FIRST_PCI_IRQ - 64) | 1 << (UART_IRQ - 64) },
		},
	},

	.pci_devices = { LINK_DEVICE(2) },

	.records_size = sizeof(config.uart),
	.uart = JAILHOUSE_UART(0x10000000, UART_IRQ),
};
