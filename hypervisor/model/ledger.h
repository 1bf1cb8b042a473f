/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ledger: who owns, and who shares, every address, port, CPU, interrupt, DMA stream and way.
 *
 * All kinds of resource lie in one space of keys. The entries are sorted and cover it without gaps:
 * each reaches up to the key of the next, and a sentinel ends the list.
 */
#ifndef MODEL_LEDGER_H
#define MODEL_LEDGER_H

#include <jailhouse/request.h>

#include "model/base.h"

#define LEDGER_CAPACITY 2048
#define KEY_SPACE_SHIFT 56

/* An owner is a cell ID or one of these. */
#define OWNER_ROOT	 JAILHOUSE_ROOT_CELL
#define OWNER_SPARE	 0xfd /* a CPU that its sharers take turns on */
#define OWNER_HYPERVISOR 0xfe
#define OWNER_NOBODY	 0xff

/* Facts about the machine. */
#define MARK_RAM	  BIT(0)
#define MARK_LINUX	  BIT(1) /* RAM that Linux allocates from */
#define MARK_IRQCHIP	  BIT(2)
#define MARK_ROOT_LISTED  BIT(3) /* in root's config, so it returns there */
#define MARK_ROOT_SUBPAGE BIT(4) /* as a sub-page region */
#define MARK_LEARNED	  BIT(5) /* not in root's config, but treated so since root has used it */
#define MARK_COLORED	  BIT(6) /* nobody owns it, and each sharer has the pages of its colours */
#define MARK_POOLED	  BIT(7) /* nobody owns it, and each sharer has some of its pages */
#define MARK_IOMMU	  BIT(15)
#define MARK_SHADOWED	  BIT(16) /* root's CPUs find limits.shadow here */
#define MARK_GUARDED	  BIT(18) /* a port that only root may have */
#define MARK_CPU_PAGE	  BIT(19) /* one of limits.cpu_pages */
#define MARK_FIRMWARE	  BIT(20) /* the board's, which only the monitor must keep cells from */
/* How the owner uses it. These go when it changes hands. */
#define MARK_CACHED   BIT(8) /* as memory, so it is cleaned out of the caches between runs */
#define MARK_SCRUB    BIT(9) /* and may write to it, so it is zeroed at the end */
#define MARK_LOADABLE BIT(10)
#define MARK_LENT     BIT(11) /* root may load it now */
#define MARK_SERVED   BIT(12) /* root has access, for virtio */
#define MARK_SNAPSHOT BIT(13) /* kept for it, and in none of its regions */
#define MARK_PAIRED   BIT(14) /* its partner lists it too */
#define MARK_FUNCTION BIT(17) /* the configuration space or the stream of a PCI device */
#define MARKS_OF_OWNER                                                                        \
	(MARK_CACHED | MARK_SCRUB | MARK_LOADABLE | MARK_LENT | MARK_SERVED | MARK_SNAPSHOT | \
	 MARK_PAIRED | MARK_FUNCTION)

struct holding {
	u64 key;
	u64 sharers;	/* one bit per cell ID */
	u32 root_flags; /* JAILHOUSE_MEM_* of root's region here */
	u32 marks : 24;
	u32 owner : 8;
};

struct ledger {
	u32 count;			 /* including the sentinel */
	bool overflowed;		 /* an edit found no room, so this ledger is of no use */
	u64 colors[JAILHOUSE_MAX_CELLS]; /* each cell's pattern, or 0 */
	struct holding entries[LEDGER_CAPACITY];
};

/* Keys, both included. */
struct span {
	u64 first;
	u64 last;
};

static inline u64 key_of(enum jailhouse_space space, u64 value)
{
	return (u64)space << KEY_SPACE_SHIFT | value;
}

static inline u64 key_value(u64 key)
{
	return key & (BIT(KEY_SPACE_SHIFT) - 1);
}

static inline struct span span_of(enum jailhouse_space space, u64 first, u64 count)
{
	return (struct span){ key_of(space, first), key_of(space, first + count - 1) };
}

static inline struct span span_of_space(enum jailhouse_space space)
{
	return span_of(space, 0, BIT(KEY_SPACE_SHIFT));
}

#define SPAN_ALL ((struct span){ 0, ~1ULL })

static inline u64 holding_last(const struct holding *holding)
{
	return holding[1].key - 1;
}

static inline bool is_nonroot_cell(u32 owner)
{
	return owner != OWNER_ROOT && owner < JAILHOUSE_MAX_CELLS;
}

static inline bool holding_is_open_to(const struct holding *holding, u32 cell)
{
	return holding->owner == cell || (holding->sharers & BIT(cell));
}

/* Visits the entries that overlap a span. The first and the last may reach beyond it. */
#define ledger_for_each(entry, ledger, span)                                  \
	for (const struct holding *entry = ledger_find(ledger, (span).first); \
	     entry->key <= (span).last; entry++)

/* Visits, to change them, entries that cover exactly the span. Call ledger_merge() when done. */
#define ledger_edit_each(entry, ledger, span) \
	for (struct holding *entry = ledger_cut(ledger, span); entry->key <= (span).last; entry++)

/* Nobody owns anything. */
void ledger_init(struct ledger *ledger);
void ledger_copy(struct ledger *to, const struct ledger *from);
const struct holding *ledger_find(const struct ledger *ledger, u64 key);
/* Returns the span's first entry or, if the ledger overflows, the sentinel. */
struct holding *ledger_cut(struct ledger *ledger, struct span span);
/* Joins neighbours that say the same, so that equal ownership has one form. */
void ledger_merge(struct ledger *ledger);
bool holdings_agree(const struct holding *a, const struct holding *b);

#endif
