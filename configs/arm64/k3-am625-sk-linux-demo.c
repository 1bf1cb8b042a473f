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

/* A cell for Linux, to go with k3-am625-sk.c. */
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
		.vpci_irq_base = 232,
		.cpu_reset_address = 0xf6a00000,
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
			.phys_start = 0xf6a00000,
			.virt_start = 0xf6a00000,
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
			.phys_start = 0xffbd0000,
			.virt_start = 0xffbd0000,
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: common section */
		{
			.phys_start = 0xffbd1000,
			.virt_start = 0xffbd1000,
			.size = 0xf000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of am625-sk */
		{
			.phys_start = 0xffbe0000,
			.virt_start = 0xffbe0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of linux-demo */
		{
			.phys_start = 0xffbf0000,
			.virt_start = 0xffbf0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
	},

	.irqchips = {
		/*
		 * 263: the emulated UART
		 * 264: INTA of the links' bus
		 */
		{
			.address = 0x1800000,
			.pin_base = 160,
			.pin_bitmap = { 0x0, 0x0, 0x0, 0x180 },
		},
	},

	.pci_devices = {
		/* Link 0: am625-sk, linux-demo */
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
	.record0 = JAILHOUSE_UART(0x9000000, 263),
};
