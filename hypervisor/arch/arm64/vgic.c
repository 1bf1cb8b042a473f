// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU's list registers, beyond the fast paths in vectors.S and sgi.S.
 *
 * Suspending moves every list register into the queue; resuming moves back what fits. If anything
 * stays behind, the fast paths are closed, and the hardware calls us whenever the choice may have
 * to change: when no list register is pending any more, or the guest ends an interrupt that is in
 * none. An interrupt that arrives meanwhile is admitted in constant time.
 *
 * On a GICv2 an SGI is pending once for each source, but may still be in only one list register.
 * The other sources wait in the mailbox, and LR_EOI has us called when it is their turn.
 *
 * An LPI is over for the hardware once we have taken it. Its end is not counted if it is in no list
 * register, so it counts as active only while it is in one.
 */
#include "arm64.h"
#include "gic-interface.h"

#define LR_STATE      (LR_PENDING | LR_ACTIVE)
#define LR_SOURCE     (7ULL << LR_PINTID_SHIFT)
#define ICC_SRE_ALL   7 /* system registers, and no bypass */
#define IDLE_PRIORITY 0xff

/* Marks on an active entry in the queue. */
#define STAYS_QUEUED   BIT(56) /* it gets no list register, so we see it end */
#define UNACKNOWLEDGED BIT(57) /* a write made it active, so it is not among the nested ones */

static u32 lr_irq(u64 lr)
{
	return (u32)lr;
}

/* The bit in the mailbox that an SGI has come from. */
static u8 lr_sender(u64 lr)
{
	return BIT((lr & LR_SOURCE) >> LR_PINTID_SHIFT);
}

/* Lower is more urgent: unacknowledged ones last; otherwise by priority, then by INTID. */
static u64 urgency(u64 lr)
{
	return lr & (UNACKNOWLEDGED | 0xffULL << LR_PRIORITY_SHIFT | ~0U);
}

/* With no state yet. */
static u64 lr_for(struct cpu *cpu, u32 irq)
{
	u64 lr = LR_GROUP1 | (u64)*irq_priority(cpu, irq) << LR_PRIORITY_SHIFT | irq;

	return irq < NUM_SGIS ? lr : lr | LR_HW | (u64)irq << LR_PINTID_SHIFT;
}

static bool is_own_ppi(const struct cpu *cpu, u32 irq)
{
	return irq < FIRST_SPI && (cpu->cell->arch.own_ppis & bit_of(irq));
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
static void enqueue(struct arch_cpu *arch, u64 lr)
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

static u64 dequeue(struct arch_cpu *arch, u64 *entry)
{
	u64 lr = *entry;

	*entry = arch->queue[--arch->queued];
	return lr;
}

/* The most urgent entry whose state, under the mask, is the one given; or NULL. */
static u64 *most_urgent(struct arch_cpu *arch, u64 mask, u64 state)
{
	u64 *best = NULL;

	for (u64 *entry = arch->queue; entry < &arch->queue[arch->queued]; entry++)
		if ((*entry & mask) == state && (!best || urgency(*entry) < urgency(*best)))
			best = entry;
	return best;
}

/* A level interrupt is pending for as long as its line says so, unless a write made it so. */
static void pend_again(struct cpu *cpu, u32 irq)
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
			pend_again(cpu, irq);
		else if (*entry & LR_PENDING)
			*entry = lr_for(cpu, irq) | LR_PENDING | (*entry & LR_SOURCE);
		if (!(*entry & LR_STATE) && (dequeue(&cpu->arch, entry) & LR_HW))
			bank_write(bank_of(cpu, irq), GIC_ICACTIVER, bit_of(irq));
	}
	dsb(sy);
}

static void deactivate(struct cpu *cpu, u32 irq)
{
	vgic_withdraw(cpu, irq / 32, bit_of(irq), DROP_ACTIVE);
}

