// SPDX-License-Identifier: BSD-2-Clause
/*
 * A cell for qemu-arm64.c that looks like QEMU's virt machine to U-Boot's qemu_arm64 build: CPU 2,
 * 128 MiB of RAM and an emulated UART. dts/qemu-arm64-u-boot.dts describes it to U-Boot.
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#define RAM \
	(JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE | JAILHOUSE_MEM_LOADABLE)

#define UART_IRQ 146

#ifndef EXECUTION_STATE
#define EXECUTION_STATE 0
#endif

struct {
	struct jailhouse_cell_desc cell;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[3];
	struct jailhouse_irqchip irqchips[1];
	__u32 records_size;
	struct jailhouse_uart_record uart;
} __attribute__((packed)) config = {
	.cell = {
		.signature = JAILHOUSE_CELL_DESC_SIGNATURE,
		.architecture = JAILHOUSE_ARM64,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.name = "u-boot",
		.flags = JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_RECORDS | EXECUTION_STATE,
		.cpu_set_size = sizeof(config.cpus),
		.num_memory_regions = ARRAY_SIZE(config.mem_regions),
		.num_irqchips = ARRAY_SIZE(config.irqchips),
	},

	.cpus = { 1 << 2 },

	.mem_regions = {
		/* In place of the first flash bank, for u-boot.bin */
		{
			.phys_start = 0x71c00000,
			.virt_start = 0,
			.size = 0x200000,
			.flags = RAM,
		},
		/* In place of the second, where U-Boot looks for its environment */
		{
			.phys_start = 0x71e00000,
			.virt_start = 0x04000000,
			.size = 0x40000,
			.flags = RAM,
		},
		/* RAM, which begins with the device tree */
		{
			.phys_start = 0x72000000,
			.virt_start = 0x40000000,
			.size = 0x8000000,
			.flags = RAM,
		},
	},

	.irqchips = {
		{
			.address = 0x08000000,
			.pin_base = 128,
			.pin_bitmap = { 1 << (UART_IRQ - 128) },
		},
	},

	.records_size = sizeof(config.uart),
	.uart = JAILHOUSE_UART(0x09000000, UART_IRQ),
};
