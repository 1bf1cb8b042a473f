// SPDX-License-Identifier: BSD-2-Clause
#include <ivshmem.h>
#include "internal.h"

#define PCI_CFG_CLASS 0x08
#define BAR_ROOM      0x10000 /* the largest that configs ask for */

static u64 read_config64(u16 bdf, unsigned int address)
{
	return (u64)pci_read_config(bdf, address + 4, 4) << 32 | pci_read_config(bdf, address, 4);
}

static int find(unsigned int index)
{
	int bdf = -1;

	do
		bdf = pci_find_device(IVSHMEM_VENDOR_ID, IVSHMEM_DEVICE_ID, bdf + 1);
	while (bdf >= 0 && index--);
	return bdf;
}

static void place_bars(struct ivshmem *device, unsigned int index)
{
	unsigned long address =
		cmdline_parse_int("ivshmem-bars", ivshmem_bar_space()) + index * 2 * BAR_ROOM;

	device->registers = (void *)address;
	map_range(device->registers, 2 * BAR_ROOM, MAP_UNCACHED);
	pci_write_config(device->bdf, PCI_CFG_COMMAND, 0, 2);
	pci_write_config(device->bdf, PCI_CFG_BAR, address, 4);
	pci_write_config(device->bdf, PCI_CFG_BAR + 4, address + BAR_ROOM, 4);
	pci_write_config(device->bdf, PCI_CFG_COMMAND, PCI_CMD_MEM | PCI_CMD_MASTER, 2);
}

static void map_sections(struct ivshmem *device)
{
	int capability = pci_find_cap(device->bdf, PCI_CAP_VENDOR);
	u8 *start =
		(u8 *)(unsigned long)read_config64(device->bdf, capability + IVSHMEM_CAP_ADDRESS);

	device->states = (u32 *)start;
	device->common =
		start + pci_read_config(device->bdf, capability + IVSHMEM_CAP_STATE_SIZE, 4);
	device->common_size = read_config64(device->bdf, capability + IVSHMEM_CAP_COMMON_SIZE);
	device->outputs = (u8 *)device->common + device->common_size;
	device->output_size = read_config64(device->bdf, capability + IVSHMEM_CAP_OUTPUT_SIZE);
	map_range(start, (u8 *)ivshmem_output(device, device->peers) - start, MAP_CACHED);
}

bool ivshmem_open_unarmed(struct ivshmem *device, unsigned int index)
{
	pci_init();

	int bdf = find(index);

	if (bdf < 0)
		return false;
	device->bdf = bdf;
	device->protocol = pci_read_config(bdf, PCI_CFG_CLASS, 4) >> 8;
	device->irq = ivshmem_irq(bdf);
	place_bars(device, index);
	device->id = mmio_read32((u8 *)device->registers + IVSHMEM_REG_ID);
	device->peers = mmio_read32((u8 *)device->registers + IVSHMEM_REG_PEERS);
	map_sections(device);

	if (pci_find_cap(bdf, PCI_CAP_MSIX) >= 0)
		pci_msix_set_vector(bdf, device->irq, 0);
	return true;
}

bool ivshmem_open(struct ivshmem *device, unsigned int index)
{
	if (!ivshmem_open_unarmed(device, index))
		return false;
	ivshmem_arm(device);
	return true;
}

void ivshmem_set_one_shot(const struct ivshmem *device)
{
	pci_write_config(device->bdf,
			 pci_find_cap(device->bdf, PCI_CAP_VENDOR) + IVSHMEM_CAP_CONTROL,
			 IVSHMEM_CONTROL_ONE_SHOT, 1);
}
