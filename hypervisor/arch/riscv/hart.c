// SPDX-License-Identifier: GPL-2.0-only
/* A hart's mail, and what it does between guests. */
#include "irq.h"
#include "sbi.h"

/* All that a kernel handles without H. Access faults too: a misaligned atomic may cause one. */
#define GUESTS_EXCEPTIONS 0xcb1ff

#define OWN_IRQS (IRQ_SOFTWARE | IRQ_TIMER | IRQ_EXTERNAL)

/* cbo.inval acts as a flush, or a cell could undo the zeroing of what it is given. */
#define ENVCFG_CACHE_BLOCKS (BIT(4) | BIT(6) | BIT(7))
#define ENVCFG_ADUE	    BIT(61)
#define ENVCFG_PBMTE	    BIT(62)
#define ENVCFG_STCE	    BIT(63)

/* sstateen0, senvcfg, siselect, the rest of the AIA, and the IMSIC. */
#define ERASED_STATE (BIT(63) | BIT(62) | BIT(60) | BIT(59) | BIT(58))

#define BASIC_COUNTERS 0x7 /* cycle, time and instret */

/* For a register that not every hart has. */
#define try_csr_write(csr, value)      \
	do {                           \
		guard_begin();         \
		csr_write(csr, value); \
		guard_end();           \
	} while (0)

void hart_post(struct cpu *cpu, u32 mail)
{
	__atomic_fetch_or(&cpu->arch.mail, mail, __ATOMIC_RELEASE);
	fence(w, o);
	BOARD_CALL(SBI_IPI, 0, 1, cpu->arch.hart);
}

void arch_cpu_kick(struct cpu *cpu)
{
	hart_post(cpu, MAIL_KICK);
}

/* A guest cannot mask a kick. */
void arch_cpu_urge(UNUSED struct cpu *cpu)
{
}

void arch_cell_recall(UNUSED struct cell *cell, UNUSED bool begin)
{
}

static u32 take_mail(struct cpu *self, u32 kinds)
{
	csr_clear(sip, IRQ_SOFTWARE);
	fence(o, rw);
	return __atomic_fetch_and(&self->arch.mail, ~kinds, __ATOMIC_ACQUIRE) & kinds;
}

static void deliver(struct cpu *self, u32 mail)
{
	csr_set(HVIP, mail & MAIL_IPI);
	if (mail & MAIL_EXTERNAL)
		plic_refresh(self);
}

void riscv_interrupt(struct cpu *self, u64 cause)
{
	u32 counter;

	if (BIT(cause & 63) == IRQ_TIMER) {
		counter = timer_expire(self) ? JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT
					     : JAILHOUSE_CPU_STAT_VMEXITS_VTIMER;
	} else {
		u32 mail = take_mail(self, ~0U);

		deliver(self, mail);
		counter = mail & MAIL_KICK	 ? JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT
			  : mail & MAIL_EXTERNAL ? JAILHOUSE_CPU_STAT_VMEXITS_VIRQ
						 : JAILHOUSE_CPU_STAT_VMEXITS_VIPI;
	}
	self->stats[counter]++;
	if (counter == JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT)
		cpu_handle_events(self);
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

/* Idling takes the interrupt and leaves such mail. The holder may have changed the PLIC, too. */
void arch_cpu_resume(struct cpu *self)
{
	u32 mail = __atomic_fetch_and(&self->arch.mail, MAIL_KICK, __ATOMIC_ACQUIRE);

	deliver(self, has_aia() ? mail : mail | MAIL_EXTERNAL);
}

/* The caller still has to finish with the guest's registers. */
void arch_cpu_park(struct cpu *self)
{
	self->arch.after = cpu_handle_events;
}

/* A hart may walk tables at any time, and those of its last cell may be freed meanwhile. */
void arch_cpu_idle(struct cpu *self)
{
	csr_write(HGATP, 0);
	csr_write(HIE, 0);
	csr_write(sie, IRQ_SOFTWARE | IRQ_TIMER);
	wfi();
	take_mail(self, MAIL_KICK);
	if (csr_read(sip) & IRQ_TIMER)
		timer_expire(self);
}

void arch_cpu_stop(struct cpu *cpu)
{
	__atomic_fetch_and(&cpu->arch.mail, MAIL_KICK, __ATOMIC_RELAXED);
	if (!has_aia())
		plic_clear_context(cpu);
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

static u64 comm_region_address(const struct config *config)
{
	u64 address = 0;

	for (u32 i = 0; i < config->desc->num_memory_regions; i++)
		if (config->regions[i].size && !region_is_physical(&config->regions[i]))
			address = config->regions[i].virt_start;
	return address;
}

void hart_enter_at(struct cpu *self, gpa_t entry, u64 context)
{
	csr_write(VSATP, 0);
	csr_clear(VSSTATUS, STATUS_SIE);
	self->arch.pc = entry.raw;
	self->arch.x[A0] = self->arch.hart;
	self->arch.x[A1] = context;
	self->arch.x[A2] = comm_region_address(&self->cell->config);
}

static void scrub(void (*registers)(void))
{
	guard_begin();
	registers();
	guard_end();
}

void arch_cpu_reset(struct cpu *self, gpa_t entry, u64 context)
{
	/* No walk of the new cell's may use the old one's tables. */
	csr_write(VSATP, 0);
	hart_admit(self);
	scrub(scrub_fp);
	scrub(scrub_vectors);
	csr_write(VSSTATUS, STATUS_XL64);
	csr_write(VSIE, 0);
	csr_write(VSTVEC, 0);
	csr_write(VSSCRATCH, 0);
	csr_write(VSEPC, 0);
	csr_write(VSCAUSE, 0);
	csr_write(VSTVAL, 0);
	csr_write(scounteren, BASIC_COUNTERS);
	try_csr_write(SENVCFG, 0);
	try_csr_write(SSTATEEN0, 0);
	try_csr_write(SCONTEXT, 0);
	timer_set_for_guest(self, NEVER);
	if (has_aia())
		imsic_reset(self);
	try_csr_write(VSISELECT, 0);
	memset(self->arch.x, 0, sizeof(self->arch.x));
	hart_enter_at(self, entry, context);
}
