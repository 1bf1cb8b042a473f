// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU's list registers, beyond the fast paths in vectors.S and sgi.S.
 *
 * Suspending moves every list register into the queue; resuming moves back what fits. If anything
 * stays behind, the fast paths are closed, and the hardware calls us whenever the choice may have
 * to change: when no list register is pending any more, or the guest ends an interrupt that is in
 * none.
 */
#include "arm64.h"
#include "gic.h"

#define LR_STATE	(LR_PENDING | LR_ACTIVE)
#define LR_PINTID_SHIFT 32
#define ICC_SRE_ALL	7 /* system registers, and no bypass */
#define IDLE_PRIORITY	0xff

/* Marks on an active entry in the queue. */
#define STAYS_QUEUED   BIT(56) /* it gets no list register, so we see it end */
#define UNACKNOWLEDGED BIT(57) /* a write made it active, so it is not among the nested ones */

static u32 lr_irq(u64 lr)
{
	return (u32)lr;
}

/* With no state yet. */
static u64 lr_for(struct cpu *cpu, u32 irq)
{
	u64 lr = LR_GROUP1 | (u64)*irq_priority(cpu, irq) << LR_PRIORITY_SHIFT | irq;

	return irq < NUM_SGIS ? lr : lr | LR_HW | (u64)irq << LR_PINTID_SHIFT;
}

void vgic_update_irq(struct cpu *cpu, u32 irq)
{
	bool open = irq != gic.maintenance_irq;

	if (irq < NUM_SGIS)
		open = cpu->arch.sgis_enabled & bit_of(irq);
	else if (irq >= FIRST_SPI)
		open = cell_has_spi(cpu->cell, irq);

	u64 *slot = irq < NUM_SGIS ? &cpu->arch.sgi_lrs[irq] : &cpu->arch.irq_lrs[irq];

	__atomic_store_n(slot, open ? lr_for(cpu, irq) | LR_PENDING : 0, __ATOMIC_RELAXED);
}

/* An interrupt is in the queue once at most, so there is always room. */
static void enqueue(struct arch_cpu *arch, u64 lr)
{
	for (u64 *entry = arch->queue; entry < &arch->queue[arch->queued]; entry++) {
		if (lr_irq(*entry) != lr_irq(lr))
			continue;
		/* One that is tied to a physical interrupt cannot be in both states. */
		if (!(lr & LR_HW))
			*entry |= lr & LR_STATE;
		return;
	}
	arch->queue[arch->queued++] = lr;
}

static u64 dequeue(struct arch_cpu *arch, u64 *entry)
{
	u64 lr = *entry;

	*entry = arch->queue[--arch->queued];
	return lr;
}

/* The most urgent entry whose state, under the mask, is the one given; or NULL. */
static u64 *most_urgent(struct arch_cpu *arch, u64 mask, u64 state)
{
	/* Unacknowledged ones last; otherwise by priority, then by INTID. */
	const u64 order = UNACKNOWLEDGED | 0xffULL << LR_PRIORITY_SHIFT | ~0U;
	u64 *best = NULL;

	for (u64 *entry = arch->queue; entry < &arch->queue[arch->queued]; entry++)
		if ((*entry & mask) == state && (!best || (*entry & order) < (*best & order)))
			best = entry;
	return best;
}

/* A level interrupt is pending for as long as its line says so, unless a write made it so. */
static void pend_again(struct cpu *cpu, u32 irq)
{
	struct irq_bank bank = bank_of(cpu, irq);

	if (irq < NUM_SGIS)
		store_release(cpu->arch.mail[irq], 1);
	else if (gic_is_edge(cpu, irq) || (load_acquire(*bank_latched(bank)) & bit_of(irq)))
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
		if (what == RETURN_PENDING)
			pend_again(cpu, irq);
		else if (*entry & LR_PENDING)
			*entry = lr_for(cpu, irq) | LR_PENDING;
		if (!(*entry & LR_STATE) && (dequeue(&cpu->arch, entry) & LR_HW))
			bank_write(bank_of(cpu, irq), GIC_ICACTIVER, bit_of(irq));
	}
	dsb(sy);
}

static void deactivate(struct cpu *cpu, u32 irq)
{
	vgic_withdraw(cpu, irq / 32, bit_of(irq), DROP_ACTIVE);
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
	enqueue(&cpu->arch, lr_for(cpu, irq) | LR_ACTIVE | UNACKNOWLEDGED | STAYS_QUEUED);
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

		if (irq >= FIRST_SPI && !cell_has_spi(cpu->cell, irq))
			dequeue(&cpu->arch, &cpu->arch.queue[i]);
	}
}

static void read_lrs(u64 *lrs)
{
	lrs[0] = read_sysreg(ich_lr0_el2);
	lrs[1] = read_sysreg(ich_lr1_el2);
	lrs[2] = read_sysreg(ich_lr2_el2);
	lrs[3] = read_sysreg(ich_lr3_el2);
}

