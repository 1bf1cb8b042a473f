// SPDX-License-Identifier: GPL-2.0-only
/* AMD's SVM: setting a guest up, and its state. */
#include "hpet.h"
#include "svm.h"

#define MSR_VM_HSAVE_PA 0xc0010117

#define CPUID_SVM		0x8000000a
#define SVM_HAS_NPT		BIT(0)
#define SVM_HAS_GUEST_SPEC_CTRL BIT(20)
#define SVM_HAS_GUEST_INVLPGB	BIT(24)
#define CPUID_HAS_GIB_PAGES	BIT(26)

#define EFER_FFXSR	    BIT(14)
#define EFER_TCE	    BIT(15)
#define EFER_UAIE	    BIT(20)
#define EFER_AUTOMATIC_IBRS BIT(21)

#define NESTED_PAGING BIT(0)
#define GUEST_INVLPGB BIT(7)

#define MSR_RANGE_SIZE 0x2000
#define ONLY_WRITES    0xaa /* of four MSRs */

#define REAL_CODE 0x9b
#define REAL_DATA 0x93
#define REAL_LDT  0x82
#define REAL_TSS  0x8b
#define FLAT_CODE 0xa9b
#define FLAT_DATA 0xc93

static u32 features;
static u64 efer_bits; /* that a guest may set */

/* A cell's kernel may turn on what root's has not. */
static u64 optional_efer_bits(void)
{
	struct cpuid first = cpuid(CPUID_EXTENDED_BITS, 0);
	u32 more = has_leaf(CPUID_MORE_EXTENDED) ? cpuid(CPUID_MORE_EXTENDED, 0).eax : 0;

	return (first.edx & BIT(25) ? EFER_FFXSR : 0) | (first.ecx & BIT(17) ? EFER_TCE : 0) |
	       (more & BIT(7) ? EFER_UAIE : 0) | (more & BIT(8) ? EFER_AUTOMATIC_IBRS : 0);
}

bool vcpu_setup(struct jailhouse_diag *why)
{
	u64 efer = read_msr(MSR_EFER);

	features = cpuid(CPUID_SVM, 0).edx;
	if (!(features & SVM_HAS_NPT) || !(efer & EFER_NXE))
		return REFUSE(why, SVM_UNFIT);
	efer_bits = efer | EFER_SCE | EFER_SVME | optional_efer_bits();

	const u64 walked = PTE_USER | PTE_ACCESSED; /* every access counts as the user's */

	pte_formats[false] = (struct pte_format){
		.table = walked | PTE_PRESENT | PTE_WRITABLE,
		.large = PTE_LARGE,
		.memory = walked | PTE_DIRTY,
		.device = walked | PTE_DIRTY | PTE_UNCACHED,
		.read = PTE_PRESENT,
		.write = PTE_WRITABLE,
		.no_execute = PTE_NX,
		.top_shift = read_sysreg(cr4) & CR4_LA57 ? 48 : 39, /* as the host's own */
		.max_leaf_shift = cpuid(CPUID_EXTENDED_BITS, 0).edx & CPUID_HAS_GIB_PAGES ? 30 : 21,
	};
	return hpet_setup(why);
}

bool vcpu_cell_init(struct cell *cell, struct jailhouse_diag *why)
{
	memset(cell->arch.trapped_msrs, ONLY_WRITES, sizeof(cell->arch.trapped_msrs));
	return !cell_has_watchdog(cell) || hpet_check(&cell->config, why);
}

void vcpu_trap_msr(struct cell *cell, u32 msr, bool is_write, bool traps)
{
	static const u32 ranges[] = { 0, 0xc0000000, 0xc0010000 };

	for (u32 n = 0; n < ARRAY_SIZE(ranges); n++)
		if (msr - ranges[n] < MSR_RANGE_SIZE)
			(traps ? bitmap_set : bitmap_clear)(
				(u64 *)cell->arch.trapped_msrs,
				2 * (n * MSR_RANGE_SIZE + msr - ranges[n]) + is_write);
}

/* The two exceptions can be made to raise themselves for ever, with no room for an NMI between. */
static struct vmcb *begin_vmcb(struct cpu *self)
{
	static const u8 intercepted[] = {
		EXIT_EXCEPTION + VECTOR_DB,
		EXIT_EXCEPTION + VECTOR_AC,
		EXIT_NMI,
		EXIT_CPUID,
		EXIT_INVD,
		EXIT_INVLPGA,
		EXIT_IOIO,
		EXIT_MSR,
		EXIT_SHUTDOWN,
		EXIT_VMRUN,
		EXIT_VMMCALL,
		EXIT_VMLOAD,
		EXIT_VMSAVE,
		EXIT_STGI,
		EXIT_CLGI,
		EXIT_SKINIT,
	};
	struct vmcb *vmcb = memset(vmcb_of(self), 0, PAGE_SIZE);
	const struct cell *cell = self->cell;

