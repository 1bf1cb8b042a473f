// SPDX-License-Identifier: GPL-2.0-only
/* A cell's fence stands in for its page tables. */
#include "sbi.h"

#define PMPCFG0	 0x3a0
#define PMPCFG2	 0x3a2
#define PMPADDR0 0x3b0

#define EACH_ENTRY(action)                                                                        \
	action(0) action(1) action(2) action(3) action(4) action(5) action(6) action(7) action(8) \
		action(9) action(10) action(11) action(12) action(13) action(14) action(15)

/* Entries that a hart lacks should read as 0 and ignore writes. If they trap, it comes to the same.
 */
void pmp_read(struct fence *fence)
{
	u64 kinds[2];

	guard_begin();
	kinds[0] = csr_read_or_0(PMPCFG0);
	kinds[1] = csr_read_or_0(PMPCFG2);
#define READ(n) fence->addresses[n] = csr_read_or_0(PMPADDR0 + n);
	EACH_ENTRY(READ)
	guard_end();
	memcpy(fence->kinds, kinds, sizeof(kinds));
	fence->count = MAX_FENCE_ENTRIES;
}

/* No entry is locked, so M-mode is unaffected meanwhile. A TLB may hold what the old ones said. */
void pmp_write(const struct fence *fence)
{
	u64 kinds[2];

	memcpy(kinds, fence->kinds, sizeof(kinds));
	guard_begin();
#define WRITE(n) csr_write(PMPADDR0 + n, fence->addresses[n]);
	EACH_ENTRY(WRITE)
	csr_write(PMPCFG0, kinds[0]);
	csr_write(PMPCFG2, kinds[1]);
	guard_end();
	sfence_vma();
	if (has_h())
		hfence_gvma();
}

void pmp_install(struct cpu *self)
{
	struct arch_cell *cell = &self->cell->arch;
	struct range context = { (u64)self->arch.claim & -PAGE_SIZE, PAGE_SIZE };

	self->arch.is_fence_stale = false;
	lock_take(&self->cell->fault_lock);
	memcpy(&self->arch.fence, &cell->fence, sizeof(cell->fence));
	lock_give(&self->cell->fault_lock);
	/* Its tables, which the hart reads as S-mode would, are in the monitor's memory. */
	if (is_under_g_stage(self))
		fence_set_aligned(&self->arch.fence, self->arch.fence.count++, EVERYTHING,
				  FENCE_ALL);
	if (cell->opens_context)
		fence_set_aligned(&self->arch.fence, 0, context, FENCE_READ | FENCE_WRITE);
	pmp_write(&self->arch.fence);
}

void arch_fence_set(struct cell *cell, const struct view *view)
{
	struct jailhouse_diag never;
	struct fence fence;

	fence_plan(&fence, view, &hypervisor.platform, &never);
	cell->arch.opens_context = fence_opens_context(view);
	lock_take(&cell->fault_lock);
	memcpy(&cell->arch.fence, &fence, sizeof(fence));
	lock_give(&cell->fault_lock);
}

/* Each hart promises to install it before its guest goes on. No guest can delay that. */
void arch_flush_tlb(const struct cell *cell)
{
	if (!config_is_fenced(&cell->config))
		return g_stage_flush(cell);
	for_each_cpu(cpu, cell) {
		if (!load_acquire(cpu->arch.has_joined))
			continue;
		store_release(cpu->arch.fence_wanted, cpu->arch.fence_wanted + 1);
		hart_interrupt(cpu);
	}
	for_each_cpu(cpu, cell)
		while (load_acquire(cpu->arch.fence_promised) != cpu->arch.fence_wanted)
			arch_relax();
}
