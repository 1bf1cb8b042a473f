/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Cells with JAILHOUSE_CELL_DIRECT_IRQ, which use the GICv3's physical CPU interface.
 *
 * All of an interrupt's state is in the hardware then, and the physical SGIs are the cell's. No
 * interrupt enters EL2. So a running CPU is recalled by taking the cell's memory away for a moment,
 * and one that sleeps is woken by the maintenance PPI, which has no other use here. Only that has
 * priority 0.
 */
#ifndef ARM64_DIRECT_H
#define ARM64_DIRECT_H

#include "core/hypervisor.h"

#ifdef CONFIG_NO_DIRECT_IRQ
#define HAS_DIRECT_IRQ false
#else
#define HAS_DIRECT_IRQ true
#endif

/* The second most urgent priority, even where the normal world has only four bits. */
#define DIRECT_TOP_PRIORITY 0x10

static inline bool cell_is_direct(const struct cell *cell)
{
	return HAS_DIRECT_IRQ && cell_has_flag(cell, JAILHOUSE_CELL_DIRECT_IRQ);
}

static inline bool cpu_is_direct(const struct cpu *cpu)
{
	return HAS_DIRECT_IRQ && cpu->arch.direct;
}

/* It has to deactivate with a write that we can check. */
static inline bool cell_must_split_eoi(const struct cell *cell)
{
	return cell_is_direct(cell) && !cell_has_flag(cell, JAILHOUSE_CELL_TRUSTED_EOI);
}

extern const u8 direct_vectors[];

void direct_setup(void);
/* Both are for a CPU of a direct cell. Joining leaves the CPU interface as Linux has it. */
void direct_join(struct cpu *self);
void direct_reset(struct cpu *self);

/* After arch_cpu_stop(), for a CPU that is or was direct: first by anyone, then by itself. */
void direct_stop(struct cpu *cpu);
void direct_finish_stop(struct cpu *self);

void direct_recall(struct cell *cell, bool begin);
void direct_wake(struct cpu *cpu);
void direct_forget_wake(struct cpu *cpu);
/* Sleeps until the guest can take an interrupt, or until direct_wake(), whatever it has masked. */
void direct_sleep(void);

/* Emulates the register if it is the CPU interface's. Returns false if the guest cannot go on. */
bool direct_sysreg(struct cpu *self, u64 name, bool is_write, u64 *value);

/* Called from assembly. */
void direct_foreign_deactivation(struct cpu *self, u32 irq);

#endif
