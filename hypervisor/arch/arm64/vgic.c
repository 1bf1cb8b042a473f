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
#include "vgic.h"

/* The most urgent entry whose state, under the mask, is the one given; or NULL. */
static u64 *most_urgent(struct arch_cpu *arch, u64 mask, u64 state)
{
	u64 *best = NULL;

	for (u64 *entry = arch->queue; entry < &arch->queue[arch->queued]; entry++)
		if ((*entry & mask) == state && (!best || urgency(*entry) < urgency(*best)))
			best = entry;
	return best;
}

static void forget_active_lpis(struct arch_cpu *arch)
{
	for (u32 i = arch->queued; i--;)
		if (lr_irq(arch->queue[i]) >= FIRST_LPI &&
		    !((arch->queue[i] &= ~LR_ACTIVE) & LR_PENDING))
			dequeue(arch, &arch->queue[i]);
}

static __attribute__((noinline)) void collect_lpis(struct cpu *self)
{
	for (u32 lpi; takes_lpis(self) && (lpi = its_take_aside());)
		vgic_enqueue(&self->arch, lr_for_lpi(lpi));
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
		vgic_withdraw(self, lr_irq(*entry) / 32, bit_of(lr_irq(*entry)), DROP_ACTIVE);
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
			vgic_enqueue(&self->arch, lrs[n]);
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
				vgic_enqueue(arch, sgi_from(arch, sgi, left));
		else if (take_mail(arch, sgi))
			vgic_enqueue(arch, arch->sgi_lrs[sgi]);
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
	vgic_enqueue(&self->arch, lr);
	arch_cpu_resume(self);
}

__attribute__((noinline)) void vgic_deliver(struct cpu *self, u64 lr)
{
	if (!admit(self, lr, false))
		deliver_by_choosing(self, lr);
}

void vgic_deliver_mail(struct cpu *self)
{
	for_each_mail(sgi, &self->arch)
		if (take_mail(&self->arch, sgi))
			vgic_deliver(self, self->arch.sgi_lrs[sgi]);
}

__attribute__((noinline)) void vgic_deliver_v2(struct cpu *self, u64 lr)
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
		vgic_deliver_v2(self, lr);
	}
}
