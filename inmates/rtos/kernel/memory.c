// SPDX-License-Identifier: BSD-2-Clause
/* Blocks of the library's heap. One that is given back serves the next of its size class. */
#include "kernel.h"

#define LEAST_BLOCK 64

/* It lies right before its block. */
struct header {
	struct header *next;
	size_t class;
};

static struct header *free_blocks[4 * 64];

/* Four sizes between one power of two and the next. */
static size_t class_of(size_t *size)
{
	size_t step = LEAST_BLOCK / 4, class = 0;

	for (; *size > 8 * step; step *= 2)
		class += 4;
	*size = align_up(*size < LEAST_BLOCK ? LEAST_BLOCK : *size, step);
	return class + *size / step - 4;
}

void *block_take(size_t size)
{
	size_t class = class_of(&size),
	       align = size < PAGE_SIZE ? sizeof(struct header) : PAGE_SIZE;
	struct header *header;

	{
		LOCKED;

		if ((header = free_blocks[class])) {
			free_blocks[class] = header->next;
			return header + 1;
		}
	}

	u8 *start = alloc(align + size, align);

	for (u8 *page = start; page < start + align + size; page += PAGE_SIZE)
		map_range(page, PAGE_SIZE, MAP_CACHED);
	header = (struct header *)(start + align) - 1;
	header->class = class;
	return header + 1;
}

size_t block_cost(size_t size)
{
	size_t class = class_of(&size);

	return free_blocks[class] ? 0 : size;
}

void block_give_back(void *block)
{
	LOCKED;

	if (block) {
		struct header *header = (struct header *)block - 1;

		header->next = free_blocks[header->class];
		free_blocks[header->class] = header;
	}
}
