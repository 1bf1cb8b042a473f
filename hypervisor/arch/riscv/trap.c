// SPDX-License-Identifier: GPL-2.0-only
/* The exceptions of a guest that runs under the G-stage. */
#include "access.h"

/* In a transformed instruction: how far into the access the fault was. */
#define HTINST_OFFSET (31 << 15)

#define CSR_INSTRUCTION_MASK 0xfff0007f
#define SEED_INSTRUCTION     (SEED << 20 | 0x73)

/* htinst has no instruction. If it is not 0, the fault was in a walk of the guest's own tables. */
static __attribute__((noinline)) void untransformed_fault(struct cpu *self, struct trap *trap,
							  u64 htinst)
{
	enum jailhouse_access kind = access_kind(trap->cause);
	u32 instruction;

	if (htinst && !(htinst & 3)) {
		kind = htinst & BIT(5) ? JAILHOUSE_ACCESS_WRITE : JAILHOUSE_ACCESS_READ;
		trap->address.raw &= ~3ULL;
	} else if (!htinst && kind != JAILHOUSE_ACCESS_EXECUTE) {
		/* Its code is no longer mapped, which the guest finds out when it tries again. */
		if (!guest_fetch(self, &instruction)) {
			hfence_vvma();
			return;
		}
		if (emulate_instruction(self, trap, instruction))
			return;
	}
	fail_access(self, trap, kind, 0, mmio_explain(self, trap->address, kind));
}

void guest_page_fault(struct cpu *self, u64 cause)
{
	u64 virt = csr_read(TRAP_VALUE), htinst = csr_read(TRAP_INSTRUCTION);
	struct trap trap = { cause, virt, GPA(csr_read(TRAP_ADDRESS) << 2 | (virt & 3)) };
	struct load_store op = decode_standard(htinst | 2);

	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_MMIO]++;
	if (op.size && !(htinst & HTINST_OFFSET))
		emulate(self, &trap, op, 2 + (htinst & 2));
	else
		untransformed_fault(self, &trap, htinst);
}

/* No guest can be given Zkr's source of entropy, which takes only instructions that write. */
static bool emulate_seed(struct cpu *self, u32 instruction)
{
	u32 operation = bits(instruction, 13, 12);
	u64 value = 0;

	if ((instruction & CSR_INSTRUCTION_MASK) != SEED_INSTRUCTION || !operation ||
	    (operation != 1 && !bits(instruction, 19, 15)))
		return false;
	guard_begin();
	__asm__ volatile("csrrw %0, %1, zero" : "+r"(value) : "i"(SEED));
	if (!guard_end())
		return false;
	set_register(self, bits(instruction, 11, 7), value);
	self->arch.pc += 4;
	return true;
}

void forbidden_instruction(struct cpu *self, u64 cause)
{
	struct jailhouse_fault fault = { .cause = JAILHOUSE_FAULT_INSTRUCTION,
					 .pc = self->arch.pc,
					 .syndrome = cause };
	u32 instruction = csr_read(TRAP_VALUE);

	/* What a guest's applications try is for its kernel to deal with. */
	if (guest_is_user(self))
		return guest_inject(self, CAUSE_ILLEGAL, instruction);
	if (!instruction)
		guest_fetch(self, &instruction);
	if (!emulate_seed(self, instruction) && !cpu_fault(self, &fault))
		guest_inject(self, CAUSE_ILLEGAL, instruction);
}
