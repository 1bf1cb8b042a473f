// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pages that Linux donates for the copy of a cell's images. The first of each piece stays Linux's,
 * as a guard; pages.c says why.
 *
 * Behind an IOMMU a piece is made of whole blocks of its tables. Splitting a block would make
 * Linux's devices fail for a moment on the rest of it.
 */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "internal.h"

#define LARGEST_PIECE  SZ_4M
#define SMALLEST_PIECE (2 * PAGE_SIZE)

struct piece {
	struct piece *next;
	void *start;
	size_t size;
	bool is_of_blocks;
};

static struct piece *donations[JAILHOUSE_MAX_CELLS];

static void free_piece(struct piece *piece)
{
	if (piece->is_of_blocks) {
		jh_pages_return(virt_to_phys(piece->start) + PAGE_SIZE, piece->size - PAGE_SIZE);
	} else {
		jh_pages_reveal(PHYS_PFN(virt_to_phys(piece->start)), piece->size / PAGE_SIZE);
		free_pages_exact(piece->start, piece->size);
	}
	kfree(piece);
}

static struct piece *new_blocks(u64 wanted)
{
	struct piece *piece = kzalloc(sizeof(*piece), GFP_KERNEL);
	u64 size = ALIGN(wanted, JAILHOUSE_RAM_ALIGNMENT), start;

	for (; piece && size; size = ALIGN_DOWN(size / 2, JAILHOUSE_RAM_ALIGNMENT)) {
		if (!jh_pages_take(size, &start)) {
			*piece = (struct piece){ NULL, phys_to_virt(start - PAGE_SIZE),
						 size + PAGE_SIZE, true };
			return piece;
		}
	}
	kfree(piece);
	return NULL;
}

/* Nobody is killed for this. */
static struct piece *new_piece(u64 wanted)
{
	struct piece *piece = kzalloc(sizeof(*piece), GFP_KERNEL);
	size_t size = min_t(u64, PAGE_ALIGN(wanted) + PAGE_SIZE, LARGEST_PIECE);

	for (; piece && size >= SMALLEST_PIECE; size = roundup_pow_of_two(size) / 2) {
		piece->size = size;
		piece->start =
			alloc_pages_exact(size, GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL);
		if (piece->start) {
			jh_pages_hide(PHYS_PFN(virt_to_phys(piece->start)), size / PAGE_SIZE);
			return piece;
		}
	}
	kfree(piece);
	return NULL;
}

/* Behind PMP, each takes entries of root's fence. */
static bool wants_few_pieces(void)
{
	return jh_sysconfig_has_iommu() || jh_sysconfig_is_fenced();
}

int jh_snapshot_donate(u32 id, struct jailhouse_diag *why)
{
	u64 needed = why->values[0], *has = &why->values[1];

	if (!jh_pages_can_spare(PFN_UP(needed - *has)))
		return -ENOMEM;
	while (*has < needed) {
		struct jailhouse_request request = { .op = JAILHOUSE_REQ_DONATE, .cell = id };
		struct piece *piece = (wants_few_pieces() ? new_blocks : new_piece)(needed - *has);
		int err;

		if (!piece)
			return -ENOMEM;
		request.address = virt_to_phys(piece->start) + PAGE_SIZE;
		request.size = piece->size - PAGE_SIZE;
		err = jh_request(&request, NULL, why);
		if (err) {
			free_piece(piece);
			return err;
		}
		*has += request.size;
		piece->next = donations[id];
		donations[id] = piece;
	}
	memset(why, 0, sizeof(*why));
	return 0;
}

void jh_snapshot_reclaim(u32 id)
{
	for (struct piece *piece; (piece = donations[id]);) {
		donations[id] = piece->next;
		free_piece(piece);
	}
}
