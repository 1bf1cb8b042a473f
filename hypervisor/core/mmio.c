// SPDX-License-Identifier: GPL-2.0-only
#include "core/hypervisor.h"
#include "core/learn.h"
#include "core/memory.h"
#include "drivers/io.h"

struct mmio_device *mmio_register(struct cell *cell, gpa_t start, u64 size, mmio_handler_t *handler,
				  void *context)
{
	struct mmio_device *device = &cell->devices.entries[cell->devices.count++];

	*device = (struct mmio_device){ start, size, handler, context };
	return device;
}

inline const struct mmio_device *mmio_device_at(const struct cell *cell, gpa_t address)
{
	const struct mmio_device *device = cell->devices.entries;

	for (u32 left = cell->devices.count; left; left--, device++)
		if (address.raw - device->start.raw < device->size)
			return device;
	return NULL;
}

bool mmio_is_lent_function(pa_t address)
{
	return HAS_PCI_DEVICES && (holding_at(address.raw, NULL).marks & MARK_FUNCTION);
}

/*
 * Finds what the cell has at an unmapped address. This takes no lock, so that management never
 * holds up a cell: a ledger that was replaced meanwhile is noticed afterwards.
 */
static int look_up(const struct cell *cell, gpa_t address, u64 needed, struct extent *extent)
{
	u64 generation = load_acquire(hypervisor.generation);
	struct view view = cell_view(cell, ledger_of(generation));
	struct extent page = view_page(&view, GPA(address.raw - page_offset(address.raw)));

	*extent = view_at(&view, address);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	/* The page should have allowed that: its table is being changed. */
	if (load_acquire(hypervisor.generation) != generation ||
	    extent_has(page, needed | JAILHOUSE_MEM_READ) ||
	    extent_has(*extent, JAILHOUSE_MEM_POOLED)) {
		arch_relax();
		return MMIO_RETRY;
	}
	if (!extent_has(*extent, 0))
		return JAILHOUSE_FAULT_UNMAPPED;
	return extent_has(*extent, needed) ? MMIO_DONE : JAILHOUSE_FAULT_PERMISSION;
}

/* What is left of an ordinary region in a page that it shares takes any access. */
static bool width_is_allowed(struct extent extent, const struct mmio *access)
{
	bool aligned = (access->address.raw - extent.origin) % access->size == 0;

	if (!(extent.flags & EXTENT_SUBPAGE))
		return true;
	return (extent.flags & access->size << JAILHOUSE_MEM_IO_WIDTH_SHIFT) &&
	       (aligned || (extent.flags & JAILHOUSE_MEM_IO_UNALIGNED));
}

/* What the config does not call IO may be RAM, which another cell uses through its caches. */
inline int mmio_forward(pa_t address, struct mmio *access, bool is_io)
{
	/* Device memory takes no unaligned access, so such a one goes byte by byte. */
	u32 step = address.raw % access->size ? 1 : access->size;

	for (u32 done = 0; done < access->size; done += step) {
		void *reg = arch_window_open(PA(address.raw + done), true);

		if (!is_io)
			arch_flush_cache(reg, step);
		if (access->is_write)
			io_write(reg, step, access->value >> done * 8);
		else
			access->value |= io_read(reg, step) << done * 8;
		if (!is_io)
			arch_flush_cache(reg, step);
		if (!arch_window_close())
			return JAILHOUSE_FAULT_BUS;
	}
	return MMIO_DONE;
}

/* Not inlined: its stack frame would slow down the accesses to emulated devices. */
static __attribute__((noinline)) int region_access(struct cpu *self, struct mmio *access)
{
	struct extent extent;
	int outcome = look_up(self->cell, access->address,
			      access->is_write ? JAILHOUSE_MEM_WRITE : JAILHOUSE_MEM_READ, &extent);

	/* Linux still lists a PCI device that it has given away, and lspci reads it. */
	if (outcome == JAILHOUSE_FAULT_UNMAPPED && cell_is_root(self->cell) &&
	    mmio_is_lent_function(PA(access->address.raw))) {
		access->value = ~0ULL >> (64 - 8 * access->size);
		return MMIO_DONE;
	}
	if (HAS_LEARN && outcome == JAILHOUSE_FAULT_UNMAPPED)
		return learn_access(self, access->address, access);
	if (outcome != MMIO_DONE)
		return outcome;
	if (access->size > extent.size)
		return JAILHOUSE_FAULT_UNMAPPED;
	if (!width_is_allowed(extent, access))
		return JAILHOUSE_FAULT_WIDTH;
	return mmio_forward(extent.pa, access, extent.flags & JAILHOUSE_MEM_IO);
}

int mmio_access(struct cpu *self, struct mmio *access)
{
	const struct mmio_device *device = mmio_device_at(self->cell, access->address);

	if (!device)
		return region_access(self, access);
	if (access->address.raw & (access->size - 1))
		return JAILHOUSE_FAULT_WIDTH;
	access->context = device->context;
	return device->handler(self, access, access->address.raw - device->start.raw);
}

int mmio_explain(struct cpu *self, gpa_t address, enum jailhouse_access kind)
{
	bool needs_execute =
		kind == JAILHOUSE_ACCESS_EXECUTE && !hypervisor.limits.executes_any_ram;
	u64 needed = kind == JAILHOUSE_ACCESS_WRITE ? JAILHOUSE_MEM_WRITE : JAILHOUSE_MEM_READ;
	struct extent extent;
	int outcome = MMIO_DONE;

	if (!mmio_device_at(self->cell, address))
		outcome = look_up(self->cell, address,
				  needs_execute ? JAILHOUSE_MEM_EXECUTE : needed, &extent);
	if (HAS_LEARN && outcome == JAILHOUSE_FAULT_UNMAPPED && kind != JAILHOUSE_ACCESS_EXECUTE)
		return learn_access(self, address, NULL);
	if (outcome != MMIO_DONE)
		return outcome;
	return kind == JAILHOUSE_ACCESS_EXECUTE ? JAILHOUSE_FAULT_PERMISSION
						: JAILHOUSE_FAULT_UNDECODABLE;
}
