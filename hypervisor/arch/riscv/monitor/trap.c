// SPDX-License-Identifier: GPL-2.0-only
/* All traps to M-mode while the monitor is on. Those that concern no cell go on to OpenSBI. */
#include "access.h"

#define CAUSE_CALL 9

#define MACHINE_SOFTWARE (BIT(63) | 3)
#define PLICS_LINE (BIT(63) | 9)
#define MACHINE_TIMER	 (BIT(63) | 7)

static void pass_on(struct cpu *self, u64 cause, u64 value, bool is_as_trapped)
{
	u64 *info = self->arch.trap_info;
	bool has_more = is_as_trapped && has_h();

	info[0] = cause;
	info[1] = value;
	info[2] = has_more ? csr_read(TRAP_ADDRESS) : 0;
	info[3] = has_more ? csr_read(TRAP_INSTRUCTION) : 0;
	info[4] = !!(self->arch.status & MSTATUS_GVA);
	services->pass_on((unsigned long *)self->arch.x);
}

/* OpenSBI has no emulation of its own for an address that a fence refuses, and redirects it. */
void guest_inject(struct cpu *self, u64 cause, u64 value)
{
	pass_on(self, cause, value, false);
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
	} else if (cause == CAUSE_CALL) {
		/* From hs_vector: OpenSBI has met a fault while it emulated a misaligned access. */
		struct jailhouse_fault fault = { .cause = JAILHOUSE_FAULT_UNDECODABLE,
						 .pc = csr_read(sepc),
						 .syndrome = csr_read(scause) };

		cpu_fault(self, &fault);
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
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
		pass_on(self, cause, csr_read(mtval), true);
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

void monitor_trap(struct cpu *self, u64 cause)
{
	dispatch(self, cause);
	if (self->arch.after || self->arch.is_fence_stale ||
	    __atomic_load_n(&self->arch.mail, __ATOMIC_RELAXED))
		finish(self);
}
