// SPDX-License-Identifier: BSD-2-Clause
/* The numbers that stand for objects. One is not used again until eight million later. */
#include "kernel.h"

struct slot slots[MAX_OBJECTS];

bool object_exists(rt_handle handle)
{
	const struct slot *slot = &slots[(unsigned int)handle % MAX_OBJECTS];

	return slot->kind && slot->handle == handle;
}

void *object_create(enum kind kind, size_t size, rt_handle *handle)
{
	void *object = memset(block_take(size), 0, size);

	{
		LOCKED;

		for (struct slot *slot = slots; slot < slots + MAX_OBJECTS; slot++) {
			if (slot->kind)
				continue;
			u32 life = slot->handle / MAX_OBJECTS % (__INT_MAX__ / MAX_OBJECTS) + 1;

			*handle = life * MAX_OBJECTS + (slot - slots);
			*slot = (struct slot){ *handle, kind, object };
			return object;
		}
	}
	block_give_back(object);
	*handle = REFUSE(ENOMEM, "there are %u objects, and no more fit; destroy some\n",
			 MAX_OBJECTS);
	return NULL;
}

void object_destroy(rt_handle handle)
{
	struct slot *slot = &slots[handle % MAX_OBJECTS];
	LOCKED;

	slot->kind = 0;
	block_give_back(slot->object);
}
