// SPDX-License-Identifier: GPL-2.0-only
/* How a guest finds a hart when it starts, in either mode. */
#include "sbi.h"

void hart_enter_at(struct cpu *self, gpa_t entry, u64 context)
{
	const struct jailhouse_memory *comm = config_comm_region(&self->cell->config);

	guest_start_untranslated(self);
	self->arch.pc = entry.raw;
	self->arch.x[A0] = self->arch.hart;
	self->arch.x[A1] = context;
	self->arch.x[A2] = comm ? comm->virt_start : 0;
}

static void scrub(void (*registers)(void))
{
	guard_begin();
	registers();
	guard_end();
}

void hart_erase(struct cpu *self)
{
	scrub(scrub_fp);
	scrub(scrub_vectors);
	try_csr_write(scounteren, BASIC_COUNTERS);
	try_csr_write(SENVCFG, 0);
	try_csr_write(SSTATEEN0, 0);
	try_csr_write(SCONTEXT, 0);
	timer_set_for_guest(self, NEVER);
	memset(self->arch.x, 0, sizeof(self->arch.x));
}

void erase_virtual_supervisor(void)
{
	csr_write(VSSTATUS, STATUS_XL64);
	csr_write(VSIE, 0);
	csr_write(VSTVEC, 0);
	csr_write(VSSCRATCH, 0);
	csr_write(VSEPC, 0);
	csr_write(VSCAUSE, 0);
	csr_write(VSTVAL, 0);
	try_csr_write(VSISELECT, 0);
}

u64 arch_cpu_pc(const struct cpu *cpu)
{
	return cpu->arch.pc;
}

void arch_cpu_describe(const struct cpu *cpu, struct jailhouse_registers *registers)
{
	memcpy(registers->riscv.x, cpu->arch.x, sizeof(cpu->arch.x));
	registers->riscv.pc = cpu->arch.pc;
	memcpy(&registers->riscv.is_user, &cpu->arch.parked, sizeof(cpu->arch.parked));
}
