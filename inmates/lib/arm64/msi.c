// SPDX-License-Identifier: BSD-2-Clause
/* A cell has no ITS, so its PCI devices interrupt through their INTx lines. */
#include <inmate.h>

void pci_msi_set_vector(u16 bdf, unsigned int vector)
{
	panic("PCI: function 0x%04x cannot send MSI %u on arm64; use INTx\n", bdf, vector);
}

void pci_msix_set_vector(u16 bdf, unsigned int vector, u32 index)
{
	panic("PCI: function 0x%04x cannot send MSI-X %u (entry %u) on arm64; use INTx\n", bdf,
	      vector, index);
}
