// SPDX-License-Identifier: BSD-2-Clause
/*
 * System config for QEMU's virt machine: four CPUs, GICv3 without an ITS, 2 GiB of RAM, and Linux
 * booted with mem=768M.
 *
 *   0x40000000-0x6fffffff  Linux
 *   0x70000000-0x7fbbffff  free for cells
 *   0x7fbc0000-0x7fbfffff  the ivshmem link
 *   0x7fc00000-0x7fffffff  hypervisor
 *   0x80000000-0xbfffffff  free for cells
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#include "qemu-arm64-link.h"

#define RAM	(JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE | JAILHOUSE_MEM_DMA)
#define DEVICES (JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO)

#ifdef GIC_VERSION_2
#define NUM_REGIONS (LINK_NUM_REGIONS + 6)
#else
#define NUM_REGIONS (LINK_NUM_REGIONS + 5)
#endif

struct {
	struct jailhouse_system header;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[NUM_REGIONS];
	struct jailhouse_irqchip irqchips[1];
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
		.debug_console = {
			.address = 0x09000000,
			.size = 0x1000,
			.type = JAILHOUSE_CON_TYPE_PL011,
			.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_4,
		},
		.platform_info = {
			/* The virtual PCI bus, and behind it the window for its BARs */
			.pci_mmconfig_base = 0x0d000000,
			.pci_is_virtual = 1,
			.pci_domain = 1,
			.arm = {
#ifdef GIC_VERSION_2
				.gic_version = 2,
				.gicc_base = 0x08010000,
				.gich_base = 0x08030000,
				.gicv_base = 0x08040000,
#else
				.gic_version = 3,
				.gicr_base = 0x080a0000,
#endif
				.gicd_base = 0x08000000,
				.maintenance_irq = 25,
			},
		},
		.root_cell = {
			.name = "qemu-arm64",
			.cpu_set_size = sizeof(config.cpus),
			.num_memory_regions = ARRAY_SIZE(config.mem_regions),
			.num_irqchips = ARRAY_SIZE(config.irqchips),
			.num_pci_devices = ARRAY_SIZE(config.pci_devices),
			.vpci_irq_base = 156 - 32,
		},
	},

	.cpus = { 0xf },

	.mem_regions = {
		LINK_REGIONS(0),
		/* Devices */
		{
			.phys_start = 0x09000000,
			.virt_start = 0x09000000,
			.size = 0x4000000,
			.flags = DEVICES,
		},
		/* The 32-bit PCI window */
		{
			.phys_start = 0x10000000,
			.virt_start = 0x10000000,
			.size = 0x30000000,
			.flags = DEVICES,
		},
		/* RAM below the link */
		{
			.phys_start = 0x40000000,
			.virt_start = 0x40000000,
			.size = 0x3fbc0000,
			.flags = RAM,
		},
		/* RAM above the hypervisor */
		{
			.phys_start = 0x80000000,
			.virt_start = 0x80000000,
			.size = 0x40000000,
			.flags = RAM,
		},
		/* PCI configuration space */
		{
			.phys_start = 0x4010000000,
			.virt_start = 0x4010000000,
			.size = 0x10000000,
			.flags = DEVICES,
		},
#ifdef GIC_VERSION_2
		/* The GICv2m frame, for PCI devices' messages */
		{
			.phys_start = 0x08020000,
			.virt_start = 0x08020000,
			.size = 0x1000,
			.flags = DEVICES,
		},
#endif
	},

	.irqchips = {
		/* Interrupts 32 to 159 */
		{
			.address = 0x08000000,
			.pin_base = 32,
			.pin_bitmap = { 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff },
		},
	},

	.pci_devices = { LINK_DEVICE(0) },
};
