// SPDX-License-Identifier: BSD-2-Clause
/*
 * System config for QEMU's sifive_u machine: four U54 harts, which have no H, 2 GiB of RAM, and
 * Linux booted with mem=768M by an OpenSBI that has the monitor.
 *
 *   0x80000000-0xafffffff  OpenSBI and Linux
 *   0xb0000000-0xbfbfffff  free for cells
 *   0xbfc00000-0xbfffffff  the monitor's mailbox
 *   0xc0000000-0xffffffff  free for cells
 */
#include <jailhouse/types.h>
#include <jailhouse/cell-config.h>

#define PLIC 0x0c000000
#define RAM  (JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_EXECUTE | JAILHOUSE_MEM_DMA)

struct {
	struct jailhouse_system header;
	__u64 cpus[1];
	struct jailhouse_memory mem_regions[4];
	struct jailhouse_irqchip irqchips[1];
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
		.platform_info.riscv = {
			.irqchip_base = PLIC,
			.irqchip_size = 0x4000000,
			.pmp_entries = 16, /* the FU540 itself has 8 */
		},
		.root_cell = {
			.name = "sifive-u",
			.cpu_set_size = sizeof(config.cpus),
			.num_memory_regions = ARRAY_SIZE(config.mem_regions),
			.num_irqchips = ARRAY_SIZE(config.irqchips),
		},
	},

	.cpus = { 0xf },

	.mem_regions = {
		/* The cache controller */
		{
			.phys_start = 0x02010000,
			.virt_start = 0x02010000,
			.size = 0x1000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO,
		},
		/* The SoC's other devices */
		{
			.phys_start = 0x10000000,
			.virt_start = 0x10000000,
			.size = 0x100000,
			.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO,
		},
		/* RAM below the mailbox */
		{
			.phys_start = 0x80000000,
			.virt_start = 0x80000000,
			.size = 0x3fc00000,
			.flags = RAM,
		},
		/* RAM above it */
		{
			.phys_start = 0xc0000000,
			.virt_start = 0xc0000000,
			.size = 0x40000000,
			.flags = RAM,
		},
	},

	.irqchips = {
		/* Sources 1 to 53 */
		{
			.address = PLIC,
			.pin_bitmap = { 0xfffffffe, 0x3fffff },
		},
	},
};
