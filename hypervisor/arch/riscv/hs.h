/* SPDX-License-Identifier: GPL-2.0-only */
/* What the shared files do otherwise in HS-mode than in the monitor; see monitor/mode.h. */
#ifndef RISCV_HS_H
#define RISCV_HS_H

#define TRAP_VALUE	 stval
#define TRAP_ADDRESS	 HTVAL
#define TRAP_INSTRUCTION HTINST

#define is_under_g_stage(cpu) true
#define guest_is_user(cpu)    (!(csr_read(sstatus) & STATUS_SPP))

#define mode_cell_init(cell, why) true

/* As the guest sees it. */
#define has_h() false

/* By the guest's own numbers, the IRQ_* of csr.h. */
#define guest_raise(irqs) csr_set(HVIP, GUESTS(irqs))
#define guest_lower(irqs) csr_clear(HVIP, GUESTS(irqs))

/* The vector has masked the PLIC's line until the guest claims. */
#define hart_unmask_plic() csr_set(sie, IRQ_EXTERNAL)

static inline void hart_interrupt(const struct cpu *cpu)
{
	fence(w, o);
	BOARD_CALL(SBI_IPI, 0, 1, cpu->arch.hart);
}

/* Comes before a look at the mail. */
static inline void hart_acknowledge(void)
{
	csr_clear(sip, IRQ_SOFTWARE);
	fence(o, rw);
}

static inline void hart_set_timer(u64 ticks)
{
	if (has_sstc())
		csr_write(STIMECMP, ticks);
	else
		BOARD_CALL(SBI_TIME, 0, ticks);
}

/* A hart may remember that an entry was invalid. */
static inline void hart_forget_refusals(void)
{
	hfence_gvma();
	hfence_vvma();
}

#endif
