// SPDX-License-Identifier: GPL-2.0-only
/*
 * The PLIC. Any context can enable any source, so all of it is emulated; each hart's guest gets the
 * context of its HS-mode. The hardware arbitrates among devices. It has no way to make a source
 * pending, so those that software raises are kept here, and join in when a guest claims.
 */
#include "irq.h"

#define PENDING	     0x1000
#define ENABLES	     0x2000
#define ENABLES_SIZE 0x80
#define CONTEXTS     0x200000
#define THRESHOLD    0
#define CLAIM	     4

#define IN_SERVICE 0xfe

/* For each source, the ID of the cell that has it; or IN_SERVICE, after a claim of a soft one. */
u8 plic_completers[MAX_IRQS];

static u32 soft_pending[MAX_IRQS / 32];
static u32 priority_mask;
/* Root's, and those of whichever other cell has the source. */
static u32 priorities[2][MAX_IRQS];

/* Without gaps, for raising. */
static struct cpu *harts[JAILHOUSE_MAX_CPUS + 1];

#define for_each_hart(cpu) for (struct cpu **at = harts, *cpu; (cpu = *at); at++)

static u32 *priorities_of(const struct cell *cell)
{
	return priorities[!cell_is_root(cell)];
}

static u64 enables_of(const struct cpu *cpu, u32 word)
{
	return ENABLES + cpu->arch.index * ENABLES_SIZE + word * 4;
}

static u64 context_of(const struct cpu *cpu)
{
	return CONTEXTS + cpu->arch.index * PAGE_SIZE;
}

void plic_cpu_setup(struct cpu *cpu)
{
	harts[hypervisor.num_cpus - 1] = cpu;
	cpu->arch.claim = chip_register(context_of(cpu) + CLAIM);
	cpu->arch.claim_htval = (u64)cpu->arch.claim >> 2;
}

/* Only harts of one cell contend for it, each for a few accesses. */
static void lock_context(struct cpu *cpu)
{
	while (__atomic_exchange_n(&cpu->arch.is_context_busy, true, __ATOMIC_ACQUIRE))
		arch_relax();
	fence(r, io);
}

static void unlock_context(struct cpu *cpu)
{
	fence(io, w);
	store_release(cpu->arch.is_context_busy, false);
}

static u32 enabled_in(const struct cpu *cpu, u32 word)
{
	return cpu->arch.enabled[word] & cpu->cell->arch.sources[word];
}

static void write_context(const struct cpu *cpu)
{
	for (u32 word = 0; word < num_source_words(); word++)
		chip_write(enables_of(cpu, word), enabled_in(cpu, word));
	chip_write(context_of(cpu) + THRESHOLD, cpu->arch.threshold);
}

void plic_clear_context(struct cpu *cpu)
{
	lock_context(cpu);
	memset(cpu->arch.enabled, 0, sizeof(cpu->arch.enabled));
	cpu->arch.threshold = 0;
	write_context(cpu);
	unlock_context(cpu);
}

/* The most urgent soft source that the context would be notified of, or 0. */
static u32 best_soft(const struct cpu *cpu)
{
	const u32 *priority = priorities_of(cpu->cell);
	u32 best = 0, highest = cpu->arch.threshold;

	for (u32 word = 0; word < num_source_words(); word++) {
		u32 left = __atomic_load_n(&soft_pending[word], __ATOMIC_RELAXED);

		for (left = left ? left & enabled_in(cpu, word) : 0; left; left &= left - 1) {
			u32 irq = word * 32 + __builtin_ctzll(left);

			if (priority[irq] > highest && plic_completers[irq] != IN_SERVICE)
				highest = priority[best = irq];
		}
	}
	return best;
}

/* If the hardware's line is up, the vector raises the guest's again. */
void plic_refresh(struct cpu *self)
{
	self->arch.has_soft_irq = best_soft(self);
	if (self->arch.has_soft_irq)
		guest_raise(IRQ_EXTERNAL);
	else
		guest_lower(IRQ_EXTERNAL);
	hart_unmask_plic();
}

static void notify(struct cpu *cpu)
{
	if (cpu == this_cpu())
		plic_refresh(cpu);
	else
		hart_post(cpu, MAIL_EXTERNAL);
}

static bool is_soft_pending(u32 irq)
{
	return __atomic_load_n(&soft_pending[irq / 32], __ATOMIC_SEQ_CST) & bit_of(irq);
}

