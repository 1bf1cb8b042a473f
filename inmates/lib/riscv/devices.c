// SPDX-License-Identifier: BSD-2-Clause
/* Where the portable drivers find their devices and interrupts. */
#include "../ecam-only.h"
#include "port.h"

/* The identities between the sources' and that of IPIs. */
const struct jailhouse_comm_msi *pci_messages(void)
{
	static struct jailhouse_comm_msi messages;
	unsigned int first = comm_region->riscv.num_sources + 1;

	if (first < comm_region->riscv.num_ids)
		messages = (struct jailhouse_comm_msi){ (unsigned long)file_of(all_harts()), first,
							comm_region->riscv.num_ids - first };
	return &messages;
}

u64 msi_address(void)
{
	return (unsigned long)file_of(this_hart());
}

unsigned int ivshmem_irq(u16 bdf)
{
	return comm_region->vpci_irq_base + bdf / 8 % 4;
}

/* The source, and for an APLIC the trigger. */
int tree_irq(const u32 *cells, unsigned int count)
{
	return count && count <= 2 && cells[0] <= comm_region->riscv.num_sources ? (int)cells[0]
										 : -1;
}
