// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hypervisor runs without translation: on RISC-V that costs it no cache, and spares it misses
 * of the TLB. So a window is only a guard against the bus's refusals.
 */
#include "sbi.h"

#define HGATP_SV39X4 8ULL
#define HGATP_SV48X4 9ULL

pa_t arch_virt_to_phys(const void *virt)
{
	return PA((u64)virt);
}

void *arch_phys_to_virt(pa_t phys)
{
	return (void *)phys.raw;
}

/* A trap overwrites what the two status registers say of the guest. */
void guard_begin(void)
{
	struct guard *guard = &this_cpu()->arch.guard;

	guard->has_failed = false;
	guard->sstatus = csr_read(sstatus);
	guard->hstatus = csr_read(HSTATUS);
	guard->stvec = csr_read(stvec);
	csr_write(stvec, guard_vector);
}

bool guard_end(void)
{
	const struct guard *guard = &this_cpu()->arch.guard;

	csr_write(stvec, guard->stvec);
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

/* A hart runs one cell at a time and forgets it at a reset, so all have VMID 0. */
u64 hgatp_for(pa_t table)
{
	u64 mode = hypervisor.limits.address_bits > 41 ? HGATP_SV48X4 : HGATP_SV39X4;

	return mode << 60 | table.raw >> PAGE_SHIFT;
}

/* A TLB may combine both stages, and the first fence need not reach such entries. */
void arch_flush_tlb(const struct cell *cell)
{
	const u64 everything[SBI_NUM_ARGS] = { 0, ~0ULL, 0, ~0ULL };

	sbi_fence_harts(cell, RFENCE_GVMA, everything);
	sbi_fence_harts(cell, RFENCE_VVMA, everything);
}

/* hlvx.hu, hlv.bu and hsv.b act as the guest would in the mode that it has trapped from. */
static u64 fetch_half(u64 address)
{
	u64 half = 0;

	__asm__ volatile(".insn r 0x73, 4, 0x32, %0, %1, x3" : "+r"(half) : "r"(address));
	return half;
}

bool guest_fetch(const struct cpu *self, u32 *instruction)
{
	guard_begin();
	*instruction = fetch_half(self->arch.pc);
	if ((*instruction & 3) == 3)
		*instruction |= fetch_half(self->arch.pc + 2) << 16;
	return guard_end();
}

bool guest_copy(gpa_t address, u8 *bytes, u64 size, bool to_guest)
{
	u64 satp = csr_read(VSATP);

	csr_write(VSATP, 0);
	guard_begin();
	for (u64 at = address.raw; at != address.raw + size; at++, bytes++) {
		if (to_guest)
			__asm__ volatile(".insn r 0x73, 4, 0x31, x0, %0, %1"
					 :
					 : "r"(at), "r"(*bytes));
		else
			__asm__ volatile(".insn r 0x73, 4, 0x30, %0, %1, x1"
					 : "+r"(*bytes)
					 : "r"(at));
	}
	csr_write(VSATP, satp);
	return guard_end();
}
