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

/*
 * The system config for Raspberry Pi 4 Model B.
 *
 * Boot Linux with:
 *
 *   kvm-arm.mode=none id_aa64mmfr1.vh=0 clk_ignore_unused
 *
 * Set aside the RAM at 0x30e00000-0x3b3fffff with one more parameter,
 *
 *   mem=782M
 *
 * or else with this in Linux's tree:
 *
 *   / {
 *       reserved-memory {
 *           #address-cells = <2>;
 *           #size-cells = <1>;
 *           ranges;
 *
 *           jailhouse@30e00000 {
 *               reg = <0x0 0x30e00000 0xa600000>;
 *               no-map;
 *           };
 *       };
 *   };
 *
 * Keep Linux's drivers off the cells' devices, with this in its tree:
 *
 *   &{/soc/serial@7e215040} { status = "disabled"; };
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
	{ .address = 0xff841000, .pin_base = (first), .pin_bitmap = { ~0U, ~0U, ~0U, ~0U } }

struct {
	struct jailhouse_system header;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[33];
	struct jailhouse_irqchip irqchips[8];
	struct jailhouse_pci_device pci_devices[1];
} __attribute__((packed)) config = {
	.header = {
		.signature = JAILHOUSE_SYSTEM_SIGNATURE,
		.architecture = JAILHOUSE_ARM64,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.flags = JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE,
		.hypervisor_memory = {
			.phys_start = 0x3b000000,
			.size = 0x400000,
		},
		/* /soc/serial@7e215040 */
		.debug_console = {
			.address = 0xfe215040,
			.size = 0x40,
			.type = JAILHOUSE_CON_TYPE_8250,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
		.platform_info = {
			/* The links' virtual PCI bus, where the board has nothing */
			.pci_mmconfig_base = 0xffe00000,
			.pci_is_virtual = 1,
			/* Any that is free */
			.pci_domain = 0xffff,
			.arm = {
				.maintenance_irq = 25,
				.gic_version = 2,
				.gicd_base = 0xff841000,
				.gicc_base = 0xff842000,
				.gich_base = 0xff844000,
				.gicv_base = 0xff846000,
			},
		},
		.root_cell = {
			.name = "raspberrypi-4-model-b",
			.vpci_irq_base = 175,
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
		RAM(0x0, 0x30e00000),
		/* RAM for cells */
		RAM(0x30e00000, 0xa1d0000),
		/* pcie@7d500000 */
		DEVICE(0xfd500000, 0xa000),
		/* ethernet@7d580000 */
		DEVICE(0xfd580000, 0x10000),
		/* avs-monitor@7d5d2000 */
		DEVICE(0xfd5d2000, 0x1000),
		/* timer@7e003000, txp@7e004000 */
		DEVICE(0xfe003000, 0x2000),
		/* dma-controller@7e007000 */
		DEVICE(0xfe007000, 0x1000),
		/* watchdog@7e100000, mailbox@7e00b840, mailbox@7e00b880 */
		DEVICE(0xfe00a000, 0x2000),
		/* watchdog@7e100000, cprman@7e101000 */
		DEVICE(0xfe100000, 0x3000),
		/* rng@7e104000 */
		DEVICE(0xfe104000, 0x1000),
		/* gpio@7e200000, serial@7e201000, serial@7e201400, and 20 more */
		DEVICE(0xfe200000, 0xb000),
		/* pwm@7e20c000, pwm@7e20c800 */
		DEVICE(0xfe20c000, 0x1000),
		/* aux@7e215000, serial@7e215040, spi@7e215080, and 2 more */
		DEVICE(0xfe215000, 0x2000),
		/* mmc@7e300000 */
		DEVICE(0xfe300000, 0x1000),
		/* mmc@7e340000 */
		DEVICE(0xfe340000, 0x1000),
		/* hvs@7e400000 */
		DEVICE(0xfe400000, 0x8000),
		/* dsi@7e700000 */
		DEVICE(0xfe700000, 0x1000),
		/* csi@7e800000, csi@7e801000 */
		DEVICE(0xfe800000, 0x3000),
		/* i2c@7e804000 */
		DEVICE(0xfe804000, 0x1000),
		/* usb@7e980000 */
		DEVICE(0xfe980000, 0x10000),
		/* usb@7e9c0000 */
		DEVICE(0xfe9c0000, 0x100000),
		/* gpu@7ec00000 */
		DEVICE(0xfec00000, 0x8000),
		/* watchdog@7e100000, pixelvalve@7ec12000, vec@7ec13000 */
		DEVICE(0xfec11000, 0x3000),
		/* clock@7ef00000, hdmi@7ef00700, hdmi@7ef05700, and 2 more */
		DEVICE(0xfef00000, 0x3000),
		/* hdmi@7ef00700, i2c@7ef04500, hdmi@7ef05700, i2c@7ef09500 */
		DEVICE(0xfef04000, 0x4000),
		/* hdmi@7ef05700, i2c@7ef09500 */
		DEVICE(0xfef09000, 0x1000),
		/* hdmi@7ef00700, hdmi@7ef05700 */
		DEVICE(0xfef20000, 0x1000),
		/* interrupt-controller@40000000 */
		DEVICE(0xff800000, 0x1000),
		/* pcie@7d500000's window */
		DEVICE(0x600000000, 0x4000000),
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
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE |
				JAILHOUSE_MEM_ROOTSHARED,
		},
		/* Link 0: output of linux-demo */
		{
			.phys_start = 0x3aff0000,
			.virt_start = 0x3aff0000,
			.size = 0x10000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED,
		},
	},

	.irqchips = {
		/* Interrupts 32-159 */
		INTERRUPTS_FROM(32),
		/*
		 * Interrupts 160-287
		 * 207: INTA of the links' bus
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
			.address = 0xff841000,
			.pin_base = 896,
			.pin_bitmap = { 0x0, 0xffffffff, 0xffffffff, 0xfffffff },
		},
	},

	.pci_devices = {
		/* Link 0: raspberrypi-4-model-b, linux-demo */
		{
			.type = JAILHOUSE_PCI_TYPE_IVSHMEM,
			.bar_mask = { 0xfffff000, 0x0, 0x0, 0x0, 0x0, 0x0 },
			.shmem_regions_start = 29,
			.shmem_peers = 2,
		},
	},
};
