// SPDX-License-Identifier: BSD-2-Clause
/*
 * Has run in QEMU, as "ci/vm --board rpi4", and not on silicon. The Pi's stock firmware has no
 * PSCI, so boot it through TF-A; in QEMU, the emulator's PSCI stood in. Root has only the RAM that
 * every model has, so boot with mem=, or generate this again on the board. The inmate's UART is
 * Linux's console by default; move that to another first.
 *
 * Generated from the tree of Debian's Linux 6.12 by:
 *
 *   jailhouse config create rpi4.c --dtb broadcom/bcm2711-rpi-4-b.dtb \
 *       --psci --memory-map 0+948M \
 *       --cell inmate-demo --cpus 3 --device serial1 \
 *       --cell linux-demo --linux --cpus 1-2 --memory 144M --link root,linux-demo
 */

/* A cell for a bare-metal program or an RTOS, to go with rpi4.c. */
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
		/* /soc/serial@7e215040 */
		.console = {
			.address = 0xfe215040,
			.size = 0x40,
			.type = JAILHOUSE_CON_TYPE_8250,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
	},

	/* CPU 3 */
	.cpus = { 0x8 },

	.mem_regions = {
		/* RAM, which the cell sees at 0x0 */
		{
			.phys_start = 0x30e00000,
			.size = 0x1000000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE |
				JAILHOUSE_MEM_DMA | JAILHOUSE_MEM_LOADABLE,
		},
		/* /soc/serial@7e215040, which shares a page */
		{
			.phys_start = 0xfe215040,
			.virt_start = 0xfe215040,
			.size = 0x40,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO |
				JAILHOUSE_MEM_IO_8 | JAILHOUSE_MEM_IO_16 | JAILHOUSE_MEM_IO_32 |
				JAILHOUSE_MEM_IO_64,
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
		/* 125: /soc/serial@7e215040 */
		{
			.address = 0xff841000,
			.pin_base = 32,
			.pin_bitmap = { 0x0, 0x0, 0x20000000, 0x0 },
		},
		/* 206: the emulated UART */
		{
			.address = 0xff841000,
			.pin_base = 160,
			.pin_bitmap = { 0x0, 0x4000, 0x0, 0x0 },
		},
	},

	.records_size = sizeof(config.record0),

	/* The emulated UART, for "jailhouse cell console" */
	.record0 = JAILHOUSE_UART(0x9000000, 206),
};
