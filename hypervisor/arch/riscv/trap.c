// SPDX-License-Identifier: GPL-2.0-only
/* A guest's exceptions, and the hypervisor's own. */
#include "access.h"

/* In a transformed instruction: how far into the access the fault was. */
#define HTINST_OFFSET (31 << 15)

#define CSR_INSTRUCTION_MASK 0xfff0007f
#define SEED_INSTRUCTION     (SEED << 20 | 0x73)

/* As the hart would have done without H. */
void guest_inject(struct cpu *self, u64 cause, u64 value)
{
	u64 old = csr_read(VSSTATUS);

	csr_write(VSSTATUS, (old & ~(STATUS_SIE | STATUS_SPIE | STATUS_SPP)) |
				    (old & STATUS_SIE ? STATUS_SPIE : 0) |
				    (csr_read(sstatus) & STATUS_SPP));
	csr_write(VSEPC, self->arch.pc);
	csr_write(VSCAUSE, cause);
	csr_write(VSTVAL, value);
	csr_set(sstatus, STATUS_SPP);
	self->arch.pc = csr_read(VSTVEC) & ~3ULL;
}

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

static __attribute__((noinline)) void guest_page_fault(struct cpu *self, u64 cause)
{
	u64 virt = csr_read(stval), htinst = csr_read(HTINST);
	struct trap trap = { cause, virt, GPA(csr_read(HTVAL) << 2 | (virt & 3)) };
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

static void forbidden_instruction(struct cpu *self, u64 cause)
{
	struct jailhouse_fault fault = { .cause = JAILHOUSE_FAULT_INSTRUCTION,
					 .pc = self->arch.pc,
					 .syndrome = cause };
	u32 instruction = csr_read(stval);

	/* What a guest's applications try is for its kernel to deal with. */
	if (!(csr_read(sstatus) & STATUS_SPP))
		return guest_inject(self, CAUSE_ILLEGAL, instruction);
	if (!instruction)
		guest_fetch(self, &instruction);
	if (!emulate_seed(self, instruction) && !cpu_fault(self, &fault))
		guest_inject(self, CAUSE_ILLEGAL, instruction);
}

static __attribute__((noinline)) void rare_trap(struct cpu *self, u64 cause)
{
	u64 value = csr_read(stval);

	if (!(csr_read(HSTATUS) & HSTATUS_SPV)) {
		log_panic("CPU %u, scause %#llx, PC %#llx, stval %#llx", self->id, cause,
			  self->arch.pc - boot_info.memory_start + FIRMWARE_BASE, value);
		for (;;)
			wfi();
	}
	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
	if (cause == CAUSE_VIRTUAL)
		forbidden_instruction(self, cause);
	else
		guest_inject(self, cause, value);
}

void riscv_trap(struct cpu *self, u64 cause)
{
	if (cause == CAUSE_GUEST_CALL)
		sbi_call(self);
	else if (cause == CAUSE_GUEST_LOAD || cause == CAUSE_GUEST_STORE ||
		 cause == CAUSE_GUEST_FETCH)
		guest_page_fault(self, cause);
	else
		rare_trap(self, cause);
}
