/* SPDX-License-Identifier: GPL-2.0-only */
/* What vgic.c, vgic-queue.c and vgic-irq.c share. The queue's entries are list register values. */
#ifndef ARM64_VGIC_H
#define ARM64_VGIC_H

#include "gic-interface.h"

#define LR_STATE  (LR_PENDING | LR_ACTIVE)
#define LR_SOURCE (7ULL << LR_PINTID_SHIFT)

/* Marks on an active entry in the queue. */
#define STAYS_QUEUED   BIT(56) /* it gets no list register, so we see it end */
#define UNACKNOWLEDGED BIT(57) /* a write made it active, so it is not among the nested ones */

static inline u32 lr_irq(u64 lr)
{
	return (u32)lr;
}

/* The bit in the mailbox that an SGI has come from. */
static inline u8 lr_sender(u64 lr)
{
	return BIT((lr & LR_SOURCE) >> LR_PINTID_SHIFT);
}

/* Lower is more urgent: unacknowledged ones last; otherwise by priority, then by INTID. */
static inline u64 urgency(u64 lr)
{
	return lr & (UNACKNOWLEDGED | 0xffULL << LR_PRIORITY_SHIFT | ~0U);
}

static inline bool is_own_ppi(const struct cpu *cpu, u32 irq)
{
	return irq < FIRST_SPI && (cpu->cell->arch.own_ppis & bit_of(irq));
}

static inline u64 dequeue(struct arch_cpu *arch, u64 *entry)
{
	u64 lr = *entry;

	*entry = arch->queue[--arch->queued];
	return lr;
}

static inline u64 lr_for_lpi(u32 lpi)
{
	return LR_PENDING | LR_GROUP1 | (u64)its.priority << LR_PRIORITY_SHIFT | lpi;
}

static inline bool takes_lpis(const struct cpu *self)
{
	return cell_is_root(self->cell) && self->power == CPU_ON &&
	       self->arch.queued < MAX_QUEUED_LPIS;
}

/* vgic-queue.c */
void vgic_enqueue(struct arch_cpu *arch, u64 lr);
void vgic_pend_again(struct cpu *cpu, u32 irq);

/* vgic.c. For the calling CPU, while it is not suspended. */
void vgic_deliver(struct cpu *self, u64 lr);
void vgic_deliver_v2(struct cpu *self, u64 lr);

#endif
