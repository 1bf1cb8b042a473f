/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Cells with JAILHOUSE_CELL_DIRECT_IRQ, which use the GICv3's physical CPU interface.
 *
 * All of an interrupt's state is in the hardware then, and the physical SGIs are the cell's. No IRQ
 * enters EL2. So a running CPU is recalled by taking the cell's memory away for a moment, and one
 * that sleeps is woken by the maintenance PPI, which has no other use here. Only that has priority
 * 0. Where Group 0 is the normal world's and SGIs are filtered, it comes as an FIQ, and so also
 * stops a CPU that runs without memory: one whose vectors fail at stage 1 before any table is
 * walked.
 */
#ifndef ARM64_DIRECT_H
#define ARM64_DIRECT_H

#include "core/hypervisor.h"

#ifdef CONFIG_NO_DIRECT_IRQ
#define HAS_DIRECT_IRQ false
#else
#define HAS_DIRECT_IRQ true
#endif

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
/* The value for the hardware, of a priority that the guest has set. */
u8 direct_priority(u8 wanted);
/* Which of HCR_EL2.IMO and FMO such a cell runs with. */
u64 direct_routing(const struct cell *cell);

/* These are for a CPU of a direct cell. Joining leaves the CPU interface as Linux has it. */
void direct_join(struct cpu *self);
void direct_leave(struct cpu *self);
void direct_reset(struct cpu *self);

/* After arch_cpu_stop(), for a CPU that is or was direct: first by anyone, then by itself. */
void direct_stop(struct cpu *cpu);
void direct_finish_stop(struct cpu *self);

void direct_recall(struct cell *cell, bool begin);
void direct_wake(struct cpu *cpu);
void direct_urge(struct cpu *cpu);
void direct_forget_wake(struct cpu *cpu);
void direct_idle(struct cpu *self);
/*
 * Sleeps until the guest can take an interrupt, or until direct_wake(), whatever it has masked. A
 * guest that suspends its CPU may have disabled the interface, and expects to wake all the same.
 */
void direct_sleep(bool is_suspended);

/* Emulates the register if it is the CPU interface's. Returns false if the guest cannot go on. */
bool direct_sysreg(struct cpu *self, u64 name, bool is_write, u64 *value);

/* Called from assembly. */
void direct_foreign_deactivation(struct cpu *self, u32 irq);

#endif
