// SPDX-License-Identifier: GPL-2.0-only
/* A hart's mail: what others want of it. */
#include "irq.h"
#include "sbi.h"

void hart_post(struct cpu *cpu, u32 mail)
{
	__atomic_fetch_or(&cpu->arch.mail, mail, __ATOMIC_RELEASE);
	hart_interrupt(cpu);
}

void arch_cpu_kick(struct cpu *cpu)
{
	hart_post(cpu, MAIL_KICK);
}

/* A guest cannot mask a kick. */
void arch_cpu_urge(UNUSED struct cpu *cpu)
{
}

void arch_cell_recall(UNUSED struct cell *cell, UNUSED bool begin)
{
}

u32 hart_take_mail(struct cpu *self, u32 kinds)
{
	hart_acknowledge();
	return __atomic_fetch_and(&self->arch.mail, ~kinds, __ATOMIC_ACQUIRE) & kinds;
}

static void deliver(struct cpu *self, u32 mail)
{
	if (mail & MAIL_IPI)
		guest_raise(IRQ_SOFTWARE);
	if (mail & MAIL_EXTERNAL)
		plic_refresh(self);
}

static void count(struct cpu *self, u32 counter)
{
	self->stats[counter]++;
	if (counter == JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT)
		cpu_handle_events(self);
}

void hart_serve_mail(struct cpu *self)
{
	u32 mail = hart_take_mail(self, ~0U);

	deliver(self, mail);
	count(self, mail & MAIL_KICK	   ? JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT
		    : mail & MAIL_EXTERNAL ? JAILHOUSE_CPU_STAT_VMEXITS_VIRQ
					   : JAILHOUSE_CPU_STAT_VMEXITS_VIPI);
}

void hart_serve_timer(struct cpu *self)
{
	count(self, timer_expire(self) ? JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT
				       : JAILHOUSE_CPU_STAT_VMEXITS_VTIMER);
}

/* Idling takes the interrupt and leaves such mail. The holder may have changed the PLIC, too. */
void arch_cpu_resume(struct cpu *self)
{
	u32 mail = __atomic_fetch_and(&self->arch.mail, MAIL_KICK, __ATOMIC_ACQUIRE);

	deliver(self, has_aia() ? mail : mail | MAIL_EXTERNAL);
}

/* The caller still has to finish with the guest's registers. */
void arch_cpu_park(struct cpu *self)
{
	self->arch.after = cpu_handle_events;
}

void arch_cpu_stop(struct cpu *cpu)
{
	__atomic_fetch_and(&cpu->arch.mail, MAIL_KICK, __ATOMIC_RELAXED);
	if (!has_aia())
		plic_clear_context(cpu);
}
