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

/*
 * The system config for Texas Instruments AM625 SK.
 *
 * Boot Linux with:
 *
 *   kvm-arm.mode=none id_aa64mmfr1.vh=0 irqchip.gicv3_nolpi=1
 *
 * Set aside the RAM at 0xf5a00000-0xffffffff with one more parameter,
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
 *           jailhouse@f5a00000 {
 *               reg = <0x0 0xf5a00000 0x0 0xa600000>;
 *               no-map;
 *           };
 *       };
 *   };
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
	{ .address = 0x1800000, .pin_base = (first), .pin_bitmap = { ~0U, ~0U, ~0U, ~0U } }

struct {
	struct jailhouse_system header;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[122];
	struct jailhouse_irqchip irqchips[8];
	struct jailhouse_pci_device pci_devices[1];
} __attribute__((packed)) config = {
	.header = {
		.signature = JAILHOUSE_SYSTEM_SIGNATURE,
		.architecture = JAILHOUSE_ARM64,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.flags = JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE,
		.hypervisor_memory = {
			.phys_start = 0xffc00000,
			.size = 0x400000,
		},
		/* /bus@f0000/serial@2800000 */
		.debug_console = {
			.address = 0x2800000,
			.size = 0x100,
			.type = JAILHOUSE_CON_TYPE_8250,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
		.platform_info = {
			/* The links' virtual PCI bus, where the board has nothing */
			.pci_mmconfig_base = 0x7fe00000,
			.pci_is_virtual = 1,
			/* Any that is free */
			.pci_domain = 0xffff,
			.arm = {
				.maintenance_irq = 25,
				.gic_version = 3,
				.gicd_base = 0x1800000,
				.gicr_base = 0x1880000,
			},
		},
		.root_cell = {
			.name = "am625-sk",
			.vpci_irq_base = 234,
			.cpu_set_size = sizeof(config.cpus),
			.num_memory_regions = ARRAY_SIZE(config.mem_regions),
			.num_irqchips = ARRAY_SIZE(config.irqchips),
			.num_pci_devices = ARRAY_SIZE(config.pci_devices),
		},
	},

	/* CPUs 0-3 */
	.cpus = { 0xf },

	.mem_regions = {
		/* pinctrl@f4000 */
		DEVICE(0xf4000, 0x1000),
		/* clock-controller@4130, phy@4044 */
		DEVICE(0x104000, 0x1000),
		/* clock-controller@82e0, clock-controller@82e4 */
		DEVICE(0x108000, 0x1000),
		/* esm@420000 */
		DEVICE(0x420000, 0x1000),
		/* gpio@600000, gpio@601000 */
		DEVICE(0x600000, 0x2000),
		/* temperature-sensor@b00000 */
		DEVICE(0xb00000, 0x2000),
		/* timer@2400000 */
		DEVICE(0x2400000, 0x1000),
		/* timer@2410000 */
		DEVICE(0x2410000, 0x1000),
		/* timer@2420000 */
		DEVICE(0x2420000, 0x1000),
		/* timer@2430000 */
		DEVICE(0x2430000, 0x1000),
		/* timer@2440000 */
		DEVICE(0x2440000, 0x1000),
		/* timer@2450000 */
		DEVICE(0x2450000, 0x1000),
		/* timer@2460000 */
		DEVICE(0x2460000, 0x1000),
		/* timer@2470000 */
		DEVICE(0x2470000, 0x1000),
		/* serial@2800000 */
		DEVICE(0x2800000, 0x1000),
		/* serial@2810000 */
		DEVICE(0x2810000, 0x1000),
		/* serial@2820000 */
		DEVICE(0x2820000, 0x1000),
		/* serial@2830000 */
		DEVICE(0x2830000, 0x1000),
		/* serial@2840000 */
		DEVICE(0x2840000, 0x1000),
		/* serial@2850000 */
		DEVICE(0x2850000, 0x1000),
		/* serial@2860000 */
		DEVICE(0x2860000, 0x1000),
		/* audio-controller@2b00000 */
		DEVICE(0x2b00000, 0x2000),
		/* audio-controller@2b00000 */
		DEVICE(0x2b08000, 0x1000),
		/* audio-controller@2b10000 */
		DEVICE(0x2b10000, 0x2000),
		/* audio-controller@2b10000 */
		DEVICE(0x2b18000, 0x1000),
		/* audio-controller@2b20000 */
		DEVICE(0x2b20000, 0x2000),
		/* audio-controller@2b20000 */
		DEVICE(0x2b28000, 0x1000),
		/* pinctrl@4084000 */
		DEVICE(0x4084000, 0x1000),
		/* esm@4100000 */
		DEVICE(0x4100000, 0x1000),
		/* gpio@4201000 */
		DEVICE(0x4201000, 0x1000),
		/* interrupt-controller@4210000 */
		DEVICE(0x4210000, 0x1000),
		/* timer@4800000 */
		DEVICE(0x4800000, 0x1000),
		/* timer@4810000 */
		DEVICE(0x4810000, 0x1000),
		/* timer@4820000 */
		DEVICE(0x4820000, 0x1000),
		/* timer@4830000 */
		DEVICE(0x4830000, 0x1000),
		/* watchdog@4880000 */
		DEVICE(0x4880000, 0x1000),
		/* i2c@4900000 */
		DEVICE(0x4900000, 0x1000),
		/* serial@4a00000 */
		DEVICE(0x4a00000, 0x1000),
		/* spi@4b00000 */
		DEVICE(0x4b00000, 0x1000),
		/* spi@4b10000 */
		DEVICE(0x4b10000, 0x1000),
		/* can@4e08000 */
		DEVICE(0x4e00000, 0x9000),
		/* can@4e18000 */
		DEVICE(0x4e10000, 0x9000),
		/* mdio@f00, ethernet@8000000, cpts@3d000 */
		DEVICE(0x8000000, 0x200000),
		/* watchdog@e000000 */
		DEVICE(0xe000000, 0x1000),
		/* watchdog@e010000 */
		DEVICE(0xe010000, 0x1000),
		/* watchdog@e020000 */
		DEVICE(0xe020000, 0x1000),
		/* watchdog@e030000 */
		DEVICE(0xe030000, 0x1000),
		/* watchdog@e0f0000 */
		DEVICE(0xe0f0000, 0x1000),
		/* dwc3-usb@f900000 */
		DEVICE(0xf900000, 0x1000),
		/* dwc3-usb@f900000 */
		DEVICE(0xf908000, 0x1000),
		/* dwc3-usb@f910000 */
		DEVICE(0xf910000, 0x1000),
		/* dwc3-usb@f910000 */
		DEVICE(0xf918000, 0x1000),
		/* mmc@fa00000 */
		DEVICE(0xfa00000, 0x1000),
		/* mmc@fa00000 */
		DEVICE(0xfa08000, 0x1000),
		/* mmc@fa10000 */
		DEVICE(0xfa10000, 0x1000),
		/* mmc@fa10000 */
		DEVICE(0xfa18000, 0x1000),
		/* mmc@fa20000 */
		DEVICE(0xfa20000, 0x1000),
		/* mmc@fa20000 */
		DEVICE(0xfa28000, 0x1000),
		/* bus@fc00000, spi@fc40000 */
		DEVICE(0xfc00000, 0x70000),
		/* gpu@fd00000 */
		DEVICE(0xfd00000, 0x20000),
		/* i2c@20000000 */
		DEVICE(0x20000000, 0x1000),
		/* i2c@20010000 */
		DEVICE(0x20010000, 0x1000),
		/* i2c@20020000 */
		DEVICE(0x20020000, 0x1000),
		/* i2c@20030000 */
		DEVICE(0x20030000, 0x1000),
		/* spi@20100000 */
		DEVICE(0x20100000, 0x1000),
		/* spi@20110000 */
		DEVICE(0x20110000, 0x1000),
		/* spi@20120000 */
		DEVICE(0x20120000, 0x1000),
		/* can@20701000 */
		DEVICE(0x20701000, 0x1000),
		/* can@20701000 */
		DEVICE(0x20708000, 0x8000),
		/* pwm@23000000 */
		DEVICE(0x23000000, 0x1000),
		/* pwm@23010000 */
		DEVICE(0x23010000, 0x1000),
		/* pwm@23020000 */
		DEVICE(0x23020000, 0x1000),
		/* pwm@23100000 */
		DEVICE(0x23100000, 0x1000),
		/* pwm@23110000 */
		DEVICE(0x23110000, 0x1000),
		/* pwm@23120000 */
		DEVICE(0x23120000, 0x1000),
		/* ecc@25010000 */
		DEVICE(0x25010000, 0x2000),
		/* mailbox@29000000 */
		DEVICE(0x29000000, 0x1000),
		/* spinlock@2a000000 */
		DEVICE(0x2a000000, 0x1000),
		/* watchdog@2b000000 */
		DEVICE(0x2b000000, 0x1000),
		/* rtc@2b1f0000 */
		DEVICE(0x2b1f0000, 0x1000),
		/* i2c@2b200000 */
		DEVICE(0x2b200000, 0x1000),
		/* serial@0, target-module@2b300050 */
		DEVICE(0x2b300000, 0x1000),
		/* csi-bridge@30101000, ticsi2rx@30102000 */
		DEVICE(0x30101000, 0x2000),
		/* phy@30110000 */
		DEVICE(0x30110000, 0x2000),
		/* dss@30200000 */
		DEVICE(0x30200000, 0x3000),
		/* dss@30200000 */
		DEVICE(0x30206000, 0x3000),
		/* dss@30200000 */
		DEVICE(0x3020a000, 0x2000),
		/* usb@31000000 */
		DEVICE(0x31000000, 0x50000),
		/* usb@31100000 */
		DEVICE(0x31100000, 0x50000),
		/* memory-controller@3b000000 */
		DEVICE(0x3b000000, 0x1000),
		/* crypto@40900000 */
		DEVICE(0x40900000, 0x2000),
		/* chipid@14, ethernet-mac-syscon@200, syscon@43000000, and 2 more */
		DEVICE(0x43000000, 0x20000),
		/* mailbox@43600000 */
		DEVICE(0x43600000, 0x10000),
		/* system-controller@44043000 */
		DEVICE(0x44043000, 0x1000),
		/* mailbox@43600000 */
		DEVICE(0x44860000, 0x40000),
		/* interrupt-controller@48000000 */
		DEVICE(0x48000000, 0x100000),
		/* dma-controller@485c0100 */
		DEVICE(0x48420000, 0x2000),
		/* dma-controller@485c0000 */
		DEVICE(0x48430000, 0x1000),
		/* dma-controller@485c0000 */
		DEVICE(0x484a0000, 0x2000),
		/* dma-controller@485c0100 */
		DEVICE(0x484a4000, 0x2000),
		/* dma-controller@485c0000, dma-controller@485c0100 */
		DEVICE(0x484c0000, 0x4000),
		/* dma-controller@485c0000, dma-controller@485c0100 */
		DEVICE(0x485c0000, 0x1000),
		/* dma-controller@485c0000 */
		DEVICE(0x485e0000, 0x10000),
		/* dma-controller@485c0100 */
		DEVICE(0x48600000, 0x8000),
		/* mailbox@4d000000 */
		DEVICE(0x4a400000, 0x80000),
		/* mailbox@4d000000 */
		DEVICE(0x4a600000, 0x80000),
		/* dma-controller@485c0000, dma-controller@485c0100 */
		DEVICE(0x4a800000, 0x40000),
		/* dma-controller@485c0000 */
		DEVICE(0x4aa00000, 0x20000),
		/* dma-controller@485c0100 */
		DEVICE(0x4aa40000, 0x20000),
		/* dma-controller@485c0000 */
		DEVICE(0x4b800000, 0x200000),
		/* dma-controller@485c0100 */
		DEVICE(0x4bc00000, 0x100000),
		/* dma-controller@485c0100 */
		DEVICE(0x4c000000, 0x20000),
		/* mailbox@4d000000 */
		DEVICE(0x4d000000, 0x80000),
		/* memory-controller@3b000000 */
		DEVICE(0x50000000, 0x8000000),
		/* sram@70000000 */
		{
			.phys_start = 0x70000000,
			.virt_start = 0x70000000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE,
		},
		/* RAM */
		RAM(0x80000000, 0x75a00000),
		/* RAM for cells */
		RAM(0xf5a00000, 0xa1d0000),
		/* spi@fc40000 */
		DEVICE(0x500000000, 0x100000000),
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
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of linux-demo */
		{
			.phys_start = 0xffbf0000,
			.virt_start = 0xffbf0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
	},

	.irqchips = {
		/* Interrupts 32-159 */
		INTERRUPTS_FROM(32),
		/*
		 * Interrupts 160-287
		 * 266: INTA of the links' bus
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
			.address = 0x1800000,
			.pin_base = 896,
			.pin_bitmap = { 0x0, 0xffffffff, 0xffffffff, 0xfffffff },
		},
	},

	.pci_devices = {
		/* Link 0: am625-sk, linux-demo */
		{
			.type = JAILHOUSE_PCI_TYPE_IVSHMEM,
			.bar_mask = { 0xfffff000, 0x0, 0x0, 0x0, 0x0, 0x0 },
			.shmem_regions_start = 118,
			.shmem_peers = 2,
		},
	},
};
