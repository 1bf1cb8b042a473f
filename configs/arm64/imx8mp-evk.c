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

/*
 * The system config for NXP i.MX8MPlus EVK board.
 *
 * Boot Linux with:
 *
 *   kvm-arm.mode=none id_aa64mmfr1.vh=0 clk_ignore_unused
 *
 * Set aside the RAM at 0x1b5a00000-0x1bfffffff with one more parameter,
 *
 *   mem=5978M
 *
 * or else with this in Linux's tree:
 *
 *   / {
 *       reserved-memory {
 *           #address-cells = <2>;
 *           #size-cells = <2>;
 *           ranges;
 *
 *           jailhouse@1b5a00000 {
 *               reg = <0x1 0xb5a00000 0x0 0xa600000>;
 *               no-map;
 *           };
 *       };
 *   };
 *
 * Keep Linux's drivers off the cells' devices, with this in its tree:
 *
 *   &{/soc@0/bus@30800000/spba-bus@30800000/serial@30890000} { status = "disabled"; };
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#define RAM(start, length)                                                            \
	{ .phys_start = (start),                                                      \
	  .virt_start = (start),                                                      \
	  .size = (length),                                                           \
	  .flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE | \
		   JAILHOUSE_MEM_DMA }

#define DEVICE(start, length)    \
	{ .phys_start = (start), \
	  .virt_start = (start), \
	  .size = (length),      \
	  .flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO }

#define INTERRUPTS_FROM(first) \
	{ .address = 0x38800000, .pin_base = (first), .pin_bitmap = { ~0U, ~0U, ~0U, ~0U } }

struct {
	struct jailhouse_system header;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[27];
	struct jailhouse_irqchip irqchips[8];
	struct jailhouse_pci_device pci_devices[1];
} __attribute__((packed)) config = {
	.header = {
		.signature = JAILHOUSE_SYSTEM_SIGNATURE,
		.architecture = JAILHOUSE_ARM64,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.flags = JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE,
		.hypervisor_memory = {
			.phys_start = 0x1bfc00000,
			.size = 0x400000,
		},
		/* /soc@0/bus@30800000/spba-bus@30800000/serial@30890000 */
		.debug_console = {
			.address = 0x30890000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_IMX,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
		.platform_info = {
			/* The links' virtual PCI bus, where the board has nothing */
			.pci_mmconfig_base = 0x3fe00000,
			.pci_is_virtual = 1,
			/* Any that is free */
			.pci_domain = 0xffff,
			.arm = {
				.maintenance_irq = 25,
				.gic_version = 3,
				.gicd_base = 0x38800000,
				.gicr_base = 0x38880000,
			},
		},
		.root_cell = {
			.name = "imx8mp-evk",
			.vpci_irq_base = 145,
			.cpu_set_size = sizeof(config.cpus),
			.num_memory_regions = ARRAY_SIZE(config.mem_regions),
			.num_irqchips = ARRAY_SIZE(config.irqchips),
			.num_pci_devices = ARRAY_SIZE(config.pci_devices),
		},
	},

	/* CPUs 0-3 */
	.cpus = { 0xf },

	.mem_regions = {
		/* spi@30bb0000, pcie@33800000's window, pcie-ep@33800000, pcie@33800000 */
		DEVICE(0x8000000, 0x18000000),
		/* etm@28440000 */
		DEVICE(0x28440000, 0x1000),
		/* etm@28540000 */
		DEVICE(0x28540000, 0x1000),
		/* etm@28640000 */
		DEVICE(0x28640000, 0x1000),
		/* etm@28740000 */
		DEVICE(0x28740000, 0x1000),
		/* funnel@28c03000, etf@28c04000 */
		DEVICE(0x28c03000, 0x2000),
		/* etr@28c06000 */
		DEVICE(0x28c06000, 0x1000),
		/* bus@30000000, gpio@30200000, gpio@30210000, and 72 more */
		DEVICE(0x30000000, 0x1000000),
		/* interconnect@32700000 */
		DEVICE(0x32700000, 0x100000),
		/* bus@32c00000, isi@32e00000, isp@32e10000, and 18 more */
		DEVICE(0x32c00000, 0x400000),
		/* pcie-ep@33800000, pcie@33800000 */
		DEVICE(0x33800000, 0x400000),
		/* gpu@38000000, gpu@38008000 */
		DEVICE(0x38000000, 0x10000),
		/* usb@38100000 */
		DEVICE(0x38100000, 0x10000),
		/* usb-phy@381f0040, usb@32f10100 */
		DEVICE(0x381f0000, 0x1000),
		/* usb@38200000 */
		DEVICE(0x38200000, 0x10000),
		/* usb-phy@382f0040, usb@32f10108 */
		DEVICE(0x382f0000, 0x1000),
		/* video-codec@38300000, video-codec@38310000 */
		DEVICE(0x38300000, 0x20000),
		/* blk-ctrl@38330000 */
		DEVICE(0x38330000, 0x1000),
		/* npu@38500000 */
		DEVICE(0x38500000, 0x200000),
		/* dsp@3b6e8000 */
		DEVICE(0x3b6e8000, 0x88000),
		/* memory-controller@3d400000, ddr-pmu@3d800000 */
		DEVICE(0x3d400000, 0x800000),
		/* RAM */
		RAM(0x40000000, 0x175a00000),
		/* RAM for cells */
		RAM(0x1b5a00000, 0xa1d0000),
		/* Link 0: state table */
		{
			.phys_start = 0x1bfbd0000,
			.virt_start = 0x1bfbd0000,
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: common section */
		{
			.phys_start = 0x1bfbd1000,
			.virt_start = 0x1bfbd1000,
			.size = 0xf000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of imx8mp-evk */
		{
			.phys_start = 0x1bfbe0000,
			.virt_start = 0x1bfbe0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of linux-demo */
		{
			.phys_start = 0x1bfbf0000,
			.virt_start = 0x1bfbf0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
	},

	.irqchips = {
		/* Interrupts 32-159 */
		INTERRUPTS_FROM(32),
		/*
		 * Interrupts 160-287
		 * 177: INTA of the links' bus
		 */
		INTERRUPTS_FROM(160),
		/* Interrupts 288-415 */
		INTERRUPTS_FROM(288),
		/* Interrupts 416-543 */
		INTERRUPTS_FROM(416),
		/* Interrupts 544-671 */
		INTERRUPTS_FROM(544),
		/* Interrupts 672-799 */
		INTERRUPTS_FROM(672),
		/* Interrupts 800-927 */
		INTERRUPTS_FROM(800),
		/* Interrupts 928-1019 */
		{
			.address = 0x38800000,
			.pin_base = 896,
			.pin_bitmap = { 0x0, 0xffffffff, 0xffffffff, 0xfffffff },
		},
	},

	.pci_devices = {
		/* Link 0: imx8mp-evk, linux-demo */
		{
			.type = JAILHOUSE_PCI_TYPE_IVSHMEM,
			.bar_mask = { 0xfffff000, 0x0, 0x0, 0x0, 0x0, 0x0 },
			.shmem_regions_start = 23,
			.shmem_peers = 2,
		},
	},
};
