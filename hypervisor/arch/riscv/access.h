/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest's access that its page tables or its fence did not let through. */
#ifndef RISCV_ACCESS_H
#define RISCV_ACCESS_H

#include "decode.h"
#include "sbi.h"

/* What a trap has said. A guard that catches another overwrites the registers. */
struct trap {
	u64 cause, virt;
	gpa_t address;
};

/* Gives the guest an exception. */
void guest_inject(struct cpu *self, u64 cause, u64 value);

/* trap.c */
void guest_page_fault(struct cpu *self, u64 cause);
void forbidden_instruction(struct cpu *self, u64 cause);

static inline enum jailhouse_access access_kind(u64 cause)
{
	if (cause == CAUSE_GUEST_FETCH || (IS_MONITOR && cause == CAUSE_FETCH_ACCESS))
		return JAILHOUSE_ACCESS_EXECUTE;
	if (cause == CAUSE_GUEST_STORE || (IS_MONITOR && cause == CAUSE_STORE_ACCESS))
		return JAILHOUSE_ACCESS_WRITE;
	return JAILHOUSE_ACCESS_READ;
}

static __attribute__((noinline)) void fail_access(struct cpu *self, const struct trap *trap,
						  enum jailhouse_access kind, u32 size, int outcome)
{
	static const u8 causes[] = {
		[JAILHOUSE_ACCESS_READ] = CAUSE_LOAD_ACCESS,
		[JAILHOUSE_ACCESS_WRITE] = CAUSE_STORE_ACCESS,
		[JAILHOUSE_ACCESS_EXECUTE] = CAUSE_FETCH_ACCESS,
	};
	struct jailhouse_fault fault = { outcome,	    0,		kind, size, self->arch.pc,
					 trap->address.raw, trap->cause };

	if (outcome == MMIO_RETRY && !mmio_device_at(self->cell, trap->address))
		hart_forget_refusals();
	if (outcome != MMIO_RETRY && !cpu_fault(self, &fault))
		guest_inject(self, causes[access_kind(trap->cause)], trap->virt);
}

static inline void emulate(struct cpu *self, const struct trap *trap, struct load_store op,
			   u32 length)
{
	u32 unused = 64 - 8 * op.size;
	struct mmio access = { .address = trap->address, .size = op.size, .is_write = op.is_write };

	if (op.is_write)
		access.value = self->arch.x[op.reg] << unused >> unused;

	bool has_rung = HAS_IVSHMEM && op.is_write && op.size == 4 &&
			ivshmem_doorbell(self->cell, access.address, access.value);
	int outcome = has_rung ? MMIO_DONE : mmio_access(self, &access);

	if (outcome != MMIO_DONE)
		return fail_access(self, trap, access_kind(trap->cause), op.size, outcome);
	if (!op.is_write)
		set_register(self, op.reg,
			     op.is_signed ? (u64)((s64)(access.value << unused) >> unused)
					  : access.value);
	self->arch.pc += length;
}

/* Returns false unless it is a load or a store, of the kind that has trapped. */
static inline bool emulate_instruction(struct cpu *self, const struct trap *trap, u32 instruction)
{
	struct load_store op = decode(instruction);

	if (!op.size || op.is_write != (access_kind(trap->cause) == JAILHOUSE_ACCESS_WRITE))
		return false;
	emulate(self, trap, op, (instruction & 3) == 3 ? 4 : 2);
	return true;
}

#endif
