// SPDX-License-Identifier: GPL-2.0-only
/* What a hart does in M-mode between guests, and while it waits. */
#include "sbi.h"

#define MACHINE_IRQS (IRQ_MACHINE_SOFTWARE | IRQ_MACHINE_TIMER)

#define ENVCFG_INVALIDATES BIT(5) /* without it, cbo.inval acts as a flush */

#define MCOUNTINHIBIT 0x320

#define MSTATUS_WIDTHS	   0xa00000000 /* 64 bits, for S-mode and U-mode */
#define MSTATUS_SUPERVISOR 0x800       /* in MPP */

/* Of sstatus. */
#define VISIBLE_STATUS 0x80000003000de762

void hart_acknowledge(void)
{
	struct arch_cpu *self = &this_cpu()->arch;

	services->acknowledge();
	fence(o, rw);

	u32 wanted = load_acquire(self->fence_wanted);

	if (wanted == self->fence_promised)
		return;
	self->is_fence_stale = true;
	store_release(self->fence_promised, wanted);
}

/* Whoever is waited for may itself be waiting for this hart, to fence a TLB or for the promise. */
void arch_relax(void)
{
	if (this_cpu()->arch.has_joined && (csr_read(mip) & IRQ_MACHINE_SOFTWARE))
		hart_acknowledge();
	pause();
}

u64 arch_ticks(void)
{
	return services->ticks();
}

void arch_cpu_suspend(struct cpu *self)
{
	if (is_under_g_stage(self))
		return g_stage_park(self);
	self->arch.parked = (struct parked){
		.is_user = guest_is_user(self),
		.sstatus = self->arch.status & VISIBLE_STATUS,
		.satp = csr_read(satp),
		.scause = csr_read(scause),
		.sepc = csr_read(sepc),
		.stval = csr_read(stval),
		.stvec = csr_read(stvec),
	};
}

void arch_cpu_idle(struct cpu *self)
{
	if (is_under_g_stage(self))
		g_stage_drop();
	csr_write(mie, MACHINE_IRQS);
	if (!(load_acquire(self->arch.mail) & MAIL_KICK))
		wfi();
	hart_take_mail(self, MAIL_KICK);
	if (csr_read(mip) & IRQ_MACHINE_TIMER)
		timer_expire(self);
}

void guest_start_untranslated(struct cpu *self)
{
	if (is_under_g_stage(self))
		return g_stage_start();
	csr_write(satp, 0);
	self->arch.status &= ~STATUS_SIE;
}

/* Where the harts have H, a cell may use it as root does. */
static void erase_hypervisor_state(void)
{
	g_stage_drop();
	guard_begin();
	csr_write(HSTATUS, STATUS_XL64);
	csr_write(HEDELEG, 0);
	csr_write(HIDELEG, 0);
	csr_write(HCOUNTEREN, 0);
	csr_write(HGEIE, 0);
	csr_write(HVIP, 0);
	csr_write(HTVAL, 0);
	csr_write(HTINST, 0);
	csr_write(HENVCFG, 0);
	csr_write(HSTATEEN0, 0);
	csr_write(HTIMEDELTA, 0);
	csr_write(VSTIMECMP, NEVER);
	guard_end();
	services->set_guests_time_offset(0);
	erase_virtual_supervisor();
	hfence_vvma();
}

/* Uncached, a cell would read what was there before the zeroes, if those cannot be flushed. */
static void admit(struct cpu *self)
{
	u64 barred = ENVCFG_INVALIDATES | (boot_info.riscv.cache_block ? 0 : ENVCFG_PBMTE);
	bool is_root = cell_is_root(self->cell);

	self->arch.cell_id = self->cell->id;
	try_csr_write(MENVCFG, self->arch.native.envcfg & (is_root ? ~0ULL : ~barred));
	try_csr_write(mcounteren, self->arch.native.counters & (is_root ? ~0U : BASIC_COUNTERS));
	/* Root's driver has stopped these. */
	if (!is_root) {
		guard_begin();
		csr_clear(MCOUNTINHIBIT, COUNTER_CYCLE | COUNTER_INSTRET);
		guard_end();
	}
	/* After its state says that it runs; see sbi_fence_harts(). */
	fence(rw, rw);
	pmp_install(self);
	fence_i();
}

/* Whatever would go to HS-mode comes to the monitor. */
static void delegate(struct cpu *self)
{
	bool is_held_back = is_under_g_stage(self);

	csr_write(medeleg,
		  self->arch.native.exceptions & (is_held_back ? GUESTS_EXCEPTIONS : ~0ULL));
	csr_write(mideleg, self->arch.native.irqs & ~(is_held_back ? IRQ_EXTERNAL : 0ULL));
	if (!is_held_back)
		return;
	self->arch.status |= MSTATUS_MPV | STATUS_FS | STATUS_VS;
	g_stage_admit(self);
}

void arch_cpu_reset(struct cpu *self, gpa_t entry, u64 context)
{
	self->arch.is_under_g_stage = !config_is_fenced(&self->cell->config);
	self->arch.status = MSTATUS_WIDTHS | MSTATUS_SUPERVISOR;
	csr_write(satp, 0);
	csr_write(mie, MACHINE_IRQS);
	csr_write(mip, 0);
	csr_write(stvec, 0);
	csr_write(sscratch, 0);
	csr_write(sepc, 0);
	csr_write(scause, 0);
	csr_write(stval, 0);
	try_csr_write(SISELECT, 0);
	try_csr_write(STIMECMP, NEVER);
	if (has_h())
		erase_hypervisor_state();
	admit(self);
	delegate(self);
	csr_set(mstatus, STATUS_FS | STATUS_VS);
	hart_erase(self);
	hart_enter_at(self, entry, context);
}
