// SPDX-License-Identifier: GPL-2.0-only
/* The names of the exit counters. */
#include "arch.h"

const char *const jh_arch_counter_names[JAILHOUSE_NUM_CPU_STATS] = {
	[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL] = "vmexits_total",
	[JAILHOUSE_CPU_STAT_VMEXITS_MMIO] = "vmexits_mmio",
	[JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT] = "vmexits_management",
	[JAILHOUSE_CPU_STAT_VMEXITS_HYPERCALL] = "vmexits_hypercall",
	[JAILHOUSE_CPU_STAT_VMEXITS_SBI] = "vmexits_sbi",
	[JAILHOUSE_CPU_STAT_VMEXITS_VIRQ] = "vmexits_virt_irq",
	[JAILHOUSE_CPU_STAT_VMEXITS_VIPI] = "vmexits_virt_ipi",
	[JAILHOUSE_CPU_STAT_VMEXITS_VTIMER] = "vmexits_virt_timer",
};
