/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Without a second translation, a few entries of RISC-V's PMP decide what a CPU can reach. The
 * first that matches counts, and what none matches is refused. A cell's list what it has. Root's
 * list what it has not, and end with one that allows the rest.
 *
 * Only a new cell or a donation can make a fence longer, so nothing else has to check.
 */
#ifndef MODEL_FENCE_H
#define MODEL_FENCE_H

#include "model/plan.h"
#include "model/view.h"

#define MAX_FENCE_ENTRIES 16

/* An entry's byte of pmpcfg. With neither of the last two, it only begins the next one's range. */
#define FENCE_READ    0x01
#define FENCE_WRITE   0x02
#define FENCE_EXECUTE 0x04
#define FENCE_ALL     0x07
#define FENCE_TOP     0x08
#define FENCE_ALIGNED 0x18

#define EVERYTHING ((struct range){ 0, BIT(KEY_SPACE_SHIFT) })

struct fence {
	u64 addresses[MAX_FENCE_ENTRIES]; /* as pmpaddr has them */
	u8 kinds[MAX_FENCE_ENTRIES];
	u32 count;
};

/* Then entry 0 is left for each CPU's own context at the PLIC: no interrupt of it is emulated. */
bool fence_opens_context(const struct view *view);

bool fence_plan(struct fence *fence, const struct view *view, const struct platform *platform,
		struct jailhouse_diag *why);

/* Sets an entry to a range whose size is a power of two, and divides its start. */
void fence_set_aligned(struct fence *fence, u32 entry, struct range range, u8 rights);

u8 fence_rights_at(const struct fence *fence, u64 address);

#endif
