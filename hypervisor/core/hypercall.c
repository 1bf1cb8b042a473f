// SPDX-License-Identifier: GPL-2.0-only
#include "core/comm.h"
#include "core/hypercall.h"
#include "core/lifecycle.h"
#include "core/management.h"
#include "core/memory.h"
#include "core/pool.h"
#include "core/request.h"
#include "core/virtio.h"

#define STAT_MASK 0x7fffffff

/* Not inlined, as dispatch() is not. */
static __attribute__((noinline)) long count_events(void)
{
	if (HAS_IOMMU)
		dma_collect_faults();
	return load_acquire(hypervisor.num_events);
}

static long hypervisor_info(const struct cpu *self, u64 what)
{
	switch (what) {
	case JAILHOUSE_INFO_NUM_CELLS:
		return __atomic_load_n(&hypervisor.num_cells, __ATOMIC_RELAXED);
	case JAILHOUSE_INFO_MEM_POOL_SIZE:
		return pool.size;
	case JAILHOUSE_INFO_MEM_POOL_USED:
		return __atomic_load_n(&pool.used, __ATOMIC_RELAXED);
	case JAILHOUSE_INFO_REMAP_POOL_SIZE: /* one window for each possible CPU */
		return JAILHOUSE_MAX_CPUS;
	case JAILHOUSE_INFO_REMAP_POOL_USED:
		return hypervisor.num_cpus;
	case JAILHOUSE_INFO_NUM_EVENTS:
		return cell_is_root(self->cell) ? count_events() : -ERR_EPERM;
	default:
		return -ERR_EINVAL;
	}
}

static long cpu_info(const struct cpu *self, u64 id, u64 what)
{
	const struct cpu *cpu = id < JAILHOUSE_MAX_CPUS ? hypervisor.cpus[id] : NULL;

	if (!cpu)
		return -ERR_EINVAL;
	if (!cell_is_root(self->cell) && load_acquire(cpu->cell) != self->cell)
		return -ERR_EPERM;
	if (what == JAILHOUSE_CPU_INFO_STATE)
		return load_acquire(cpu->power) == CPU_FAILED ? JAILHOUSE_CPU_FAILED
							      : JAILHOUSE_CPU_RUNNING;
	if (what - JAILHOUSE_CPU_INFO_STAT_BASE < ARCH_NUM_STATS)
		return cpu_stat(cpu, what - JAILHOUSE_CPU_INFO_STAT_BASE) & STAT_MASK;
	return -ERR_EINVAL;
}

/* Root makes this call on every CPU. Once one has left, no check can fail for the others. */
static long disable(struct cpu *self)
{
	if (!hypervisor.leaving) {
		if (hypervisor.num_cells > 1)
			return -ERR_EBUSY;
		for_each_cpu(cpu, self->cell)
			if (load_acquire(cpu->power) != CPU_ON)
				return -ERR_EBUSY;
		if (cell_has_dma(self->cell))
			dma_stop();
	}
	hypervisor.leaving = true;
	arch_cpu_leave(self);
	return 0;
}

static long cell_state(u64 id)
{
	if (id >= JAILHOUSE_MAX_CELLS || !hypervisor.cells[id])
		return -ERR_ENOENT;

	u32 state = comm_state(hypervisor.cells[id]);

	return state <= JAILHOUSE_CELL_FAILED_COMM_REV ? (long)state : -ERR_EINVAL;
}

/* This call passes no length. What is read to find it is not trusted: the copy is checked. */
static long create_unsized(struct cpu *self, gpa_t address)
{
	struct jailhouse_cell_desc desc;
	struct jailhouse_diag why;
	u32 records_size;

	if (!memory_read_root(&desc, address, sizeof(desc), &why))
		return diag_error(&why);

	u64 size = sizeof(desc) + jailhouse_cell_arrays_size(&desc);
	u32 id = MIN(desc.id, JAILHOUSE_MAX_CELLS);

	if (desc.flags & JAILHOUSE_CELL_RECORDS) {
		if (!memory_read_root(&records_size, GPA(address.raw + size), sizeof(records_size),
				      &why))
			return diag_error(&why);
		size += sizeof(records_size) + records_size;
	}
	return cell_create(self, address, size, 0, &id, &why) ? 0 : diag_error(&why);
}

static long manage_by_id(struct cpu *self, enum jailhouse_request_op op, u64 id)
{
	struct jailhouse_request request = { .op = op, .cell = MIN(id, JAILHOUSE_MAX_CELLS) };
	long result = request_run(self, &request);

	return result == -ERR_EAGAIN ? HYPERCALL_REPEAT : result;
}

