// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cells whose EL1 is AArch32. Their registers are the lower halves of x0 to x30, each mode's in a
 * place of its own; the upper halves hold anything.
 */
#include "core/hypercall.h"
#include "gic.h"
#include "trap.h"

#define MODE_FIQ 0x1
#define MODE_IRQ 0x2
#define MODE_SVC 0x3
#define MODE_ABT 0x7
#define MODE_UND 0xb

#define PSR_T	    BIT(5)
#define PSR_F	    BIT(6)
#define PSR_I	    BIT(7)
#define PSR_A	    BIT(8)
#define PSR_E	    BIT(9)
#define PSR_GE	    (0xfULL << 16)
#define PSR_DIT_32  BIT(21) /* where the guest's SPSRs have it */
#define PSR_SSBS_32 BIT(23)
#define PSR_Q	    BIT(27)

#define SCTLR_RESET    0x00c50838 /* RES1, and barriers through CP15, WFI and WFE allowed */
#define SCTLR_V	       BIT(13)
#define SCTLR_EE       BIT(25)
#define SCTLR_TE       BIT(30)
#define SCTLR_DSSBS_32 BIT(31)
#define CPACR_CP10_11  (0xf << 20)
#define HSTR_T15       BIT(15)

#define HIGH_VECTORS	 0xffff0000
#define VECTOR_UNDEFINED 4

#define ISS_CV	       BIT(24)
#define ISS_SRT_SHIFT  16
#define ISS_PAIR_MASK  (0xf << 16 | 0xf << 1 | ISS_SYSREG_READ)
#define ISS_PAIR_SGI1R (12 << 1) /* a write */

enum {
	SP = 13,
	LR = 14
};

/* Where a mode has one of r0 to r14. What is no such number stays as it is. */
static u32 banked(u32 mode, u32 n)
{
	static const u8 link_registers[PSR_MODE + 1] = {
		[MODE_IRQ] = 16,
		[MODE_SVC] = 18,
		[MODE_ABT] = 20,
		[MODE_UND] = 22,
	};

	if (mode == MODE_FIQ && n >= 8 && n <= LR)
		return n + 16;
	if (link_registers[mode] && (n == SP || n == LR))
		return link_registers[mode] + (n == SP);
	return n;
}

bool aarch32_exists(void)
{
	return bits(read_sysreg(id_aa64pfr0_el1), 7, 4) == 2;
}

void aarch32_reset(const struct cpu *self, gpa_t entry)
{
	if (!aarch32_exists())
		return;
	/* All its other registers are also AArch64's. */
	write_sysreg(spsr_abt, 0);
	write_sysreg(spsr_fiq, 0);
	write_sysreg(spsr_irq, 0);
	write_sysreg(spsr_und, 0);
	write_sysreg(dacr32_el2, 0);
	write_sysreg(dbgvcr32_el2, 0);
	write_sysreg(fpexc32_el2, 0);
	write_sysreg(ifsr32_el2, 0);
	/*
	 * In AArch32, HCR_TIDCP leaves out c15. That is where Arm's cores have the controls of
	 * their shared caches, and the operation that reads those.
	 */
	write_sysreg(hstr_el2, self->cell->config.is_aarch32 ? HSTR_T15 : 0);
	if (!self->cell->config.is_aarch32)
		return;

	write_sysreg(sctlr_el1, SCTLR_RESET);
	write_sysreg(cpacr_el1, CPACR_CP10_11);
	/* As in PSCI, an odd address is Thumb code. */
	write_sysreg(elr_el2, (u32)entry.raw & ~1U);
	write_sysreg(spsr_el2,
		     PSR_AARCH32 | MODE_SVC | PSR_A | PSR_I | PSR_F | (entry.raw & 1 ? PSR_T : 0));
}