static void write_lrs(const u64 *lrs)
{
	write_sysreg(ich_lr0_el2, lrs[0]);
	write_sysreg(ich_lr1_el2, lrs[1]);
	write_sysreg(ich_lr2_el2, lrs[2]);
	write_sysreg(ich_lr3_el2, lrs[3]);
}

bool vgic_has_pending(void)
{
	u64 lrs[NUM_LRS];
	bool pending = false;

	read_lrs(lrs);
	for (u32 n = 0; n < NUM_LRS; n++)
		pending |= (lrs[n] & LR_STATE) == LR_PENDING;
	return pending;
}

/*
 * The hardware only counts the ends of interrupts that it did not find. Interrupts end in the
 * reverse of the order in which they nested, so those were the most urgent ones left out. With
 * EOImode 1 that does not hold, and the trapped write to DIR names the interrupt instead.
 */
static void end_unlisted(struct cpu *self, u32 count)
{
	u64 *entry;

	if (read_sysreg(ich_vmcr_el2) & VMCR_VEOIM)
		return;
	while (count-- && (entry = most_urgent(&self->arch, LR_ACTIVE, LR_ACTIVE)))
		deactivate(self, lr_irq(*entry));
}

void arch_cpu_suspend(struct cpu *self)
{
	u32 unlisted = bits(read_sysreg(ich_hcr_el2), 31, 27); /* EOIcount */
	u64 lrs[NUM_LRS];

	if (unlisted)
		end_unlisted(self, unlisted);
	read_lrs(lrs);
	for (u32 n = 0; n < NUM_LRS; n++)
		if (lrs[n] & LR_STATE)
			enqueue(&self->arch, lrs[n]);
	write_lrs((const u64[NUM_LRS]){ 0 });
	write_sysreg(ich_hcr_el2, 0);
	isb();
}

static void collect_mail(struct arch_cpu *arch)
{
	if (!(load_acquire(arch->mail_words[0]) | load_acquire(arch->mail_words[1])))
		return;
	for (u32 sgi = 0; sgi < NUM_SGIS; sgi++) {
		if (load_acquire(arch->mail[sgi]) && arch->sgi_lrs[sgi]) {
			store_release(arch->mail[sgi], 0);
			enqueue(arch, arch->sgi_lrs[sgi]);
		}
	}
	/* Mail that those stores swallowed was sent before the guest's handler reads anything. */
	dmb(ish);
}

/*
 * Picks from a queue that does not fit, and returns how the hardware is to call us back.
 *
 * The most urgent pending interrupt always gets a place, so that it can pre-empt. Active ones come
 * next, since leaving them out costs more. An SGI that is both would turn pending with no exit and
 * could then hide a more urgent one, so it is left out.
 */
static u64 choose(struct arch_cpu *arch, u64 *lrs)
{
	u64 *entry, callbacks = 0;
	u32 n = 0;

	if ((entry = most_urgent(arch, LR_STATE, LR_PENDING)))
		lrs[n++] = dequeue(arch, entry);
	while (n < NUM_LRS && ((entry = most_urgent(arch, LR_STATE | STAYS_QUEUED, LR_ACTIVE)) ||
			       (entry = most_urgent(arch, LR_STATE, LR_PENDING))))
		lrs[n++] = dequeue(arch, entry);

	/* TC stands in for TDIR, which the first cores lack. */
	for (entry = arch->queue; entry < &arch->queue[arch->queued]; entry++)
		callbacks |= *entry & LR_ACTIVE ? ICH_HCR_LRENPIE | ICH_HCR_TC : ICH_HCR_NPIE;
	return callbacks;
}

static bool queue_fits(const struct arch_cpu *arch)
{
	if (arch->queued > NUM_LRS)
		return false;
	for (u32 n = 0; n < arch->queued; n++)
		if (arch->queue[n] & STAYS_QUEUED)
			return false;
	return true;
}

void arch_cpu_resume(struct cpu *self)
{
	struct arch_cpu *arch = &self->arch;
	u64 lrs[NUM_LRS] = { 0 }, callbacks = 0;

	collect_mail(arch);
	if (!queue_fits(arch))
		callbacks = choose(arch, lrs);
	else
		for (u32 n = 0; arch->queued; n++)
			lrs[n] = arch->queue[--arch->queued];
	write_lrs(lrs);
	write_sysreg(ich_hcr_el2, ICH_HCR_EN | callbacks);
	arch->fast_limit = arch->queued ? 0 : FIRST_SPECIAL_INTID;
}

void vgic_refill(struct cpu *self)
{
	arch_cpu_suspend(self);
	arch_cpu_resume(self);
}

/* Returns whether to deactivate a PPI or SPI that is not this cell's. */
static bool pass_on_foreign(struct cpu *self, u32 irq)
{
	/* It changed hands on its way here, and its route is right by now. */
	if (irq < FIRST_SPECIAL_INTID && (load_acquire(gic.owned[irq / 32]) & bit_of(irq))) {
		pend_again(self, irq);
		return true;
	}
	/* Left active, it comes no more. */
	log_event(self->cell, "warning: interrupt %u is in no cell's irqchips", irq);
	return false;
}

