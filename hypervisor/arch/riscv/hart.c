// SPDX-License-Identifier: GPL-2.0-only
/* What a hart does in HS-mode between guests, and for one. */
#include "irq.h"
#include "sbi.h"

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

void hart_admit(struct cpu *self)
{
	csr_write(sstatus, STATUS_XL64 | STATUS_FS | STATUS_VS | STATUS_SPP);
	csr_write(sie, OWN_IRQS);
	g_stage_admit(self);
}

void guest_start_untranslated(UNUSED struct cpu *self)
{
	g_stage_start();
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

void arch_cpu_suspend(struct cpu *self)
{
	g_stage_park(self);
}

void arch_flush_tlb(const struct cell *cell)
{
	g_stage_flush(cell);
}

/* hlvx.hu acts as the guest would in the mode that it has trapped from. */
static u64 fetch_half(u64 address)
{
	u64 half = 0;

	__asm__ volatile(".insn r 0x73, 4, 0x32, %0, %1, x3" : "+r"(half) : "r"(address));
	return half;
}

bool guest_fetch(const struct cpu *self, u32 *instruction)
{
	guard_begin();
	*instruction = fetch_half(self->arch.pc);
	if ((*instruction & 3) == 3)
		*instruction |= fetch_half(self->arch.pc + 2) << 16;
	return guard_end();
}

bool guest_copy(gpa_t address, u8 *bytes, u64 size, bool to_guest)
{
	return g_stage_copy(address, bytes, size, to_guest);
}