/* As AArch32.TakeUndefInstrException() would. */
void aarch32_inject_undefined(struct cpu *self)
{
	u64 old = read_sysreg(spsr_el2), sctlr = read_sysreg(sctlr_el1);
	u64 psr = old & (PSR_NZCV | PSR_Q | PSR_DIT | PSR_PAN | PSR_GE | PSR_A | PSR_F);

	psr |= (sctlr & SCTLR_TE ? PSR_T : 0) | (sctlr & SCTLR_EE ? PSR_E : 0) |
	       (sctlr & SCTLR_SPAN ? 0 : PSR_PAN) | (sctlr & SCTLR_DSSBS_32 ? PSR_SSBS_32 : 0);
	self->arch.x[banked(MODE_UND, LR)] = read_sysreg(elr_el2) + (old & PSR_T ? 2 : 4);
	write_sysreg(spsr_und, (old & ~(PSR_DIT | PSR_DIT_32)) | (old & PSR_DIT ? PSR_DIT_32 : 0));
	write_sysreg(spsr_el2, psr | PSR_AARCH32 | MODE_UND | PSR_I);
	write_sysreg(elr_el2, (sctlr & SCTLR_V ? HIGH_VECTORS : (u32)read_sysreg(vbar_el1)) +
				      VECTOR_UNDEFINED);
}

/* A CPU may trap an instruction whose condition fails. */
static bool condition_holds(u64 esr, u64 psr)
{
	/* For EQ, CS, MI, VS, HI, GE, GT and AL, a bit for each value of NZCV. */
	static const u16 truth[] = {
		0xf0f0, 0xcccc, 0xff00, 0xaaaa, 0x0c0c, 0xaa55, 0x0a05, 0xffff
	};
	u32 condition = esr & ISS_CV ? bits(esr, 23, 20) : it_state(psr) >> 4;

	if (!(esr & ISS_CV) && !it_state(psr))
		return true;
	return condition == 0xf || (truth[condition / 2] >> bits(psr, 31, 28) & 1) != condition % 2;
}

static void hvc(struct cpu *self, u64 esr)
{
	u64 *x = self->arch.x;

	if ((u16)esr == JAILHOUSE_HVC_CODE)
		x[0] = hypercall((u32)x[0], (u32)x[1], (u32)x[2], self);
	else
		arm64_bad_hvc(self);
}

/* MCRR and MRRC. All but the one that sends an SGI read as 0 and ignore writes. */
static void access_pair(struct cpu *self, u64 esr)
{
	u64 low = bits(esr, 9, 5), high = bits(esr, 14, 10);

	if (class_of(esr) == EC_CP15_PAIR && (esr & ISS_PAIR_MASK) == ISS_PAIR_SGI1R &&
	    !gic_is_v2()) {
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_VSGI]++;
		gicv3_send_sgi(self, get_register(self, high) << 32 | (u32)get_register(self, low));
	} else {
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
	}
	if (esr & ISS_SYSREG_READ) {
		set_register(self, low, 0);
		set_register(self, high, 0);
	}
	skip_instruction(esr);
}

static void conditional_trap(struct cpu *self, u64 esr, u64 psr)
{
	/* A register of CP15 or CP14 is encoded as its twin in AArch64, whose op0 is 3 or 2. */
	u64 twin = EC_SYSREG << ESR_EC_SHIFT | ESR_IL | bits(esr, 19, 0) |
		   ISS_SYSREG(class_of(esr) == EC_CP15 ? 3 : 2, 0, 0, 0, 0);

	if (!condition_holds(esr, psr)) {
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
		skip_instruction(esr);
	} else if (class_of(esr) == EC_SMC32) {
		/* It is the last of its block. A 64-bit call is unknown, as one with an immediate
		 * is. */
		advance_it_block(psr);
		smccc_call(self, !!(self->arch.x[0] & SMC64));
	} else if (class_of(esr) == EC_CP15 || class_of(esr) == EC_CP14 || !from_el1()) {
		arm64_trap(self, twin);
	} else {
		access_pair(self, esr);
	}
}

void aarch32_trap(struct cpu *self)
{
	u64 esr = read_sysreg(esr_el2), psr = read_sysreg(spsr_el2);
	u64 named = bits(esr, ISS_SRT_SHIFT + 4, ISS_SRT_SHIFT);

	switch (class_of(esr)) {
	case EC_HVC32:
		return hvc(self, esr);
	case EC_CP14:
	case EC_CP14_PAIR:
	case EC_CP15:
	case EC_CP15_PAIR:
	case EC_SMC32:
		return conditional_trap(self, esr, psr);
	case EC_DABT_LOWER:
		/* Silicon names the register's place, and QEMU its number. */
		if (esr & ISS_ISV)
			esr ^= (named ^ banked(psr & PSR_MODE, named)) << ISS_SRT_SHIFT;
		return arm64_trap(self, esr);
	default:
		return arm64_trap(self, esr);
	}
}
