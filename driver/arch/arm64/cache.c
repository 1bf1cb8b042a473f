// SPDX-License-Identifier: GPL-2.0-only
/* Cache maintenance to the point of coherency, for which the kernel exports no function. */
#include <linux/sched.h>
#include <linux/sizes.h>
#include <asm/cpufeature.h>

#include "arch.h"

/* The smallest line of any CPU: the task may move between big and little ones. */
static size_t data_line_size(void)
{
	u64 ctr = read_sanitised_ftr_reg(SYS_CTR_EL0);

	return 4 << cpuid_feature_extract_unsigned_field(ctr, CTR_EL0_DminLine_SHIFT);
}

void jh_arch_sync_memory(void *start, size_t size)
{
	size_t line = data_line_size();

	for (uintptr_t at = ALIGN_DOWN((uintptr_t)start, line); at < (uintptr_t)start + size;
	     at += line) {
		asm volatile("dc civac, %0" : : "r"(at) : "memory");
		if (IS_ALIGNED(at, SZ_1M))
			cond_resched();
	}
	dsb(sy);
	/* All of it, on all CPUs: the firmware runs at other addresses than those written to. */
	asm volatile("ic ialluis" : : : "memory");
	dsb(ish);
	isb();
}
