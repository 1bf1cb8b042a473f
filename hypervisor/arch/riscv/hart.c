// SPDX-License-Identifier: GPL-2.0-only
/* What a hart does in HS-mode between guests, and for one. */
#include "irq.h"
#include "sbi.h"

#define PMU_AUTO_START	 4
#define PMU_CYCLES	 1
#define PMU_INSTRUCTIONS 2

#define FWFT_SET	0
#define FWFT_GET	1
#define FWFT_MISALIGNED 0

void arch_cpu_idle(struct cpu *self)
{
	g_stage_drop();
	csr_write(HIE, 0);
	csr_write(sie, IRQ_SOFTWARE | IRQ_TIMER);
	wfi();
	hart_take_mail(self, MAIL_KICK);
	if (csr_read(sip) & IRQ_TIMER)
		timer_expire(self);
}

/* Root's driver has stopped cycle and instret. A board without the extension lets them run. */
static void start_counters(void)
{
	BOARD_CALL(SBI_PMU, PMU_CONFIGURE, 0, COUNTER_CYCLE, PMU_AUTO_START, PMU_CYCLES);
	BOARD_CALL(SBI_PMU, PMU_CONFIGURE, 0, COUNTER_INSTRET, PMU_AUTO_START, PMU_INSTRUCTIONS);
}

/* OpenSBI 1.6 overruns its stack when it emulates a misaligned access of a vector. */
static void keep_misaligned_from_board(struct cpu *self, bool is_kept)
{
	if (is_kept && !self->arch.keeps_misaligned) {
		struct sbi_result before = BOARD_CALL(SBI_FWFT, FWFT_GET, FWFT_MISALIGNED);

		self->arch.keeps_misaligned =
			!before.error && !before.value &&
			!BOARD_CALL(SBI_FWFT, FWFT_SET, FWFT_MISALIGNED, 1).error;
	} else if (!is_kept && self->arch.keeps_misaligned) {
		BOARD_CALL(SBI_FWFT, FWFT_SET, FWFT_MISALIGNED, 0);
		self->arch.keeps_misaligned = false;
	}
}

void hart_admit(struct cpu *self)
{
	keep_misaligned_from_board(self, !cell_is_root(self->cell));
	if (!cell_is_root(self->cell))
		start_counters();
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
