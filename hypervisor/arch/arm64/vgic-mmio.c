// SPDX-License-Identifier: GPL-2.0-only
/*
 * The distributor and the redistributors as a cell sees them. Fields of interrupts that it does not
 * own read as 0 and ignore writes, and so do all registers that are not named here.
 */
#include "arm64.h"
#include "gic.h"

#define BIT_REGISTER_SIZE	   0x80
#define GICR_WAKER_PROCESSOR_SLEEP BIT(1)
#define GICR_WAKER_CHILDREN_ASLEEP BIT(2)

static u32 owned_in(const struct cpu *self, struct irq_bank bank)
{
	return bank.index ? self->cell->arch.spis[bank.index] : ~self->cell->arch.own_ppis;
}

static u32 sgis_in(struct irq_bank bank, u32 mask)
{
	return bank.index ? 0 : mask & SGI_BITS;
}

static u32 physical_in(struct irq_bank bank, u32 mask)
{
	return mask & ~sgis_in(bank, mask);
}

#define for_each_irq_in(irq, bank, mask) \
	for (u32 left = (mask), irq;     \
	     left && (irq = (bank).index * 32 + __builtin_ctz(left), true); left &= left - 1)

/*
 * An interrupt that the hypervisor has taken is in some CPU's list registers, where a register
 * access must reach it. A scope suspends the CPUs concerned, which are usually none.
 */
struct scope {
	struct cpu *self;
	struct irq_bank bank;
	u32 mask;
	enum {
		REACH_NONE,
		REACH_SELF,
		REACH_SIBLINGS
	} reach;
};

static bool reaches(const struct scope *scope, const struct cpu *cpu)
{
	if (!scope->bank.index)
		return cpu == scope->bank.cpu;
	return scope->reach == REACH_SIBLINGS || (scope->reach == REACH_SELF && cpu == scope->self);
}

/* Returns false if the guest has to try again. */
static bool scope_open(struct scope *scope, bool whole_cell)
{
	struct irq_bank bank = scope->bank;

	if (bank.index) {
		/* Our own acknowledgements show in the distributor after this. */
		dsb(sy);

		u32 taken = bank_read(bank, GIC_ISACTIVER) & scope->mask;

		if (!taken && !whole_cell)
			return true;
		arch_cpu_suspend(scope->self);
		whole_cell |= taken & ~vgic_taken(scope->self, bank.index, LR_PENDING | LR_ACTIVE);
	} else {
		arch_cpu_suspend(scope->self);
		whole_cell = bank.cpu != scope->self;
	}

	scope->reach = whole_cell ? REACH_SIBLINGS : REACH_SELF;
	if (!whole_cell || cpu_hold_siblings(scope->self))
		return true;
	arch_cpu_resume(scope->self);
	return false;
}

static int scope_close(const struct scope *scope)
{
	dsb(sy);
	if (scope->reach == REACH_SIBLINGS)
		cpu_release_siblings(scope->self);
	if (scope->reach != REACH_NONE)
		arch_cpu_resume(scope->self);
	return MMIO_DONE;
}

static u32 scope_taken(const struct scope *scope, u64 state)
{
	u32 taken = 0;

	for_each_cpu(cpu, scope->self->cell)
		if (reaches(scope, cpu))
			taken |= vgic_taken(cpu, scope->bank.index, state);
	return taken & scope->mask;
}

static void scope_withdraw(const struct scope *scope, enum withdrawal what)
{
	for_each_cpu(cpu, scope->self->cell)
		if (reaches(scope, cpu))
			vgic_withdraw(cpu, scope->bank.index, scope->mask, what);
}

/* After a change of route or priority, has the pending ones delivered afresh. */
static int redeliver(struct scope *scope)
{
	if (cpu_is_direct(scope->self))
		return MMIO_DONE;
	if (!scope_open(scope, false))
		return MMIO_RETRY;
	scope_withdraw(scope, RETURN_PENDING);
	if (!scope->bank.index)
		vgic_mark_outdated(scope->bank.cpu);
	return scope_close(scope);
}

int vgic_redeliver(struct cpu *self, struct irq_bank bank, u32 mask)
{
	return redeliver(&(struct scope){ self, bank, mask, REACH_NONE });
}

