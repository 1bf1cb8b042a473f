// SPDX-License-Identifier: GPL-2.0-only
/* Physical interrupts that the fast paths leave to us: the guest's, strays and our own. */
#include "arm64.h"
#include "vgic.h"

/* Returns whether to deactivate a PPI or SPI that is not this cell's. */
static bool pass_on_foreign(struct cpu *self, u32 irq)
{
	if (irq < FIRST_SPECIAL_INTID) {
		vgic_pend_again(self, irq);
		/* It changed hands on its way here, and its route is right by now. */
		if (load_acquire(gic.owned[irq / 32]) & bit_of(irq))
			return true;
	}
	/* Left active, it waits until Linux is native again. */
	log_event(self->cell, "warning: interrupt %u is in no cell's irqchips", irq);
	return false;
}

/* The list register value of a PPI or SPI that is the guest's, which is then counted; else 0. */
static u64 claim_for_guest(struct cpu *self, u32 irq)
{
	u64 lr = irq < FIRST_SPECIAL_INTID ? self->arch.irq_lrs[irq] : 0;

	if (lr)
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_VIRQ]++;
	return lr;
}

/* Counts and ends any other interrupt. Its priority has been dropped. */
static void dismiss(struct cpu *self, u32 iar)
{
	u32 irq = intid_of(iar), counter = JAILHOUSE_CPU_STAT_VMEXITS_TOTAL;

	if (irq == SGI_MAIL)
		counter = JAILHOUSE_CPU_STAT_VMEXITS_VSGI;
	else if (irq == SGI_KICK)
		counter = JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT;
	else if (irq == gic.maintenance_irq)
		counter = JAILHOUSE_CPU_STAT_VMEXITS_MAINTENANCE;
	else if (irq == SGI_TLB)
		counter = JAILHOUSE_CPU_STAT_VMEXITS_TLBI;
	else if (is_own_ppi(self, irq) && irq != EL2_TIMER_IRQ)
		counter = JAILHOUSE_CPU_STAT_VMEXITS_BUDGET;
	else if (is_own_ppi(self, irq))
		gic_rest_timer(self);
	self->stats[counter]++;

	isb();
	if (irq < NUM_SGIS || is_own_ppi(self, irq) ||
	    (!is_special(irq) && pass_on_foreign(self, irq)))
		physical_deactivate(iar);
	/* The acknowledgement is complete before we read what the sender wrote. */
	dsb(sy);
	if (irq == SGI_TLB)
		tlb_catch_up(self);
}

static void take_lpi(struct cpu *self, u32 lpi)
{
	if (its_is_of_cell(lpi)) {
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
		return its_forward(self, lpi);
	}
	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_VIRQ]++;
	if (takes_lpis(self))
		return vgic_deliver(self, lr_for_lpi(lpi));
	its_put_aside(lpi);
	/* A queue that is full has us called again. */
	if (!cell_is_root(self->cell) || self->power != CPU_ON)
		its_call_for_help(self);
}

/* Not inlined: its stack frame would slow down the guest's interrupts. */
static __attribute__((noinline)) void own_interrupt(struct cpu *self, u32 iar)
{
	if (HAS_ITS && !gic_is_v2() && iar >= FIRST_LPI)
		return take_lpi(self, iar);
	/* This also lowers the maintenance interrupt's line. */
	arch_cpu_suspend(self);

	bool overspent = cell_has_budget(self->cell) && budget_is_overflow(iar);

	if (overspent)
		budget_wait(self);
	dismiss(self, iar);
	/* A kick may have come during that wait. */
	if (intid_of(iar) == SGI_KICK || overspent || (iar == EL2_TIMER_IRQ && self->arch.alarm))
		arch_cpu_park(self);
	else
		arch_cpu_resume(self);
}

void vgic_interrupt(struct cpu *self, u32 iar)
{
	u64 lr = claim_for_guest(self, iar);

	if (lr)
		vgic_deliver(self, lr);
	else
		own_interrupt(self, iar);
}

void vgic_interrupt_v2(struct cpu *self, u32 iar)
{
	u64 lr = claim_for_guest(self, iar);

	if (lr)
		vgic_deliver_v2(self, lr_unpack(lr, true));
	else
		own_interrupt(self, iar);
}

void arch_cpu_idle(struct cpu *self)
{
	gic_finish_stop(self);
	if (cpu_is_direct(self))
		return direct_idle(self);
	wfi();

	u32 iar = physical_take();

	if (is_special(iar))
		return;
	if (HAS_ITS && !gic_is_v2() && iar >= FIRST_LPI)
		return take_lpi(self, iar);

	u64 lr = claim_for_guest(self, iar);

	if (!lr)
		return dismiss(self, iar);
	vgic_enqueue(&self->arch, lr_unpack(lr, gic_is_v2()));
	/* Another of its targets may be running. */
	if (gic_is_v2() && iar >= FIRST_SPI && gicv2_aim(self->cell, iar) != self)
		vgic_withdraw(self, iar / 32, bit_of(iar), RETURN_PENDING);
}
