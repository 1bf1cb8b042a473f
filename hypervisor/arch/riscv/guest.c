// SPDX-License-Identifier: GPL-2.0-only
/* The G-stage, and reaching through it. */
#include "sbi.h"

#define HGATP_SV39X4 8ULL
#define HGATP_SV48X4 9ULL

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
