// SPDX-License-Identifier: GPL-2.0-only
/* The queue that holds a suspended CPU's interrupts, and the changes that others make to it. */
#include "arm64.h"
#include "vgic.h"

/* With no state yet. */
static u64 lr_for(struct cpu *cpu, u32 irq)
{
	u64 lr = LR_GROUP1 | (u64)*irq_priority(cpu, irq) << LR_PRIORITY_SHIFT | irq;

	return irq < NUM_SGIS ? lr : lr | LR_HW | (u64)irq << LR_PINTID_SHIFT;
}

void vgic_update_irq(struct cpu *cpu, u32 irq)
{
	bool open = !is_own_ppi(cpu, irq);

	if (irq < NUM_SGIS)
		open = cpu->arch.sgis_enabled & bit_of(irq);
	else if (irq >= FIRST_SPI)
		open = cell_has_spi(cpu->cell, irq);

	u64 *slot = irq < NUM_SGIS ? &cpu->arch.sgi_lrs[irq] : &cpu->arch.irq_lrs[irq];
	u64 lr = lr_pack(lr_for(cpu, irq) | LR_PENDING, gic_is_v2());

	__atomic_store_n(slot, open ? lr : 0, __ATOMIC_RELAXED);
}

/* An interrupt is in the queue once at most, and LPIs only while it is short. So there is room. */
void vgic_enqueue(struct arch_cpu *arch, u64 lr)
{
	for (u64 *entry = arch->queue; entry < &arch->queue[arch->queued]; entry++) {
		if (lr_irq(*entry) != lr_irq(lr))
			continue;
		/* One that is tied to a physical interrupt cannot be in both states. */
		if (lr & LR_HW)
			return;
		if (lr_sender(*entry) == lr_sender(lr)) {
			*entry |= lr & LR_STATE;
		} else {
			*entry |= LR_EOI;
			post_mail(arch, lr_irq(lr), lr_sender(lr));
		}
		return;
	}
	arch->queue[arch->queued++] = lr;
}

/* A level interrupt is pending for as long as its line says so, unless a write made it so. */
void vgic_pend_again(struct cpu *cpu, u32 irq)
{
	struct irq_bank bank = bank_of(cpu, irq);

	if (gic_is_edge(cpu, irq) || (load_acquire(*bank_latched(bank)) & bit_of(irq)))
		bank_write(bank, GIC_ISPENDR, bit_of(irq));
}

void vgic_withdraw(struct cpu *cpu, u32 index, u32 mask, enum withdrawal what)
{
	u64 state = what == DROP_ACTIVE ? LR_ACTIVE : LR_PENDING;

	for (u32 i = cpu->arch.queued; i--;) {
		u64 *entry = &cpu->arch.queue[i];
		u32 irq = lr_irq(*entry);

		if (irq / 32 != index || !(mask & bit_of(irq)) || !(*entry & state))
			continue;
		*entry &= ~state;
		if (what == RETURN_PENDING && irq < NUM_SGIS)
			post_mail(&cpu->arch, irq, lr_sender(*entry));
		else if (what == RETURN_PENDING)
			vgic_pend_again(cpu, irq);
		else if (*entry & LR_PENDING)
			*entry = lr_for(cpu, irq) | LR_PENDING | (*entry & LR_SOURCE);
		if (!(*entry & LR_STATE) && (dequeue(&cpu->arch, entry) & LR_HW))
			bank_write(bank_of(cpu, irq), GIC_ICACTIVER, bit_of(irq));
	}
	dsb(sy);
}

void vgic_deactivate(struct cpu *self, u32 irq)
{
	if (guest_splits_eoi())
		vgic_withdraw(self, irq / 32, bit_of(irq), DROP_ACTIVE);
}

u32 vgic_taken(const struct cpu *cpu, u32 index, u64 state)
{
	u32 taken = 0;

	for (const u64 *entry = cpu->arch.queue; entry < &cpu->arch.queue[cpu->arch.queued];
	     entry++)
		if (lr_irq(*entry) / 32 == index && (*entry & state))
			taken |= bit_of(lr_irq(*entry));
	return taken;
}

void vgic_add_active(struct cpu *cpu, u32 irq)
{
	vgic_enqueue(&cpu->arch, lr_for(cpu, irq) | LR_ACTIVE | UNACKNOWLEDGED | STAYS_QUEUED);
}

/*
 * An active interrupt has to keep its priority until it ends. An SGI that is sent meanwhile shares
 * the entry, and in a list register it would turn pending with that old priority.
 */
void vgic_mark_outdated(struct cpu *cpu)
{
	for (u64 *entry = cpu->arch.queue; entry < &cpu->arch.queue[cpu->arch.queued]; entry++)
		if (lr_irq(*entry) < NUM_SGIS && (*entry & LR_ACTIVE) &&
		    (u8)(*entry >> LR_PRIORITY_SHIFT) != cpu->arch.priorities[lr_irq(*entry)])
			*entry |= STAYS_QUEUED;
}

void vgic_forget_foreign(struct cpu *cpu)
{
	for (u32 i = cpu->arch.queued; i--;) {
		u32 irq = lr_irq(cpu->arch.queue[i]);

		if (irq >= FIRST_SPI && irq < FIRST_LPI && !cell_has_spi(cpu->cell, irq))
			dequeue(&cpu->arch, &cpu->arch.queue[i]);
	}
}

void vgic_forget_private(struct cpu *cpu)
{
	for (u32 i = cpu->arch.queued; i--;)
		if (lr_irq(cpu->arch.queue[i]) < FIRST_SPI)
			dequeue(&cpu->arch, &cpu->arch.queue[i]);
}

void vgic_pass_on_lpis(struct cpu *cpu)
{
	for (u32 i = cpu->arch.queued; i--;)
		if (lr_irq(cpu->arch.queue[i]) >= FIRST_LPI)
			its_put_aside(lr_irq(dequeue(&cpu->arch, &cpu->arch.queue[i])));
	its_call_for_help(cpu);
}
