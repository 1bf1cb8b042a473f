// SPDX-License-Identifier: GPL-2.0-only
/* A guest's aborts and trapped instructions, and the hypervisor's own exceptions. */
#include "core/virtio.h"
#include "gic.h"
#include "trap.h"

#define PAR_F	 BIT(0)
#define AT_S1E1R 0xd5087800 /* the instruction, with x0 */

static bool is_abort(u64 esr)
{
	return class_of(esr) == EC_DABT_LOWER || class_of(esr) == EC_IABT_LOWER;
}

/* Takes a synchronous exception to the guest's EL1, as AArch64.TakeException() would. */
static void inject(u64 esr)
{
	u64 old = read_sysreg(spsr_el2), sctlr = read_sysreg(sctlr_el1);
	u64 psr = PSR_EL1H | PSR_DAIF | (old & (PSR_NZCV | PSR_DIT | PSR_PAN));
	u64 vector = old & PSR_AARCH32 ? 0x600 : 0x400;

	if (from_el1())
		vector = old & PSR_SP_ELX ? 0x200 : 0;
	if (!(sctlr & SCTLR_SPAN))
		psr |= PSR_PAN;
	if (sctlr & SCTLR_DSSBS)
		psr |= PSR_SSBS;
	if (bits(read_sysreg(id_aa64pfr1_el1), 11, 8)) /* MTE */
		psr |= PSR_TCO;

	write_sysreg(esr_el1, esr);
	write_sysreg(elr_el1, read_sysreg(elr_el2));
	write_sysreg(spsr_el1, old);
	write_sysreg(elr_el2, read_sysreg(vbar_el1) + vector);
	write_sysreg(spsr_el2, psr);
}

static void inject_undefined(struct cpu *self)
{
	if (HAS_AARCH32 && self->cell->config.is_aarch32)
		aarch32_inject_undefined(self);
	else
		inject(EC_UNKNOWN << ESR_EC_SHIFT | ESR_IL);
}

static void inject_external_abort(u64 esr, u64 far)
{
	/* Each class for a lower level is followed by that for the same level. */
	u64 class = class_of(esr) + from_el1();

	write_sysreg(far_el1, far);
	inject(class << ESR_EC_SHIFT | ESR_IL | (esr & ISS_WNR) | FSC_EXTERNAL);
}

static void refuse_instruction(struct cpu *self, enum jailhouse_fault_cause cause)
{
	struct jailhouse_fault fault = {
		.cause = cause,
		.pc = read_sysreg(elr_el2),
		.syndrome = read_sysreg(esr_el2),
	};

	/* What a guest's applications try is for its kernel to deal with. */
	if (!from_el1() || !cpu_fault(self, &fault))
		inject_undefined(self);
}

static void forbidden_instruction(struct cpu *self)
{
	refuse_instruction(self, JAILHOUSE_FAULT_INSTRUCTION);
}

void arm64_blocked_wfi(u64 esr)
{
	/* A WFIT has a deadline, and a WFI in AArch32 a condition. Any may end early. */
	if (HAS_DIRECT_IRQ && !(esr & ISS_WFX_KIND) && !(read_sysreg(spsr_el2) & PSR_AARCH32))
		direct_sleep(false);
	skip_instruction(esr);
}

void arm64_bad_hvc(struct cpu *self)
{
	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
	/* Linux may call the hyp stub that it remembers. It takes this answer from KVM too. */
	if (cell_is_root(self->cell)) {
		self->arch.x[0] = -1;
		return;
	}
	guest_advance(-4);
	forbidden_instruction(self);
}

static bool is_translation_fault(u64 esr)
{
	return (esr & FSC_KIND) == FSC_TRANSLATION;
}

static gpa_t reported_address(u64 far)
{
	return GPA(bits(read_sysreg(hpfar_el2), 43, 4) << PAGE_SHIFT | page_offset(far));
}

/*
 * Walks the guest's tables, and returns PAR_EL1. The guest may have changed them to lead where the
 * bus refuses: the abort then overwrites its return state, and fail_translation() goes on.
 */
static u64 translate(u64 virt)
{
	u64 elr = read_sysreg(elr_el2), spsr = read_sysreg(spsr_el2);
	u64 guest_par = read_sysreg(par_el1);

	__asm__ volatile("at s1e1r, %0" : : "r"(virt));
	isb();

	u64 par = read_sysreg(par_el1);

	write_sysreg(par_el1, guest_par);
	write_sysreg(elr_el2, elr);
	write_sysreg(spsr_el2, spsr);
	return par;
}

