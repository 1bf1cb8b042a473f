// SPDX-License-Identifier: GPL-2.0-only
/* The guest's timer and the hypervisor's alarm. Without Sstc, they share one comparator. */
#include "sbi.h"

static void arm(const struct cpu *self)
{
	hart_set_timer(MIN(self->arch.alarm, self->arch.guest_deadline));
}

void arch_cpu_set_alarm(struct cpu *self, u64 ticks)
{
	if (self->arch.alarm == (ticks ?: NEVER))
		return;
	self->arch.alarm = ticks ?: NEVER;
	arm(self);
}

void timer_set_for_guest(struct cpu *self, u64 deadline)
{
	if (has_sstc()) {
		if (is_under_g_stage(self))
			csr_write(VSTIMECMP, deadline);
		else
			csr_write(STIMECMP, deadline);
		return;
	}
	guest_lower(IRQ_TIMER);
	self->arch.guest_deadline = deadline;
	arm(self);
}

bool timer_expire(struct cpu *self)
{
	u64 now = arch_ticks();
	bool has_rung = now >= self->arch.alarm;

	if (has_rung)
		self->arch.alarm = NEVER;
	if (now >= self->arch.guest_deadline) {
		self->arch.guest_deadline = NEVER;
		guest_raise(IRQ_TIMER);
	}
	arm(self);
	return has_rung;
}
