/* SPDX-License-Identifier: GPL-2.0-only */
/* The monitor's side of hs.h, and what its own files share. */
#ifndef MONITOR_MODE_H
#define MONITOR_MODE_H

#include "monitor/services.h"

#define GUEST_TIMECMP STIMECMP

#define guest_raise(irqs) csr_set(mip, irqs)
#define guest_lower(irqs) csr_clear(mip, irqs)

/* The PLIC's line goes to the guest as it is. */
#define hart_unmask_plic() ((void)0)

/* The exit from the monitor has done so, if the fence has changed. */
#define hart_forget_refusals() ((void)0)

extern const struct monitor_services *services;

static inline void hart_interrupt(const struct cpu *cpu)
{
	services->interrupt(cpu->arch.board_index);
}

static inline void hart_set_timer(u64 ticks)
{
	services->set_timer(ticks);
}

/* In assembly. Both go on as self->arch says; after the second, traps go to OpenSBI again. */
__attribute__((noreturn)) void resume_guest(struct cpu *self);
__attribute__((noreturn)) void resume_natively(struct cpu *self);

/* Called from assembly. */
long monitor_setup(const struct monitor_services *given, u64 mailbox);
long monitor_join(const u64 *context, u64 id);
void monitor_trap(struct cpu *self, u64 cause);

/* hart.c. Also serves what OpenSBI and other harts wait for. */
void hart_acknowledge(void);

/* handover.c. Whether a range has any of what only OpenSBI may touch. */
bool is_firmwares(struct range range);

/* pmp.c */
void pmp_read(struct fence *fence);
void pmp_write(const struct fence *fence);
/* Gives the hart its cell's fence. */
void pmp_install(struct cpu *self);

/* guest.c. As the hart would; false if that ends in a page fault, or in the fence on the way. */
bool guest_translate(const struct cpu *self, u64 virt, gpa_t *address);

static inline bool has_h(void)
{
	return csr_read(misa) & BIT('h' - 'a');
}

#endif
