/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls to the board's firmware, or to the hypervisor in its place. */
#ifndef INMATE_SBI_H
#define INMATE_SBI_H

#include <inmate.h>

#define SBI_BASE   0x10
#define SBI_TIME   0x54494d45
#define SBI_IPI	   0x735049
#define SBI_RFENCE 0x52464e43
#define SBI_HSM	   0x48534d
#define SBI_SRST   0x53525354
#define SBI_DBCN   0x4442434e

#define SBI_HART_START	 0
#define SBI_HART_STOP	 1
#define SBI_HART_STATUS	 2
#define SBI_HART_SUSPEND 3

#define SBI_HART_STARTED 0
#define SBI_HART_STOPPED 1

#define SBI_SHUTDOWN	0
#define SBI_COLD_REBOOT 1

#define SBI_FAILED	      (-1)
#define SBI_NOT_SUPPORTED     (-2)
#define SBI_INVALID_PARAM     (-3)
#define SBI_ALREADY_AVAILABLE (-6)

struct sbi_result {
	long error;
	unsigned long value;
};

static inline struct sbi_result sbi_call(unsigned long extension, unsigned long function,
					 unsigned long arg0, unsigned long arg1, unsigned long arg2)
{
	register unsigned long a0 __asm__("a0") = arg0, a1 __asm__("a1") = arg1;
	register unsigned long a2 __asm__("a2") = arg2;
	register unsigned long a6 __asm__("a6") = function, a7 __asm__("a7") = extension;

	__asm__ volatile("ecall" : "+r"(a0), "+r"(a1) : "r"(a2), "r"(a6), "r"(a7) : "memory");
	return (struct sbi_result){ a0, a1 };
}

/* One of SBI_HART_*, or an error. */
static inline long sbi_hart_status(unsigned long id)
{
	struct sbi_result result = sbi_call(SBI_HSM, SBI_HART_STATUS, id, 0, 0);

	return result.error ?: (long)result.value;
}

#endif
