// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where a guest was when it was stopped. C keeps some of its registers in unknown places of the
 * stack, so a CPU first returns to the assembly, and parks from there.
 */
#include "arm64.h"

void arch_cpu_park(struct cpu *self)
{
	self->arch.after = AFTER_PARK;
}

void arm64_park(struct cpu *self)
{
	u64 pstate = read_sysreg(spsr_el2);

	self->arch.parked = (struct parked){
		.sp = pstate & PSR_SP_ELX ? read_sysreg(sp_el1) : read_sysreg(sp_el0),
		.pc = read_sysreg(elr_el2),
		.pstate = pstate,
		.sctlr = read_sysreg(sctlr_el1),
		.tcr = read_sysreg(tcr_el1),
		.ttbr0 = read_sysreg(ttbr0_el1),
		.ttbr1 = read_sysreg(ttbr1_el1),
		.esr = read_sysreg(esr_el1),
		.far = read_sysreg(far_el1),
		.elr = read_sysreg(elr_el1),
	};
	cpu_handle_events(self);
}

u64 arch_cpu_pc(const struct cpu *cpu)
{
	return cpu->arch.parked.pc;
}

void arch_cpu_describe(const struct cpu *cpu, struct jailhouse_registers *registers)
{
	const struct parked *parked = &cpu->arch.parked;

	memcpy(registers->x, cpu->arch.x, sizeof(registers->x));
	registers->sp = parked->sp;
	registers->pc = parked->pc;
	registers->pstate = parked->pstate;
	registers->sctlr = parked->sctlr;
	registers->tcr = parked->tcr;
	registers->ttbr0 = parked->ttbr0;
	registers->ttbr1 = parked->ttbr1;
	registers->esr = parked->esr;
	registers->far = parked->far;
	registers->elr = parked->elr;
}
