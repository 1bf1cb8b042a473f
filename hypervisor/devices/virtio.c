// SPDX-License-Identifier: GPL-2.0-only
/*
 * The registers of virtio-mmio, for devices that live in root. Accesses go to root in order,
 * through a FIFO that root maps.
 *
 * Root can delay a cell only by a late answer, and only so long. A notification needs none, and the
 * interrupt status is kept here. While any other access waits, the guest runs the instruction again
 * and again, so it takes its interrupts. Root takes no lock of ours.
 */
#include "core/hypervisor.h"
#include "core/pool.h"
#include "core/virtio.h"

#define DEFAULT_PATIENCE_MS 5000
#define BUS_PAGES	    pages_for(sizeof(struct virtio))

struct slot {
	/* The interrupt status. With a byte for each bit, root and the cell never contend. */
	bool used;
	bool config_changed;
	u16 epoch;     /* an answer from an earlier one may be out of date */
	u32 is_broken; /* an answer has not come in time */
	u32 irq;       /* 0 if it has none */
};

/* A CPU's latest access. A handler may interrupt it with another; then it is made anew. */
struct wait {
	u64 access; /* 0 if it has been answered */
	deadline_t deadline;
	u16 epoch;
	bool is_posted;
	u32 position;
};

struct virtio {
	struct lock lock; /* guards produced, and the slots' epochs */
	u32 produced;
	struct jailhouse_virtio_fifo *fifo;
	u32 root_irq;
	u32 stops;
	deadline_t quiet_by;
	struct slot slots[JAILHOUSE_VIRTIO_MAX_SLOTS];
	struct wait waits[JAILHOUSE_MAX_CPUS];
};

union entry {
	struct jailhouse_virtio_access access;
	u64 bits;
};

/*
 * After a store to one of the FIFO's counters, both sequentially consistent. Root looks at them
 * again after it has consumed, so one of us sees what the other stored. It keeps that interrupt for
 * as long as the cell exists, so this needs no lock.
 */
static inline void call_root(const struct virtio *bus, const u32 *consumed, u32 position)
{
	if (__atomic_load_n(consumed, __ATOMIC_SEQ_CST) == position)
		arch_irq_raise(bus->root_irq);
}

static inline void count_up(u32 *counter)
{
	__atomic_store_n(counter, *counter + 1, __ATOMIC_SEQ_CST);
}

/* Needs the lock. Returns false if there is no room. */
static inline bool post(struct virtio *bus, struct jailhouse_virtio_fifo *fifo, u64 entry)
{
	u32 position = bus->produced;

	if (__builtin_expect(position - load_acquire(fifo->consumed) >= JAILHOUSE_VIRTIO_FIFO_SIZE,
			     false))
		return false;
	fifo->entries[position % JAILHOUSE_VIRTIO_FIFO_SIZE] =
		(union entry){ .bits = entry }.access;
	__atomic_store_n(&fifo->produced, bus->produced = position + 1, __ATOMIC_SEQ_CST);
	return true;
}

void virtio_notify(struct virtio *bus, u32 offset, u32 queue)
{
	struct jailhouse_virtio_fifo *fifo = bus->fifo;

	lock_take(&bus->lock);

	u32 position = bus->produced;

	/* The value and the offset of a struct jailhouse_virtio_access. */
	if (!post(bus, fifo, queue | (u64)offset << 32))
		count_up(&fifo->overflows);
	lock_give(&bus->lock);
	call_root(bus, &fifo->consumed, position);
}

static void next_epoch(struct virtio *bus, struct slot *slot)
{
	lock_take(&bus->lock);
	slot->epoch++;
	lock_give(&bus->lock);
}

