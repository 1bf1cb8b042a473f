/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ownership rules once more, as plainly as possible and without the model's code: no ledger,
 * only the configs of the board and of the cells, which are searched for every question.
 */
#ifndef TESTS_REFERENCE_H
#define TESTS_REFERENCE_H

#include "board.h"

#define MAX_CUTS 512

struct reference_cell {
	bool exists;
	bool lent;
	struct spec spec;
};

/* By ID. Root's entry is unused: its config is the board's. */
extern struct reference_cell reference[NUM_CPUS];

struct reference_byte {
	u32 owner;
	u64 sharers;
	bool is_colored; /* in the range of a coloured region, whose cell is among the sharers */
	u32 user;	 /* the owner, or the cell that has this page by its colour */
	bool is_ram;
	bool is_linux;
	bool is_lent;
	bool is_scrubbed;
	u64 root_flags;
	bool root_subpage;
};

/* Where a byte of a region is, and the last. */
u64 reference_address(const struct spec *spec, const struct jailhouse_memory *region, u64 offset);
u64 reference_last(const struct spec *spec, const struct jailhouse_memory *region);

struct reference_byte reference_byte(u64 pa);
u32 reference_cpu_owner(u32 cpu);
u32 reference_irq_owner(u32 irq);

/* The physical addresses at which reference_byte() may change but for colours, sorted. */
u32 reference_cuts(u64 cuts[MAX_CUTS]);

/* Guest-physical addresses that a cell reaches in one way. */
struct run {
	u64 start;
	u64 end; /* not included */
	u64 pa;
	u64 flags;
	u64 origin;
	bool is_subpage;
	bool is_lent;
};

u32 reference_runs(u32 id, struct run runs[MAX_CUTS]);

/* The outcome of an access that stays within a page; and where it goes, if it is done. */
int reference_access(u32 id, const struct mmio *access, u64 *pa);

/* The refusal of a well-formed cell, if any. A conflict's first address is in values[2]. */
struct jailhouse_diag reference_verdict(const struct spec *spec);

#endif
