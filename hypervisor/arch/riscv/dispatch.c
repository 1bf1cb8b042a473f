// SPDX-License-Identifier: GPL-2.0-only
/* Traps to HS-mode that the vectors have not served. */
#include "access.h"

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

void riscv_interrupt(struct cpu *self, u64 cause)
{
	if (BIT(cause & 63) == IRQ_TIMER)
		hart_serve_timer(self);
	else
		hart_serve_mail(self);
}
