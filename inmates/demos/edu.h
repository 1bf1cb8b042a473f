/* SPDX-License-Identifier: BSD-2-Clause */
/* QEMU's "edu" PCI device, which copies between memory and a buffer of its own. */
#ifndef EDU_H
#define EDU_H

#include <inmate.h>

#define EDU_VENDOR 0x1234
#define EDU_DEVICE 0x11e8

#define EDU_IRQ_STATUS	0x24
#define EDU_IRQ_RAISE	0x60
#define EDU_IRQ_ACK	0x64
#define EDU_SOURCE	0x80
#define EDU_DESTINATION 0x88
#define EDU_COUNT	0x90
#define EDU_COMMAND	0x98

#define EDU_RUN	      0x1
#define EDU_TO_MEMORY 0x2
#define EDU_THEN_IRQ  0x4

#define EDU_BUFFER 0x40000

struct edu {
	u16 bdf;
	u8 *registers;
};

/* Returns false if the cell has none, or its partner has it now. */
static inline bool edu_open(struct edu *edu)
{
	int bdf = pci_find_device(EDU_VENDOR, EDU_DEVICE, 0);

	if (bdf < 0)
		return false;
	*edu = (struct edu){ bdf, pci_bar_address(bdf, 0) };
	map_range(edu->registers, PAGE_SIZE, MAP_UNCACHED);
	pci_write_config(bdf, PCI_CFG_COMMAND, PCI_CMD_MEM | PCI_CMD_MASTER, 2);
	return true;
}

static inline void edu_start(const struct edu *edu, u64 address, u64 size, u32 flags)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	mmio_write64(edu->registers + EDU_SOURCE, flags & EDU_TO_MEMORY ? EDU_BUFFER : address);
	mmio_write64(edu->registers + EDU_DESTINATION,
		     flags & EDU_TO_MEMORY ? address : EDU_BUFFER);
	mmio_write64(edu->registers + EDU_COUNT, size);
	mmio_write64(edu->registers + EDU_COMMAND, EDU_RUN | flags);
}

static inline bool edu_is_busy(const struct edu *edu)
{
	return mmio_read64(edu->registers + EDU_COMMAND) & EDU_RUN;
}

static inline void edu_acknowledge(const struct edu *edu)
{
	mmio_write32(edu->registers + EDU_IRQ_ACK, mmio_read32(edu->registers + EDU_IRQ_STATUS));
}

#endif