	for (u32 n = 0; n < ARRAY_SIZE(intercepted); n++)
		svm_intercept(vmcb, intercepted[n], true);
	svm_intercept(vmcb, EXIT_WBINVD, !cell_is_root(cell));
	svm_intercept(vmcb, EXIT_EXCEPTION + VECTOR_MC, !cell_is_root(cell));
	vmcb->iopm = arch_virt_to_phys(cell->arch.trapped_ports).raw;
	vmcb->msrpm = arch_virt_to_phys(cell->arch.trapped_msrs).raw;
	vmcb->nested_paging = NESTED_PAGING;
	/* Newer kernels flush the TLBs of all CPUs by that, as far as they have the same ASID. */
	if (cell_is_root(cell) && (features & SVM_HAS_GUEST_INVLPGB))
		vmcb->nested_paging |= GUEST_INVLPGB;
	vmcb->nested_cr3 = arch_virt_to_phys(cell->page_table).raw;
	vmcb->asid = cell_is_root(cell) ? 1 : 2;
	vmcb->tlb_control = FLUSH_ALL;
	return vmcb;
}

static struct svm_segment segment_of(struct table_register table)
{
	return (struct svm_segment){ .limit = table.limit, .base = table.base };
}

void vcpu_join(struct cpu *self)
{
	const struct guest_state *state = &self->arch.state;
	struct vmcb *vmcb = begin_vmcb(self);

	write_msr(MSR_EFER, state->efer | EFER_SVME);
	vcpu_admit_interrupts(false);
	write_msr(MSR_VM_HSAVE_PA, arch_virt_to_phys(self->arch.host).raw);

	vmcb->cs = (struct svm_segment){ CODE_SELECTOR, FLAT_CODE, ~0U, 0 };
	vmcb->ss = (struct svm_segment){ DATA_SELECTOR, FLAT_DATA, ~0U, 0 };
	vmcb->gdtr = segment_of(state->gdtr);
	vmcb->idtr = segment_of(state->idtr);
	vmcb->efer = state->efer | EFER_SVME;
	vmcb->cr0 = state->cr0;
	vmcb->cr2 = state->cr2;
	vmcb->cr3 = state->cr3;
	vmcb->cr4 = state->cr4;
	vmcb->dr6 = read_sysreg(dr6);
	vmcb->dr7 = read_sysreg(dr7);
	vmcb->rflags = state->rflags;
	vmcb->rip = state->rip;
	vmcb->rsp = state->rsp;
	vmcb->pat = read_msr(MSR_PAT);
	try_read_msr(MSR_S_CET, &vmcb->s_cet);
	/* The host's bits would be added to the guest's. */
	if ((features & SVM_HAS_GUEST_SPEC_CTRL) && try_read_msr(MSR_SPEC_CTRL, &vmcb->spec_ctrl))
		write_msr(MSR_SPEC_CTRL, 0);
	write_sysreg(dr7, RESET_DR7);
	svm_run(self);
}

void vcpu_leave(struct cpu *self)
{
	const struct vmcb *vmcb = vmcb_of(self);

	vcpu_save(self);
	write_sysreg(dr6, vmcb->dr6);
	write_sysreg(dr7, vmcb->dr7);
	write_msr(MSR_PAT, vmcb->pat);
	if (vmcb->s_cet)
		try_write_msr(MSR_S_CET, vmcb->s_cet);
	if (features & SVM_HAS_GUEST_SPEC_CTRL)
		try_write_msr(MSR_SPEC_CTRL, vmcb->spec_ctrl);
	vcpu_admit_interrupts(true);
	write_msr(MSR_EFER, self->arch.state.efer);
	write_msr(MSR_VM_HSAVE_PA, 0);
	host_leave(self, false);
}

void vcpu_reset(struct cpu *self, u16 cs, u64 cs_base, u16 ip)
{
	struct vmcb *vmcb = begin_vmcb(self);

	vmcb->cs = (struct svm_segment){ cs, REAL_CODE, 0xffff, cs_base };
	vmcb->ds = vmcb->es = vmcb->fs = vmcb->gs = vmcb->ss =
		(struct svm_segment){ 0, REAL_DATA, 0xffff, 0 };
	vmcb->gdtr.limit = vmcb->idtr.limit = 0xffff;
	vmcb->ldtr = (struct svm_segment){ 0, REAL_LDT, 0xffff, 0 };
	vmcb->tr = (struct svm_segment){ 0, REAL_TSS, 0xffff, 0 };
	vmcb->efer = EFER_SVME;
	vmcb->cr0 = RESET_CR0;
	vmcb->dr6 = RESET_DR6;
	vmcb->dr7 = RESET_DR7;
	vmcb->rflags = RESET_RFLAGS;
	vmcb->rip = ip;
	vmcb->pat = RESET_PAT;
	__asm__ volatile("vmload %0" : : "a"(self->arch.vcpu_address) : "memory");
}

