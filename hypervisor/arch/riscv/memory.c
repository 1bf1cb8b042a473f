// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hypervisor runs without translation: on RISC-V that costs it no cache, and spares it misses
 * of the TLB. So a window is only a guard against the bus's refusals.
 */
#include "sbi.h"

pa_t arch_virt_to_phys(const void *virt)
{
	return PA((u64)virt);
}

void *arch_phys_to_virt(pa_t phys)
{
	return (void *)phys.raw;
}

#ifdef CONFIG_MONITOR

void guard_begin(void)
{
	struct guard *guard = &this_cpu()->arch.guard;

	guard->has_failed = false;
	guard->vector = csr_read(mtvec);
	csr_write(mtvec, guard_vector);
}

bool guard_end(void)
{
	const struct guard *guard = &this_cpu()->arch.guard;

	csr_write(mtvec, guard->vector);
	return !guard->has_failed;
}

/* A config names addresses that no ledger checks, such as the console's. */
void *arch_window_open(pa_t address, UNUSED bool device)
{
	static u8 nowhere[PAGE_SIZE] __attribute__((aligned(sizeof(u64))));
	bool is_refused = is_firmwares((struct range){ address.raw & -PAGE_SIZE, PAGE_SIZE });

	guard_begin();
	this_cpu()->arch.guard.has_failed = is_refused;
	fence(iorw, iorw);
	return is_refused ? nowhere + page_offset(address.raw) : (void *)address.raw;
}

#else

/* A trap overwrites what the two status registers say of the guest. */
void guard_begin(void)
{
	struct guard *guard = &this_cpu()->arch.guard;

	guard->has_failed = false;
	guard->sstatus = csr_read(sstatus);
	guard->hstatus = csr_read(HSTATUS);
	guard->vector = csr_read(stvec);
	csr_write(stvec, guard_vector);
}

bool guard_end(void)
{
	const struct guard *guard = &this_cpu()->arch.guard;

	csr_write(stvec, guard->vector);
	if (!guard->has_failed)
		return true;
	csr_write(sstatus, guard->sstatus);
	csr_write(HSTATUS, guard->hstatus);
	return false;
}

void *arch_window_open(pa_t address, UNUSED bool device)
{
	guard_begin();
	fence(iorw, iorw);
	return (void *)address.raw;
}

#endif

bool arch_window_close(void)
{
	fence(iorw, iorw);
	return guard_end();
}

void arch_copy_page(pa_t to, pa_t from)
{
	u64 *out = arch_window_open(to, false);
	const u64 *in = arch_phys_to_virt(from);

#pragma GCC unroll 16
	for (u32 i = 0; i < PAGE_SIZE / sizeof(*in); i++)
		out[i] = in[i];
	arch_window_close();
}

/* Without Zicbom, no cell can get past the caches; see hart_admit(). */
void arch_flush_cache(const volatile void *start, u64 size)
{
	u64 block = boot_info.riscv.cache_block, end = (u64)start + size;

	fence(rw, rw);
	for (u64 at = (u64)start & -block; block && at < end; at += block)
		__asm__ volatile(".insn i 0x0f, 2, x0, %0, 2"
				 :
				 : "r"(at)
				 : "memory"); /* cbo.flush */
	fence(rw, rw);
}

/* The IOMMU's specification leaves it to the platform whether its walks are coherent. */
void arch_clean_dma_table(const void *start, u64 size)
{
	arch_flush_cache(start, size);
}
