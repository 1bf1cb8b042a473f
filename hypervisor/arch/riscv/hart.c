// SPDX-License-Identifier: GPL-2.0-only
/* What a hart does in HS-mode between guests. */
#include "irq.h"
#include "sbi.h"

/* All that a kernel handles without H. Access faults too: a misaligned atomic may cause one. */
#define GUESTS_EXCEPTIONS 0xcb1ff

#define OWN_IRQS (IRQ_SOFTWARE | IRQ_TIMER | IRQ_EXTERNAL)

/* cbo.inval acts as a flush, or a cell could undo the zeroing of what it is given. */
#define ENVCFG_CACHE_BLOCKS (BIT(4) | BIT(6) | BIT(7))
#define ENVCFG_ADUE	    BIT(61)
#define ENVCFG_STCE	    BIT(63)

/* sstateen0, senvcfg, siselect, the rest of the AIA, and the IMSIC. */
#define ERASED_STATE (BIT(63) | BIT(62) | BIT(60) | BIT(59) | BIT(58))

void riscv_interrupt(struct cpu *self, u64 cause)
{
	if (BIT(cause & 63) == IRQ_TIMER)
		hart_serve_timer(self);
	else
		hart_serve_mail(self);
}

void arch_cpu_suspend(struct cpu *self)
{
	self->arch.parked = (struct parked){
		.is_user = !(csr_read(sstatus) & STATUS_SPP),
		.sstatus = csr_read(VSSTATUS),
		.satp = csr_read(VSATP),
		.scause = csr_read(VSCAUSE),
		.sepc = csr_read(VSEPC),
		.stval = csr_read(VSTVAL),
		.stvec = csr_read(VSTVEC),
	};
}

/* A hart may walk tables at any time, and those of its last cell may be freed meanwhile. */
void arch_cpu_idle(struct cpu *self)
{
	csr_write(HGATP, 0);
	csr_write(HIE, 0);
	csr_write(sie, IRQ_SOFTWARE | IRQ_TIMER);
	wfi();
	hart_take_mail(self, MAIL_KICK);
	if (csr_read(sip) & IRQ_TIMER)
		timer_expire(self);
}

/* Only root has used the hart before, so only root may have what a reset cannot erase. */
void hart_admit(struct cpu *self)
{
	bool is_root = cell_is_root(self->cell);
	/* Uncached, a cell would read what was there before the zeroes, if those cannot be flushed.
	 */
	bool chooses_types = is_root || boot_info.riscv.cache_block;

	self->arch.cell_id = self->cell->id;
	csr_write(sstatus, STATUS_XL64 | STATUS_FS | STATUS_VS | STATUS_SPP);
	csr_write(HSTATUS,
		  STATUS_XL64 | HSTATUS_SPV | HSTATUS_SPVP | (has_aia() ? HSTATUS_FIRST_FILE : 0));
	csr_write(HEDELEG, GUESTS_EXCEPTIONS);
	csr_write(HIDELEG, GUESTS(OWN_IRQS) | (is_root ? IRQ_OVERFLOW : 0));
	csr_write(HCOUNTEREN, is_root ? ~0U : BASIC_COUNTERS);
	csr_write(HGEIE, 0);
	csr_write(HVIP, 0);
	try_csr_write(HTIMEDELTA, 0);
	try_csr_write(HVIEN, 0);
	try_csr_write(HVICTL, 0);
	try_csr_write(HSTATEEN0, is_root ? ~0ULL : ERASED_STATE);
	try_csr_write(HENVCFG, ENVCFG_CACHE_BLOCKS | ENVCFG_ADUE |
				       (chooses_types ? ENVCFG_PBMTE : 0) |
				       (boot_info.flags & JAILHOUSE_BOOT_SSTC ? ENVCFG_STCE : 0));
	csr_write(sie, OWN_IRQS);

	/* After its state says that it runs; see sbi_fence_harts(). */
	fence(rw, rw);
	csr_write(HGATP, hgatp_for(arch_virt_to_phys(self->cell->page_table)));
	hfence_gvma();
	hfence_vvma();
	fence_i();
}

void guest_start_untranslated(UNUSED struct cpu *self)
{
	csr_write(VSATP, 0);
	csr_clear(VSSTATUS, STATUS_SIE);
}

void arch_cpu_reset(struct cpu *self, gpa_t entry, u64 context)
{
	/* No walk of the new cell's may use the old one's tables. */
	csr_write(VSATP, 0);
	hart_admit(self);
	if (has_aia())
		imsic_reset(self);
	erase_virtual_supervisor();
	hart_erase(self);
	hart_enter_at(self, entry, context);
}
