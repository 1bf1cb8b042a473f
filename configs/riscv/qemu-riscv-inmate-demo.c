// SPDX-License-Identifier: BSD-2-Clause
/*
 * A bare-metal cell for qemu-riscv.c: CPU 3 and 1 MiB of RAM. It prints through the hypervisor, so
 * its output is on the UART and in "jailhouse cell console".
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#include "qemu-riscv.h"

struct {
	struct jailhouse_cell_desc cell;
	__u64 cpus[1];
#ifdef WITHOUT_UART
	struct jailhouse_memory mem_regions[2];
#else
	struct jailhouse_memory mem_regions[3];
#endif
} __attribute__((packed)) config = {
	.cell = {
		.signature = JAILHOUSE_CELL_DESC_SIGNATURE,
		.architecture = JAILHOUSE_RISCV,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.name = "inmate-demo",
		.flags = JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_VIRTUAL_CONSOLE_ACTIVE,
		.cpu_reset_address = SEEN_AT(0xb0000000),
		.cpu_set_size = sizeof(config.cpus),
		.num_memory_regions = ARRAY_SIZE(config.mem_regions),
	},

	.cpus = { 1 << 3 },

	.mem_regions = {
		/* RAM */
		{
			.phys_start = 0xb0000000,
			.virt_start = SEEN_AT(0xb0000000),
			.size = 0x100000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE |
				 JAILHOUSE_MEM_LOADABLE,
		},
#ifndef WITHOUT_UART
		/* The UART, for inmates that drive it themselves */
		{
			.phys_start = 0x10000000,
			.virt_start = 0x10000000,
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO |
				 JAILHOUSE_MEM_ROOTSHARED,
		},
#endif
		/* The comm region */
		{
			.virt_start = COMM_REGION(0xb0100000),
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				 JAILHOUSE_MEM_COMM_REGION,
		},
	},
};
