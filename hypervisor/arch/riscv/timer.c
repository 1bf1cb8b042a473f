// SPDX-License-Identifier: GPL-2.0-only
/* The guest's timer and the hypervisor's alarm. Without Sstc, they share that of the board's SBI.
 */
#include "sbi.h"

static bool has_sstc(void)
{
	return boot_info.flags & JAILHOUSE_BOOT_SSTC;
}

static void arm(const struct cpu *self)
{
	if (has_sstc())
		csr_write(STIMECMP, self->arch.alarm);
	else
		BOARD_CALL(SBI_TIME, 0, MIN(self->arch.alarm, self->arch.guest_deadline));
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
		csr_write(VSTIMECMP, deadline);
		return;
	}
	csr_clear(HVIP, GUESTS(IRQ_TIMER));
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
		csr_set(HVIP, GUESTS(IRQ_TIMER));
	}
	arm(self);
	return has_rung;
}

/* The board does not tell its deadline. Linux sets it again after an interrupt that is early. */
void timer_join(struct cpu *self)
{
	self->arch.alarm = self->arch.guest_deadline = NEVER;
	timer_set_for_guest(self, has_sstc() ? csr_read(STIMECMP) : 0);
	arm(self);
}

void timer_leave(struct cpu *self)
{
	if (has_sstc()) {
		self->arch.alarm = csr_read(VSTIMECMP);
		csr_write(VSTIMECMP, NEVER);
	} else {
		self->arch.alarm = csr_read(HVIP) & GUESTS(IRQ_TIMER) ? 0 : NEVER;
	}
	arm(self);
}
