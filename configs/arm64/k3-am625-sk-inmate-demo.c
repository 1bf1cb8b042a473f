// SPDX-License-Identifier: BSD-2-Clause
/*
 * Has not run anywhere; passes config check against Debian's tree.
 *
 * Generated from the tree of Debian's Linux 6.12 by:
 *
 *   jailhouse config create k3-am625-sk.c --dtb ti/k3-am625-sk.dtb \
 *       --cell inmate-demo --cpus 3 \
 *       --cell linux-demo --linux --cpus 1-2 --memory 144M --link root,linux-demo
 */

/* A cell for a bare-metal program or an RTOS, to go with k3-am625-sk.c. */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

struct {
	struct jailhouse_cell_desc cell;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[2];
	struct jailhouse_irqchip irqchips[1];
	__u32 records_size;
	struct jailhouse_uart_record record0;
} __attribute__((packed)) config = {
	.cell = {
		.signature = JAILHOUSE_CELL_DESC_SIGNATURE,
		.architecture = JAILHOUSE_ARM64,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.name = "inmate-demo",
		.flags = JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_RECORDS |
			JAILHOUSE_CELL_VIRTUAL_CONSOLE_PERMITTED,
		.cpu_set_size = sizeof(config.cpus),
		.num_memory_regions = ARRAY_SIZE(config.mem_regions),
		.num_irqchips = ARRAY_SIZE(config.irqchips),
		/* The emulated UART */
		.console = {
			.address = 0x9000000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_PL011,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
	},

	/* CPU 3 */
	.cpus = { 0x8 },

	.mem_regions = {
		/* RAM, which the cell sees at 0x0 */
		{
			.phys_start = 0xf5a00000,
			.size = 0x1000000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE |
				JAILHOUSE_MEM_DMA | JAILHOUSE_MEM_LOADABLE,
		},
		/* The comm region */
		{
			.virt_start = 0x80000000,
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_COMM_REGION,
		},
	},

	.irqchips = {
		/* 265: the emulated UART */
		{
			.address = 0x1800000,
			.pin_base = 160,
			.pin_bitmap = { 0x0, 0x0, 0x0, 0x200 },
		},
	},

	.records_size = sizeof(config.record0),

	/* The emulated UART, for "jailhouse cell console" */
	.record0 = JAILHOUSE_UART(0x9000000, 265),
};
