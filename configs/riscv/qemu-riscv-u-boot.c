// SPDX-License-Identifier: BSD-2-Clause
/*
 * A cell for qemu-riscv.c or qemu-riscv-aia.c that looks like QEMU's virt machine to U-Boot's
 * qemu-riscv64_smode build: CPU 2, 128 MiB of RAM and an emulated UART, which U-Boot polls.
 * dts/qemu-riscv-u-boot.dts describes it to U-Boot.
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#define RAM_START 0x80000000

struct {
	struct jailhouse_cell_desc cell;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[1];
	__u32 records_size;
	struct jailhouse_uart_record uart;
} __attribute__((packed)) config = {
	.cell = {
		.signature = JAILHOUSE_CELL_DESC_SIGNATURE,
		.architecture = JAILHOUSE_RISCV,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.name = "u-boot",
		.flags = JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_RECORDS,
		.cpu_set_size = sizeof(config.cpus),
		.num_memory_regions = ARRAY_SIZE(config.mem_regions),
		.cpu_reset_address = RAM_START,
	},

	.cpus = { 1 << 2 },

	.mem_regions = {
		/* It begins with linux-loader.bin and the device tree. U-Boot is linked at 2 MiB. */
		{
			.phys_start = 0xb2000000,
			.virt_start = RAM_START,
			.size = 0x8000000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE |
				 JAILHOUSE_MEM_LOADABLE,
		},
	},

	.records_size = sizeof(config.uart),
	.uart = JAILHOUSE_UART(0x10000000, 0),
};
