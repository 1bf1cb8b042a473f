// SPDX-License-Identifier: GPL-2.0-only
#include "arm64.h"
#include "budget.h"
#include "gic.h"

#define PMCR_E		 BIT(0)
#define COUNTER		 BIT(0) /* the first */
#define FOLLOWER	 BIT(1) /* see set_counter() */
#define PMUVER_V3P1	 4
#define EXTENDED_EVENTS	 0x4000U /* the first of another 64 common ones */
#define PROBE_TIMEOUT_MS 10
#define PROBE_ROUNDS	 3

static u32 overflow_irq;

/* PPIs that are pending while the PMU's line is as asked for. */
static u32 pending_while(struct irq_bank bank, bool raised, u32 before)
{
	deadline_t deadline = deadline_in_ms(PROBE_TIMEOUT_MS);
	u32 pending;

	if (raised)
		write_sysreg(pmovsset_el0, COUNTER);
	else
		write_sysreg(pmovsclr_el0, COUNTER);
	isb();
	do
		pending = bank_read(bank, GIC_ISPENDR) & ~SGI_BITS;
	while (pending == before && !deadline_passed(deadline));
	return pending;
}

/*
 * Finds the PPI that follows the PMU's line; 0 if there is none. A wrong one in a config would go
 * unnoticed, with the budget not enforced. Linux may be using the PMU, and gets it back as it was.
 */
static u32 find_overflow_irq(struct irq_bank bank)
{
	u64 control = read_sysreg(pmcr_el0), counting = read_sysreg(pmcntenset_el0);
	u64 enabled = read_sysreg(pmintenset_el1);
	u32 candidates = ~0U;

	write_sysreg(pmcntenclr_el0, counting);
	write_sysreg(pmintenclr_el1, enabled);
	isb();

	u64 overflown = read_sysreg(pmovsset_el0);

	write_sysreg(pmovsclr_el0, COUNTER);
	write_sysreg(pmintenset_el1, COUNTER);
	write_sysreg(pmcr_el0, control | PMCR_E);
	/* A timer may fire meanwhile, but does not stop again. */
	for (u32 round = 0, low = bank_read(bank, GIC_ISPENDR) & ~SGI_BITS, high;
	     round < PROBE_ROUNDS; round++) {
		high = pending_while(bank, true, low);
		low = pending_while(bank, false, high);
		if (high & ~low)
			candidates &= high & ~low;
	}

	write_sysreg(pmcr_el0, control);
	write_sysreg(pmintenclr_el1, COUNTER);
	write_sysreg(pmovsset_el0, overflown);
	write_sysreg(pmintenset_el1, enabled);
	write_sysreg(pmcntenset_el0, counting);
	isb();
	return candidates & (candidates - 1) || !candidates ? 0 : __builtin_ctz(candidates);
}

/* Also during setup, when CPUs have no cell and TPIDR_EL2 no number. */
static struct cpu *calling_cpu(void)
{
	u64 mpidr = read_sysreg(mpidr_el1) & MPIDR_AFFINITY;
	struct cpu **cpu = hypervisor.cpus;

	while (!*cpu || (*cpu)->arch.mpidr != mpidr)
		cpu++;
	return *cpu;
}

/* The clusters of one chip may differ. */
static void note_events(struct cpu *self)
{
	if (!cpu_has_pmu() || bits(read_sysreg(pmcr_el0), 15, 11) < 2)
		return;
	self->arch.common_events[0] = read_sysreg(pmceid0_el0);
	self->arch.common_events[1] = read_sysreg(pmceid1_el0);
	self->arch.event_bits = bits(read_sysreg(id_aa64dfr0_el1), 11, 8) >= PMUVER_V3P1 ? 16 : 10;
}

/* Only the common events are announced. A number that is too wide would select another. */
static bool counts(const struct cpu *cpu, u32 event)
{
	u64 known = cpu->arch.common_events[event / 32 % 2];

	if (event >> cpu->arch.event_bits)
		return false;
	return (event & ~EXTENDED_EVENTS) >= 64 ||
	       (known & BIT(event % 32 + (event & EXTENDED_EVENTS ? 32 : 0)));
}

/* Root's other CPUs have yet to join. */
static bool all_count(const struct cell *cell, const struct cpu *self, u32 event)
{
	if (cell_is_root(cell))
		return counts(self, event);
	for (u32 id = 0; id < JAILHOUSE_MAX_CPUS; id++)
		if (bitmap_test(cell->config.cpus, id) && !counts(hypervisor.cpus[id], event))
			return false;
	return true;
}

