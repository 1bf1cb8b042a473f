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

/* Guards heap_pos and the page tables, and masks interrupts. It needs paging on. */
unsigned long memory_lock(void);
void memory_unlock(unsigned long flags);
void *alloc_locked(unsigned long size, unsigned long align);

typedef void (*format_sink_t)(char c, void *context);
void format_to_sink(format_sink_t sink, void *context, const char *fmt, va_list args);

void console_init(void);

#endif