void vgic_deactivate(struct cpu *self, u32 irq)
{
	if (guest_splits_eoi())
		deactivate(self, irq);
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

static void forget_active_lpis(struct arch_cpu *arch)
{
	for (u32 i = arch->queued; i--;)
		if (lr_irq(arch->queue[i]) >= FIRST_LPI &&
		    !((arch->queue[i] &= ~LR_ACTIVE) & LR_PENDING))
			dequeue(arch, &arch->queue[i]);
}

void vgic_pass_on_lpis(struct cpu *cpu)
{
	for (u32 i = cpu->arch.queued; i--;)
		if (lr_irq(cpu->arch.queue[i]) >= FIRST_LPI)
			its_put_aside(lr_irq(dequeue(&cpu->arch, &cpu->arch.queue[i])));
	its_call_for_help(cpu);
}

static u64 lr_for_lpi(u32 lpi)
{
	return LR_PENDING | LR_GROUP1 | (u64)its.priority << LR_PRIORITY_SHIFT | lpi;
}

static bool takes_lpis(const struct cpu *self)
{
	return cell_is_root(self->cell) && self->power == CPU_ON &&
	       self->arch.queued < MAX_QUEUED_LPIS;
}

static __attribute__((noinline)) void collect_lpis(struct cpu *self)
{
	for (u32 lpi; takes_lpis(self) && (lpi = its_take_aside());)
		enqueue(&self->arch, lr_for_lpi(lpi));
}

static void write_lrs(const u64 *lrs)
{
	bool v2 = gic_is_v2();

#pragma GCC unroll 4
	for (u32 n = 0; n < NUM_LRS; n++)
		write_lr(n, lrs[n], v2);
}

/* A GICv2 has no TC. */
BY_VERSION void set_control(struct cpu *self, u64 control, bool v2)
{
	if (v2 && (control & ICH_HCR_TC))
		gicv2_trap_dir(self);
	write_hcr(control, v2);
}

bool vgic_has_pending(void)
{
	u64 lrs[NUM_LRS];
	bool pending = false;

	read_lrs(lrs, gic_is_v2());
	for (u32 n = 0; n < NUM_LRS; n++)
		pending |= (lrs[n] & LR_STATE) == LR_PENDING;
	return pending;
}

static u32 eoi_count(u64 ich_hcr)
{
	return bits(ich_hcr, 31, 27);
}

/*
 * The hardware only counts the ends of interrupts that it did not find. Interrupts end in the
 * reverse of the order in which they nested, so those were the most urgent ones left out. With
 * EOImode 1 that does not hold, and the trapped write to DIR names the interrupt instead.
 */
static void end_unlisted(struct cpu *self, u32 count)
{
	u64 *entry;

	if (guest_splits_eoi())
		return;
	if (has_its())
		forget_active_lpis(&self->arch);
	while (count-- && (entry = most_urgent(&self->arch, LR_ACTIVE, LR_ACTIVE)))
		deactivate(self, lr_irq(*entry));
}

void arch_cpu_suspend(struct cpu *self)
{
	if (cpu_is_direct(self))
		return;

	u32 unlisted = eoi_count(read_hcr(gic_is_v2()));
	u64 lrs[NUM_LRS];

	if (unlisted)
		end_unlisted(self, unlisted);
	read_lrs(lrs, gic_is_v2());
	for (u32 n = 0; n < NUM_LRS; n++)
		if (lrs[n] & LR_STATE)
			enqueue(&self->arch, lrs[n]);
	if (has_its())
		forget_active_lpis(&self->arch);
	write_lrs((const u64[NUM_LRS]){ 0 });
	write_hcr(0, gic_is_v2());
	isb();
}

/* The lowest SGI that has mail, from a given one on; NUM_SGIS if there is none. */
static inline u32 mail_from(const struct arch_cpu *arch, u32 sgi)
{
	for (; sgi < NUM_SGIS; sgi = sgi / 8 * 8 + 8) {
		u64 rest = load_acquire(arch->mail_words[sgi / 8]) >> sgi % 8 * 8;

		if (rest)
			return sgi + __builtin_ctzll(rest) / 8;
	}
	return NUM_SGIS;
}

#define for_each_mail(sgi, arch) \
	for (u32 sgi = mail_from(arch, 0); sgi < NUM_SGIS; sgi = mail_from(arch, sgi + 1))

/* A disabled SGI stays in the mailbox. */
static bool take_mail(struct arch_cpu *arch, u32 sgi)
{
	if (!arch->sgi_lrs[sgi])
		return false;
	store_release(arch->mail[sgi], 0);
	/* Mail that this store swallows was sent before the guest's handler reads anything. */
	dmb(ish);
	return true;
}

/* For a GICv2. Returns the sources. */
static u32 take_mail_v2(struct arch_cpu *arch, u32 sgi)
{
	u32 sources = __atomic_exchange_n(&arch->mail[sgi], 0, __ATOMIC_RELAXED);

	dmb(ish);
	return sources;
}

/* From the lowest of those sources. */
static u64 sgi_from(const struct arch_cpu *arch, u32 sgi, u32 sources)
{
	return lr_unpack(arch->sgi_lrs[sgi], true) | (u64)__builtin_ctz(sources) << LR_PINTID_SHIFT;
}

static void collect_mail(struct arch_cpu *arch)
{
	for_each_mail(sgi, arch) {
		if (gic_is_v2())
			for (u32 left = take_mail_v2(arch, sgi); left; left &= left - 1)
				enqueue(arch, sgi_from(arch, sgi, left));
		else if (take_mail(arch, sgi))
			enqueue(arch, arch->sgi_lrs[sgi]);
	}
}

/*
 * Picks from a queue that does not fit.
 *
 * The most urgent pending interrupt gets a place so that it can pre-empt, and the next so that
 * acknowledging the first causes no exit. Active ones follow, since leaving them out costs more. An
 * SGI that is both would turn pending with no exit and could then hide a more urgent one, so it is
 * left out.
 */
static void choose(struct arch_cpu *arch, u64 *lrs)
{
	u64 *entry;
	u32 n = 0;

	while (n < 2 && (entry = most_urgent(arch, LR_STATE, LR_PENDING)))
		lrs[n++] = dequeue(arch, entry);
	while (n < NUM_LRS && (entry = most_urgent(arch, LR_STATE | STAYS_QUEUED, LR_ACTIVE)))
		lrs[n++] = dequeue(arch, entry);
	while (n < NUM_LRS && (entry = most_urgent(arch, LR_STATE, LR_PENDING)))
		lrs[n++] = dequeue(arch, entry);
}

/* Accounts for an entry of the queue. Returns the ICH_HCR_EL2 bits that have us called for it. */
static u64 leave_out(struct arch_cpu *arch, u64 lr)
{
	arch->fast_limit = 0;
	bitmap_set(arch->left_out.irqs, lr_irq(lr) % MAX_IRQS);
	/* TC stands in for TDIR, which the first cores lack. */
	if (lr & LR_ACTIVE)
		return ICH_HCR_LRENPIE | ICH_HCR_TC;
	arch->left_out.urgency = MIN(arch->left_out.urgency, urgency(lr));
	return ICH_HCR_NPIE;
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
	u64 lrs[NUM_LRS] = { 0 }, control = ICH_HCR_EN;

	if (cpu_is_direct(self))
		return direct_forget_wake(self);
	collect_mail(arch);
	if (its_has_aside())
		collect_lpis(self);
	if (!queue_fits(arch))
		choose(arch, lrs);
	else
		for (u32 n = 0; arch->queued; n++)
			lrs[n] = arch->queue[--arch->queued];
	write_lrs(lrs);

	if (!arch->fast_limit) {
		memset(arch->left_out.irqs, 0, sizeof(arch->left_out.irqs));
		arch->left_out.urgency = ~0ULL;
		arch->fast_limit = FIRST_SPECIAL_INTID;
	}
	for (u32 i = 0; i < arch->queued; i++)
		control |= leave_out(arch, arch->queue[i]);
	if (!(control & ICH_HCR_TC))
		store_release(arch->traps_dir, false);
	set_control(self, control, gic_is_v2());
}

/*
 * Places a newly pending interrupt without searching the queue. It takes a free list register, or
 * that of the least urgent pending interrupt, or else that of an active one; but it never gets
 * ahead of a more urgent one. Returns false, with nothing changed, where it takes choose().
 */
BY_VERSION bool admit(struct cpu *self, u64 lr, bool v2)
{
	struct arch_cpu *arch = &self->arch;
	u64 control = read_hcr(v2), lrs[NUM_LRS], loser = 0, loser_rank = 0;
	u32 place = 0;

	if (eoi_count(control) || bitmap_test(arch->left_out.irqs, lr_irq(lr) % MAX_IRQS))
		return false;
	/* A list register that is calling us for LR_EOI only looks free. */
	if (v2 && gicv2_read(GICH_EISR))
		return false;
	read_lrs(lrs, v2);
#pragma GCC unroll 4
	for (u32 n = 0; n < NUM_LRS; n++) {
		u64 state = lrs[n] & LR_STATE;
		/* Inverted, the states sort as: both, active, pending, free. */
		u64 rank = (state ^ LR_STATE) | urgency(lrs[n]);

		if (state == LR_STATE || (lr_irq(lrs[n]) == lr_irq(lr) && state))
			return false;
		if (rank > loser_rank) {
			loser_rank = rank;
			loser = lrs[n];
			place = n;
		}
	}

	if (urgency(lr) > arch->left_out.urgency ||
	    ((loser & LR_PENDING) && urgency(lr) > urgency(loser)))
		loser = lr;
	else
		write_lr(place, lr, v2);
	if (loser & LR_STATE) {
		arch->queue[arch->queued++] = loser;
		set_control(self, control | leave_out(arch, loser), v2);
	}
	return true;
}

static __attribute__((noinline)) void deliver_by_choosing(struct cpu *self, u64 lr)
{
	arch_cpu_suspend(self);
	enqueue(&self->arch, lr);
	arch_cpu_resume(self);
}

static __attribute__((noinline)) void deliver(struct cpu *self, u64 lr)
{
	if (!admit(self, lr, false))
		deliver_by_choosing(self, lr);
}

void vgic_deliver_mail(struct cpu *self)
{
	for_each_mail(sgi, &self->arch)
		if (take_mail(&self->arch, sgi))
			deliver(self, self->arch.sgi_lrs[sgi]);
}

static __attribute__((noinline)) void deliver_v2(struct cpu *self, u64 lr)
{
	if (!admit(self, lr, true))
		deliver_by_choosing(self, lr);
}

void vgic_deliver_mail_v2(struct cpu *self)
{
	for_each_mail(sgi, &self->arch) {
		u32 sources = take_mail_v2(&self->arch, sgi), others = sources & (sources - 1);
		u64 lr = sgi_from(&self->arch, sgi, sources);

		if (others) {
			/* Resuming collects all mail. */
			post_mail(&self->arch, sgi, others);
			return deliver_by_choosing(self, lr);
		}
		deliver_v2(self, lr);
	}
}

/* Returns whether to deactivate a PPI or SPI that is not this cell's. */
static bool pass_on_foreign(struct cpu *self, u32 irq)
{
	if (irq < FIRST_SPECIAL_INTID) {
		pend_again(self, irq);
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
		return deliver(self, lr_for_lpi(lpi));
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
		deliver(self, lr);
	else
		own_interrupt(self, iar);
}

void vgic_interrupt_v2(struct cpu *self, u32 iar)
{
	u64 lr = claim_for_guest(self, iar);

	if (lr)
		deliver_v2(self, lr_unpack(lr, true));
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
	enqueue(&self->arch, lr_unpack(lr, gic_is_v2()));
	/* Another of its targets may be running. */
	if (gic_is_v2() && iar >= FIRST_SPI && gicv2_aim(self->cell, iar) != self)
		vgic_withdraw(self, iar / 32, bit_of(iar), RETURN_PENDING);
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
	if (gic_is_v2())
		return;

	u64 vmcr = read_sysreg(ich_vmcr_el2);

	arch_cpu_suspend(self);
	if (name == ISS_ICC_DIR_EL1)
		vgic_deactivate(self, bits(*value, 23, 0));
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

void vgic_empty_interface(u32 control)
{
	if (gic_is_v2())
		for (u32 n = bits(gicv2_read(GICH_VTR), 5, 0) + 1; n--;)
			write_lr(n, 0, true);
	else
		scrub_lrs(gicv3_num_lrs());
	write_hcr(control, gic_is_v2());
	isb();
}

void vgic_reset_interface(void)
{
	if (gic_is_v2()) {
		gicv2_write(GICH_VMCR, 0);
		gicv2_write(GICH_APR, 0);
		return;
	}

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
