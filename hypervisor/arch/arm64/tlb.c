// SPDX-License-Identifier: GPL-2.0-only
/*
 * JAILHOUSE_CELL_LOCAL_TLBI. A broadcast TLB invalidation reaches every CPU, whatever its VMID, and
 * the DSB behind it makes each drain its accesses. So we trap them, and ask only the cell's own.
 */
#include "arm64.h"
#include "gic.h"

/* After that the guest takes its interrupts, and tries again. */
#define PATIENCE_MS 10

/* CRm, of the instructions that concern only this CPU. */
#define CRM_LOCAL_RANGE 6
#define CRM_LOCAL	7

#define tlbi_by(what, operand) __asm__ volatile("tlbi " #what ", %0" : : "r"(operand) : "memory")

static void invalidate_here(u64 esr, u64 operand)
{
	u32 crm = bits(esr, 4, 1), op2 = bits(esr, 19, 17);
	bool is_range = crm == 2 || crm == 5 || crm == CRM_LOCAL_RANGE;

	if (is_range || op2 == 0)
		tlbi(vmalle1);
	else if (op2 == 2)
		tlbi_by(aside1, operand);
	else if (op2 & 2)
		tlbi_by(vaae1, operand);
	else
		tlbi_by(vae1, operand);
	dsb(nsh);
}

/* One invalidation of everything serves any number of requests. */
void tlb_catch_up(struct cpu *self)
{
	if (!load_acquire(self->arch.tlb_stale))
		return;
	/* The guest's accesses through old entries are complete before anyone is told so. */
	dsb(ish);
	(void)__atomic_exchange_n(&self->arch.tlb_stale, false, __ATOMIC_ACQ_REL);
	dsb(ish);
	tlbi(vmalle1);
	dsb(nsh);
}

/* A CPU that starts invalidates its TLB anyway. */
static bool runs_beside(const struct cpu *cpu, const struct cpu *self)
{
	return cpu != self && load_acquire(cpu->power) == CPU_ON;
}

bool tlb_emulate(struct cpu *self, u64 esr, u64 operand)
{
	u32 crm = bits(esr, 4, 1);
	bool is_alone = true;

	dsb(ish);
	invalidate_here(esr, operand);
	if (crm == CRM_LOCAL || crm == CRM_LOCAL_RANGE)
		return true;

	for_each_cpu(cpu, self->cell) {
		if (!runs_beside(cpu, self))
			continue;
		is_alone = false;
		if (!__atomic_exchange_n(&cpu->arch.tlb_stale, true, __ATOMIC_ACQ_REL))
			gic_signal(cpu, SGI_TLB);
	}
	if (is_alone)
		return true;

	deadline_t deadline = deadline_in_ms(PATIENCE_MS);

	for_each_cpu(cpu, self->cell) {
		while (runs_beside(cpu, self) && load_acquire(cpu->arch.tlb_stale)) {
			/* That CPU may be waiting for this one. */
			tlb_catch_up(self);
			if (load_acquire(self->holders) || deadline_passed(deadline))
				return false;
			arch_relax();
		}
	}
	return true;
}
