/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cell's DMA streams. They lead into its memory while it runs, and nowhere otherwise.
 *
 * What the IOMMU blocks raises no interrupt: root asks for it now and then. So a storm costs no CPU
 * more than one bounded look.
 */
#ifndef CORE_DMA_H
#define CORE_DMA_H

#include "core/iommu.h"
#include "core/sync.h"

struct dma {
	u64 *table; /* NULL if the cell has no streams */
	struct iommu_domain domain;
	u64 owned; /* a bit for each of its stream_ids; its partner has the others */
	bool is_open;

	u64 num_blocked;
	u32 burst; /* in this look */
	bool is_logged;
	deadline_t next_record;
	deadline_t muted_until;
};

#define cell_has_dma(cell) (HAS_IOMMU && (cell)->dma.table)

/* For root, as the last step of setup and the first of leaving. */
bool dma_start(struct cell *root, struct jailhouse_diag *why);
void dma_stop(void);

void dma_flush(const struct cell *cell);

/* Counts and records what has been blocked. On a CPU of root's, or with hypervisor.lock. */
void dma_collect_faults(void);

#endif
