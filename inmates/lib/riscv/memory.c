// SPDX-License-Identifier: BSD-2-Clause
/* There is no translation, and the platform decides what is cached. */
#include "port.h"

void map_range(void *start, unsigned long size, enum map_type type)
{
	(void)start, (void)size, (void)type;
}

void cache_flush(const void *start, unsigned long size)
{
	unsigned long block = comm_region->riscv.cache_block, end = (unsigned long)start + size;

	memory_barrier();
	for (unsigned long at = (unsigned long)start & -block; block && at < end; at += block)
		__asm__ volatile(".insn i 0x0f, 2, x0, %0, 2"
				 :
				 : "r"(at)
				 : "memory"); /* cbo.flush */
	memory_barrier();
}
