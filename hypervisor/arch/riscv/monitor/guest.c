// SPDX-License-Identifier: GPL-2.0-only
/* Reaching into a guest's memory. PMP does not hold M-mode back, so each access is checked. */
#include "sbi.h"

#define SATP_SV39     8
#define SATP_PAGE     (BIT(44) - 1)
#define PTE_PAGE      (SATP_PAGE << 10)
#define PTE_NAPOT     BIT(63)
#define NAPOT_SHIFT   16
#define BITS_OF_LEVEL 9

static bool may(const struct cpu *self, u64 address, u8 right)
{
	return fence_rights_at(&self->arch.fence, address) & right;
}

/* Rights are not looked at: a page fault would have come before the fence's. */
bool guest_translate(const struct cpu *self, u64 virt, gpa_t *address)
{
	u64 satp = csr_read(satp), table = (satp & SATP_PAGE) << PAGE_SHIFT, entry = 0;
	u32 shift = PAGE_SHIFT + BITS_OF_LEVEL * (3 + (satp >> 60) - SATP_SV39);

	*address = GPA(virt);
	if (satp >> 60 < SATP_SV39)
		return true;
	while (!(entry & (PTE_READ | PTE_EXECUTE))) {
		if (shift == PAGE_SHIFT)
			return false;
		shift -= BITS_OF_LEVEL;
		*address = GPA(table + (virt >> shift) % BIT(BITS_OF_LEVEL) * sizeof(entry));
		if (!may(self, address->raw, FENCE_READ))
			return false;
		entry = 0;
		guard_begin();
		__asm__ volatile("ld %0, (%1)" : "+r"(entry) : "r"(address->raw) : "memory");
		if (!guard_end() || !(entry & PTE_VALID))
			return false;
		table = (entry & PTE_PAGE) << 2;
	}
	if (shift == PAGE_SHIFT && (entry & PTE_NAPOT))
		shift = NAPOT_SHIFT;
	*address = GPA((table & -BIT(shift)) | virt % BIT(shift));
	return true;
}

/* With MPRV, a load is made as the guest would make it. */
static u64 load_half(u64 address, u64 status)
{
	u64 half = 0;

	__asm__ volatile("csrrw %1, mstatus, %1; lhu %0, (%2); csrw mstatus, %1"
			 : "+&r"(half), "+&r"(status)
			 : "r"(address)
			 : "memory");
	return half;
}

static bool fetch(const struct cpu *self, u32 *instruction, u64 more)
{
	u64 status = (self->arch.status & ~MSTATUS_MDT) | MSTATUS_MPRV | more;

	guard_begin();
	*instruction = load_half(self->arch.pc, status);
	if ((*instruction & 3) == 3)
		*instruction |= load_half(self->arch.pc + 2, status) << 16;
	return guard_end();
}

/* Few guests have code that they cannot read, and a change of MXR may cost a hart its TLB. */
bool guest_fetch(const struct cpu *self, u32 *instruction)
{
	return fetch(self, instruction, 0) || fetch(self, instruction, STATUS_MXR);
}

bool guest_copy(gpa_t address, u8 *bytes, u64 size, bool to_guest)
{
	volatile u8 *theirs = (u8 *)address.raw;

	if (is_under_g_stage(this_cpu()))
		return g_stage_copy(address, bytes, size, to_guest);
	for (u64 i = 0; i < size; i++)
		if (!may(this_cpu(), address.raw + i, to_guest ? FENCE_WRITE : FENCE_READ))
			return false;
	guard_begin();
	for (u64 i = 0; i < size; i++) {
		if (to_guest)
			theirs[i] = bytes[i];
		else
			bytes[i] = theirs[i];
	}
	return guard_end();
}
