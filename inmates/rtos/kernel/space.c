// SPDX-License-Identifier: BSD-2-Clause
/* Address spaces: the stack, the code and the data in a row, and devices halfway up. */
#include "process.h"

#define ENTRIES	   512
#define LEAF_REACH (ENTRIES * PAGE_SIZE)

bool layout_is_sound(const struct rt_program *layout)
{
	return layout->magic == PROGRAM_MAGIC && layout->end <= MAX_PROGRAM &&
	       !((layout->code | layout->data | layout->end) % PAGE_SIZE) && layout->code &&
	       layout->code < layout->entry && layout->entry < layout->data &&
	       layout->data <= layout->image_end && layout->image_end <= layout->end;
}

/* There are fewer threads than that. */
static bool is_tag_taken[256];

static u64 take_tag(void)
{
	LOCKED;

	for (u64 tag = 1; tag < ARRAY_SIZE(is_tag_taken); tag++)
		if (!is_tag_taken[tag]) {
			is_tag_taken[tag] = true;
			return tag;
		}
	panic("rt: there are too many programs; end some\n");
}

static void map(struct space *space, u64 **unused, u64 offset, u64 address, enum use use)
{
	if (!(offset % LEAF_REACH)) {
		space->directory[offset / LEAF_REACH] = port_table_entry(*unused);
		*unused += ENTRIES;
	}
	(*unused - ENTRIES)[offset % LEAF_REACH / PAGE_SIZE] = port_page_entry(address, use);
}

void space_create(struct space *space, const struct rt_program *layout,
		  const struct rt_grants *grants)
{
	size_t tables = PORT_TABLES + 1 + align_up(layout->end, LEAF_REACH) / LEAF_REACH;

	for (unsigned int n = 0; n < RT_MAX_DEVICES; n++)
		tables += !!grants->devices[n].size;
	*space = (struct space){ *layout, .memory = block_take(layout->end), .tag = take_tag() };
	space->tables = memset(block_take(tables * PAGE_SIZE), 0, tables * PAGE_SIZE);
	space->directory = space->tables + PORT_TABLES * ENTRIES;

	u64 *unused = space->directory + ENTRIES;

	for (u64 at = 0; at < layout->end; at += PAGE_SIZE)
		map(space, &unused, at, (u64)space->memory + at,
		    at >= layout->code && at < layout->data ? USE_CODE : USE_DATA);
	for (unsigned int n = 0; n < RT_MAX_DEVICES; n++)
		for (u64 at = 0; at < grants->devices[n].size; at += PAGE_SIZE)
			map(space, &unused, (u64)RT_DEVICE(n) - RT_PROGRAM_BASE + at,
			    grants->devices[n].address + at, USE_DEVICE);
	port_init_space(space);
}

void space_destroy(struct space *space)
{
	LOCKED;

	port_forget_space(space);
	is_tag_taken[space->tag] = false;
	block_give_back(space->tables);
	block_give_back(space->memory);
}

void *space_reach(const struct space *space, u64 address, u64 size, bool writes)
{
	const struct rt_program *layout = &space->layout;
	u64 offset = address - RT_PROGRAM_BASE;

	if (offset > layout->end || size > layout->end - offset ||
	    (writes && offset < layout->data && offset + size > layout->code))
		return NULL;
	return space->memory + offset;
}
