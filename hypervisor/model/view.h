/* SPDX-License-Identifier: GPL-2.0-only */
/* What a cell finds at each guest-physical address, according to a ledger. */
#ifndef MODEL_VIEW_H
#define MODEL_VIEW_H

#include "model/config.h"
#include "model/ledger.h"

/* Flags of an extent, beside the JAILHOUSE_MEM_* of its region. */
#define EXTENT_PRESENT BIT(32)
#define EXTENT_SUBPAGE BIT(33) /* never mapped: each access traps and is checked */
#define EXTENT_LATENT  BIT(34) /* absent, but must be able to come without allocation */
#define EXTENT_DIVIDED BIT(35) /* in the smallest blocks, so that each can go on its own */

struct view {
	const struct ledger *ledger;
	const struct config *config;
	u32 id;
	pa_t comm_page;
	bool is_for_dma; /* of the cell's devices, not of its CPUs */
};

/* A run of addresses with the same flags and, if present, contiguous backing. */
struct extent {
	pa_t pa;
	u64 size;
	u64 flags;
	u64 origin; /* the guest-physical address that alignment counts from */
};

/* The extent from an address on. Where a cell's regions overlap, the later one counts. */
struct extent view_at(const struct view *view, gpa_t address);

/* The same for a whole page, which is present only if a page table can map it. */
struct extent view_page(const struct view *view, gpa_t page);

/* The region that an image goes to, if it can be loaded there whole. For non-root cells. */
bool view_locate(const struct view *view, gpa_t address, u64 size, u32 *item,
		 struct jailhouse_diag *why);

static inline bool extent_has(struct extent extent, u64 flags)
{
	return (extent.flags & (flags | EXTENT_PRESENT)) == (flags | EXTENT_PRESENT);
}

#endif
