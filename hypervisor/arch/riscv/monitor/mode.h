/* SPDX-License-Identifier: GPL-2.0-only */
/* The monitor's side of hs.h, and what its own files share. */
#ifndef MONITOR_MODE_H
#define MONITOR_MODE_H

#include "monitor/services.h"

#define TRAP_VALUE	 mtval
#define TRAP_ADDRESS	 0x34b /* mtval2 */
#define TRAP_INSTRUCTION 0x34a /* mtinst */

/* For a cell with JAILHOUSE_CELL_G_STAGE, the monitor does what a hypervisor does in HS-mode. */
#define is_under_g_stage(cpu) ((cpu)->arch.is_under_g_stage)
#define guest_is_user(cpu)    (!((cpu)->arch.status & MSTATUS_MPP))

static inline void guest_raise(u64 irqs)
{
	if (is_under_g_stage(this_cpu()))
		csr_set(HVIP, GUESTS(irqs));
	else
		csr_set(mip, irqs);
}

static inline void guest_lower(u64 irqs)
{
	if (is_under_g_stage(this_cpu()))
		csr_clear(HVIP, GUESTS(irqs));
	else
		csr_clear(mip, irqs);
}

/* A fenced guest has the PLIC's line as it is. */
static inline void hart_unmask_plic(void)
{
	if (is_under_g_stage(this_cpu()))
		csr_set(mie, IRQ_EXTERNAL);
}

/* A new fence is installed on the way out. */
static inline void hart_forget_refusals(void)
{
	if (is_under_g_stage(this_cpu())) {
		hfence_gvma();
		hfence_vvma();
	}
}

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

/* This one goes by sepc, sstatus and hstatus. */
__attribute__((noreturn)) void resume_by_sret(struct cpu *self);

/* Called from assembly. */
long monitor_setup(const struct monitor_services *given, u64 mailbox);
long monitor_join(const u64 *context, u64 id);
void monitor_trap(struct cpu *self, u64 cause);

/* hart.c. Also serves what OpenSBI and other harts wait for. */
void hart_acknowledge(void);

/* handover.c. Whether a range has any of what only OpenSBI may touch. */
bool is_firmwares(struct range range);

bool mode_cell_init(const struct cell *cell, struct jailhouse_diag *why);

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
