// SPDX-License-Identifier: GPL-2.0-only
/* What a guest may touch on its CPU, and erasing all of that before the next one runs. */
#include "arm64.h"
#include "gic.h"

/* Interrupts, memory and power calls are ours; set/way invalidation must not lose others' data. */
#define HCR_ALL (HCR_VM | HCR_IMO | HCR_FMO | HCR_TSC | HCR_SWIO)

/*
 * Kept from all but root: controls that reach beyond the CPU, such as those of the shared caches,
 * the error records and, behind the OS lock, an external debugger; and the tracing and profiling
 * units, whose state is not erased below.
 */
#define HCR_NONROOT    (HCR_TACR | HCR_TIDCP | HCR_TERR | HCR_TLOR)
#define CPTR_NONROOT   (CPTR_TTA | CPTR_TAM)
#define MDCR_NONROOT   (MDCR_TDOSA | MDCR_TPMS | MDCR_TTRF)
#define MDCR_ROOT_ONLY (MDCR_E2PB | MDCR_E2TB)
#define HCRX_ERASABLE  (HCRX_MSCEN | HCRX_TCR2EN | HCRX_ENFPM)

#define feature(reg, low) bits(read_sysreg(id_aa64##reg##_el1), (low) + 3, low)
#define clear(reg)	  write_sysreg(reg, 0)

static bool has_hcrx(void)
{
	return feature(mmfr1, 40);
}

void cpu_save_native(struct cpu *self)
{
	struct native_el2 *native = &self->arch.native;

	native->hcr = read_sysreg(hcr_el2);
	native->hcrx = has_hcrx() ? read_sysreg(hcrx_el2) : 0;
	native->cptr = read_sysreg(cptr_el2);
	native->mdcr = read_sysreg(mdcr_el2);
}

static void load(const struct native_el2 *state)
{
	write_sysreg(hcr_el2, state->hcr);
	if (has_hcrx())
		write_sysreg(hcrx_el2, state->hcrx);
	write_sysreg(cptr_el2, state->cptr);
	write_sysreg(mdcr_el2, state->mdcr);
	isb();
}

void cpu_restore_native(const struct cpu *self)
{
	load(&self->arch.native);
}

void cpu_set_traps(const struct cpu *self)
{
	struct native_el2 state = self->arch.native;

	state.hcr |= HCR_ALL;
	if (self->cell->config.is_aarch32)
		state.hcr &= ~HCR_RW;
	if (cpu_is_direct(self))
		state.hcr = (state.hcr & ~(HCR_IMO | HCR_FMO)) | direct_routing(self->cell);
	if (cell_must_split_eoi(self->cell))
		state.hcr |= HCR_TWI;
	if (cell_has_flag(self->cell, JAILHOUSE_CELL_LOCAL_TLBI))
		state.hcr |= HCR_TTLB;
	if (cell_has_budget(self->cell))
		state.mdcr |= MDCR_TPM;
	if (!cell_is_root(self->cell)) {
		state.hcr |= HCR_NONROOT;
		if (!(boot_info.flags & JAILHOUSE_BOOT_PAUTH))
			state.hcr &= ~(HCR_APK | HCR_API);
		if (!(boot_info.flags & JAILHOUSE_BOOT_MTE))
			state.hcr &= ~HCR_ATA;
		state.hcrx &= HCRX_ERASABLE;
		state.cptr |= CPTR_NONROOT;
		state.mdcr = (state.mdcr & ~MDCR_ROOT_ONLY) | MDCR_NONROOT;
	}
	load(&state);
}

/*
 * An SError stays pending while a guest masks it, and would hit the next one. This lets it through
 * to arm64_firmware_exception() instead, and so changes ELR_EL2 and SPSR_EL2.
 */
void cpu_discard_serror(void)
{
	u64 hcr = read_sysreg(hcr_el2);

	dsb(sy);
	write_sysreg(hcr_el2, hcr | HCR_AMO);
	isb();
	__asm__ volatile("msr daifclr, #4; isb; msr daifset, #4" : : : "memory");
	write_sysreg(hcr_el2, hcr);
}

static void reset_el1(void)
{
	write_sysreg(sctlr_el1, SCTLR_EL1_RES1);
	write_sysreg(cpacr_el1, CPACR_FPEN);
	clear(afsr0_el1);
	clear(afsr1_el1);
	clear(amair_el1);
	clear(contextidr_el1);
	clear(csselr_el1);
	clear(elr_el1);
	clear(esr_el1);
	clear(far_el1);
	clear(mair_el1);
	clear(par_el1);
	clear(sp_el0);
	clear(sp_el1);
	clear(spsr_el1);
	clear(tcr_el1);
	clear(tpidr_el0);
	clear(tpidr_el1);
	clear(tpidrro_el0);
	clear(ttbr0_el1);
	clear(ttbr1_el1);
	clear(vbar_el1);
}

static void reset_timers(void)
{
	clear(cntkctl_el1);
	clear(cntp_ctl_el0);
	clear(cntp_cval_el0);
	clear(cntv_ctl_el0);
	clear(cntv_cval_el0);
}

