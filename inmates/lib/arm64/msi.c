// SPDX-License-Identifier: BSD-2-Clause
/* A cell has no ITS. Only ivshmem has messages, whose data is the INTID of one of the cell's SPIs.
 */
#include <gic.h>

#define MSIX_CONTROL	   2
#define MSIX_TABLE	   4
#define MSIX_BAR_INDEX	   7U
#define MSIX_ENTRY_SIZE	   16
#define MSIX_ENTRY_DATA	   8
#define MSIX_ENTRY_CONTROL 12

void pci_msi_set_vector(u16 bdf, unsigned int vector)
{
	panic("PCI: function 0x%04x cannot send MSI %u on arm64; use INTx\n", bdf, vector);
}

void pci_msix_set_vector(u16 bdf, unsigned int vector, u32 index)
{
	int capability = pci_find_cap(bdf, PCI_CAP_MSIX);

	if (capability < 0)
		panic("PCI: function 0x%04x has no MSI-X\n", bdf);

	u32 table = pci_read_config(bdf, capability + MSIX_TABLE, 4);
	unsigned long bar = pci_read_config(bdf, PCI_CFG_BAR + (table & MSIX_BAR_INDEX) * 4, 4);
	u8 *entry = (u8 *)(bar & ~0xfUL) + (table & ~MSIX_BAR_INDEX) + index * MSIX_ENTRY_SIZE;

	map_range(entry, MSIX_ENTRY_SIZE, MAP_UNCACHED);
	mmio_write32(entry + MSIX_ENTRY_DATA, vector);
	mmio_write32(entry + MSIX_ENTRY_CONTROL, 0);
	pci_write_config(bdf, capability + MSIX_CONTROL, MSIX_CTRL_ENABLE, 2);
}