static long request_at(struct cpu *self, gpa_t address)
{
	struct jailhouse_request request;
	struct jailhouse_diag why;

	/* Written back at once, so that nothing is done that could not be reported. */
	if (!memory_read_root(&request, address, sizeof(request), &why) ||
	    !memory_write_root(address, &request, sizeof(request), &why))
		return diag_error(&why);

	long result = request_run(self, &request);

	return memory_write_root(address, &request, sizeof(request), &why) ? result
									   : diag_error(&why);
}

static long manage(struct cpu *self, u64 number, u64 arg)
{
	if (number == JAILHOUSE_HC_DISABLE)
		return disable(self);
	if (hypervisor.leaving)
		return -ERR_EBUSY;

	switch (number) {
	case JAILHOUSE_HC_CELL_CREATE:
		return create_unsized(self, GPA(arg));
	case JAILHOUSE_HC_CELL_START:
		return manage_by_id(self, JAILHOUSE_REQ_START, arg);
	case JAILHOUSE_HC_CELL_SET_LOADABLE:
		return manage_by_id(self, JAILHOUSE_REQ_SET_LOADABLE, arg);
	case JAILHOUSE_HC_CELL_DESTROY:
		return manage_by_id(self, JAILHOUSE_REQ_DESTROY, arg);
	case JAILHOUSE_HC_CELL_GET_STATE:
		return cell_state(arg);
	default:
		return request_at(self, GPA(arg));
	}
}

static long root_call(struct cpu *self, u64 number, u64 arg)
{
	if (!cell_is_root(self->cell))
		return -ERR_EPERM;
	/* The holder may be waiting for this CPU, which takes the kick on its way back. */
	if (!management_try(FOR_ROOT))
		return HYPERCALL_REPEAT;

	long result = manage(self, number, arg);

	management_end();
	if (result == HYPERCALL_REPEAT)
		arch_relax();
	return result;
}

static long feed_watchdog(struct cpu *self)
{
	if (!cell_has_watchdog(self->cell))
		return -ERR_ENODEV;
	lock_take(&self->cell->recovery.lock);
	watchdog_feed(self);
	lock_give(&self->cell->recovery.lock);
	return 0;
}

/* Not inlined: its stack frame would slow down the one call that needs none. */
static __attribute__((noinline)) long dispatch(u64 number, u64 arg1, u64 arg2, struct cpu *self)
{
	switch (number) {
	case JAILHOUSE_HC_VIRTIO_RAISE:
		if (!HAS_VIRTIO || !cell_is_root(self->cell))
			return -ERR_EPERM;
		return virtio_raise(arg1 < JAILHOUSE_MAX_CELLS ? hypervisor.cells[arg1] : NULL,
				    arg2 >> 8, (u8)arg2);
	case JAILHOUSE_HC_WATCHDOG_FEED:
		return feed_watchdog(self);
	case JAILHOUSE_HC_FAIL:
		if (recovery_actions(self->cell, JAILHOUSE_EV_FAILED))
			recovery_begin(self, JAILHOUSE_EV_FAILED);
		return 0;
	case JAILHOUSE_HC_CPU_GET_INFO:
		return cpu_info(self, arg1, arg2);
	case JAILHOUSE_HC_DEBUG_CONSOLE_PUTC:
		if (!cell_may_putc(self->cell))
			return -ERR_EPERM;
		log_putc(self->cell, arg1);
		return 0;
	case JAILHOUSE_HC_NOTE_FAULT:
		cell_record_fault(self->cell,
				  &(struct jailhouse_fault){ .cause = JAILHOUSE_FAULT_OWN,
							     .cpu = self->id,
							     .pc = arg1,
							     .syndrome = arg2 });
		return 0;
	case JAILHOUSE_HC_DISABLE:
	case JAILHOUSE_HC_CELL_CREATE:
	case JAILHOUSE_HC_CELL_START:
	case JAILHOUSE_HC_CELL_SET_LOADABLE:
	case JAILHOUSE_HC_CELL_DESTROY:
	case JAILHOUSE_HC_CELL_GET_STATE:
	case JAILHOUSE_HC_REQUEST:
		return root_call(self, number, arg1);
	default:
		return -ERR_ENOSYS;
	}
}

long hypercall(u64 number, u64 arg1, u64 arg2, struct cpu *self)
{
	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_HYPERCALL]++;
	if (number == JAILHOUSE_HC_HYPERVISOR_GET_INFO)
		return hypervisor_info(self, arg1);
	return dispatch(number, arg1, arg2, self);
}