/* Deals with an acknowledged interrupt whose priority has been dropped. The CPU is suspended. */
static void accept(struct cpu *self, u32 irq)
{
	bool special = irq >= FIRST_SPECIAL_INTID && irq <= INTID_SPURIOUS;
	u64 lr = irq < FIRST_SPECIAL_INTID ? self->arch.irq_lrs[irq] : 0;
	u32 counter = JAILHOUSE_CPU_STAT_VMEXITS_TOTAL;

	if (lr) {
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_VIRQ]++;
		return enqueue(&self->arch, lr);
	}
	if (irq == SGI_MAIL)
		counter = JAILHOUSE_CPU_STAT_VMEXITS_VSGI;
	else if (irq == SGI_KICK)
		counter = JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT;
	else if (irq == gic.maintenance_irq)
		counter = JAILHOUSE_CPU_STAT_VMEXITS_MAINTENANCE;
	self->stats[counter]++;

	if (irq < NUM_SGIS || irq == gic.maintenance_irq ||
	    (!special && pass_on_foreign(self, irq)))
		write_sysreg(icc_dir_el1, irq);
	/* The acknowledgement is complete before we read what the sender wrote. */
	dsb(sy);
}

void vgic_interrupt(struct cpu *self, u32 irq)
{
	arch_cpu_suspend(self);
	accept(self, irq);
	if (irq == SGI_KICK)
		cpu_handle_events(self);
	else
		arch_cpu_resume(self);
}

void arch_cpu_idle(struct cpu *self)
{
	wfi();

	u32 irq = read_sysreg(icc_iar1_el1);

	if (irq >= FIRST_SPECIAL_INTID && irq <= INTID_SPURIOUS)
		return;
	write_sysreg(icc_eoir1_el1, irq);
	isb();
	accept(self, irq);
}

static u32 preemption_bits(void)
{
	return bits(read_sysreg(ich_vtr_el2), 28, 26) + 1;
}

static u64 running_priority(void)
{
	u32 width = preemption_bits();
	u32 active[4] = { read_sysreg(ich_ap1r0_el2) };

	if (width > 5)
		active[1] = read_sysreg(ich_ap1r1_el2);
	if (width > 6) {
		active[2] = read_sysreg(ich_ap1r2_el2);
		active[3] = read_sysreg(ich_ap1r3_el2);
	}
	for (u32 n = 0; n < ARRAY_SIZE(active); n++)
		if (active[n])
			return (n * 32 + __builtin_ctz(active[n])) << (8 - width);
	return IDLE_PRIORITY;
}

static u64 read_control(u64 vmcr)
{
	u64 vtr = read_sysreg(ich_vtr_el2);

	/* A3V, SEIS, IDbits and PRIbits. */
	return bits(vtr, 21, 21) << 15 | bits(vtr, 22, 22) << 14 | bits(vtr, 25, 23) << 11 |
	       bits(vtr, 31, 29) << 8 | control_from_vmcr(vmcr);
}

/* These four trap only while an active interrupt is left out of the list registers. */
void vgic_sysreg(struct cpu *self, u64 name, bool is_write, u64 *value)
{
	u64 vmcr = read_sysreg(ich_vmcr_el2);

	arch_cpu_suspend(self);
	if (name == ISS_ICC_DIR_EL1 && (vmcr & VMCR_VEOIM))
		deactivate(self, bits(*value, 23, 0));
	else if (name == ISS_ICC_RPR_EL1)
		*value = running_priority();
	else if (name == ISS_ICC_PMR_EL1 && is_write)
		vmcr = (vmcr & ~(0xffULL << VMCR_VPMR_SHIFT)) | (*value & PRIORITY_MASK)
									<< VMCR_VPMR_SHIFT;
	else if (name == ISS_ICC_PMR_EL1)
		*value = (u8)(vmcr >> VMCR_VPMR_SHIFT);
	else if (name == ISS_ICC_CTLR_EL1 && is_write)
		vmcr = (vmcr & ~(VMCR_VEOIM | VMCR_VCBPR)) | vmcr_from_control(*value);
	else if (name == ISS_ICC_CTLR_EL1)
		*value = read_control(vmcr);
	write_sysreg(ich_vmcr_el2, vmcr);
	arch_cpu_resume(self);
}

void vgic_reset_interface(void)
{
	u32 width = preemption_bits();

	write_sysreg(icc_sre_el1, ICC_SRE_ALL);
	isb();
	write_sysreg(ich_vmcr_el2, VMCR_VFIQEN);
	write_sysreg(ich_ap0r0_el2, 0);
	write_sysreg(ich_ap1r0_el2, 0);
	if (width > 5) {
		write_sysreg(ich_ap0r1_el2, 0);
		write_sysreg(ich_ap1r1_el2, 0);
	}
	if (width > 6) {
		write_sysreg(ich_ap0r2_el2, 0);
		write_sysreg(ich_ap0r3_el2, 0);
		write_sysreg(ich_ap1r2_el2, 0);
		write_sysreg(ich_ap1r3_el2, 0);
	}
}
