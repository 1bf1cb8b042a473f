// SPDX-License-Identifier: BSD-2-Clause
/* Where the portable drivers find their devices and interrupts. */
#include <gic.h>
#include "../ecam-only.h"
#include "port.h"

const struct jailhouse_comm_msi *pci_messages(void)
{
	return (void *)((u8 *)comm_region + JAILHOUSE_COMM_MSI_OFFSET);
}

u64 msi_address(void)
{
	return pci_messages()->address;
}

unsigned int ivshmem_irq(u16 bdf)
{
	return GIC_FIRST_SPI + comm_region->vpci_irq_base + bdf / 8 % 4;
}

/* The kind, the SPI's number and the trigger. */
int tree_irq(const u32 *cells, unsigned int count)
{
	if (count != 3 || cells[1] >= GIC_FIRST_SPECIAL - GIC_FIRST_SPI)
		return -1;
	return GIC_FIRST_SPI + cells[1];
}