static int read_state(struct scope *scope, u64 state, u64 *value)
{
	struct irq_bank bank = scope->bank;
	/* Read first: an interrupt leaves the hardware before it reaches a list register. */
	u32 waiting = state == LR_PENDING ? bank_read(bank, GIC_ISPENDR) : 0;

	if (!scope_open(scope, false))
		return MMIO_RETRY;
	*value = physical_in(bank, waiting & scope->mask) | scope_taken(scope, state);
	if (state == LR_PENDING)
		for_each_irq_in(sgi, bank, sgis_in(bank, scope->mask))
			*value |= load_acquire(bank.cpu->arch.mail[sgi]) ? bit_of(sgi) : 0;
	return scope_close(scope);
}

static void set_sgis_enabled(const struct scope *scope, bool enabled)
{
	struct cpu *cpu = scope->bank.cpu;

	for_each_irq_in(sgi, scope->bank, sgis_in(scope->bank, scope->mask)) {
		cpu->arch.sgis_enabled &= ~bit_of(sgi);
		cpu->arch.sgis_enabled |= enabled ? bit_of(sgi) : 0;
		vgic_update_irq(cpu, sgi);
	}
}

static void set_mail(const struct scope *scope, bool pending)
{
	for_each_irq_in(sgi, scope->bank, sgis_in(scope->bank, scope->mask))
		store_release(scope->bank.cpu->arch.mail[sgi], pending);
}

static void set_pending(struct scope *scope)
{
	__atomic_fetch_or(bank_latched(scope->bank), scope->mask, __ATOMIC_RELAXED);
	/* One that is pending already must not come twice. */
	scope->mask &= ~scope_taken(scope, LR_PENDING);
	bank_write(scope->bank, GIC_ISPENDR, physical_in(scope->bank, scope->mask));
	set_mail(scope, true);
}

static void set_active(struct scope *scope)
{
	struct irq_bank bank = scope->bank;

	scope->mask &= ~scope_taken(scope, LR_ACTIVE);
	scope_withdraw(scope, RETURN_PENDING);
	bank_write(bank, GIC_ISACTIVER, physical_in(bank, scope->mask));
	for_each_irq_in(irq, bank, scope->mask)
		vgic_add_active(bank.index ? scope->self : bank.cpu, irq);
}

/* The guest may have to repeat the write, so all that precedes scope_open() bears repeating. */
static int write_bits(struct scope *scope, u32 reg)
{
	struct irq_bank bank = scope->bank;
	u32 physical = physical_in(bank, scope->mask);
	bool whole_cell = reg == GIC_ISACTIVER;

	if (reg == GIC_ISENABLER) {
		bank_write(bank, reg, physical);
		if (physical == scope->mask)
			return MMIO_DONE;
	} else if (reg == GIC_ICENABLER) {
		gic_disable(bank, physical);
	} else if (reg == GIC_ISPENDR) {
		/* A sibling might take it just before our write, and then get it twice. */
		whole_cell = bank_read(bank, reg) & physical;
	} else if (reg == GIC_ICPENDR) {
		gic_clear_pending(bank, physical);
	}

	if (!scope_open(scope, whole_cell))
		return MMIO_RETRY;
	switch (reg) {
	case GIC_ISENABLER:
		set_sgis_enabled(scope, true);
		break;
	case GIC_ICENABLER:
		set_sgis_enabled(scope, false);
		scope_withdraw(scope, RETURN_PENDING);
		break;
	case GIC_ISPENDR:
		set_pending(scope);
		break;
	case GIC_ICPENDR:
		set_mail(scope, false);
		scope_withdraw(scope, DROP_PENDING);
		break;
	case GIC_ISACTIVER:
		set_active(scope);
		break;
	default:
		scope_withdraw(scope, DROP_ACTIVE);
	}
	return scope_close(scope);
}

/* The hardware has all of a direct cell's state. */
static int physical_access(const struct scope *scope, struct mmio *access, u32 reg)
{
	/* The guest's last use of its CPU interface shows after this. */
	dsb(sy);
	if (!access->is_write)
		access->value = bank_read(scope->bank, reg) & scope->mask;
	else if (reg == GIC_ICENABLER)
		gic_disable(scope->bank, scope->mask);
	else
		bank_write(scope->bank, reg, scope->mask);
	dsb(sy);
	return MMIO_DONE;
}

/* Not inlined: its stack frame would slow down the reads that need none. */
static __attribute__((noinline)) int state_access(struct cpu *self, struct mmio *access, u32 reg,
						  struct irq_bank bank)
{
	struct scope scope = { self, bank, owned_in(self, bank), REACH_NONE };
	u64 state = reg < GIC_ISACTIVER ? LR_PENDING : LR_ACTIVE;

