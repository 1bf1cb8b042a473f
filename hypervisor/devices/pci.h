/* SPDX-License-Identifier: GPL-2.0-only */
/* PCI configuration space as a cell sees it. */
#ifndef DEVICES_PCI_H
#define DEVICES_PCI_H

#include "core/hypervisor.h"

/* Indexes of 32-bit words. */
enum pci_word {
	PCI_IDS,
	PCI_COMMAND,
	PCI_CLASS,
	PCI_TYPE,
	PCI_BAR0 = 0x10 / 4,
	PCI_BAR1,
	PCI_SUBSYSTEM_IDS = 0x2c / 4,
	PCI_ROM = 0x30 / 4,
	PCI_FIRST_CAPABILITY = 0x34 / 4,
	PCI_INTERRUPT = 0x3c / 4,
	PCI_WORDS = 0x80 / 4,
};

#define PCI_HEADER_SIZE 0x40
#define PCI_NUM_BARS	6

#define PCI_COMMAND_MEMORY   BIT(1)
#define PCI_COMMAND_MASTER   BIT(2)
#define PCI_COMMAND_SERR     BIT(8)
#define PCI_COMMAND_NO_INTX  BIT(10)
#define PCI_HAS_CAPABILITIES BIT(20)

struct pci_space {
	u32 value[PCI_WORDS];
	u32 writable[PCI_WORDS];
};

int pci_absent_access(struct mmio *access);
/* For a register that exists only in the hypervisor. */
int pci_word_access(struct mmio *access, u64 offset, u32 *word, u32 writable);

/* The bits of its word that an access covers. */
static inline u32 pci_lanes(const struct mmio *access, u64 offset)
{
	return (BIT(8 * access->size) - 1) << offset % 4 * 8;
}

/* Whether a write to the header is allowed. Some of those have no effect. */
bool pci_header_takes(const struct mmio *access, u64 offset);
/* For an emulated function. */
int pci_space_access(struct pci_space *space, struct mmio *access, u64 offset);

/* Returns false if the system's configuration space does not reach that far. */
bool pci_register(struct cell *cell, u16 bdf, mmio_handler_t *handler, void *context);

#endif