void vcpu_save(struct cpu *self)
{
	const struct vmcb *vmcb = vmcb_of(self);

	self->arch.state = (struct guest_state){
		.rip = vmcb->rip,
		.rflags = vmcb->rflags,
		.rsp = vmcb->rsp,
		.cr0 = vmcb->cr0,
		.cr2 = vmcb->cr2,
		.cr3 = vmcb->cr3,
		.cr4 = vmcb->cr4,
		.efer = vmcb->efer & ~EFER_SVME,
		.cs_base = vmcb->cs.base,
		.fs_base = read_msr(MSR_FS_BASE),
		.gs_base = read_msr(MSR_GS_BASE),
		.gdtr = { vmcb->gdtr.limit, vmcb->gdtr.base },
		.idtr = { vmcb->idtr.limit, vmcb->idtr.base },
		.cs = vmcb->cs.selector,
		.ss = vmcb->ss.selector,
	};
}

u64 vcpu_rip(const struct cpu *self)
{
	return vmcb_of(self)->rip;
}

u64 vcpu_cr3(const struct cpu *self)
{
	return vmcb_of(self)->cr3;
}

u64 vcpu_cr4(const struct cpu *self)
{
	return vmcb_of(self)->cr4;
}

struct code_context vcpu_code_context(const struct cpu *self)
{
	const struct vmcb *vmcb = vmcb_of(self);
	struct code_context code = {
		vmcb->cr0, vmcb->cr3, vmcb->cr4, vmcb->efer, vmcb->rip, CODE_64
	};

	if (!svm_is_64_bit(vmcb)) {
		code.address = (u32)(vmcb->cs.base + vmcb->rip);
		code.size = vmcb->cs.attributes & SEGMENT_32_BIT ? CODE_32 : CODE_16;
	}
	return code;
}

/* Root sees SVME, by which KVM knows that SVM is taken. */
u64 vcpu_read_msr(const struct cpu *self, u32 msr)
{
	const struct vmcb *vmcb = vmcb_of(self);

	if (msr == MSR_PAT)
		return vmcb->pat;
	return cell_is_root(self->cell) ? vmcb->efer : vmcb->efer & ~EFER_SVME;
}

bool vcpu_write_msr(struct cpu *self, u32 msr, u64 value)
{
	struct vmcb *vmcb = vmcb_of(self);

	if (msr == MSR_PAT)
		vmcb->pat = value;
	else if ((value & ~efer_bits) ||
		 ((vmcb->cr0 & CR0_PG) && ((value ^ vmcb->efer) & EFER_LME)))
		return false;
	else
		vmcb->efer = (value & ~EFER_LMA) | (vmcb->efer & EFER_LMA) | EFER_SVME;
	vmcb->clean = 0;
	vcpu_flush_tlb(self);
	return true;
}

void vcpu_turn_caches_on(struct cpu *self)
{
	vmcb_of(self)->cr0 &= ~(CR0_CD | CR0_NW);
	vmcb_of(self)->clean = 0;
	vcpu_flush_tlb(self);
}

void vcpu_flush_tlb(struct cpu *self)
{
	vmcb_of(self)->tlb_control = FLUSH_ALL;
}

void vcpu_trap_halt(struct cpu *self, bool traps)
{
	svm_intercept(vmcb_of(self), EXIT_HLT, traps);
}

/* The hardware does not block NMIs after an injected one, so the guest's next IRET is awaited. */
void vcpu_offer_nmi(struct cpu *self)
{
	struct vmcb *vmcb = vmcb_of(self);

	if (!svm_intercepts(vmcb, EXIT_IRET) && !(vmcb->event & EVENT_VALID)) {
		vmcb->event = EVENT_VALID | EVENT_NMI | VECTOR_NMI;
		self->arch.has_guest_nmi = false;
	}
	svm_intercept(vmcb, EXIT_IRET, true);
}

void vcpu_set_alarm(struct cpu *self, u64 ticks)
{
	hpet_set_alarm(self, ticks);
}

void vcpu_admit_interrupts(bool admits)
{
	if (admits)
		__asm__ volatile("stgi" : : : "memory");
	else
		__asm__ volatile("clgi" : : : "memory");
}
