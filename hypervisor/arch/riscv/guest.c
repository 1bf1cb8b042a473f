// SPDX-License-Identifier: GPL-2.0-only
/* The G-stage, and reaching through it. */
#include "irq.h"

/* cbo.inval acts as a flush, or a cell could undo the zeroing of what it is given. */
#define ENVCFG_CACHE_BLOCKS (BIT(4) | BIT(6) | BIT(7))
#define ENVCFG_ADUE	    BIT(61)
#define ENVCFG_STCE	    BIT(63)

/* sstateen0, senvcfg, siselect, the rest of the AIA, and the IMSIC. */
#define ERASED_STATE (BIT(63) | BIT(62) | BIT(60) | BIT(59) | BIT(58))

#define HGATP_SV39X4 8ULL
#define HGATP_SV48X4 9ULL
#define HGATP_VMID   0x03fff00000000000

/* A hart runs one cell at a time and forgets it at a reset, so all have VMID 0. */
u64 hgatp_for(pa_t table)
{
	u64 mode = hypervisor.limits.address_bits > SV39X4_BITS ? HGATP_SV48X4 : HGATP_SV39X4;

	return mode << 60 | table.raw >> PAGE_SHIFT;
}

/* A TLB may combine both stages, and the first fence need not reach such entries. */
void g_stage_flush(const struct cell *cell)
{
	const u64 everything[SBI_NUM_ARGS] = { 0, ~0ULL, 0, ~0ULL };
	/*
	 * The board takes the caller's VMID, and under the monitor root may be running a guest. The
	 * tables stay, or the TLB could learn that guest's addresses with no G-stage.
	 */
	u64 vmid = IS_MONITOR ? csr_read(HGATP) & HGATP_VMID : 0;

	if (vmid)
		csr_clear(HGATP, vmid);
	sbi_fence_harts(cell, RFENCE_GVMA, everything);
	sbi_fence_harts(cell, RFENCE_VVMA, everything);
	if (!vmid)
		return;
	/* What this hart has walked meanwhile is filed under 0. */
	hfence_vvma();
	csr_set(HGATP, vmid);
	hfence_gvma();
}

/*
 * A hart may walk tables at any time, and those of its last cell may be freed meanwhile. The
 * guest's own go first, since with no G-stage a walk of them could read any memory.
 */
void g_stage_drop(void)
{
	csr_write(VSATP, 0);
	csr_write(HGATP, 0);
}

/* By hlv.bu and hsv.b. */
bool g_stage_copy(gpa_t address, u8 *bytes, u64 size, bool to_guest)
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

void g_stage_park(struct cpu *self)
{
	self->arch.parked = (struct parked){
		.is_user = guest_is_user(self),
		.sstatus = csr_read(VSSTATUS),
		.satp = csr_read(VSATP),
		.scause = csr_read(VSCAUSE),
		.sepc = csr_read(VSEPC),
		.stval = csr_read(VSTVAL),
		.stvec = csr_read(VSTVEC),
	};
}

/* Only root has used the hart before, so only root may have what a reset cannot erase. */
void g_stage_admit(struct cpu *self)
{
	bool is_root = cell_is_root(self->cell);
	/* Uncached, a cell would read what was there before the zeroes, if those cannot be flushed.
	 */
	bool chooses_types = is_root || boot_info.riscv.cache_block;

	self->arch.cell_id = self->cell->id;
	csr_write(HSTATUS,
		  STATUS_XL64 | HSTATUS_SPV | HSTATUS_SPVP | (has_aia() ? HSTATUS_FIRST_FILE : 0));
	csr_write(HEDELEG, GUESTS_EXCEPTIONS);
	csr_write(HIDELEG, GUESTS(OWN_IRQS) | (is_root ? IRQ_OVERFLOW : 0));
	csr_write(HCOUNTEREN, is_root ? ~0U : BASIC_COUNTERS);
	csr_write(HGEIE, 0);
	csr_write(HVIP, 0);
	try_csr_write(HTIMEDELTA, 0);
	try_csr_write(HVIEN, 0);
	try_csr_write(HVICTL, 0);
	try_csr_write(HSTATEEN0, is_root ? ~0ULL : ERASED_STATE);
	try_csr_write(HENVCFG, ENVCFG_CACHE_BLOCKS | ENVCFG_ADUE |
				       (chooses_types ? ENVCFG_PBMTE : 0) |
				       (boot_info.flags & JAILHOUSE_BOOT_SSTC ? ENVCFG_STCE : 0));

	/* After its state says that it runs; see sbi_fence_harts(). */
	fence(rw, rw);
	csr_write(HGATP, hgatp_for(arch_virt_to_phys(self->cell->page_table)));
	hfence_gvma();
	hfence_vvma();
	fence_i();
}

void g_stage_start(void)
{
	csr_write(VSATP, 0);
	csr_clear(VSSTATUS, STATUS_SIE);
}
