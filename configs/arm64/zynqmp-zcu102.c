// SPDX-License-Identifier: BSD-2-Clause
/*
 * Has run in QEMU, as "ci/vm --board zcu102", and not on silicon. Root has only the low 2 GiB of
 * RAM, so boot with mem=, or generate this again without --memory-map. The inmate's UART is Linux's
 * console by default; move that to another first.
 *
 * Generated from the tree of Debian's Linux 6.12 by:
 *
 *   jailhouse config create zynqmp-zcu102.c --dtb xilinx/zynqmp-zcu102-rev1.0.dtb \
 *       --memory-map 0+2G \
 *       --cell inmate-demo --cpus 3 --device serial0 \
 *       --cell linux-demo --linux --cpus 1-2 --memory 144M --link root,linux-demo
 */

/*
 * The system config for ZynqMP ZCU102 Rev1.0.
 *
 * Boot Linux with:
 *
 *   kvm-arm.mode=none id_aa64mmfr1.vh=0 clk_ignore_unused pd_ignore_unused
 *
 * Set aside the RAM at 0x75a00000-0x7fffffff with one more parameter,
 *
 *   mem=1882M
 *
 * or else with this in Linux's tree:
 *
 *   / {
 *       reserved-memory {
 *           #address-cells = <2>;
 *           #size-cells = <2>;
 *           ranges;
 *
 *           jailhouse@75a00000 {
 *               reg = <0x0 0x75a00000 0x0 0xa600000>;
 *               no-map;
 *           };
 *       };
 *   };
 *
 * Keep Linux's drivers off the cells' devices, with this in its tree:
 *
 *   &{/axi/serial@ff000000} { status = "disabled"; };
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
	{ .address = 0xf9010000, .pin_base = (first), .pin_bitmap = { ~0U, ~0U, ~0U, ~0U } }

struct {
	struct jailhouse_system header;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[75];
	struct jailhouse_irqchip irqchips[8];
	struct jailhouse_pci_device pci_devices[1];
} __attribute__((packed)) config = {
	.header = {
		.signature = JAILHOUSE_SYSTEM_SIGNATURE,
		.architecture = JAILHOUSE_ARM64,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.flags = JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE,
		.hypervisor_memory = {
			.phys_start = 0x7fc00000,
			.size = 0x400000,
		},
		/* /axi/serial@ff000000 */
		.debug_console = {
			.address = 0xff000000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_XUARTPS,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
		.platform_info = {
			/* The links' virtual PCI bus, where the board has nothing */
			.pci_mmconfig_base = 0xffc00000,
			.pci_is_virtual = 1,
			/* Any that is free */
			.pci_domain = 0xffff,
			.arm = {
				.maintenance_irq = 25,
				.gic_version = 2,
				.gicd_base = 0xf9010000,
				.gicc_base = 0xf902f000,
				.gich_base = 0xf9040000,
				.gicv_base = 0xf906f000,
			},
		},
		.root_cell = {
			.name = "zynqmp-zcu102-rev1.0",
			.vpci_irq_base = 154,
			.cpu_set_size = sizeof(config.cpus),
			.num_memory_regions = ARRAY_SIZE(config.mem_regions),
			.num_irqchips = ARRAY_SIZE(config.irqchips),
			.num_pci_devices = ARRAY_SIZE(config.pci_devices),
		},
	},

	/* CPUs 0-3 */
	.cpus = { 0xf },

	.mem_regions = {
		/* RAM */
		RAM(0x0, 0x75a00000),
		/* RAM for cells */
		RAM(0x75a00000, 0xa1d0000),
		/* spi@ff0f0000 */
		DEVICE(0xc0000000, 0x8000000),
		/* pcie@fd0e0000's window */
		DEVICE(0xe0000000, 0x10000000),
		/* memory-controller@fd070000 */
		DEVICE(0xfd070000, 0x30000),
		/* ahci@fd0c0000 */
		DEVICE(0xfd0c0000, 0x2000),
		/* pcie@fd0e0000 */
		DEVICE(0xfd0e0000, 0x1000),
		/* phy@fd400000 */
		DEVICE(0xfd3d0000, 0x1000),
		/* phy@fd400000 */
		DEVICE(0xfd400000, 0x40000),
		/* pcie@fd0e0000 */
		DEVICE(0xfd480000, 0x1000),
		/* display@fd4a0000 */
		DEVICE(0xfd4a0000, 0x1000),
		/* display@fd4a0000 */
		DEVICE(0xfd4aa000, 0x3000),
		/* gpu@fd4b0000, dma-controller@fd4c0000 */
		DEVICE(0xfd4b0000, 0x11000),
		/* watchdog@fd4d0000 */
		DEVICE(0xfd4d0000, 0x1000),
		/* dma-controller@fd500000 */
		DEVICE(0xfd500000, 0x1000),
		/* dma-controller@fd510000 */
		DEVICE(0xfd510000, 0x1000),
		/* dma-controller@fd520000 */
		DEVICE(0xfd520000, 0x1000),
		/* dma-controller@fd530000 */
		DEVICE(0xfd530000, 0x1000),
		/* dma-controller@fd540000 */
		DEVICE(0xfd540000, 0x1000),
		/* dma-controller@fd550000 */
		DEVICE(0xfd550000, 0x1000),
		/* dma-controller@fd560000 */
		DEVICE(0xfd560000, 0x1000),
		/* dma-controller@fd570000 */
		DEVICE(0xfd570000, 0x1000),
		/* cci@fd6e0000, pmu@9000 */
		DEVICE(0xfd6e0000, 0xe000),
		/* iommu@fd800000 */
		DEVICE(0xfd800000, 0x20000),
		/* usb@fe200000 */
		DEVICE(0xfe200000, 0x40000),
		/* usb@fe300000 */
		DEVICE(0xfe300000, 0x40000),
		/* debug@fec10000 */
		DEVICE(0xfec10000, 0x1000),
		/* debug@fed10000 */
		DEVICE(0xfed10000, 0x1000),
		/* debug@fee10000 */
		DEVICE(0xfee10000, 0x1000),
		/* debug@fef10000 */
		DEVICE(0xfef10000, 0x1000),
		/* serial@ff000000 */
		DEVICE(0xff000000, 0x1000),
		/* serial@ff010000 */
		DEVICE(0xff010000, 0x1000),
		/* i2c@ff020000 */
		DEVICE(0xff020000, 0x1000),
		/* i2c@ff030000 */
		DEVICE(0xff030000, 0x1000),
		/* spi@ff040000 */
		DEVICE(0xff040000, 0x1000),
		/* spi@ff050000 */
		DEVICE(0xff050000, 0x1000),
		/* can@ff060000 */
		DEVICE(0xff060000, 0x1000),
		/* can@ff070000 */
		DEVICE(0xff070000, 0x1000),
		/* gpio@ff0a0000 */
		DEVICE(0xff0a0000, 0x1000),
		/* ethernet@ff0b0000 */
		DEVICE(0xff0b0000, 0x1000),
		/* ethernet@ff0c0000 */
		DEVICE(0xff0c0000, 0x1000),
		/* ethernet@ff0d0000 */
		DEVICE(0xff0d0000, 0x1000),
		/* ethernet@ff0e0000 */
		DEVICE(0xff0e0000, 0x1000),
		/* spi@ff0f0000 */
		DEVICE(0xff0f0000, 0x1000),
		/* nand-controller@ff100000 */
		DEVICE(0xff100000, 0x1000),
		/* timer@ff110000 */
		DEVICE(0xff110000, 0x1000),
		/* timer@ff120000 */
		DEVICE(0xff120000, 0x1000),
		/* timer@ff130000 */
		DEVICE(0xff130000, 0x1000),
		/* timer@ff140000 */
		DEVICE(0xff140000, 0x1000),
		/* watchdog@ff150000 */
		DEVICE(0xff150000, 0x1000),
		/* mmc@ff160000 */
		DEVICE(0xff160000, 0x1000),
		/* mmc@ff170000 */
		DEVICE(0xff170000, 0x1000),
		/* memory-controller@ff960000 */
		DEVICE(0xff960000, 0x1000),
		/* mailbox@ff9905c0 */
		DEVICE(0xff990000, 0x1000),
		/* usb@ff9d0000 */
		DEVICE(0xff9d0000, 0x1000),
		/* usb@ff9e0000 */
		DEVICE(0xff9e0000, 0x1000),
		/* ams-pl@400, ams-ps@0, ams@ffa50000 */
		DEVICE(0xffa50000, 0x1000),
		/* rtc@ffa60000 */
		DEVICE(0xffa60000, 0x1000),
		/* dma-controller@ffa80000 */
		DEVICE(0xffa80000, 0x1000),
		/* dma-controller@ffa90000 */
		DEVICE(0xffa90000, 0x1000),
		/* dma-controller@ffaa0000 */
		DEVICE(0xffaa0000, 0x1000),
		/* dma-controller@ffab0000 */
		DEVICE(0xffab0000, 0x1000),
		/* dma-controller@ffac0000 */
		DEVICE(0xffac0000, 0x1000),
		/* dma-controller@ffad0000 */
		DEVICE(0xffad0000, 0x1000),
		/* dma-controller@ffae0000 */
		DEVICE(0xffae0000, 0x1000),
		/* dma-controller@ffaf0000 */
		DEVICE(0xffaf0000, 0x1000),
		/* r5f@0 */
		DEVICE(0xffe00000, 0x40000),
		/* r5f@1 */
		DEVICE(0xffe90000, 0x10000),
		/* r5f@1 */
		DEVICE(0xffeb0000, 0x10000),
		/* pcie@fd0e0000's window */
		{
			.phys_start = 0x600000000,
			.virt_start = 0x600000000,
			.size = 0x200000000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE,
		},
		/* pcie@fd0e0000 */
		DEVICE(0x8000000000, 0x10000000),
		/* Link 0: state table */
		{
			.phys_start = 0x7fbd0000,
			.virt_start = 0x7fbd0000,
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: common section */
		{
			.phys_start = 0x7fbd1000,
			.virt_start = 0x7fbd1000,
			.size = 0xf000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of zynqmp-zcu102-rev1.0 */
		{
			.phys_start = 0x7fbe0000,
			.virt_start = 0x7fbe0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of linux-demo */
		{
			.phys_start = 0x7fbf0000,
			.virt_start = 0x7fbf0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
	},

	.irqchips = {
		/* Interrupts 32-159 */
		INTERRUPTS_FROM(32),
		/*
		 * Interrupts 160-287
		 * 186: INTA of the links' bus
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
			.address = 0xf9010000,
			.pin_base = 896,
			.pin_bitmap = { 0x0, 0xffffffff, 0xffffffff, 0xfffffff },
		},
	},

	.pci_devices = {
		/* Link 0: zynqmp-zcu102-rev1.0, linux-demo */
		{
			.type = JAILHOUSE_PCI_TYPE_IVSHMEM,
			.bar_mask = { 0xfffff000, 0x0, 0x0, 0x0, 0x0, 0x0 },
			.shmem_regions_start = 71,
			.shmem_peers = 2,
		},
	},
};
