// SPDX-License-Identifier: BSD-2-Clause
/* Finds a device in the flattened tree (Devicetree Specification, chapter 5) of the window. */
#include "virtio-device.h"

#define TREE_MAGIC    0xd00dfeed
#define MAX_TREE_SIZE (4 * PAGE_SIZE)
#define DEVICE_DEPTH  2

enum {
	AT_MAGIC = 0,
	AT_SIZE = 4,
	AT_STRUCTURE = 8,
	AT_STRINGS = 12,
	TREE_HEADER_SIZE = 40
};
enum {
	BEGIN_NODE = 1,
	END_NODE,
	PROPERTY,
	NOP,
	END = 9
};

struct tree {
	const u8 *bytes;
	u64 size, strings;
	bool is_bad;
};

struct node {
	bool is_device;
	u64 header, area, area_size, doorbell;
	int irq;
};

static const struct jailhouse_comm_window *window(void)
{
	return (void *)((u8 *)comm_region + JAILHOUSE_COMM_WINDOW_OFFSET);
}

static u8 byte_at(struct tree *tree, u64 offset)
{
	if (offset < tree->size)
		return read_once(tree->bytes[offset]);
	tree->is_bad = true;
	return 0;
}

static u64 number_at(struct tree *tree, u64 offset, unsigned int size)
{
	u64 number = 0;

	while (size--)
		number = number << 8 | byte_at(tree, offset++);
	return number;
}

static bool text_is(struct tree *tree, u64 offset, const char *text)
{
	for (; byte_at(tree, offset++) == *text; text++)
		if (!*text)
			return true;
	return false;
}

static void read_property(struct tree *tree, u64 name, u64 value, u32 size, struct node *node)
{
	if (text_is(tree, name, "compatible")) {
		node->is_device = text_is(tree, value, "cellblock,virtio");
	} else if (text_is(tree, name, "reg") && size == 32) {
		node->header = number_at(tree, value, 8);
		node->area = number_at(tree, value + 16, 8);
		node->area_size = number_at(tree, value + 24, 8);
	} else if (text_is(tree, name, "doorbell") && size == 8) {
		node->doorbell = number_at(tree, value, 8);
	} else if (text_is(tree, name, "interrupts") && size <= 4 * TREE_MAX_IRQ_CELLS) {
		u32 cells[TREE_MAX_IRQ_CELLS];

		for (unsigned int n = 0; n < size / 4; n++)
			cells[n] = number_at(tree, value + 4 * n, 4);
		node->irq = tree_irq(cells, size / 4);
		tree->is_bad |= node->irq < 0;
	}
}

static bool is_in_window(u64 address, u64 size)
{
	u64 offset = address - window()->address;

	return address % 16 == 0 && offset <= window()->size && size <= window()->size - offset;
}

static bool is_doorbell(u64 address)
{
	bool is_own_ram = address >= (unsigned long)image_start && address < heap_pos;

	return address % JAILHOUSE_VIRTIO_SLOT_SIZE == JAILHOUSE_VIRTIO_NOTIFY && !is_own_ram &&
	       !(address >> 48) && !is_in_window(address, 0);
}

static bool is_sound(const struct node *node)
{
	return is_in_window(node->header, sizeof(struct jailhouse_virtio_header)) &&
	       is_in_window(node->area, node->area_size) && node->area_size >= VIRTIO_LEAST_AREA &&
	       (!node->doorbell || is_doorbell(node->doorbell));
}

/* Goes on from *at. Returns false at the end, also if the tree is bad. */
static bool next_device(struct tree *tree, u64 *at, unsigned int *depth, struct node *node)
{
	*node = (struct node){ 0 };
	while (!tree->is_bad) {
		u32 token = number_at(tree, *at, 4), size;

		*at += 4;
		switch (token) {
		case BEGIN_NODE:
			while (byte_at(tree, (*at)++))
				;
			if (++*depth == DEVICE_DEPTH)
				*node = (struct node){ 0 };
			break;
		case END_NODE:
			if ((*depth)-- == DEVICE_DEPTH && node->is_device)
				return !(tree->is_bad |= !is_sound(node));
			break;
		case PROPERTY:
			size = number_at(tree, *at, 4);
			if (*depth == DEVICE_DEPTH)
				read_property(tree, tree->strings + number_at(tree, *at + 4, 4),
					      *at + 8, size, node);
			*at += 8 + (u64)size;
			break;
		case NOP:
			break;
		default:
			tree->is_bad |= token != END;
			return false;
		}
		*at = align_up(*at, 4);
	}
	return false;
}

static void map_window(void)
{
	static bool is_mapped;

	if (!read_acquire(is_mapped))
		map_range((void *)window()->address, window()->size, MAP_CACHED);
	write_release(is_mapped, true);
}

int virtio_find(u32 type, unsigned int index, struct virtio_place *place)
{
	if (!hypervisor_present || window()->size < TREE_HEADER_SIZE)
		return -ENODEV;
	map_window();

	struct tree tree = { .bytes = (u8 *)window()->address,
			     .size = smaller(window()->size, MAX_TREE_SIZE) };
	u64 at = number_at(&tree, AT_STRUCTURE, 4);
	unsigned int depth = 0;
	struct node node;

	tree.is_bad = number_at(&tree, AT_MAGIC, 4) != TREE_MAGIC;
	tree.strings = number_at(&tree, AT_STRINGS, 4);
	tree.size = smaller(tree.size, number_at(&tree, AT_SIZE, 4));
	while (next_device(&tree, &at, &depth, &node)) {
		struct jailhouse_virtio_header *header = (void *)node.header;
		u32 found = read_acquire(header->offer.type);

		if (!found)
			return -ETIMEDOUT;
		if (found != type || index--)
			continue;
		*place = (struct virtio_place){ header, (u8 *)node.area, node.area_size,
						(void *)node.doorbell, node.irq };
		if (place->doorbell)
			map_range(place->doorbell, sizeof(u32), MAP_UNCACHED);
		return 0;
	}
	return tree.is_bad ? -ETIMEDOUT : -ENODEV;
}
