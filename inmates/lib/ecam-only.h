/* SPDX-License-Identifier: BSD-2-Clause */
/* For the devices.c of a port whose PCI has no I/O ports. */
#include "internal.h"

#define BUS_SIZE 0x100000

/* For a configuration space that 32-bit BARs cannot follow. */
#define FALLBACK_BARS 0xfe000000

const unsigned int pci_port_functions;

u32 pci_port_read(u16 bdf, unsigned int address, unsigned int size)
{
	(void)bdf, (void)address;
	return ~0U >> (32 - 8 * size);
}

void pci_port_write(u16 bdf, unsigned int address, u32 value, unsigned int size)
{
	(void)bdf, (void)address, (void)value, (void)size;
}

unsigned long ivshmem_bar_space(void)
{
	u64 behind_bus = comm_region->pci_mmconfig_base + BUS_SIZE;

	return behind_bus >> 32 ? FALLBACK_BARS : behind_bus;
}
