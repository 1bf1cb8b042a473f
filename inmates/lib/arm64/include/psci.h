/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls to the firmware, or to the hypervisor in its place: SMCCC and PSCI. */
#ifndef INMATE_PSCI_H
#define INMATE_PSCI_H

#include <inmate.h>

#define SMCCC_VERSION	    0x80000000
#define SMCCC_ARCH_FEATURES 0x80000001

#define PSCI_VERSION	   0x84000000
#define PSCI_CPU_SUSPEND   0xc4000001
#define PSCI_CPU_OFF	   0x84000002
#define PSCI_CPU_ON	   0xc4000003
#define PSCI_AFFINITY_INFO 0xc4000004
#define PSCI_SYSTEM_OFF	   0x84000008
#define PSCI_SYSTEM_RESET  0x84000009
#define PSCI_FEATURES	   0x8400000a

#define PSCI_SUCCESS		0
#define PSCI_NOT_SUPPORTED	(-1)
#define PSCI_INVALID_PARAMETERS (-2)
#define PSCI_DENIED		(-3)
#define PSCI_ALREADY_ON		(-4)
#define PSCI_ON_PENDING		(-5)

#define PSCI_AFFINITY_ON	 0
#define PSCI_AFFINITY_OFF	 1
#define PSCI_AFFINITY_ON_PENDING 2

/* Returns x0. It uses smc in a cell, and hvc on QEMU's bare board. */
long smccc_call(u32 function, unsigned long arg1, unsigned long arg2, unsigned long arg3);

/* The CPU starts at `entry` with the MMU off and no stack; smp_start() sees to those. */
static inline int psci_cpu_on(unsigned long id, void (*entry)(void), unsigned long context)
{
	return smccc_call(PSCI_CPU_ON, id, (unsigned long)entry, context);
}

static inline int psci_affinity_info(unsigned long id)
{
	return smccc_call(PSCI_AFFINITY_INFO, id, 0, 0);
}

/* These return only if they fail. */
static inline int psci_cpu_off(void)
{
	return smccc_call(PSCI_CPU_OFF, 0, 0, 0);
}

static inline int psci_system_off(void)
{
	return smccc_call(PSCI_SYSTEM_OFF, 0, 0, 0);
}

static inline int psci_system_reset(void)
{
	return smccc_call(PSCI_SYSTEM_RESET, 0, 0, 0);
}

#endif
