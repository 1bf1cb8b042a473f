/* SPDX-License-Identifier: BSD-2-Clause */
/* What the library's portable parts, its ports and its platforms ask of each other. */
#ifndef INMATE_INTERNAL_H
#define INMATE_INTERNAL_H

#include <inmate.h>

static inline unsigned long align_up(unsigned long value, unsigned long align)
{
	return (value + align - 1) / align * align;
}

/* The port calls this on the first CPU, once paging is on. */
NORETURN void inmate_start(void);

/* The platform is a cell, or a board with no hypervisor. After this, comm_region can be read. */
void platform_init(void);
/* Called when the program has ended, well or not. It may return. */
void platform_exit(void);

/* Marks the cell as failed, and tells root where: `syndrome` is an exception's, or 0. */
NORETURN void inmate_fail(unsigned long pc, unsigned long syndrome);

extern char image_start[];

/* Guards heap_pos and the page tables, and masks interrupts. It needs paging on. */
unsigned long memory_lock(void);
void memory_unlock(unsigned long flags);
void *alloc_locked(unsigned long size, unsigned long align);

/* The port's way to the registers that ECAM does not reach, of so many functions. */
extern const unsigned int pci_port_functions;
u32 pci_port_read(u16 bdf, unsigned int address, unsigned int size);
void pci_port_write(u16 bdf, unsigned int address, u32 value, unsigned int size);

/* Where a message for the calling CPU is sent. */
u64 msi_address(void);

/* The interrupt of an ivshmem device, and where there is room for the BARs of all. */
unsigned int ivshmem_irq(u16 bdf);
unsigned long ivshmem_bar_space(void);

/* What a device tree's "interrupts" means to virtio_sleep(), or -1 if it is not valid. */
#define TREE_MAX_IRQ_CELLS 3
int tree_irq(const u32 *cells, unsigned int count);

typedef void (*format_sink_t)(char c, void *context);
void format_to_sink(format_sink_t sink, void *context, const char *fmt, va_list args);

void console_init(void);

#endif