	if (access->is_write && reg < GIC_ISPENDR && bank.index && cell_is_root(self->cell))
		gic_note_root_enables(bank.index, access->value & ~scope.mask,
				      reg == GIC_ISENABLER);
	if (access->is_write)
		scope.mask &= access->value;
	if (!scope.mask)
		return MMIO_DONE;
	if (cpu_is_direct(self))
		return physical_access(&scope, access, reg);
	if (!turn_take(self->cell))
		return MMIO_RETRY;
	return turn_give(self->cell, access->is_write ? write_bits(&scope, reg)
						      : read_state(&scope, state, &access->value));
}

static int bits_access(struct cpu *self, struct mmio *access, u32 reg, struct irq_bank bank)
{
	/* Everything is in Group 1, as it is for the normal world on a board with a secure one. */
	if (reg == GIC_IGROUPR) {
		access->value = owned_in(self, bank);
		return MMIO_DONE;
	}
	if (access->is_write || reg >= GIC_ISPENDR || (!bank.index && cpu_is_direct(self)))
		return state_access(self, access, reg, bank);
	access->value = physical_in(bank, bank_read(bank, GIC_ISENABLER) & owned_in(self, bank));
	if (!bank.index)
		access->value |= bank.cpu->arch.sgis_enabled;
	return MMIO_DONE;
}

/* The owned ones among count interrupts, as a mask in their bank. */
static struct scope scope_of(struct cpu *self, struct cpu *target, u32 first, u32 count)
{
	struct irq_bank bank = bank_of(target, first);

	return (struct scope){ self, bank, owned_in(self, bank) & (BIT(count) - 1) << first % 32,
			       REACH_NONE };
}

static int priority_access(struct cpu *self, struct mmio *access, struct cpu *target, u32 first)
{
	struct scope scope = scope_of(self, target, first, access->size);

	if (!access->is_write || !scope.mask) {
		for_each_irq_in(irq, scope.bank, scope.mask)
			access->value |= (u64)*irq_priority(target, irq) << 8 * (irq - first);
		return MMIO_DONE;
	}
	if (!turn_take(self->cell))
		return MMIO_RETRY;
	for_each_irq_in(irq, scope.bank, scope.mask) {
		*irq_priority(target, irq) = access->value >> 8 * (irq - first) & PRIORITY_MASK;
		if (cpu_is_direct(self))
			gic_apply_priority(target, self->cell, irq);
		for_each_cpu(cpu, self->cell)
			if (!target || cpu == target)
				vgic_update_irq(cpu, irq);
	}
	return turn_give(self->cell, redeliver(&scope));
}

static int config_access(struct cpu *self, struct mmio *access, struct cpu *target, u32 first)
{
	struct scope scope = scope_of(self, target, first, 16);

	for_each_irq_in(irq, scope.bank, scope.mask) {
		u64 edge = 2ULL << 2 * (irq - first);

		if (!access->is_write)
			access->value |= irq < NUM_SGIS || gic_is_edge(target, irq) ? edge : 0;
		else if (irq >= NUM_SGIS)
			gic_set_edge(target, irq, access->value & edge);
	}
	return MMIO_DONE;
}

/* Not inlined, as state_access() is not. */
static __attribute__((noinline)) int field_access(struct cpu *self, struct mmio *access, u32 offset,
						  struct cpu *target)
{
	u32 priority_of = offset - GIC_IPRIORITYR, config_of = (offset - GIC_ICFGR) * 4;
	u32 lowest = target ? 0 : FIRST_SPI, end = target ? FIRST_SPI : MAX_IRQS;

	if (priority_of >= lowest && priority_of < end)
		return priority_access(self, access, target, priority_of);
	if (config_of >= lowest && config_of < end)
		return access->size == 4 ? config_access(self, access, target, config_of)
					 : JAILHOUSE_FAULT_WIDTH;
	return MMIO_DONE;
}

/* The registers that the distributor and an SGI frame share. target is NULL for the former. */
static inline int irq_access(struct cpu *self, struct mmio *access, u32 offset, struct cpu *target)
{
	struct irq_bank bank = { target, offset % BIT_REGISTER_SIZE / 4 };

	if (offset >= GIC_IPRIORITYR)
		return field_access(self, access, offset, target);
	if (offset < GIC_IGROUPR || (bank.index == 0) != (target != NULL))
		return MMIO_DONE;
	if (access->size != 4)
		return JAILHOUSE_FAULT_WIDTH;
	return bits_access(self, access, offset - offset % BIT_REGISTER_SIZE, bank);
}

int vgic_irq_access(struct cpu *self, struct mmio *access, u32 offset, struct cpu *target)
{
	return irq_access(self, access, offset, target);
}