/* Root may have it enabled without owning it. */
static void notify_takers(u32 irq)
{
	for_each_hart(cpu) if ((cpu->arch.enabled[irq / 32] & bit_of(irq)) &&
			       plic_completers[irq] == cpu->arch.cell_id) notify(cpu);
}

void plic_raise(u32 irq)
{
	if (!(__atomic_fetch_or(&soft_pending[irq / 32], bit_of(irq), __ATOMIC_SEQ_CST) &
	      bit_of(irq)))
		notify_takers(irq);
}

static bool take_soft(u32 irq)
{
	return __atomic_fetch_and(&soft_pending[irq / 32], ~bit_of(irq), __ATOMIC_SEQ_CST) &
	       bit_of(irq);
}

void plic_lower(u32 irq)
{
	if (take_soft(irq) && (this_cpu()->arch.enabled[irq / 32] & bit_of(irq)))
		plic_refresh(this_cpu());
}

static u32 claim(struct cpu *cpu)
{
	const u32 *priority = priorities_of(cpu->cell);

	lock_context(cpu);

	u32 wired = io_read32(cpu->arch.claim) % MAX_IRQS, soft = best_soft(cpu);

	unlock_context(cpu);
	if (!soft || (wired && priority[wired] >= priority[soft] + (wired > soft)) ||
	    !take_soft(soft))
		return wired;
	plic_completers[soft] = IN_SERVICE;
	/* A claim cannot be taken back, so that one waits among the soft ones. */
	if (wired)
		plic_raise(wired);
	return soft;
}

static void complete(struct cpu *cpu, u32 irq)
{
	if (!owns_source(cpu->cell, irq))
		return;
	io_write32(cpu->arch.claim, irq);
	store_release(plic_completers[irq], cpu->cell->id);
	fence(w, r);
	if (is_soft_pending(irq))
		notify_takers(irq);
}

/* For a change that a raise may race with. */
static void notify_if_due(struct cpu *cpu)
{
	fence(rw, rw);
	if (cpu == this_cpu() || best_soft(cpu))
		notify(cpu);
}

static struct cpu *with_context(struct cpu *self, u64 index)
{
	struct cpu *cpu = self;

	while (cpu->arch.index != index)
		if ((cpu = cpu->next) == self)
			return NULL;
	return cpu;
}

static void context_access(struct cpu *cpu, struct mmio *access, u64 reg)
{
	if (reg == CLAIM && access->is_write) {
		complete(cpu, access->value);
	} else if (reg == CLAIM) {
		access->value = claim(cpu);
		notify_if_due(cpu);
	} else if (reg == THRESHOLD && access->is_write) {
		lock_context(cpu);
		cpu->arch.threshold = access->value & priority_mask;
		chip_write(context_of(cpu) + THRESHOLD, cpu->arch.threshold);
		unlock_context(cpu);
		notify_if_due(cpu);
	} else if (reg == THRESHOLD) {
		/* Under the monitor, the hart may have written it without a trap. */
		access->value = chip_read(context_of(cpu) + THRESHOLD);
	}
}

static void enable_access(struct cpu *cpu, struct mmio *access, u32 word)
{
	if (!access->is_write) {
		access->value = cpu->arch.enabled[word];
		return;
	}
	lock_context(cpu);
	cpu->arch.enabled[word] =
		access->value & (cell_is_root(cpu->cell) ? ~0U : cpu->cell->arch.sources[word]);
	chip_write(enables_of(cpu, word), enabled_in(cpu, word));
	unlock_context(cpu);
	notify_if_due(cpu);
}

static void priority_access(struct cell *cell, struct mmio *access, u32 irq)
{
	u32 *priority = &priorities_of(cell)[irq];

	if (!owns_source(cell, irq) && !cell_is_root(cell))
		return;
	if (!access->is_write) {
		access->value = *priority;
		return;
	}
	__atomic_store_n(priority, access->value & priority_mask, __ATOMIC_SEQ_CST);
	if (!owns_source(cell, irq))
		return;
	chip_write(irq * 4, *priority);
	if (is_soft_pending(irq))
		notify_takers(irq);
}