bool budget_cell_init(struct cell *cell, struct jailhouse_diag *why)
{
	struct cpu *self = calling_cpu();
	u32 event = cell->config.budget->event;

	note_events(self);
	if (!overflow_irq && self->arch.event_bits)
		overflow_irq = find_overflow_irq(bank_of(self, 0));
	if (!overflow_irq)
		return REFUSE(why, BUDGET_PMU);
	if (!all_count(cell, self, event))
		return REFUSE(why, BUDGET_EVENT, .values = { event });
	cell->arch.own_ppis |= bit_of(overflow_irq) | bit_of(EL2_TIMER_IRQ);
	return true;
}

static u64 period_of(const struct cell *cell)
{
	return cell->config.budget->period_us * arch_ticks_per_ms() / 1000;
}

/* The cell's CPUs have equal shares, which needs no traffic between them. */
static u32 share_of(const struct cell *cell)
{
	u32 cpus = 0;

	for_each_cpu(cpu, cell)
		cpus++;
	return MAX(cell->config.budget->count / cpus, 1);
}

/*
 * QEMU looks at a counter one event before its overflow, and on the instruction clock not again. So
 * a second one, which raises no interrupt, follows one event behind.
 */
static void set_counter(u32 value)
{
	write_sysreg(pmevcntr0_el0, value);
	write_sysreg(pmevcntr1_el0, value - 1);
}

/* It counts at EL0 and EL1. */
void budget_start(struct cpu *self)
{
	u64 now = arch_ticks(), period = period_of(self->cell);
	/* A CPU that was switched off and on again has had its share of this period. */
	bool is_due = now >= self->arch.period_end;

	self->arch.period_end = is_due ? now + period : MIN(self->arch.period_end, now + period);

	cpu_reset_pmu();
	write_sysreg(pmevtyper0_el0, self->cell->config.budget->event);
	write_sysreg(pmevtyper1_el0, self->cell->config.budget->event);
	set_counter(is_due ? -share_of(self->cell) : -1U);
	write_sysreg(pmintenset_el1, COUNTER);
	write_sysreg(pmcntenset_el0, COUNTER | FOLLOWER);
	write_sysreg(pmcr_el0, PMCR_E);
	bank_write(bank_of(self, 0), GIC_ISENABLER, bit_of(overflow_irq) | bit_of(EL2_TIMER_IRQ));
}

void budget_join(struct cpu *self)
{
	note_events(self);
	if (!cell_has_budget(self->cell))
		return;
	if (!counts(self, self->cell->config.budget->event))
		log_event(self->cell, "warning: CPU %u does not count the budget's event",
			  self->id);
	self->arch.native_pmcr = read_sysreg(pmcr_el0);
	budget_start(self);
}

void budget_leave(struct cpu *self)
{
	cpu_reset_pmu();
	write_sysreg(pmcr_el0, self->arch.native_pmcr & ~PMCR_E);
	/* Linux could not set it again after it had switched this CPU off and on. */
	self->arch.priorities[overflow_irq] =
		io_read(bank_frame(bank_of(self, 0)) + GIC_IPRIORITYR + overflow_irq, 1);
}

bool budget_is_overflow(u32 irq)
{
	return irq == overflow_irq && (read_sysreg(pmovsset_el0) & COUNTER);
}

static bool has_come(u64 ticks)
{
	return (s64)(arch_ticks() - ticks) >= 0;
}

/* Ends early for a holder. That may let go at any moment, so only the clock tells which it was. */
static bool sleep_until(struct cpu *self, u64 ticks)
{
	while (!has_come(ticks) && !load_acquire(self->holders)) {
		write_sysreg(cnthp_cval_el2, ticks);
		write_sysreg(cnthp_ctl_el2, 1);
		isb();
		arch_cpu_idle(self);
	}
	gic_rest_timer(self);
	return has_come(ticks);
}

void budget_wait(struct cpu *self)
{
	u64 now = arch_ticks(), end = self->arch.period_end;
	bool was_frugal = (s64)(now - end) > 0;

	if (!was_frugal && !sleep_until(self, end))
		return;
	self->arch.period_end = (was_frugal ? now : end) + period_of(self->cell);

	/* What was counted while the interrupt was on its way comes out of the next share. */
	u32 debt = read_sysreg(pmevcntr0_el0), share = share_of(self->cell);

	/* In this order, since an overflow that is lost frees the CPU for 2^32 events. */
	if (debt < share)
		write_sysreg(pmovsclr_el0, COUNTER);
	isb();
	set_counter(debt - share);
}
