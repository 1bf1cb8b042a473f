// SPDX-License-Identifier: BSD-2-Clause
/*
 * System config for QEMU's virt machine: four harts with H, a PLIC, 2 GiB of RAM, and Linux booted
 * with mem=768M.
 *
 *   0x80000000-0xafffffff  OpenSBI and Linux
 *   0xb0000000-0xbfbbffff  free for cells
 *   0xbfbc0000-0xbfbfffff  the ivshmem link
 *   0xbfc00000-0xbfffffff  hypervisor
 *   0xc0000000-0xffffffff  free for cells
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#include "qemu-riscv.h"

#define RAM	(JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE | JAILHOUSE_MEM_DMA)
#define DEVICES (JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO)

#define REGION(start, bytes, kind) \
	{ .phys_start = (start), .virt_start = (start), .size = (bytes), .flags = (kind) }

struct {
	struct jailhouse_system header;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[LINK_NUM_REGIONS + 8];
	struct jailhouse_irqchip irqchips[1];
	struct jailhouse_pci_device pci_devices[1];
} __attribute__((packed)) config = {
	.header = {
		.signature = JAILHOUSE_SYSTEM_SIGNATURE,
		.architecture = JAILHOUSE_RISCV,
		.revision = JAILHOUSE_CONFIG_REVISION,
		.flags = JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE,
		.hypervisor_memory = {
			.phys_start = 0xbfc00000,
			.size = 0x400000,
		},
		.debug_console = {
			.address = 0x10000000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_8250,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_1,
		},
		.platform_info = {
			/* The virtual PCI bus, and behind it the window for its BARs */
			.pci_mmconfig_base = 0x0b000000,
			.pci_is_virtual = 1,
			.pci_domain = 1,
			.riscv = {
				.irqchip_base = IRQCHIP,
#ifdef AIA
				.irqchip_size = 0x8000,
				.imsic_base = 0x28000000,
				.imsic_size = 0x8000,
#else
				.irqchip_size = 0x600000,
#endif
#ifdef PMP
				.pmp_entries = 16,
#endif
			},
		},
		.root_cell = {
			.name = "qemu-riscv",
			.cpu_set_size = sizeof(config.cpus),
			.num_memory_regions = ARRAY_SIZE(config.mem_regions),
			.num_irqchips = ARRAY_SIZE(config.irqchips),
			.num_pci_devices = ARRAY_SIZE(config.pci_devices),
			.vpci_irq_base = 92,
		},
	},

	.cpus = { 0xf },

	.mem_regions = {
		LINK_REGIONS(0),
		/* The finisher and the real-time clock */
		REGION(0x00100000, 0x2000, DEVICES),
		/* PCI ports */
		REGION(0x03000000, 0x10000, DEVICES),
		/* The UART, virtio and fw_cfg */
		REGION(0x10000000, 0x101000, DEVICES),
		/* Flash */
		REGION(0x20000000, 0x4000000, DEVICES),
		/* PCI configuration space and the 32-bit window */
		REGION(0x30000000, 0x50000000, DEVICES),
		/* RAM below the link */
		REGION(0x80000000, 0x3fbc0000, RAM),
		/* RAM above the hypervisor */
		REGION(0xc0000000, 0x40000000, RAM),
		/* The 64-bit PCI window */
		REGION(0x400000000, 0x400000000, DEVICES),
	},

	.irqchips = {
		/* Sources 1 to 95 */
		{
			.address = IRQCHIP,
			.pin_bitmap = { 0xfffffffe, 0xffffffff, 0xffffffff },
		},
	},

	.pci_devices = { LINK_DEVICE(0) },
};
