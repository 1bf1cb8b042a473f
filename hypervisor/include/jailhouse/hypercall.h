/* SPDX-License-Identifier: BSD-2-Clause */
/* Hypercall numbers, and how to make the calls. Errors are negative Linux errno values. */
#ifndef JAILHOUSE_HYPERCALL_H
#define JAILHOUSE_HYPERCALL_H

#include <jailhouse/comm-region.h>

#define JAILHOUSE_HC_DISABLE		 0
#define JAILHOUSE_HC_CELL_CREATE	 1
#define JAILHOUSE_HC_CELL_START		 2
#define JAILHOUSE_HC_CELL_SET_LOADABLE	 3
#define JAILHOUSE_HC_CELL_DESTROY	 4
#define JAILHOUSE_HC_HYPERVISOR_GET_INFO 5
#define JAILHOUSE_HC_CELL_GET_STATE	 6
#define JAILHOUSE_HC_CPU_GET_INFO	 7
#define JAILHOUSE_HC_DEBUG_CONSOLE_PUTC	 8
#define JAILHOUSE_HC_REQUEST		 0x100 /* see request.h */
#define JAILHOUSE_HC_NOTE_FAULT		 0x101 /* PC, syndrome or 0 */
#define JAILHOUSE_HC_VIRTIO_RAISE	 0x102 /* root only: cell, and slot << 8 | causes */
#define JAILHOUSE_HC_WATCHDOG_FEED	 0x103
#define JAILHOUSE_HC_FAIL		 0x104 /* returns only if the cell has no policy for faults */

#define JAILHOUSE_INFO_MEM_POOL_SIZE   0
#define JAILHOUSE_INFO_MEM_POOL_USED   1
#define JAILHOUSE_INFO_REMAP_POOL_SIZE 2
#define JAILHOUSE_INFO_REMAP_POOL_USED 3
#define JAILHOUSE_INFO_NUM_CELLS       4
#define JAILHOUSE_INFO_NUM_EVENTS      0x100 /* root only */

#define JAILHOUSE_CPU_INFO_STATE     0
#define JAILHOUSE_CPU_INFO_STAT_BASE 1000

#define JAILHOUSE_CPU_RUNNING 0
#define JAILHOUSE_CPU_FAILED  2

#define JAILHOUSE_CPU_STAT_VMEXITS_TOTAL      0
#define JAILHOUSE_CPU_STAT_VMEXITS_MMIO	      1
#define JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT 2
#define JAILHOUSE_CPU_STAT_VMEXITS_HYPERCALL  3

/* Arm. */
#define JAILHOUSE_CPU_STAT_VMEXITS_MAINTENANCE 4
#define JAILHOUSE_CPU_STAT_VMEXITS_VIRQ	       5
#define JAILHOUSE_CPU_STAT_VMEXITS_VSGI	       6
#define JAILHOUSE_CPU_STAT_VMEXITS_PSCI	       7
#define JAILHOUSE_CPU_STAT_VMEXITS_SMCCC       8
#define JAILHOUSE_CPU_STAT_VMEXITS_SMC_DENIED  9
#define JAILHOUSE_CPU_STAT_VMEXITS_DEACTIVATE  10
#define JAILHOUSE_CPU_STAT_VMEXITS_WFI	       11
#define JAILHOUSE_CPU_STAT_VMEXITS_BUDGET      12
#define JAILHOUSE_CPU_STAT_VMEXITS_TLBI	       13

/* x86. */
#define JAILHOUSE_CPU_STAT_VMEXITS_PIO		  4
#define JAILHOUSE_CPU_STAT_VMEXITS_XAPIC	  5
#define JAILHOUSE_CPU_STAT_VMEXITS_CR		  6
#define JAILHOUSE_CPU_STAT_VMEXITS_CPUID	  7
#define JAILHOUSE_CPU_STAT_VMEXITS_XSETBV	  8
#define JAILHOUSE_CPU_STAT_VMEXITS_EXCEPTION	  9
#define JAILHOUSE_CPU_STAT_VMEXITS_MSR_OTHER	  10
#define JAILHOUSE_CPU_STAT_VMEXITS_MSR_X2APIC_ICR 11

/* RISC-V. */
#define JAILHOUSE_CPU_STAT_VMEXITS_SBI	  4
#define JAILHOUSE_CPU_STAT_VMEXITS_VIPI	  6 /* VIRQ is as on Arm */
#define JAILHOUSE_CPU_STAT_VMEXITS_VTIMER 7

/* In the SBI's experimental range. A function's number is that of the hypercall. */
#define JAILHOUSE_SBI_EXTENSION 0x084a4843

#if defined(__aarch64__)

#define JAILHOUSE_HVC_CODE	0x4a48
#define JAILHOUSE_NUM_CPU_STATS 14

static inline __u64 jailhouse_call_arg2(__u64 number, __u64 arg1, __u64 arg2)
{
	register __u64 x0 __asm__("x0") = number;
	register __u64 x1 __asm__("x1") = arg1;
	register __u64 x2 __asm__("x2") = arg2;

	__asm__ volatile("hvc %3"
			 : "+r"(x0), "+r"(x1), "+r"(x2)
			 : "i"(JAILHOUSE_HVC_CODE)
			 : "x3", "memory");
	return x0;
}

#elif defined(__x86_64__) || defined(__i386__)

#define JAILHOUSE_NUM_CPU_STATS 12

/* True on Intel's CPUs. Whoever makes calls defines it. */
extern bool jailhouse_use_vmcall;

static inline __u64 jailhouse_call_arg2(__u64 number, __u64 arg1, __u64 arg2)
{
	long ax = (long)number, di = (long)arg1, si = (long)arg2;

	if (jailhouse_use_vmcall)
		__asm__ volatile("vmcall" : "+a"(ax) : "D"(di), "S"(si) : "memory");
	else
		__asm__ volatile("vmmcall" : "+a"(ax) : "D"(di), "S"(si) : "memory");
	return (__u64)ax;
}

#elif defined(__riscv)

#define JAILHOUSE_NUM_CPU_STATS 8

static inline __u64 jailhouse_call_arg2(__u64 number, __u64 arg1, __u64 arg2)
{
	register __u64 a0 __asm__("a0") = arg1;
	register __u64 a1 __asm__("a1") = arg2;
	register __u64 a6 __asm__("a6") = number;
	register __u64 a7 __asm__("a7") = JAILHOUSE_SBI_EXTENSION;

	__asm__ volatile("ecall" : "+r"(a0), "+r"(a1) : "r"(a6), "r"(a7) : "memory");
	/* An error of the SBI's says that no hypervisor is there: -ENOSYS. */
	return a0 ? (__u64)-38 : a1;
}

#endif

#ifdef JAILHOUSE_NUM_CPU_STATS

static inline __u64 jailhouse_call_arg1(__u64 number, __u64 arg1)
{
	return jailhouse_call_arg2(number, arg1, 0);
}

static inline __u64 jailhouse_call(__u64 number)
{
	return jailhouse_call_arg2(number, 0, 0);
}

#endif

#endif
