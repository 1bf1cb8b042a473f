// SPDX-License-Identifier: GPL-2.0-only
/*
 * The APLIC's domain for S-mode, which sends messages. Each cell sees a domain with its own
 * sources, and what it aims at a hart goes to that hart's guest file.
 */
#include "irq.h"

#define DOMAINCFG   0x0000
#define SETIP	    0x1c00
#define IN_CLRIP    0x1d00
#define SETIE	    0x1e00
#define CLRIE	    0x1f00
#define BY_NUMBER   0xdc /* behind each of those four arrays */
#define SETIPNUM_LE 0x2000
#define GENMSI	    0x3000
#define TARGETS	    0x3000

#define DOMAIN_FIXED 0x80000004 /* it sends messages, and is little-endian */
#define DOMAIN_ON    0x100

#define MODE_INACTIVE 0
#define MODE_MASK     7
#define DELEGATED     BIT(10)

#define INDEX_SHIFT 18
#define FIRST_GUEST BIT(12)
#define GENMSI_BUSY BIT(12)
#define ID_MASK	    (BIT(IMSIC_ID_BITS) - 1)
#define TARGET_MASK (~0U << INDEX_SHIFT | ID_MASK)

#define PATIENCE_MS 100

/* As a cell has set it. */
struct source {
	u32 target;
	u8 mode;
	bool is_enabled;
};

/* Root's, and those of whichever other cell has the source. */
static struct source sources[2][MAX_IRQS];
static struct lock source_locks[MAX_IRQS], genmsi_lock;

static struct source *source_of(const struct cell *cell, u32 irq)
{
	return &sources[!cell_is_root(cell)][irq];
}

static bool may_set(const struct cell *cell, u64 irq)
{
	return owns_source(cell, irq) ||
	       (cell_is_root(cell) && irq && irq <= boot_info.riscv.num_sources);
}

static const struct cpu *hart_of(const struct cell *cell, u32 target)
{
	for_each_cpu(cpu, cell)
		if (cpu->arch.index == target >> INDEX_SHIFT)
			return cpu;
	return NULL;
}

/* Whoever writes there can make any source pending, as Linux does to end one that is a level. */
void aplic_setup(void)
{
	u64 page = (u64)chip_register(SETIPNUM_LE);

	hypervisor.limits.stand_in = (struct stand_in){ GPA(page), PA(page), PAGE_SIZE, false,
							JAILHOUSE_CELL_TRUSTED_EOI };
}

void aplic_raise(u32 irq)
{
	chip_write(SETIP + BY_NUMBER, irq);
}

void aplic_lower(u32 irq)
{
	chip_write(IN_CLRIP + BY_NUMBER, irq);
}

void aplic_send(const struct cpu *cpu, u32 id)
{
	lock_take(&genmsi_lock);

	deadline_t deadline = deadline_in_ms(PATIENCE_MS);

	fence(iorw, io);
	chip_write(GENMSI, cpu->arch.index << INDEX_SHIFT | id);
	while ((chip_read(GENMSI) & GENMSI_BUSY) && !deadline_passed(deadline))
		arch_relax();
	fence(io, w);
	lock_give(&genmsi_lock);
}

/* No file takes identity 0. */
static void write_target(const struct cell *cell, u32 irq)
{
	u32 target = __atomic_load_n(&source_of(cell, irq)->target, __ATOMIC_RELAXED);

	chip_write(TARGETS + irq * 4, (hart_of(cell, target) ? target : 0) | FIRST_GUEST);
}

static void lock_source(u32 irq)
{
	lock_take(&source_locks[irq]);
	fence(r, io);
}

static void unlock_source(u32 irq)
{
	fence(io, w);
	lock_give(&source_locks[irq]);
}

static void write_enable(const struct cell *cell, u32 irq)
{
	lock_source(irq);

	bool is_on = source_of(cell, irq)->is_enabled && cell->arch.is_domain_on;

	chip_write((is_on ? SETIE : CLRIE) + BY_NUMBER, irq);
	unlock_source(irq);
}

/*
 * While a source is inactive, the hardware keeps nothing else of it. It wakes with any target, such
 * as its last owner's, so no other hart may enable it until that is written.
 */
static void apply(const struct cell *cell, u32 irq)
{
	u8 mode = source_of(cell, irq)->mode;

	lock_source(irq);
	if (chip_read(irq * 4) != mode)
		chip_write(irq * 4, mode);
	write_target(cell, irq);
	unlock_source(irq);
	write_enable(cell, irq);
}

static void quiet(u32 irq)
{
	chip_write(CLRIE + BY_NUMBER, irq);
	chip_write(irq * 4, MODE_INACTIVE);
	sources[1][irq] = (struct source){ 0 };
}

static void set_mode(const struct cell *cell, u32 irq, u32 value)
{
	struct source *source = source_of(cell, irq);
	u8 mode = value & MODE_MASK;

	source->mode = (value & DELEGATED) || mode == 2 || mode == 3 ? MODE_INACTIVE : mode;
	if (source->mode == MODE_INACTIVE)
		*source = (struct source){ 0 };
	if (owns_source(cell, irq))
		apply(cell, irq);
}

