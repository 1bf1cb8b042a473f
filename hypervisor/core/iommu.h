/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the core asks of an IOMMU's driver. It makes one call at a time.
 *
 * A stream is what the IOMMU tells devices apart by. Where there are several units, one ID names
 * the streams of that number on all of them. The page tables have the port's format, for addresses
 * of limits.dma_bits. arch_setup() finds the units, and sets that and limits.num_streams.
 */
#ifndef CORE_IOMMU_H
#define CORE_IOMMU_H

#include "core/arch.h"

struct iommu_domain {
	u32 id;
	pa_t table;
	bool is_muted; /* what is blocked is not reported */
};

struct iommu_fault {
	u32 stream;
	enum jailhouse_access access;
	u64 address;
};

/* Puts every stream into root's domain, and out again. No access of a device is lost by either. */
bool iommu_start(const struct iommu_domain *root, struct jailhouse_diag *why);
void iommu_stop(void);

/* Allocates what attaching the stream takes. */
bool iommu_prepare(u32 stream, struct jailhouse_diag *why);
/* Frees that, as far as the streams that share it are root's and none of them is listed. */
void iommu_tidy(u32 stream, bool (*is_listed)(u32 first, u32 count));

/* NULL blocks the stream. Accesses that the former domain has let through are complete afterwards.
 */
void iommu_attach(u32 stream, const struct iommu_domain *domain);
/* As arch_flush_tlb(). */
void iommu_flush(const struct iommu_domain *domain);

/* Takes the oldest report, if there is one. At most this many wait in each unit. */
#define IOMMU_MAX_FAULTS 128
bool iommu_next_fault(struct iommu_fault *fault);

#endif