/* What Linux left trapped, no guest can have used, and EL2 cannot either. */
static void reset_vectors(const struct native_el2 *native)
{
	if (feature(pfr1, 24) && !(native->cptr & CPTR_TSM)) {
		/* Leaves streaming mode and disables ZA, which reads as zero once enabled again. */
		clear(svcr);
		clear(smcr_el1);
		clear(smpri_el1);
		clear(tpidr2_el0);
		isb();
	}
	if (feature(pfr0, 32) && !(native->cptr & CPTR_TZ)) {
		clear(zcr_el1);
		scrub_sve();
	}
	if (feature(pfr2, 32) && (native->hcrx & HCRX_ENFPM))
		clear(fpmr);
	scrub_fp();
}

static void reset_debug(void)
{
	clear(osdlr_el1);
	clear(osdtrrx_el1);
	clear(osdtrtx_el1);
	clear(oslar_el1);
	isb();
	clear(mdscr_el1);
	clear(mdccint_el1);
	write_sysreg(dbgclaimclr_el1, 0xff);
	scrub_debug(feature(dfr0, 12) + 1, feature(dfr0, 20) + 1);
}

/* Their buffers are about to be EL2's, and root's pointers would lead past stage 2. */
static void stop_profiling_and_tracing(const struct native_el2 *native)
{
	if (native->mdcr & MDCR_E2PB) {
		clear(pmscr_el1);
		__asm__ volatile("isb; hint #17; dsb sy" : : : "memory"); /* PSB CSYNC */
		clear(pmblimitr_el1);
	}
	if (native->mdcr & MDCR_E2TB) {
		clear(trfcr_el1);
		__asm__ volatile("isb; hint #18; dsb sy" : : : "memory"); /* TSB CSYNC */
		clear(trblimitr_el1);
	}
	isb();
}

bool cpu_has_pmu(void)
{
	return feature(dfr0, 8) != 0 && feature(dfr0, 8) != 0xf; /* the latter is not Arm's */
}

void cpu_reset_pmu(void)
{
	if (!cpu_has_pmu())
		return;
	clear(pmcr_el0);
	write_sysreg(pmcntenclr_el0, ~0U);
	write_sysreg(pmintenclr_el1, ~0U);
	isb();
	for (u64 counter = bits(read_sysreg(pmcr_el0), 15, 11); counter--;) {
		write_sysreg(pmselr_el0, counter);
		isb();
		clear(pmxevtyper_el0);
		clear(pmxevcntr_el0);
	}
	write_sysreg(pmovsclr_el0, ~0U);
	clear(pmccfiltr_el0);
	clear(pmccntr_el0);
	clear(pmselr_el0);
	clear(pmuserenr_el0);
}

static void reset_pointer_authentication(void)
{
	if (!(boot_info.flags & JAILHOUSE_BOOT_PAUTH))
		return;
	clear(apdakeyhi_el1);
	clear(apdakeylo_el1);
	clear(apdbkeyhi_el1);
	clear(apdbkeylo_el1);
	clear(apgakeyhi_el1);
	clear(apgakeylo_el1);
	clear(apiakeyhi_el1);
	clear(apiakeylo_el1);
	clear(apibkeyhi_el1);
	clear(apibkeylo_el1);
}

/* The board's firmware has enabled those that Linux has. */
static void reset_memory_extensions(const struct native_el2 *native)
{
	u64 untrapped = feature(mmfr0, 56) ? read_sysreg(hfgwtr_el2) : 0;

	if (feature(pfr0, 28)) /* RAS */
		clear(disr_el1);
	if ((boot_info.flags & JAILHOUSE_BOOT_MTE) && (native->hcr & HCR_ATA)) {
		clear(gcr_el1);
		clear(rgsr_el1);
		clear(tfsr_el1);
		clear(tfsre0_el1);
	}
	if (feature(mmfr3, 0) && (native->hcrx & HCRX_TCR2EN))
		clear(tcr2_el1);
	if (feature(mmfr3, 8) && (untrapped & HFGWTR_NPIR_EL1)) {
		clear(pir_el1);
		clear(pire0_el1);
	}
	if (feature(mmfr3, 16) && (untrapped & HFGWTR_NPOR_EL1)) {
		clear(por_el0);
		clear(por_el1);
	}
}

void arch_cpu_reset(struct cpu *self, gpa_t entry, u64 context)
{
	cpu_discard_serror();
	stop_profiling_and_tracing(&self->arch.native);
	reset_el1();
	reset_timers();
	reset_vectors(&self->arch.native);
	reset_debug();
	cpu_reset_pmu();
	reset_pointer_authentication();
	reset_memory_extensions(&self->arch.native);
	gic_finish_stop(self);
	vgic_reset_interface();
	if (cpu_is_direct(self))
		direct_reset(self);
	if (cell_has_budget(self->cell))
		budget_start(self);
	self->arch.tlb_stale = false;
	smccc_reset();
	cpu_set_traps(self);
	mmu_load_stage2(self->cell);

	/* PSCI passes the context in x0; Jailhouse's inmates expect it in x1. */
	memset(self->arch.x, 0, sizeof(self->arch.x));
	self->arch.x[0] = self->arch.x[1] = context;
	self->arch.after = AFTER_RESET;
	self->arch.parked = (struct parked){ .pc = entry.raw };
	write_sysreg(elr_el2, entry.raw);
	write_sysreg(spsr_el2, PSR_EL1H | PSR_DAIF);
	if (HAS_AARCH32)
		aarch32_reset(self, entry);
}