void virtio_acknowledge(struct virtio *bus, u32 offset, u32 causes)
{
	struct slot *slot = &bus->slots[offset / JAILHOUSE_VIRTIO_SLOT_SIZE];

	if (causes & JAILHOUSE_VIRTIO_USED)
		store_release(slot->used, false);
	if (causes & JAILHOUSE_VIRTIO_CONFIG) {
		store_release(slot->config_changed, false);
		next_epoch(bus, slot);
	}
	/* The guest now sees all that root did before a cause that these stores have swallowed. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

u32 virtio_interrupt_status(const struct virtio *bus, u32 offset)
{
	const struct slot *slot = &bus->slots[offset / JAILHOUSE_VIRTIO_SLOT_SIZE];

	return load_acquire(slot->used) * JAILHOUSE_VIRTIO_USED |
	       load_acquire(slot->config_changed) * JAILHOUSE_VIRTIO_CONFIG;
}

static void interrupt(struct slot *slot, u32 causes)
{
	if (causes & JAILHOUSE_VIRTIO_USED)
		store_release(slot->used, true);
	if (causes & JAILHOUSE_VIRTIO_CONFIG)
		store_release(slot->config_changed, true);
	if (slot->irq)
		arch_irq_raise(slot->irq);
}

long virtio_raise(const struct cell *cell, u64 slot, u32 causes)
{
	if (!cell || !cell->virtio || slot >= cell->config.virtio->num_slots)
		return -ERR_ENOENT;
	if (load_acquire(cell->state) == JAILHOUSE_CELL_RUNNING)
		interrupt(&cell->virtio->slots[slot], causes);
	return 0;
}

static int answer_for_root(struct mmio *access, u32 reg)
{
	if (!access->is_write && reg == JAILHOUSE_VIRTIO_STATUS)
		access->value = JAILHOUSE_VIRTIO_NEEDS_RESET;
	return MMIO_DONE;
}

static u32 patience_ms(const struct cell *cell)
{
	return cell->config.virtio->patience_ms ?: DEFAULT_PATIENCE_MS;
}

static void ask(struct cpu *self, struct virtio *bus, const struct slot *slot, union entry entry)
{
	struct wait *wait = &bus->waits[self->id];

	lock_take(&bus->lock);
	if (wait->access != entry.bits || wait->epoch != slot->epoch)
		*wait = (struct wait){ .access = entry.bits,
				       .deadline = deadline_in_ms(patience_ms(self->cell)),
				       .epoch = slot->epoch };
	if (!wait->is_posted) {
		wait->position = bus->produced;
		store_release(bus->fifo->answers[self->id], (u64)~wait->position << 32);
		wait->is_posted = post(bus, bus->fifo, entry.bits);
		if (wait->is_posted)
			call_root(bus, &bus->fifo->consumed, wait->position);
	}
	lock_give(&bus->lock);
}

static void reset_slot(struct slot *slot)
{
	slot->used = slot->config_changed = false;
	slot->is_broken = false;
}

static int pass_on(struct cpu *self, struct virtio *bus, struct mmio *access, u32 offset)
{
	struct slot *slot = &bus->slots[offset / JAILHOUSE_VIRTIO_SLOT_SIZE];
	struct wait *wait = &bus->waits[self->id];
	u32 reg = offset % JAILHOUSE_VIRTIO_SLOT_SIZE;
	bool is_reset = access->is_write && reg == JAILHOUSE_VIRTIO_STATUS && !access->value;

	if (load_acquire(slot->is_broken) && !is_reset)
		return answer_for_root(access, reg);
	ask(self, bus, slot,
	    (union entry){ { access->value, offset, self->id, access->size, access->is_write } });

	/* The clock is read first, so that an answer that came in time always counts. */
	bool is_late = deadline_passed(wait->deadline);
	u64 answer = load_acquire(bus->fifo->answers[self->id]);
	bool is_answered = wait->is_posted && answer >> 32 == wait->position;

	if (!is_answered && !is_late) {
		arch_relax();
		return MMIO_RETRY;
	}
	wait->access = 0;
	if (!is_answered) {
		if (!__atomic_exchange_n(&slot->is_broken, true, __ATOMIC_RELAXED))
			log_event(self->cell, "warning: root has not answered for virtio slot %u",
				  offset / JAILHOUSE_VIRTIO_SLOT_SIZE);
		interrupt(slot, JAILHOUSE_VIRTIO_CONFIG);
		return answer_for_root(access, reg);
	}
	if (is_reset)
		reset_slot(slot);
	if (access->is_write)
		next_epoch(bus, slot);
	else
		access->value = answer & (BIT(8 * access->size) - 1);
	return MMIO_DONE;
}

