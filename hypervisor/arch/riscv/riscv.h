/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this port share, apart from the interrupt controllers'. */
#ifndef RISCV_RISCV_H
#define RISCV_RISCV_H

#include "core/hypervisor.h"

enum {
	A0 = 10,
	A1,
	A2,
	A6 = 16,
	A7
};

/* In assembly */
extern const u8 plic_vector[], aia_vector[], guard_vector[];
/* Goes on at self->arch.pc in HS-mode, with that satp. */
__attribute__((noreturn)) void return_natively(struct cpu *self, u64 satp);
/* Under a guard, each gives up after one instruction if the hart lacks those registers. */
void scrub_fp(void);
void scrub_vectors(void);

/* Called from assembly. */
void riscv_setup(struct cpu *self, u64 satp);
void riscv_join(struct cpu *self, u64 satp);
void riscv_trap(struct cpu *self, u64 cause);
void riscv_interrupt(struct cpu *self, u64 cause);

static inline u64 bits(u64 value, u32 high, u32 low)
{
	return value << (63 - high) >> (63 - high + low);
}

/* During setup, only its guard is of use. */
static inline struct cpu *this_cpu(void)
{
	struct cpu *self;

	__asm__("mv %0, tp" : "=r"(self));
	return self;
}

static inline void set_register(struct cpu *self, u32 n, u64 value)
{
	self->arch.x[n] = n ? value : 0;
}

/* memory.c */

/* In between, an instruction that traps is skipped. The second returns whether none did. */
void guard_begin(void);
bool guard_end(void);
u64 hgatp_for(pa_t table);
/* Reads the instruction that the guest is at. */
bool guest_fetch(const struct cpu *self, u32 *instruction);
/* At a guest-physical address, with the guest's rights. */
bool guest_copy(gpa_t address, u8 *bytes, u64 size, bool to_guest);

/* hart.c */

void hart_post(struct cpu *cpu, u32 mail);
/* Sets up what a cell's guest may do, and its translation. */
void hart_admit(struct cpu *self);
/* As a hart starts, or comes back from a suspend that has lost its state. */
void hart_enter_at(struct cpu *self, gpa_t entry, u64 context);

/* timer.c */

void timer_join(struct cpu *self);
void timer_leave(struct cpu *self);
void timer_set_for_guest(struct cpu *self, u64 deadline);
/* After a timer interrupt. Returns whether the alarm has rung. */
bool timer_expire(struct cpu *self);

/* sbi.c */

void sbi_call(struct cpu *self);

/* iommu.c. For an entry of iommu_units. */
bool iommu_setup(struct platform *platform, u32 item, struct jailhouse_diag *why);

#endif
