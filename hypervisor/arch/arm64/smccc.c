// SPDX-License-Identifier: GPL-2.0-only
/* A guest's SMC: PSCI 1.1 (DEN0022), and SMCCC's (DEN0028) architecture and vendor calls. */
#include "arm64.h"
#include "core/seal.h"
#include "core/spares.h"
#include "gic.h"

#define FAST_CALL   0x80000000U
#define SVE_HINT    0x10000U /* of SMCCC 1.3, which root may have found on the board */
#define VERSION_1_1 0x10001

#define SMCCC_VERSION		0x80000000
#define SMCCC_ARCH_FEATURES	0x80000001
#define SMCCC_ARCH_WORKAROUND_1 0x80008000
#define SMCCC_ARCH_WORKAROUND_2 0x80007fff
#define SMCCC_ARCH_WORKAROUND_3 0x80003fff

#define PSCI_VERSION	   0x84000000
#define PSCI_CPU_SUSPEND   0x84000001
#define PSCI_CPU_OFF	   0x84000002
#define PSCI_CPU_ON	   0x84000003
#define PSCI_AFFINITY_INFO 0x84000004
#define PSCI_SYSTEM_OFF	   0x84000008
#define PSCI_SYSTEM_RESET  0x84000009
#define PSCI_FEATURES	   0x8400000a
#define PSCI_SYSTEM_RESET2 0x84000012
#define PSCI_NUM_FUNCTIONS 0x20

#define SUCCESS		   0
#define NOT_SUPPORTED	   (-1)
#define INVALID_PARAMETERS (-2)
#define DENIED		   (-3)
#define ALREADY_ON	   (-4)
#define ON_PENDING	   (-5)
#define INTERNAL_FAILURE   (-6)

#define AFFINITY_ON	    0
#define AFFINITY_OFF	    1
#define AFFINITY_ON_PENDING 2

static long firmware_call(u32 function, u64 arg1, u64 arg2)
{
	register u64 x0 __asm__("x0") = function;
	register u64 x1 __asm__("x1") = arg1;
	register u64 x2 __asm__("x2") = arg2;

	/* Before version 1.1, the firmware need not preserve these. */
	__asm__ volatile("smc #0"
			 : "+r"(x0), "+r"(x1), "+r"(x2)
			 :
			 : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
			   "x14", "x15", "x16", "x17", "memory");
	return (s32)x0;
}

/* The workarounds for speculation act on the calling CPU alone, so any cell may use them. */
static bool is_forwarded_workaround(u32 function)
{
	return (boot_info.flags & JAILHOUSE_BOOT_SMCCC) &&
	       (function == SMCCC_ARCH_WORKAROUND_1 || function == SMCCC_ARCH_WORKAROUND_2 ||
		function == SMCCC_ARCH_WORKAROUND_3);
}

/* A guest can switch this mitigation off. After a power-up it is on. */
void smccc_reset(void)
{
	if (is_forwarded_workaround(SMCCC_ARCH_WORKAROUND_2) &&
	    firmware_call(SMCCC_ARCH_FEATURES, SMCCC_ARCH_WORKAROUND_2, 0) == SUCCESS)
		firmware_call(SMCCC_ARCH_WORKAROUND_2, true, 0);
}

static long arch_features(u32 function)
{
	if (function == SMCCC_VERSION || function == SMCCC_ARCH_FEATURES)
		return SUCCESS;
	return is_forwarded_workaround(function) ? firmware_call(SMCCC_ARCH_FEATURES, function, 0)
						 : NOT_SUPPORTED;
}

static long psci_features(u32 function)
{
	switch (function) {
	case SMCCC_VERSION:
	case PSCI_VERSION:
	case PSCI_CPU_SUSPEND:
	case PSCI_CPU_SUSPEND | SMC64:
	case PSCI_CPU_OFF:
	case PSCI_CPU_ON:
	case PSCI_CPU_ON | SMC64:
	case PSCI_AFFINITY_INFO:
	case PSCI_AFFINITY_INFO | SMC64:
	case PSCI_SYSTEM_OFF:
	case PSCI_SYSTEM_RESET:
	case PSCI_FEATURES:
		return SUCCESS;
	default:
		return NOT_SUPPORTED;
	}
}

/* Whichever cell has it now. */
static struct cpu *spare_by_mpidr(const struct cell *cell, u64 mpidr)
{
	for (u32 id = 0; cell_has_spares(cell) && id < JAILHOUSE_MAX_CPUS; id++)
		if (config_is_spare(&cell->config, id) &&
		    hypervisor.cpus[id]->arch.mpidr == (mpidr & MPIDR_AFFINITY))
			return hypervisor.cpus[id];
	return NULL;
}

static long cpu_on(struct cpu *self, u64 mpidr, u64 entry, u64 context)
{
	static const s8 results[] = {
		[CPU_OFF] = SUCCESS,
		[CPU_STARTING] = ON_PENDING,
		[CPU_ON] = ALREADY_ON,
		[CPU_FAILED] = INTERNAL_FAILURE,
	};
	struct cpu *cpu = cpu_by_mpidr(self->cell, mpidr & MPIDR_AFFINITY);

	return cpu ? results[cpu_power_on(cpu, GPA(entry), context)] : DENIED;
}

