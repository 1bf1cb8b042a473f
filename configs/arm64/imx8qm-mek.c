// SPDX-License-Identifier: BSD-2-Clause
/*
 * Has not run anywhere; passes config check against Debian's tree. The boot loader keeps parts of
 * that RAM from Linux, so set RAM aside in the tree, not with mem=.
 *
 * Generated from the tree of Debian's Linux 6.12 by:
 *
 *   jailhouse config create imx8qm-mek.c --dtb freescale/imx8qm-mek.dtb \
 *       --memory-map 0x80000000+2G,0x880000000+4G \
 *       --cell inmate-demo --cpus 3 \
 *       --cell linux-demo --linux --cpus 1-2 --memory 144M --link root,linux-demo
 */

/*
 * The system config for Freescale i.MX8QM MEK.
 *
 * Boot Linux with:
 *
 *   kvm-arm.mode=none id_aa64mmfr1.vh=0
 *
 * Set aside the RAM at 0x975a00000-0x97fffffff with one more parameter,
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
 *           jailhouse@975a00000 {
 *               reg = <0x9 0x75a00000 0x0 0xa600000>;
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
	{ .address = 0x51a00000, .pin_base = (first), .pin_bitmap = { ~0U, ~0U, ~0U, ~0U } }

struct {
	struct jailhouse_system header;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[77];
	struct jailhouse_irqchip irqchips[8];
	struct jailhouse_pci_device pci_devices[1];
} __attribute__((packed)) config = {
	.header = {
		.signature = JAILHOUSE_SYSTEM_SIGNATURE,
		.architecture = JAILHOUSE_ARM64,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.flags = JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE,
		.hypervisor_memory = {
			.phys_start = 0x97fc00000,
			.size = 0x400000,
		},
		/* /bus@5a000000/serial@5a060000 */
		.debug_console = {
			.address = 0x5a060000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_IMX_LPUART,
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
				.gicd_base = 0x51a00000,
				.gicr_base = 0x51b00000,
			},
		},
		.root_cell = {
			.name = "imx8qm-mek",
			.vpci_irq_base = 471,
			.cpu_set_size = sizeof(config.cpus),
			.num_memory_regions = ARRAY_SIZE(config.mem_regions),
			.num_irqchips = ARRAY_SIZE(config.irqchips),
			.num_pci_devices = ARRAY_SIZE(config.pci_devices),
		},
	},

	/* CPUs 0-3 */
	.cpus = { 0xf },

	.mem_regions = {
		/* spi@5d120000 */
		DEVICE(0x8000000, 0x10000000),
		/* vpu@2c000000, mailbox@2d000000, mailbox@2d020000, mailbox@2d040000 */
		DEVICE(0x2c000000, 0x1060000),
		/* vpu-core@2d080000, vpu-core@2d090000, vpu-core@2d0a0000 */
		DEVICE(0x2d080000, 0x30000),
		/* i2c@3b230000 */
		DEVICE(0x3b230000, 0x1000),
		/* intmux@3b400000 */
		DEVICE(0x3b400000, 0x1000),
		/* clock-controller@3b630000 */
		DEVICE(0x3b630000, 0x1000),
		/* iommu@51400000 */
		DEVICE(0x51400000, 0x40000),
		/* gpu@53100000 */
		DEVICE(0x53100000, 0x40000),
		/* interrupt-controller@56220000 */
		DEVICE(0x56220000, 0x1000),
		/*
		 * clock-controller@56223000, clock-controller@5622300c,
		 * clock-controller@56223014, and 6 more
		 */
		DEVICE(0x56223000, 0x2000),
		/* i2c@56226000 */
		DEVICE(0x56226000, 0x1000),
		/* interrupt-controller@56240000 */
		DEVICE(0x56240000, 0x1000),
		/*
		 * clock-controller@56243000, clock-controller@5624300c,
		 * clock-controller@56243010, and 2 more
		 */
		DEVICE(0x56243000, 0x2000),
		/* i2c@56246000, i2c@56247000 */
		DEVICE(0x56246000, 0x2000),
		/* interrupt-controller@57220000 */
		DEVICE(0x57220000, 0x1000),
		/*
		 * clock-controller@57223000, clock-controller@5722300c,
		 * clock-controller@57223014, and 6 more
		 */
		DEVICE(0x57223000, 0x2000),
		/* i2c@57226000 */
		DEVICE(0x57226000, 0x1000),
		/* interrupt-controller@57240000 */
		DEVICE(0x57240000, 0x1000),
		/*
		 * clock-controller@57243000, clock-controller@5724300c,
		 * clock-controller@57243010, and 2 more
		 */
		DEVICE(0x57243000, 0x2000),
		/* i2c@57246000, i2c@57247000 */
		DEVICE(0x57246000, 0x2000),
		/* jpegdec@58400000, jpegenc@58450000 */
		DEVICE(0x58400000, 0xa0000),
		/* clock-controller@585d0000 */
		DEVICE(0x585d0000, 0x10000),
		/* clock-controller@585f0000 */
		DEVICE(0x585f0000, 0x10000),
		/* asrc@59000000, esai@59010000, spdif@59020000 */
		DEVICE(0x59000000, 0x30000),
		/* sai@59040000, sai@59050000, sai@59060000, and 3 more */
		DEVICE(0x59040000, 0x60000),
		/* dma-controller@591f0000 */
		DEVICE(0x591f0000, 0x150000),
		/*
		 * clock-controller@59400000, clock-controller@59410000,
		 * clock-controller@59420000
		 */
		DEVICE(0x59400000, 0x30000),
		/*
		 * clock-controller@59440000, clock-controller@59450000,
		 * clock-controller@59460000, and 3 more
		 */
		DEVICE(0x59440000, 0x60000),
		/* clock-controller@59580000, clock-controller@59590000 */
		DEVICE(0x59580000, 0x20000),
		/* dsp@596e8000 */
		DEVICE(0x596e8000, 0x88000),
		/* asrc@59800000, esai@59810000, sai@59820000, and 3 more */
		DEVICE(0x59800000, 0x60000),
		/* dma-controller@599f0000 */
		DEVICE(0x599f0000, 0xc0000),
		/*
		 * clock-controller@59c00000, clock-controller@59c10000,
		 * clock-controller@59c20000, and 3 more
		 */
		DEVICE(0x59c00000, 0x60000),
		/*
		 * clock-controller@59d00000, clock-controller@59d10000,
		 * clock-controller@59d20000, clock-controller@59d30000
		 */
		DEVICE(0x59d00000, 0x40000),
		/* clock-controller@59d50000, clock-controller@59d60000 */
		DEVICE(0x59d50000, 0x20000),
		/* acm@59e00000 */
		DEVICE(0x59e00000, 0x1d0000),
		/* spi@5a000000, spi@5a010000, spi@5a020000, spi@5a030000 */
		DEVICE(0x5a000000, 0x40000),
		/* serial@5a060000 */
		DEVICE(0x5a060000, 0x1000),
		/* serial@5a070000 */
		DEVICE(0x5a070000, 0x1000),
		/* serial@5a080000 */
		DEVICE(0x5a080000, 0x1000),
		/* serial@5a090000 */
		DEVICE(0x5a090000, 0x1000),
		/* pwm@5a190000 */
		DEVICE(0x5a190000, 0x1000),
		/* dma-controller@5a1f0000 */
		DEVICE(0x5a1f0000, 0x170000),
		/*
		 * clock-controller@5a400000, clock-controller@5a410000,
		 * clock-controller@5a420000, clock-controller@5a430000
		 */
		DEVICE(0x5a400000, 0x40000),
		/*
		 * clock-controller@5a460000, clock-controller@5a470000,
		 * clock-controller@5a480000, and 2 more
		 */
		DEVICE(0x5a460000, 0x50000),
		/* clock-controller@5a590000 */
		DEVICE(0x5a590000, 0x10000),
		/* i2c@5a800000 */
		DEVICE(0x5a800000, 0x4000),
		/* i2c@5a810000 */
		DEVICE(0x5a810000, 0x4000),
		/* i2c@5a820000 */
		DEVICE(0x5a820000, 0x4000),
		/* i2c@5a830000 */
		DEVICE(0x5a830000, 0x4000),
		/* i2c@5a840000 */
		DEVICE(0x5a840000, 0x4000),
		/* adc@5a880000, adc@5a890000 */
		DEVICE(0x5a880000, 0x20000),
		/* can@5a8d0000, can@5a8e0000, can@5a8f0000 */
		DEVICE(0x5a8d0000, 0x30000),
		/*
		 * dma-controller@5a9f0000, clock-controller@5ac00000, clock-controller@5ac10000,
		 * and 3 more
		 */
		DEVICE(0x5a9f0000, 0x260000),
		/* clock-controller@5ac80000, clock-controller@5ac90000 */
		DEVICE(0x5ac80000, 0x20000),
		/*
		 * clock-controller@5acd0000, clock-controller@5ace0000,
		 * clock-controller@5acf0000
		 */
		DEVICE(0x5acd0000, 0x30000),
		/* mmc@5b010000, mmc@5b020000, mmc@5b030000, and 2 more */
		DEVICE(0x5b010000, 0x50000),
		/* usb@5b0d0000, usbmisc@5b0d0200 */
		DEVICE(0x5b0d0000, 0x1000),
		/* usbphy@5b100000 */
		DEVICE(0x5b100000, 0x1000),
		/* usb@5b110000, usb@5b120000 */
		DEVICE(0x5b110000, 0x40000),
		/* usb-phy@5b160000 */
		DEVICE(0x5b160000, 0x40000),
		/*
		 * clock-controller@5b200000, clock-controller@5b210000,
		 * clock-controller@5b220000, and 2 more
		 */
		DEVICE(0x5b200000, 0x50000),
		/*
		 * clock-controller@5b270000, clock-controller@5b280000,
		 * clock-controller@5b290000, clock-controller@5b290004
		 */
		DEVICE(0x5b270000, 0x31000),
		/* dma-controller@5b810000, nand-controller@5b812000 */
		DEVICE(0x5b810000, 0x6000),
		/* pwm@5d000000, pwm@5d010000, pwm@5d020000, pwm@5d030000 */
		DEVICE(0x5d000000, 0x40000),
		/* gpio@5d080000, gpio@5d090000, gpio@5d0a0000, and 5 more */
		DEVICE(0x5d080000, 0x80000),
		/* spi@5d120000 */
		DEVICE(0x5d120000, 0x10000),
		/* mailbox@5d1b0000, mailbox@5d1c0000, mailbox@5d1d0000, and 4 more */
		DEVICE(0x5d1b0000, 0x70000),
		/* mailbox@5d280000 */
		DEVICE(0x5d280000, 0x10000),
		/*
		 * clock-controller@5d400000, clock-controller@5d410000,
		 * clock-controller@5d420000, and 5 more
		 */
		DEVICE(0x5d400000, 0x80000),
		/* RAM */
		RAM(0x80000000, 0x80000000),
		/* RAM */
		RAM(0x880000000, 0xf5a00000),
		/* RAM for cells */
		RAM(0x975a00000, 0xa1d0000),
		/* Link 0: state table */
		{
			.phys_start = 0x97fbd0000,
			.virt_start = 0x97fbd0000,
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: common section */
		{
			.phys_start = 0x97fbd1000,
			.virt_start = 0x97fbd1000,
			.size = 0xf000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of imx8qm-mek */
		{
			.phys_start = 0x97fbe0000,
			.virt_start = 0x97fbe0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of linux-demo */
		{
			.phys_start = 0x97fbf0000,
			.virt_start = 0x97fbf0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
	},

	.irqchips = {
		/* Interrupts 32-159 */
		INTERRUPTS_FROM(32),
		/* Interrupts 160-287 */
		INTERRUPTS_FROM(160),
		/* Interrupts 288-415 */
		INTERRUPTS_FROM(288),
		/*
		 * Interrupts 416-543
		 * 503: INTA of the links' bus
		 */
		INTERRUPTS_FROM(416),
		/* Interrupts 544-671 */
		INTERRUPTS_FROM(544),
		/* Interrupts 672-799 */
		INTERRUPTS_FROM(672),
		/* Interrupts 800-927 */
		INTERRUPTS_FROM(800),
		/* Interrupts 928-1019 */
		{
			.address = 0x51a00000,
			.pin_base = 896,
			.pin_bitmap = { 0x0, 0xffffffff, 0xffffffff, 0xfffffff },
		},
	},

	.pci_devices = {
		/* Link 0: imx8qm-mek, linux-demo */
		{
			.type = JAILHOUSE_PCI_TYPE_IVSHMEM,
			.bar_mask = { 0xfffff000, 0x0, 0x0, 0x0, 0x0, 0x0 },
			.shmem_regions_start = 73,
			.shmem_peers = 2,
		},
	},
};