/* After a data abort at EL2. Returns false if it did not come from translate(). */
static bool fail_translation(void)
{
	const u32 *instruction = (const u32 *)read_sysreg(elr_el2);

	if ((*instruction & ~XZR) != AT_S1E1R)
		return false;
	write_sysreg(par_el1, PAR_F);
	write_sysreg(elr_el2, instruction + 1);
	return true;
}

/* HPFAR_EL2 is valid for few kinds of abort. Gives the virtual address if all else fails. */
static gpa_t fault_address(u64 esr, u64 far)
{
	if (esr & ISS_S1PTW)
		return reported_address(0);
	if (is_translation_fault(esr))
		return reported_address(far);

	u64 par = translate(far);

	return GPA(par & PAR_F ? far : (par & PTE_ADDRESS) | page_offset(far));
}

static enum jailhouse_access access_kind(u64 esr)
{
	/* WnR describes the instruction, but it is the walk that has failed to read its table. */
	if ((esr & ISS_S1PTW) && is_translation_fault(esr))
		return JAILHOUSE_ACCESS_READ;
	if (class_of(esr) == EC_IABT_LOWER && !(esr & ISS_S1PTW))
		return JAILHOUSE_ACCESS_EXECUTE;
	return esr & ISS_WNR ? JAILHOUSE_ACCESS_WRITE : JAILHOUSE_ACCESS_READ;
}

static u32 access_size(u64 esr)
{
	return 1U << bits(esr, 23, 22);
}

static void fail_access(struct cpu *self, u64 esr, u64 far, gpa_t address, int outcome)
{
	struct jailhouse_fault fault = {
		.cause = outcome,
		.access = access_kind(esr),
		.size = esr & ISS_ISV ? access_size(esr) : 0,
		.pc = read_sysreg(elr_el2),
		.address = address.raw,
		.syndrome = esr,
	};

	if (outcome != MMIO_RETRY && !cpu_fault(self, &fault))
		inject_external_abort(esr, far);
}

/* A load or store of one register, without writeback, to a page that is not mapped. */
static __attribute__((noinline)) void emulate_access(struct cpu *self, u64 esr, u64 far)
{
	u64 reg = bits(esr, 20, 16);
	struct mmio access = { .address = reported_address(far),
			       .size = access_size(esr),
			       .is_write = esr & ISS_WNR };

	if (access.is_write)
		access.value = get_register(self, reg) & (~0ULL >> (64 - 8 * access.size));

	int outcome = mmio_access(self, &access);

	if (outcome != MMIO_DONE)
		return fail_access(self, esr, far, access.address, outcome);
	if (esr & ISS_SSE) {
		u32 unused = 64 - 8 * access.size;

		access.value = (s64)(access.value << unused) >> unused;
		if (!(esr & ISS_SF))
			access.value = (u32)access.value;
	}
	if (!(esr & ISS_WNR))
		set_register(self, reg, access.value);
	skip_instruction(esr);
}

static void other_abort(struct cpu *self, u64 esr)
{
	u64 far = read_sysreg(far_el2);
	gpa_t address = fault_address(esr, far);
	int outcome = JAILHOUSE_FAULT_BUS;

	if (is_translation_fault(esr))
		outcome = mmio_explain(self, address, access_kind(esr));
	else if ((esr & FSC_KIND) == FSC_PERMISSION)
		outcome = JAILHOUSE_FAULT_PERMISSION;
	else if (bits(esr, 5, 0) == FSC_ALIGNMENT)
		outcome = JAILHOUSE_FAULT_WIDTH;
	fail_access(self, esr, far, address, outcome);
}

static void sysreg_access(struct cpu *self, u64 esr)
{
	u64 name = esr & ISS_SYSREG_MASK, reg = bits(esr, 9, 5);
	bool is_write = !(esr & ISS_SYSREG_READ);
	u64 value = is_write ? get_register(self, reg) : 0;
	/* An application may always ask whether it can use the PMU. */
	bool is_for_all = name == ISS_PMUSERENR_EL0 || name == ISS_PMUSERENR;

	if (name == ISS_ACTLR_EL1 || (!from_el1() && !is_for_all))
		return forbidden_instruction(self);
	/*
	 * Any other register that traps reads as 0 and ignores writes. Stock kernels set up all
	 * that the ID registers show, and go on well enough without.
	 */
	if (!cpu_is_direct(self))
		vgic_sysreg(self, name, is_write, &value);
	else if (!direct_sysreg(self, name, is_write, &value))
		return refuse_instruction(self, JAILHOUSE_FAULT_UNSPLIT_EOI);
	if (!is_write)
		set_register(self, reg, value);
	skip_instruction(esr);
}