static long affinity_info(struct cpu *self, u64 mpidr, u32 level)
{
	static const s8 results[] = {
		[CPU_OFF] = AFFINITY_OFF,
		[CPU_STARTING] = AFFINITY_ON_PENDING,
		[CPU_ON] = AFFINITY_ON,
		[CPU_FAILED] = AFFINITY_OFF,
	};
	struct cpu *cpu = cpu_by_mpidr(self->cell, mpidr & MPIDR_AFFINITY);

	if (level)
		return INVALID_PARAMETERS;
	if (cpu)
		return results[load_acquire(cpu->power)];
	return spare_by_mpidr(self->cell, mpidr) ? AFFINITY_OFF : DENIED;
}

static long call_that_returns(struct cpu *self, u32 function, const u64 *arg)
{
	switch (function) {
	case SMCCC_VERSION:
		return VERSION_1_1;
	case SMCCC_ARCH_FEATURES:
		return arch_features(arg[0]);
	case PSCI_FEATURES:
		return self->cell->config.is_aarch32 && (arg[0] & SMC64) ? NOT_SUPPORTED
									 : psci_features(arg[0]);
	case PSCI_CPU_SUSPEND:
	case PSCI_CPU_SUSPEND | SMC64:
		/* PSCI lets us choose a shallower state than the one asked for. */
		if (cpu_is_direct(self))
			direct_sleep(true);
		else if (!vgic_has_pending())
			wfi();
		return SUCCESS;
	case PSCI_CPU_ON:
	case PSCI_CPU_ON | SMC64:
		return cpu_on(self, arg[0], arg[1], arg[2]);
	case PSCI_AFFINITY_INFO:
	case PSCI_AFFINITY_INFO | SMC64:
		return affinity_info(self, arg[0], arg[1]);
	default:
		return is_forwarded_workaround(function) ? firmware_call(function, arg[0], 0)
							 : NOT_SUPPORTED;
	}
}

static void vendor_call(struct cpu *self)
{
	const struct config *config = &self->cell->config;
	u32 function = self->arch.x[0];
	/* AArch32 has eight registers for the call, and the others must stay. */
	u64 x[SMC_REGISTERS] = { 0 }, size = config->is_aarch32 ? 8 * sizeof(*x) : sizeof(x);

	guest_advance(4);
	if (function & FAST_CALL)
		function &= ~SVE_HINT;
	if (config->lists_smcs ? !config_allows_smc(config, function) : !cell_is_root(self->cell)) {
		self->stats[JAILHOUSE_CPU_STAT_VMEXITS_SMC_DENIED]++;
		self->arch.x[0] = NOT_SUPPORTED;
		return;
	}
	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_SMCCC]++;
	memcpy(x, self->arch.x, size);
	x[0] = function; /* no more than what has been checked */
	smc_exchange(x);
	memcpy(self->arch.x, x, size);
}

/* For root, the system is the board. */
static void system_call(struct cpu *self, u32 function, const u64 *arg)
{
	bool is_plain = function == PSCI_SYSTEM_OFF || function == PSCI_SYSTEM_RESET;
	bool is_root = cell_is_root(self->cell), was_locked = false;

	if (!is_root && is_plain)
		return recovery_begin(self, function == PSCI_SYSTEM_OFF ? JAILHOUSE_EV_POWER_OFF
									: JAILHOUSE_EV_RESET);
	if (HAS_RECOVERY && is_root && !seal_erase(self, &was_locked))
		return;
	/* The board may refuse the other kind, and root would have stopped the cells with it. */
	if (was_locked && !is_plain)
		function = PSCI_SYSTEM_RESET;
	self->arch.x[0] = is_root ? firmware_call(function, arg[0], arg[1]) : NOT_SUPPORTED;
	guest_advance(4);
}

/* Not inlined: its stack frame would slow down the one call that needs none. */
static __attribute__((noinline)) void dispatch(struct cpu *self, u32 function)
{
	u64 *x = self->arch.x, mask = function & SMC64 ? ~0ULL : ~0U;
	const u64 args[] = { x[1] & mask, x[2] & mask, x[3] & mask };
	bool is_psci = (function & ~SMC64) - PSCI_VERSION < PSCI_NUM_FUNCTIONS;

	if (smc_is_vendors(function))
		return vendor_call(self);
	self->stats[is_psci ? JAILHOUSE_CPU_STAT_VMEXITS_PSCI : JAILHOUSE_CPU_STAT_VMEXITS_SMCCC]++;

	bool has_spares = cell_has_spares(self->cell);
	struct cpu *wanted =
		(function & ~SMC64) == PSCI_CPU_ON ? spare_by_mpidr(self->cell, args[0]) : NULL;

	/* If a call has to wait, the PC stays on the SMC. */
	if (function == PSCI_CPU_OFF) {
		has_spares ? spares_power_off(self) : cpu_power_off(self);
	} else if (function == PSCI_SYSTEM_OFF || function == PSCI_SYSTEM_RESET ||
		   (function & ~SMC64) == PSCI_SYSTEM_RESET2) {
		system_call(self, function, args);
	} else if (!HAS_ELASTIC || !wanted || spares_claim(self, wanted)) {
		x[0] = call_that_returns(self, function, args);
		guest_advance(4);
	}
}

void smccc_call(struct cpu *self, u64 esr)
{
	/* An SMC with another immediate is no SMCCC call, and so an unknown one. */
	u32 function = (u16)esr ? 0 : self->arch.x[0] & ~SVE_HINT;

	if (function != PSCI_VERSION)
		return dispatch(self, function);
	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_PSCI]++;
	self->arch.x[0] = VERSION_1_1;
	guest_advance(4);
}
