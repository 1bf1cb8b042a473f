// SPDX-License-Identifier: GPL-2.0-only
/* What guests do, and the exits that follow from it. */
#include "fake.h"

bool fake_job_call(struct cpu *self, void *argument)
{
	struct fake_call *call = argument;
	u64 generation = hypervisor.generation;

	call->result = hypercall(call->number, call->arg1, call->arg2, self);
	/* Under the lock, the next change may be half done. */
	if (generation != hypervisor.generation && hypervisor.lock.next == hypervisor.lock.serving)
		fake_tlb_check();
	return call->result != HYPERCALL_REPEAT;
}

static int access_mapped(struct mmio *mmio, const struct fake_leaf *leaf)
{
	u64 pa = leaf->pa + (mmio->address.raw - leaf->address);

	EXPECT(page_offset(pa) + mmio->size <= PAGE_SIZE);
	if (!(leaf->flags & (mmio->is_write ? JAILHOUSE_MEM_WRITE : JAILHOUSE_MEM_READ)))
		return JAILHOUSE_FAULT_PERMISSION;
	if (!fake_page(pa))
		return JAILHOUSE_FAULT_BUS;
	if (mmio->is_write)
		fake_write(pa, &mmio->value, mmio->size);
	else
		fake_read(&mmio->value, pa, mmio->size);
	return MMIO_DONE;
}

bool fake_job_access(struct cpu *self, void *argument)
{
	struct fake_access *access = argument;
	struct mmio *mmio = &access->mmio;
	struct fake_leaf leaf;

	access->trapped = !fake_translate(self->cell, mmio->address.raw, &leaf);
	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_MMIO] += access->trapped;
	/* A port may take the short cut, and need not. */
	if (access->trapped && mmio->is_write && mmio->size == 4 && one_in(2) && HAS_IVSHMEM &&
	    ivshmem_doorbell(self->cell, mmio->address, mmio->value)) {
		access->outcome = MMIO_DONE;
		return true;
	}
	access->outcome = access->trapped ? mmio_access(self, mmio) : access_mapped(mmio, &leaf);
	if (access->outcome == MMIO_RETRY) {
		access->retries++;
		return false;
	}
	if (access->outcome != MMIO_DONE) {
		struct jailhouse_fault fault = {
			.cause = access->outcome,
			.access = mmio->is_write ? JAILHOUSE_ACCESS_WRITE : JAILHOUSE_ACCESS_READ,
			.size = mmio->size,
			.pc = FAKE_PC,
			.address = mmio->address.raw,
		};
		bool is_root = cell_is_root(self->cell);

		EXPECT(cpu_fault(self, &fault) != is_root);
	}
	return true;
}

bool fake_job_cpu_off(struct cpu *self, void *argument)
{
	(void)argument;
	cpu_power_off(self);
	return true;
}

/* Ends by being stopped. */
bool fake_job_cell_off(struct cpu *self, void *argument)
{
	(void)argument;
	recovery_begin(self, JAILHOUSE_EV_POWER_OFF);
	return false;
}

void fake_run(u32 cpu, fake_job_t *job, void *argument)
{
	fake_post(cpu, job, argument);
	fake_wait(cpu);
}

long fake_call(u32 cpu, u64 number, u64 arg1, u64 arg2)
{
	struct fake_call call = { number, arg1, arg2, HYPERCALL_REPEAT };

	fake_run(cpu, fake_job_call, &call);
	return call.result;
}

static struct fake_access run_access(u32 cpu, struct mmio mmio)
{
	struct fake_access access = { .mmio = mmio, .outcome = MMIO_RETRY };

	fake_run(cpu, fake_job_access, &access);
	return access;
}

struct fake_access fake_load(u32 cpu, u64 address, u32 size)
{
	return run_access(cpu, (struct mmio){ GPA(address), 0, size, false, NULL });
}

struct fake_access fake_store(u32 cpu, u64 address, u32 size, u64 value)
{
	return run_access(cpu, (struct mmio){ GPA(address), value, size, true, NULL });
}
