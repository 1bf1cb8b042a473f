// SPDX-License-Identifier: GPL-2.0-only
/* The names of the exit counters. */
#include "arch.h"

const char *const jh_arch_counter_names[JAILHOUSE_NUM_CPU_STATS] = {
	[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL] = "vmexits_total",
	[JAILHOUSE_CPU_STAT_VMEXITS_MMIO] = "vmexits_mmio",
	[JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT] = "vmexits_management",
	[JAILHOUSE_CPU_STAT_VMEXITS_HYPERCALL] = "vmexits_hypercall",
	[JAILHOUSE_CPU_STAT_VMEXITS_MAINTENANCE] = "vmexits_maintenance",
	[JAILHOUSE_CPU_STAT_VMEXITS_VIRQ] = "vmexits_virt_irq",
	[JAILHOUSE_CPU_STAT_VMEXITS_VSGI] = "vmexits_virt_sgi",
	[JAILHOUSE_CPU_STAT_VMEXITS_PSCI] = "vmexits_psci",
	[JAILHOUSE_CPU_STAT_VMEXITS_SMCCC] = "vmexits_smccc",
	[JAILHOUSE_CPU_STAT_VMEXITS_SMC_DENIED] = "vmexits_smc_denied",
	[JAILHOUSE_CPU_STAT_VMEXITS_DEACTIVATE] = "vmexits_deactivate",
	[JAILHOUSE_CPU_STAT_VMEXITS_WFI] = "vmexits_wfi",
	[JAILHOUSE_CPU_STAT_VMEXITS_BUDGET] = "vmexits_budget",
	[JAILHOUSE_CPU_STAT_VMEXITS_TLBI] = "vmexits_tlbi",
};
