// SPDX-License-Identifier: GPL-2.0-only
/* All traps to M-mode while the monitor is on. Those that concern no cell go on to OpenSBI. */
#include "access.h"

#define CAUSE_CALL 9

#define MACHINE_SOFTWARE (BIT(63) | 3)
#define PLICS_LINE	 (BIT(63) | 9)
#define MACHINE_TIMER	 (BIT(63) | 7)

#define CSR_OPCODE   0x73
#define FENCE_OPCODE 0x0f

#define CSR_CYCLE   0xc00
#define CSR_INSTRET 0xc02

static unsigned long *context_of(struct cpu *self, u64 cause, u64 value)
{
	u64 *info = self->arch.trap_info;

	info[0] = cause;
	info[1] = value;
	info[2] = has_h() ? csr_read(TRAP_ADDRESS) : 0;
	info[3] = has_h() ? csr_read(TRAP_INSTRUCTION) : 0;
	info[4] = !!(self->arch.status & MSTATUS_GVA);
	return (unsigned long *)self->arch.x;
}

void guest_inject(struct cpu *self, u64 cause, u64 value)
{
	services->redirect(context_of(self, cause, value));
}

/*
 * OpenSBI's emulations fetch the instruction anew and trust it, and some print, hang or keep state.
 * So of a cell's exceptions it gets only these, on which it finds a clock and fence.tso, and as one
 * word.
 */
static void pass_on(struct cpu *self, u64 cause)
{
	u64 value = csr_read(mtval);
	u32 instruction = value;

	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
	if (cell_is_root(self->cell) || (s64)cause < 0)
		return services->pass_on(context_of(self, cause, value));
	if (cause != CAUSE_ILLEGAL || (!instruction && !guest_fetch(self, &instruction)))
		return guest_inject(self, cause, value);

	u32 opcode = bits(instruction, 6, 0), csr = bits(instruction, 31, 20);
	bool is_clock = opcode == CSR_OPCODE && bits(instruction, 13, 12) && csr >= CSR_CYCLE &&
			csr <= CSR_INSTRET;

	if (opcode == FENCE_OPCODE || is_clock)
		services->pass_on(context_of(self, cause, instruction));
	else
		guest_inject(self, cause, instruction);
}

/* The hart tells only the virtual address, and not whether it was the fence that refused. */
static __attribute__((noinline)) void access_fault(struct cpu *self, u64 cause)
{
	static const u8 rights[] = { [JAILHOUSE_ACCESS_READ] = FENCE_READ,
				     [JAILHOUSE_ACCESS_WRITE] = FENCE_WRITE,
				     [JAILHOUSE_ACCESS_EXECUTE] = FENCE_EXECUTE };
	struct trap trap = { .cause = cause, .virt = csr_read(mtval) };
	enum jailhouse_access kind = access_kind(cause);
	u32 instruction;

	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_MMIO]++;
	if (!guest_translate(self, trap.virt, &trap.address))
		kind = JAILHOUSE_ACCESS_READ;
	else if (kind != JAILHOUSE_ACCESS_EXECUTE &&
		 !(fence_rights_at(&self->arch.fence, trap.address.raw) & rights[kind])) {
		/* Its code is no longer mapped, which the guest finds out when it tries again. */
		if (!guest_fetch(self, &instruction)) {
			sfence_vma();
			return;
		}
		if (emulate_instruction(self, &trap, instruction))
			return;
	}
	if (fence_rights_at(&self->arch.fence, trap.address.raw) & rights[kind])
		guest_inject(self, cause, trap.virt);
	else
		fail_access(self, &trap, kind, 0, mmio_explain(self, trap.address, kind));
}

/* Returns false for what is served as for any guest. */
static __attribute__((noinline)) bool serve_as_hypervisor(struct cpu *self, u64 cause)
{
	if (cause == PLICS_LINE) {
		/* The guest's line goes up, and stays so until it claims. */
		csr_clear(mie, IRQ_EXTERNAL);
		guest_raise(IRQ_EXTERNAL);
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_VIRQ]++;
	} else if (cause == CAUSE_GUEST_CALL) {
		sbi_call(self);
	} else if (cause == CAUSE_GUEST_LOAD || cause == CAUSE_GUEST_STORE ||
		   cause == CAUSE_GUEST_FETCH) {
		guest_page_fault(self, cause);
	} else if (cause == CAUSE_VIRTUAL) {
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
		forbidden_instruction(self, cause);
	} else if (cause < 64 && !(BIT(cause) & GUESTS_EXCEPTIONS)) {
		/* OpenSBI would give it to HS-mode, where nothing runs. */
		cpu_fault(self, &(struct jailhouse_fault){ .cause = JAILHOUSE_FAULT_INSTRUCTION,
							   .pc = self->arch.pc,
							   .syndrome = cause });
	} else {
		return false;
	}
	return true;
}

static inline void dispatch(struct cpu *self, u64 cause)
{
	bool is_access = cause == CAUSE_FETCH_ACCESS || cause == CAUSE_LOAD_ACCESS ||
			 cause == CAUSE_STORE_ACCESS;

	if (is_under_g_stage(self) && serve_as_hypervisor(self, cause))
		return;
	if (cause == CAUSE_CALL) {
		sbi_call(self);
	} else if (cause == MACHINE_SOFTWARE) {
		hart_serve_mail(self);
	} else if (cause == MACHINE_TIMER) {
		hart_serve_timer(self);
	} else if (is_access && !(self->arch.status & MSTATUS_MPV)) {
		access_fault(self, cause);
	} else {
		/* Also the faults of a virtual machine that the guest runs. */
		pass_on(self, cause);
	}
}

/* A wait may have acknowledged the interrupt that came with some mail. */
static __attribute__((noinline)) void finish(struct cpu *self)
{
	void (*after)(struct cpu *self) = self->arch.after;

	self->arch.after = NULL;
	if (after)
		after(self);
	for (;;) {
		if (__atomic_load_n(&self->arch.mail, __ATOMIC_RELAXED))
			hart_serve_mail(self);
		else if (self->arch.is_fence_stale)
			pmp_install(self);
		else
			return;
	}
}

/* mret would do on silicon, but QEMU 10.0 ignores writes to mstatus.MPV. */
static __attribute__((noreturn)) void resume_under_g_stage(struct cpu *self)
{
	u64 status = self->arch.status & ~STATUS_SPP;

	csr_write(mstatus, status | (guest_is_user(self) ? 0 : STATUS_SPP));
	csr_set(HSTATUS, HSTATUS_SPV);
	csr_write(sepc, self->arch.pc);
	resume_by_sret(self);
}

void monitor_trap(struct cpu *self, u64 cause)
{
	dispatch(self, cause);
	if (self->arch.after || self->arch.is_fence_stale ||
	    __atomic_load_n(&self->arch.mail, __ATOMIC_RELAXED))
		finish(self);
	if (is_under_g_stage(self))
		resume_under_g_stage(self);
}
