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

/* A cell for Linux, to go with rpi4.c. */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

struct {
	struct jailhouse_cell_desc cell;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[6];
	struct jailhouse_irqchip irqchips[1];
	struct jailhouse_pci_device pci_devices[1];
	__u32 records_size;
	struct jailhouse_uart_record record0;
} __attribute__((packed)) config = {
	.cell = {
		.signature = JAILHOUSE_CELL_DESC_SIGNATURE,
		.architecture = JAILHOUSE_ARM64,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.name = "linux-demo",
		.flags = JAILHOUSE_CELL_PASSIVE_COMMREG | JAILHOUSE_CELL_RECORDS |
			JAILHOUSE_CELL_VIRTUAL_CONSOLE_PERMITTED,
		.vpci_irq_base = 173,
		.cpu_reset_address = 0x31e00000,
		.cpu_set_size = sizeof(config.cpus),
		.num_memory_regions = ARRAY_SIZE(config.mem_regions),
		.num_irqchips = ARRAY_SIZE(config.irqchips),
		.num_pci_devices = ARRAY_SIZE(config.pci_devices),
		/* The emulated UART */
		.console = {
			.address = 0x9000000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_PL011,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
	},

	/* CPUs 1-2 */
	.cpus = { 0x6 },

	.mem_regions = {
		/* RAM */
		{
			.phys_start = 0x31e00000,
			.virt_start = 0x31e00000,
			.size = 0x9000000,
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
		/* Link 0: state table */
		{
			.phys_start = 0x3afd0000,
			.virt_start = 0x3afd0000,
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: common section */
		{
			.phys_start = 0x3afd1000,
			.virt_start = 0x3afd1000,
			.size = 0xf000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of raspberrypi-4-model-b */
		{
			.phys_start = 0x3afe0000,
			.virt_start = 0x3afe0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of linux-demo */
		{
			.phys_start = 0x3aff0000,
			.virt_start = 0x3aff0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
	},

	.irqchips = {
		/*
		 * 204: the emulated UART
		 * 205: INTA of the links' bus
		 */
		{
			.address = 0xff841000,
			.pin_base = 160,
			.pin_bitmap = { 0x0, 0x3000, 0x0, 0x0 },
		},
	},

	.pci_devices = {
		/* Link 0: raspberrypi-4-model-b, linux-demo */
		{
			.type = JAILHOUSE_PCI_TYPE_IVSHMEM,
			.bar_mask = { 0xfffff000, 0x0, 0x0, 0x0, 0x0, 0x0 },
			.shmem_regions_start = 2,
			.shmem_dev_id = 1,
			.shmem_peers = 2,
		},
	},

	.records_size = sizeof(config.record0),

	/* The emulated UART, for "jailhouse cell console" */
	.record0 = JAILHOUSE_UART(0x9000000, 204),
};