static void source_access(const struct cell *cell, struct mmio *access, u32 irq, bool is_target)
{
	struct source *source = source_of(cell, irq);

	if (!may_set(cell, irq))
		return;
	if (!access->is_write) {
		access->value = is_target ? source->target : source->mode;
	} else if (!is_target) {
		set_mode(cell, irq, access->value);
	} else {
		source->target = access->value & TARGET_MASK;
		if (owns_source(cell, irq))
			write_target(cell, irq);
	}
}

static void set_enabled(const struct cell *cell, u64 irq, bool is_enabled)
{
	if (!may_set(cell, irq))
		return;
	source_of(cell, irq)->is_enabled =
		is_enabled && source_of(cell, irq)->mode != MODE_INACTIVE;
	if (owns_source(cell, irq))
		write_enable(cell, irq);
}

static u32 enabled_word(const struct cell *cell, u32 word)
{
	u32 value = 0;

	for (u32 irq = word * 32; irq < word * 32 + 32; irq++)
		if (may_set(cell, irq) && source_of(cell, irq)->is_enabled)
			value |= bit_of(irq);
	return value;
}

static void bitmap_access(const struct cell *cell, struct mmio *access, u64 offset)
{
	u32 array = offset & ~0xff, word = offset % 0x100 / 4;
	bool is_of_pending = array < SETIE;

	if (offset == array + BY_NUMBER && access->is_write) {
		if (!is_of_pending)
			set_enabled(cell, access->value, array == SETIE);
		else if (owns_source(cell, access->value))
			chip_write(offset, access->value);
	} else if (word >= num_source_words()) {
		return;
	} else if (is_of_pending && access->is_write) {
		chip_write(offset, access->value & cell->arch.sources[word]);
	} else if (is_of_pending) {
		access->value = chip_read(offset) & cell->arch.sources[word];
	} else if (access->is_write) {
		for (u32 left = access->value; left; left &= left - 1)
			set_enabled(cell, word * 32 + __builtin_ctzll(left), array == SETIE);
	} else if (array == SETIE) {
		access->value = enabled_word(cell, word);
	}
}

static void domain_access(struct cell *cell, struct mmio *access)
{
	if (!access->is_write) {
		access->value = DOMAIN_FIXED | (cell->arch.is_domain_on ? DOMAIN_ON : 0);
		return;
	}
	cell->arch.is_domain_on = access->value & DOMAIN_ON;
	for_each_source(irq) if (owns_source(cell, irq)) write_enable(cell, irq);
}

/* What is another's reads as 0, and ignores writes. */
static int aplic_access(struct cpu *self, struct mmio *access, u64 offset)
{
	struct cell *cell = self->cell;
	const struct cpu *cpu;

	if (offset == SETIPNUM_LE)
		bitmap_access(cell, access, SETIP + BY_NUMBER);
	else if (offset == DOMAINCFG)
		domain_access(cell, access);
	else if (offset < PAGE_SIZE || offset - (TARGETS + 4) < PAGE_SIZE - 4)
		source_access(cell, access, page_offset(offset) / 4, offset > TARGETS);
	else if (offset >= SETIP && offset < SETIPNUM_LE)
		bitmap_access(cell, access, offset);
	else if (offset == GENMSI && access->is_write && (cpu = hart_of(cell, access->value)))
		aplic_send(cpu, access->value & ID_MASK);
	return MMIO_DONE;
}

/* From here on, messages wait in the guest files for their harts to join. */
static void adopt(void)
{
	struct cell *root = root_cell();

	root->arch.is_domain_on = chip_read(DOMAINCFG) & DOMAIN_ON;
	for_each_source(irq)
	{
		sources[0][irq] = (struct source){ chip_read(TARGETS + irq * 4) & TARGET_MASK,
						   chip_read(irq * 4) & MODE_MASK,
						   chip_read(SETIE + irq / 32 * 4) & bit_of(irq) };
		owns_source(root, irq) ? apply(root, irq) : quiet(irq);
	}
	chip_write(DOMAINCFG, DOMAIN_FIXED | DOMAIN_ON);
}

static void give_back(void)
{
	for_each_source(irq)
	{
		const struct source *source = &sources[0][irq];

		if (chip_read(irq * 4) != source->mode)
			chip_write(irq * 4, source->mode);
		chip_write(TARGETS + irq * 4, source->target);
		chip_write((source->is_enabled ? SETIE : CLRIE) + BY_NUMBER, irq);
	}
	chip_write(DOMAINCFG, DOMAIN_FIXED | (root_cell()->arch.is_domain_on ? DOMAIN_ON : 0));
}

const struct irqchip aplic = {
	aplic_access, adopt, imsic_join, give_back, imsic_leave, quiet, apply
};
