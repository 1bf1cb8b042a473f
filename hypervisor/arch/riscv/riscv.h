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

static inline bool has_sstc(void)
{
	return boot_info.flags & JAILHOUSE_BOOT_SSTC;
}

/* setup.c. The pool reaches from behind the system config to that address. */
bool set_up(u64 end);

/* Each mode has its own of these, in its handover.c and hart.c. */

bool mode_setup(struct platform *platform, struct jailhouse_diag *why);
bool mode_cpu_setup(struct cpu *cpu, struct jailhouse_diag *why);
void guest_start_untranslated(struct cpu *self);

/* Reads the instruction that the guest is at. */
bool guest_fetch(const struct cpu *self, u32 *instruction);

/* At a guest-physical address, with the guest's rights. */
bool guest_copy(gpa_t address, u8 *bytes, u64 size, bool to_guest);

/* Only in HS-mode. */
void hart_admit(struct cpu *self);

/* guest.c, for a guest that runs under the G-stage. */

u64 hgatp_for(pa_t table);
/* Sets up what it may do, and its translation. */
void g_stage_admit(struct cpu *self);
void g_stage_start(void);
void g_stage_park(struct cpu *self);
void g_stage_flush(const struct cell *cell);
void g_stage_drop(void);
bool g_stage_copy(gpa_t address, u8 *bytes, u64 size, bool to_guest);

/* memory.c */

/* In between, an instruction that traps is skipped. The second returns whether none did. */
void guard_begin(void);
bool guard_end(void);

/* For a register that not every hart has. */
#define try_csr_write(csr, value)      \
	do {                           \
		guard_begin();         \
		csr_write(csr, value); \
		guard_end();           \
	} while (0)

/* mail.c */

void hart_post(struct cpu *cpu, u32 mail);
u32 hart_take_mail(struct cpu *self, u32 kinds);
void hart_serve_mail(struct cpu *self);
void hart_serve_timer(struct cpu *self);

/* reset.c */

/* As a hart starts, or comes back from a suspend that has lost its state. */
void hart_enter_at(struct cpu *self, gpa_t entry, u64 context);

/* The registers that a guest has in either mode. Floating point and vectors must be on. */
void hart_erase(struct cpu *self);
void erase_virtual_supervisor(void);

/* timer.c */

void timer_set_for_guest(struct cpu *self, u64 deadline);
/* After a timer interrupt. Returns whether the alarm has rung. */
bool timer_expire(struct cpu *self);

/* sbi.c */

void sbi_call(struct cpu *self);

/* iommu.c. For an entry of iommu_units. */
bool iommu_setup(struct platform *platform, u32 item, struct jailhouse_diag *why);

#endif