/* What is another's reads as 0, and ignores writes. */
static int plic_access(struct cpu *self, struct mmio *access, u64 offset)
{
	u32 word = offset % ENABLES_SIZE / 4;
	struct cpu *cpu;

	if (offset >= CONTEXTS) {
		if ((cpu = with_context(self, (offset - CONTEXTS) / PAGE_SIZE)))
			context_access(cpu, access, page_offset(offset));
	} else if (offset >= ENABLES) {
		if (word < num_source_words() &&
		    (cpu = with_context(self, (offset - ENABLES) / ENABLES_SIZE)))
			enable_access(cpu, access, word);
	} else if (offset < PENDING) {
		priority_access(self->cell, access, offset / 4);
	} else if (!access->is_write && offset < PENDING + 4 * num_source_words()) {
		access->value =
			(chip_read(offset) | soft_pending[word]) & self->cell->arch.sources[word];
	}
	return MMIO_DONE;
}

/*
 * Its last owner may have left it claimed, pending, or both. Only a context that has it enabled can
 * end that, so the caller's serves for a moment. Others that have it are of suspended harts.
 */
static void drain(u32 irq)
{
	struct cpu *self = this_cpu();

	lock_context(self);
	for (u32 word = 0; word < num_source_words(); word++)
		chip_write(enables_of(self, word), word == irq / 32 ? bit_of(irq) : 0);
	chip_write(context_of(self) + THRESHOLD, 0);
	chip_write(irq * 4, 1);
	io_write32(self->arch.claim, irq);
	io_read32(self->arch.claim);
	io_write32(self->arch.claim, irq);
	chip_write(irq * 4, 0);
	write_context(self);
	unlock_context(self);
}

static void write_enable(struct cpu *cpu, u32 irq)
{
	lock_context(cpu);
	chip_write(enables_of(cpu, irq / 32), enabled_in(cpu, irq / 32));
	unlock_context(cpu);
}

static void quiet(u32 irq)
{
	chip_write(irq * 4, 0);
	priorities[1][irq] = 0;
	plic_completers[irq] = OWNER_NOBODY;
	take_soft(irq);
	for_each_hart(cpu)
	{
		if (!(cpu->arch.enabled[irq / 32] & bit_of(irq)))
			continue;
		if (!cell_is_root(cpu->cell))
			cpu->arch.enabled[irq / 32] &= ~bit_of(irq);
		write_enable(cpu, irq);
	}
	drain(irq);
}

static void apply(const struct cell *cell, u32 irq)
{
	if (plic_completers[irq] != OWNER_NOBODY)
		return;
	plic_completers[irq] = cell->id;
	chip_write(irq * 4, priorities_of(cell)[irq]);
	for_each_cpu(cpu, cell)
		if (cpu->arch.enabled[irq / 32] & bit_of(irq))
			write_enable(cpu, irq);
}

static u32 bits_kept_by(u64 offset)
{
	u32 before = chip_read(offset);

	chip_write(offset, ~0U);

	u32 kept = chip_read(offset);

	chip_write(offset, before);
	return kept;
}

/* Only a priority is sure to show its bits so, but one of 0 keeps its source silent. */
static void adopt(void)
{
	priority_mask = bits_kept_by(context_of(this_cpu()) + THRESHOLD);
	memset(plic_completers, OWNER_NOBODY, sizeof(plic_completers));
	for_each_source(irq)
	{
		priorities[0][irq] = chip_read(irq * 4);
		if (priorities[0][irq])
			priority_mask |= bits_kept_by(irq * 4);
		if (owns_source(root_cell(), irq))
			plic_completers[irq] = OWNER_ROOT;
	}
}

static void join(struct cpu *self)
{
	for (u32 word = 0; word < num_source_words(); word++)
		self->arch.enabled[word] = chip_read(enables_of(self, word));
	self->arch.threshold = chip_read(context_of(self) + THRESHOLD);
	write_context(self);
}

static void give_back(void)
{
	for_each_source(irq) chip_write(irq * 4, priorities[0][irq]);
}

/* A device's interrupt that waits among the soft ones comes again if its line is still up. */
static void leave(struct cpu *self)
{
	for (u32 word = 0; word < num_source_words(); word++)
		chip_write(enables_of(self, word), self->arch.enabled[word]);
	for_each_source(irq) if ((self->arch.enabled[irq / 32] & bit_of(irq)) && take_soft(irq))
		io_write32(self->arch.claim, irq);
}

const struct irqchip plic = { plic_access, adopt, join, give_back, leave, quiet, apply };