/* Not inlined, as state_access() is not. */
static __attribute__((noinline)) int route_access(struct cpu *self, struct mmio *access, u32 offset)
{
	u32 irq = offset / 8, shift = offset % 8 * 8;
	u8 *reg = gic.distributor + GICD_IROUTER + irq * 8;

	if (!cell_has_spi(self->cell, irq)) {
		if (access->is_write && access->size == 8 && cell_is_root(self->cell))
			gic_note_root_route(irq, access->value);
		return MMIO_DONE;
	}
	if (access->size < 4)
		return JAILHOUSE_FAULT_WIDTH;

	u64 route = io_read(reg, 8), part = ~0ULL >> (64 - 8 * access->size) << shift;

	if (!access->is_write) {
		access->value = (route & part) >> shift;
		return MMIO_DONE;
	}
	/* "Any CPU" is refused too: the hardware would choose among all of the board's. */
	route = ((route & ~part) | access->value << shift) & (MPIDR_AFFINITY | GICD_IROUTER_IRM);
	if (!cpu_by_mpidr(self->cell, route))
		return JAILHOUSE_FAULT_IRQ_ROUTE;
	if (!turn_take(self->cell))
		return MMIO_RETRY;
	io_write(reg, 8, route);
	return turn_give(self->cell, vgic_redeliver(self, bank_of(NULL, irq), bit_of(irq)));
}

static int distributor_access(struct cpu *self, struct mmio *access, u64 offset)
{
	if (offset == GICD_TYPER)
		return show(access, self->cell->arch.gicd_typer);
	if (offset >= GIC_IGROUPR && offset < GICD_IROUTER)
		return irq_access(self, access, offset, NULL);
	if (offset - GICD_IROUTER < MAX_IRQS * 8)
		return route_access(self, access, offset - GICD_IROUTER);
	/* The cell's own disables are complete, and those of others are none of its business. */
	if (offset == GICD_CTLR || offset == GICD_IIDR || offset >= GIC_ID_REGISTERS)
		return show(access, io_read32(gic.distributor + (offset & ~3U)) &
					    ~(offset == GICD_CTLR ? GICD_CTLR_RWP : 0));
	return MMIO_DONE;
}

/* Only a pretence: a redistributor that really slept would not pass on our kicks. */
static int waker_access(struct cpu *target, struct mmio *access)
{
	if (access->is_write)
		target->arch.asleep = access->value & GICR_WAKER_PROCESSOR_SLEEP;
	return show(access, target->arch.asleep
				    ? GICR_WAKER_PROCESSOR_SLEEP | GICR_WAKER_CHILDREN_ASLEEP
				    : 0);
}

static int redistributor_access(struct cpu *self, struct mmio *access, u64 offset)
{
	u32 reg = offset & (gic.stride - 1);
	u8 *frame = gic.redistributors + offset - reg;

	/* A guest finds its own by reading these of all. */
	if ((reg == GICR_TYPER || reg == GICR_TYPER + 4) && access->size >= 4) {
		access->value = io_read(frame + reg, access->size);
		return MMIO_DONE;
	}
	if (reg == GICR_IIDR || (reg >= GIC_ID_REGISTERS && reg < GICR_SGI_FRAME))
		return show(access, io_read32(frame + (reg & ~3U)));

	for_each_cpu(cpu, self->cell) {
		if (cpu->arch.redistributor != frame)
			continue;
		if (reg == GICR_WAKER)
			return waker_access(cpu, access);
		if (has_its() && cell_is_root(self->cell) && reg < GICR_SGI_FRAME)
			return its_redistributor_access(frame, access, reg);
		if (reg >= GICR_SGI_FRAME)
			return irq_access(self, access, reg - GICR_SGI_FRAME, cpu);
	}
	return MMIO_DONE;
}

void gic_cell_init(struct cell *cell)
{
	cell->arch.own_ppis = gic.own_ppis;
	cell->arch.gicd_typer = gic.typer | (cell->config.msi ? GICD_TYPER_MBIS : 0);
	if (gic_is_v2())
		return gicv2_cell_init(cell);
	mmio_register(cell, GPA(hypervisor.config->platform_info.arm.gicd_base), GICD_SIZE,
		      distributor_access, NULL);
	mmio_register(cell, GPA(hypervisor.config->platform_info.arm.gicr_base),
		      gic.redistributors_size, redistributor_access, NULL);
	if (has_its() && cell_is_root(cell))
		mmio_register(cell, GPA(boot_info.its.address), boot_info.its.size, its_access,
			      NULL);
}
