// SPDX-License-Identifier: GPL-2.0-only
/* The caches' geometry, and their maintenance, for which the kernel exports no functions. */
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/smp.h>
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

#define CLIDR_LEVELS	  7
#define CLIDR_UNIFIED	  4
#define MMFR2_CCIDX_SHIFT 20

/* Of the last unified cache. A number of sets that is no power of two means a hashed index. */
static u64 way_size(void)
{
	u64 levels = read_sysreg(clidr_el1), selected = read_sysreg(csselr_el1), sizes, sets;
	int last = -1;

	for (int level = 0; level < CLIDR_LEVELS && (levels >> 3 * level & 7); level++)
		if ((levels >> 3 * level & 7) == CLIDR_UNIFIED)
			last = level;
	if (last < 0)
		return 0;

	write_sysreg(last << 1, csselr_el1);
	isb();
	sizes = read_sysreg(ccsidr_el1);
	write_sysreg(selected, csselr_el1);
	if (read_sysreg_s(SYS_ID_AA64MMFR2_EL1) >> MMFR2_CCIDX_SHIFT & 0xf)
		sets = (sizes >> 32 & 0xffffff) + 1;
	else
		sets = (sizes >> 13 & 0x7fff) + 1;
	return is_power_of_2(sets) ? sets << ((sizes & 7) + 4) : 0;
}

static void read_colors(void *colors)
{
	*(u32 *)colors = clamp_t(u64, way_size() >> JAILHOUSE_COLOR_SHIFT, 1, *(u32 *)colors);
}

/* CPUs that cells have are offline, and still count. */
u32 jh_arch_num_colors(void)
{
	static u32 fewest = JAILHOUSE_MAX_COLORS;
	u32 colors = READ_ONCE(fewest);
	unsigned int cpu;

	for_each_online_cpu(cpu)
		smp_call_function_single(cpu, read_colors, &colors, true);
	WRITE_ONCE(fewest, colors);
	return colors;
}
