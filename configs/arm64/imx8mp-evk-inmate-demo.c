// SPDX-License-Identifier: BSD-2-Clause
/*
 * Has run in QEMU, as "ci/vm --board imx8mp", and not on silicon. The inmate's UART is Linux's
 * console by default; move that to another first.
 *
 * Generated from the tree of Debian's Linux 6.12 by:
 *
 *   jailhouse config create imx8mp-evk.c --dtb freescale/imx8mp-evk.dtb \
 *       --cell inmate-demo --cpus 3 --device serial1 \
 *       --cell linux-demo --linux --cpus 1-2 --memory 144M --link root,linux-demo
 */

/* A cell for a bare-metal program or an RTOS, to go with imx8mp-evk.c. */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

struct {
	struct jailhouse_cell_desc cell;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[3];
	struct jailhouse_irqchip irqchips[2];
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
		/* /soc@0/bus@30800000/spba-bus@30800000/serial@30890000 */
		.console = {
			.address = 0x30890000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_IMX,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
	},

	/* CPU 3 */
	.cpus = { 0x8 },

	.mem_regions = {
		/* RAM, which the cell sees at 0x0 */
		{
			.phys_start = 0x1b5a00000,
			.size = 0x1000000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE |
				JAILHOUSE_MEM_DMA | JAILHOUSE_MEM_LOADABLE,
		},
		/* /soc@0/bus@30800000/spba-bus@30800000/serial@30890000 */
		{
			.phys_start = 0x30890000,
			.virt_start = 0x30890000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO,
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
		/* 59: /soc@0/bus@30800000/spba-bus@30800000/serial@30890000 */
		{
			.address = 0x38800000,
			.pin_base = 32,
			.pin_bitmap = { 0x8000000, 0x0, 0x0, 0x0 },
		},
		/* 175: the emulated UART */
		{
			.address = 0x38800000,
			.pin_base = 160,
			.pin_bitmap = { 0x8000, 0x0, 0x0, 0x0 },
		},
	},

	.records_size = sizeof(config.record0),

	/* The emulated UART, for "jailhouse cell console" */
	.record0 = JAILHOUSE_UART(0x9000000, 175),
};
