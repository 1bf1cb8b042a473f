// SPDX-License-Identifier: BSD-2-Clause
/*
 * A cell for qemu-riscv.c that talks to Linux: CPU 3, 1 MiB of RAM, peer 1 of the ivshmem link, and
 * an emulated UART.
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#include "qemu-riscv.h"

#define DOORBELL_IRQ 80
#define UART_IRQ     81

struct {
	struct jailhouse_cell_desc cell;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[LINK_NUM_REGIONS + 2];
	struct jailhouse_irqchip irqchips[1];
	struct jailhouse_pci_device pci_devices[1];
	__u32 records_size;
	struct jailhouse_uart_record uart;
} __attribute__((packed)) config = {
	.cell = {
		.signature = JAILHOUSE_CELL_DESC_SIGNATURE,
		.architecture = JAILHOUSE_RISCV,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.name = "ivshmem-demo",
		.flags = JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_RECORDS,
		.cpu_reset_address = SEEN_AT(0xb0000000),
		.cpu_set_size = sizeof(config.cpus),
		.num_memory_regions = ARRAY_SIZE(config.mem_regions),
		.num_irqchips = ARRAY_SIZE(config.irqchips),
		.num_pci_devices = ARRAY_SIZE(config.pci_devices),
		.vpci_irq_base = DOORBELL_IRQ,
		/* Tells the inmate library where to print */
		.console = {
			.address = 0x10000000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_8250,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_1,
		},
	},

	.cpus = { 1 << 3 },

	.mem_regions = {
		LINK_REGIONS(1),
		/* RAM */
		{
			.phys_start = 0xb0000000,
			.virt_start = SEEN_AT(0xb0000000),
			.size = 0x100000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE |
				 JAILHOUSE_MEM_LOADABLE,
		},
		/* The comm region */
		{
			.virt_start = COMM_REGION(0xb0100000),
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				 JAILHOUSE_MEM_COMM_REGION,
		},
	},

	.irqchips = {
		{
			.address = IRQCHIP,
			.pin_base = 64,
			.pin_bitmap = { 1 << (DOORBELL_IRQ - 64) | 1 << (UART_IRQ - 64) },
		},
	},

	.pci_devices = { LINK_DEVICE(1) },

	.records_size = sizeof(config.uart),
	.uart = JAILHOUSE_UART(0x10000000, UART_IRQ),
};
