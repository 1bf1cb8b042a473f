/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory that the cell shares. The cell can change it at any moment. */
#ifndef DEVICE_MEMORY_H
#define DEVICE_MEMORY_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

void memory_map(int fd, uint64_t address, uint64_t size);
/* Ends the process unless all of it is in one region. `what` is for the complaint. */
void *memory_at(uint64_t address, uint64_t size, const char *what);

/* The barrier keeps the compiler from reading the original in place of the copy. */
static inline void copy_once(void *to, const void *shared, size_t size)
{
	memcpy(to, shared, size);
	__asm__ volatile("" : : "r"(to) : "memory");
}

#endif