static int register_access(struct cpu *self, struct mmio *access, u64 offset)
{
	struct virtio *bus = access->context;
	u32 reg = offset % JAILHOUSE_VIRTIO_SLOT_SIZE;

	if (access->size > 4 || (access->size < 4 && reg < JAILHOUSE_VIRTIO_CONFIG_SIZE))
		return JAILHOUSE_FAULT_WIDTH;
	if (offset >= self->cell->virtio_size)
		return MMIO_DONE;
	if (reg == JAILHOUSE_VIRTIO_INTERRUPT_STATUS && !access->is_write)
		access->value = virtio_interrupt_status(bus, offset);
	else if (reg == JAILHOUSE_VIRTIO_INTERRUPT_ACK && access->is_write)
		virtio_acknowledge(bus, offset, access->value);
	else if (reg == JAILHOUSE_VIRTIO_NOTIFY && access->is_write)
		virtio_notify(bus, offset, access->value);
	else
		return pass_on(self, bus, access, offset);
	return MMIO_DONE;
}

static void reset(struct cell *cell)
{
	struct virtio *bus = cell->virtio;

	if (!bus)
		return;
	memset(bus->waits, 0, sizeof(bus->waits));
	for (struct slot *slot = bus->slots; slot < bus->slots + ARRAY_SIZE(bus->slots); slot++)
		reset_slot(slot);
	bus->quiet_by = deadline_in_ms(patience_ms(cell));
	__atomic_store_n(&bus->fifo->stops, ++bus->stops, __ATOMIC_SEQ_CST);
	call_root(bus, &bus->fifo->consumed, bus->produced);
}

/* A root that is dead writes nothing either. */
static bool is_quiet(const struct cell *cell)
{
	const struct virtio *bus = cell->virtio;

	return !bus || load_acquire(bus->fifo->stops_done) == bus->stops ||
	       deadline_passed(bus->quiet_by);
}

static void update(struct cell *cell)
{
	const struct jailhouse_virtio_record *record = cell->config.virtio;

	for (u32 n = 0; record && record->num_irqs && n < record->num_slots; n++)
		cell->virtio->slots[n].irq = record->first_irq + n % record->num_irqs;
}

static bool check_irqs(const struct cell *cell, struct jailhouse_diag *why)
{
	const struct jailhouse_virtio_record *record = cell->config.virtio;
	u32 last = record->first_irq + record->num_irqs - 1;

	if (record->num_irqs && last > hypervisor.limits.last_wired_irq)
		return REFUSE(why, VIRTIO_IRQ, .values = { last });
	return arch_cell_has_irq(root_cell(), record->root_irq) ||
	       REFUSE(why, VIRTIO_ROOT_IRQ, .values = { record->root_irq });
}

/* Behind a fence, root could not be given a page of the pool; see <jailhouse/monitor.h>. */
static void *new_fifo(const struct cell *cell, struct jailhouse_diag *why)
{
	pa_t page = PA(hypervisor.platform.mailbox.start + (1 + cell->id) * PAGE_SIZE);

	if (!root_is_fenced(&hypervisor.limits))
		return pool_alloc(1, 1, why);
	return memset(arch_phys_to_virt(page), 0, PAGE_SIZE);
}

static bool create(struct cell *cell, struct jailhouse_diag *why)
{
	const struct jailhouse_virtio_record *record = cell->config.virtio;

	/* Root keeps such an interrupt, or one cell could raise another's. */
	for_each_cell(other)
		if (other->virtio && config_has_irq(&cell->config, other->virtio->root_irq))
			return REFUSE(why, VIRTIO_IRQ_TAKEN, .other_cell = other->id,
				      .values = { other->virtio->root_irq });
	if (!record)
		return true;
	for (u64 offset = 0; offset < virtio_size(record); offset += PAGE_SIZE)
		if (mmio_device_at(cell, GPA(record->address + offset)))
			return REFUSE(why, VIRTIO_ON_DEVICE, .values = { record->address });
	if (!check_irqs(cell, why))
		return false;

	struct virtio *bus = cell->virtio = pool_alloc(BUS_PAGES, 1, why);

	if (!bus || !(bus->fifo = cell->fifo = new_fifo(cell, why)))
		return false;
	cell->virtio_address = record->address;
	cell->virtio_size = record->num_slots * JAILHOUSE_VIRTIO_SLOT_SIZE;
	bus->root_irq = record->root_irq;
	mmio_register(cell, GPA(record->address), virtio_size(record), register_access, bus);
	return true;
}

static void release(struct cell *cell)
{
	/* Root may have written past the caches. */
	if (cell->fifo)
		arch_flush_cache(cell->fifo, PAGE_SIZE);
	if (!root_is_fenced(&hypervisor.limits))
		pool_free(cell->fifo, 1);
	pool_free(cell->virtio, BUS_PAGES);
}

const struct device_kind virtio_kind = { create, release, update, reset, is_quiet, NULL };