/* op0 is 1, and CRn 8 or 9. */
static bool is_tlbi(u64 esr)
{
	return class_of(esr) == EC_SYSREG && bits(esr, 21, 20) == 1 && bits(esr, 13, 11) == 4;
}

static __attribute__((noinline)) void rare_trap(struct cpu *self, u64 esr)
{
	/* From a 32-bit application of a 64-bit kernel. */
	if (HAS_AARCH32 && class_of(esr) == EC_CP15)
		return aarch32_trap(self);
	if (is_tlbi(esr)) {
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_TLBI]++;
		if (tlb_emulate(self, esr, get_register(self, bits(esr, 9, 5))))
			skip_instruction(esr);
		return;
	}
	self->stats[is_abort(esr) ? JAILHOUSE_CPU_STAT_VMEXITS_MMIO
				  : JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]++;
	if (is_abort(esr))
		other_abort(self, esr);
	else if (class_of(esr) == EC_SYSREG)
		sysreg_access(self, esr);
	else
		forbidden_instruction(self);
}

static __attribute__((noinline)) void store_word(struct cpu *self, u64 esr, u64 far)
{
	if (ivshmem_doorbell(self->cell, reported_address(far),
			     get_register(self, bits(esr, 20, 16))))
		return skip_instruction(esr);
	emulate_access(self, esr, far);
}

static __attribute__((noinline)) void virtio_word(struct cpu *self, u64 esr, u64 far)
{
	const struct cell *cell = self->cell;
	u64 offset = reported_address(far).raw - cell->virtio_address, n = bits(esr, 20, 16);
	u32 reg = far % JAILHOUSE_VIRTIO_SLOT_SIZE;

	if (offset >= cell->virtio_size)
		return emulate_access(self, esr, far);
	if (reg == JAILHOUSE_VIRTIO_NOTIFY && (esr & ISS_WNR)) {
		skip_instruction(esr);
		virtio_notify(cell->virtio, offset, get_register(self, n));
	} else if (reg == JAILHOUSE_VIRTIO_INTERRUPT_ACK && (esr & ISS_WNR)) {
		skip_instruction(esr);
		virtio_acknowledge(cell->virtio, offset, get_register(self, n));
	} else if (reg == JAILHOUSE_VIRTIO_INTERRUPT_STATUS && !(esr & ISS_WNR)) {
		skip_instruction(esr);
		set_register(self, n, virtio_interrupt_status(cell->virtio, offset));
	} else {
		emulate_access(self, esr, far);
	}
}

static bool is_of_own_access(u64 esr)
{
	return (esr & (ISS_S1PTW | FSC_KIND)) == FSC_TRANSLATION;
}

/* No way from here is inlined: its stack frame would slow down the others. */
void arm64_trap(struct cpu *self, u64 esr)
{
	const u32 word = (u32)EC_DABT_LOWER << ESR_EC_SHIFT | ESR_IL | ISS_ISV | ISS_SAS_WORD;
	bool is_word = (u32)esr >> 22 == word >> 22;

	if ((__builtin_expect(!is_word, 0) &&
	     (class_of(esr) != EC_DABT_LOWER || !(esr & ISS_ISV))) ||
	    !is_of_own_access(esr))
		return rare_trap(self, esr);

	u64 far = read_sysreg(far_el2);

	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_MMIO]++;
	if (is_word && virtio_may_be_quick(far))
		return virtio_word(self, esr, far);
	if (HAS_IVSHMEM && is_word && (esr & ISS_WNR))
		return store_word(self, esr, far);
	emulate_access(self, esr, far);
}

void arm64_firmware_exception(void)
{
	u64 esr = read_sysreg(esr_el2);

	if (class_of(esr) == EC_DABT_SAME && (mmu_fix_window() || fail_translation()))
		return;
	if (class_of(esr) == EC_UNKNOWN && read_sysreg(elr_el2) == (u64)smc_exchange_call) {
		write_sysreg(elr_el2, smc_exchange_undefined);
		return;
	}
	if (class_of(esr) == EC_SERROR) {
		/* Only cpu_discard_serror() unmasks them. Its source may still be asserted. */
		write_sysreg(spsr_el2, read_sysreg(spsr_el2) | PSR_DAIF);
		return;
	}
	log_panic("CPU %u, ESR %#llx, PC %#llx, address %#llx", (u32)read_sysreg(tpidr_el2), esr,
		  read_sysreg(elr_el2), read_sysreg(far_el2));
	for (;;)
		wfi();
}
