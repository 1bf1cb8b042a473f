// SPDX-License-Identifier: GPL-2.0-only
/* Slipping under Linux, and out again. */
#include "irq.h"
#include "sbi.h"

bool mode_setup(struct platform *platform, struct jailhouse_diag *why)
{
	static const u32 needed[] = { SBI_TIME, SBI_IPI, SBI_RFENCE };
	const struct jailhouse_iommu *units = hypervisor.config->platform_info.iommu_units;

	for (u32 i = 0; i < ARRAY_SIZE(needed); i++)
		if (!board_has(needed[i]))
			return REFUSE(why, SBI_UNFIT, .values = { needed[i] });
	for (u32 i = 0; i < JAILHOUSE_MAX_IOMMU_UNITS && units[i].base; i++)
		if (units[i].type == JAILHOUSE_IOMMU_RISCV &&
		    !(HAS_IOMMU ? iommu_setup(platform, i, why) : REFUSE(why, NO_IOMMU)))
			return false;
	return true;
}

bool mode_cpu_setup(UNUSED struct cpu *cpu, UNUSED struct jailhouse_diag *why)
{
	return true;
}

/* The board does not tell its deadline. Linux sets it again after an interrupt that is early. */
static void timer_join(struct cpu *self)
{
	self->arch.alarm = self->arch.guest_deadline = NEVER;
	timer_set_for_guest(self, has_sstc() ? csr_read(STIMECMP) : 0);
	hart_set_timer(self->arch.guest_deadline);
}

static void timer_leave(struct cpu *self)
{
	if (has_sstc()) {
		self->arch.alarm = csr_read(VSTIMECMP);
		csr_write(VSTIMECMP, NEVER);
	} else {
		self->arch.alarm =
			csr_read(HVIP) & GUESTS(IRQ_TIMER) ? 0 : self->arch.guest_deadline;
	}
	hart_set_timer(self->arch.alarm);
}

static void take_traps(struct cpu *self)
{
	csr_write(sscratch, self);
	csr_write(stvec, has_aia() ? aia_vector : plic_vector);
}

/* In its kernel, Linux keeps sscratch at 0. */
static __attribute__((noreturn)) void give_traps_back(struct cpu *self, u64 satp)
{
	csr_write(sscratch, 0);
	return_natively(self, satp);
}

void riscv_setup(struct cpu *self, u64 satp)
{
	take_traps(self);
	self->arch.x[A0] = set_up(boot_info.memory_start + boot_info.memory_size)
				   ? 0
				   : diag_error(&boot_info.diag);
	give_traps_back(self, satp);
}

void riscv_join(struct cpu *self, u64 satp)
{
	take_traps(self);
	self->arch.native_sie = csr_read(sie);
	csr_write(VSSTATUS, csr_read(sstatus));
	csr_write(VSSCRATCH, 0);
	csr_write(VSATP, satp);
	hart_admit(self);
	csr_write(VSIE, self->arch.native_sie);
	/* An IPI may be on its way, and one too many does no harm. */
	csr_set(HVIP, GUESTS(self->arch.native_sie & IRQ_SOFTWARE));
	csr_clear(sip, IRQ_SOFTWARE);
	timer_join(self);
	irq_join(self);
	self->arch.x[A0] = 0;
}

static void leave(struct cpu *self)
{
	u64 enabled = csr_read(VSIE);

	irq_leave(self);
	timer_leave(self);
	csr_clear(sip, IRQ_SOFTWARE);
	csr_set(sip, enabled & IRQ_SOFTWARE);
	csr_write(VSIE, 0);
	csr_write(HVIP, 0);
	csr_write(HIDELEG, 0);
	csr_write(HEDELEG, 0);
	csr_write(HSTATUS, STATUS_XL64);
	csr_write(HGATP, 0);
	hfence_gvma();
	csr_write(sie, enabled | (self->arch.native_sie & IRQ_OVERFLOW));
	csr_write(sstatus, csr_read(VSSTATUS) & ~STATUS_SIE);
	give_traps_back(self, csr_read(VSATP));
}

void arch_cpu_leave(struct cpu *self)
{
	self->arch.after = leave;
}
