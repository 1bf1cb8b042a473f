// SPDX-License-Identifier: GPL-2.0-only
/* What CPUID tells a guest. */
#include "vcpu.h"

#define HYPERVISOR_LEAVES 0x10000000

#define LEAF_FEATURES	       1
#define LEAF_POWER	       6
#define LEAF_MORE_FEATURES     7
#define LEAF_PMU	       0xa
#define LEAF_EXTENDED_POWER    0x80000007
#define LEAF_EXTENDED_FEATURES 0x80000008
#define LEAF_SVM	       0x8000000a
#define LEAF_ENCRYPTION	       0x8000001f
#define LEAF_EXTENDED_PMU      0x80000022

/* The vendor, which programs ask for to serialize; the caches, the topology and XSAVE's layout. */
#define PLAIN_LEAVES (BIT(0) | BIT(2) | BIT(4) | BIT(0xb) | BIT(0xd) | BIT(0x1f))

#define ECX_1_VMX	     BIT(5)
#define ECX_1_X2APIC	     BIT(21)
#define ECX_1_OSXSAVE	     BIT(27)
#define ECX_1_HYPERVISOR     BIT(31)
#define ECX_7_OSPKE	     BIT(4)
#define ECX_7_ENQCMD	     BIT(29)
#define EDX_7_LBRS	     BIT(19)
#define EAX_7_1_FRED	     BIT(17)
#define EAX_WORKLOAD_CLASSES BIT(22)
#define ECX_EXTENDED_SVM     BIT(2)
#define EBX_EXTENDED_INVLPGB BIT(3)

#define KVM_NO_IO_DELAY	    BIT(1)
#define KVM_EXTENDED_MSI_ID BIT(15)

#define text(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

/* What the PC profile hides. */
static const struct {
	u32 leaf;
	struct cpuid bits;
} hidden[] = {
	/* The debug store, MONITOR, SMX, SpeedStep, thermal control, PDCM; MCE, MTRRs, MCA */
	{ LEAF_FEATURES,
	  { .ecx = BIT(2) | BIT(3) | BIT(4) | BIT(6) | BIT(7) | BIT(8) | BIT(15),
	    .edx = BIT(7) | BIT(12) | BIT(14) | BIT(21) | BIT(22) | BIT(29) | BIT(31) } },
	/* All but that the APIC's timer always runs */
	{ LEAF_POWER, { ~(u32)BIT(2), ~0U, ~0U, ~0U } },
	/* TSC_ADJUST, SGX, cache monitoring and allocation, tracing; TME, traps on locks */
	{ LEAF_MORE_FEATURES,
	  { .ebx = BIT(1) | BIT(2) | BIT(12) | BIT(15) | BIT(25),
	    .ecx = BIT(13) | BIT(24) | BIT(30),
	    .edx = BIT(30) } },
	{ LEAF_PMU, { ~0U, ~0U, ~0U, ~0U } },
	/* The extended APIC, IBS, the counters, MONITORX; MCE, MTRRs, MCA */
	{ CPUID_EXTENDED_BITS,
	  { .ecx = BIT(3) | BIT(10) | BIT(23) | BIT(24) | BIT(28) | BIT(29),
	    .edx = BIT(7) | BIT(12) | BIT(14) } },
	/* All but that the TSC is invariant */
	{ LEAF_EXTENDED_POWER, { ~0U, ~0U, ~0U, ~(u32)BIT(8) } },
	/* Bandwidth allocation, CPPC */
	{ LEAF_EXTENDED_FEATURES, { .ebx = BIT(6) | BIT(27) } },
	{ LEAF_ENCRYPTION, { ~0U, ~0U, ~0U, ~0U } },
	{ LEAF_EXTENDED_PMU, { ~0U, ~0U, ~0U, ~0U } },
};

/* By its config, so that it also lists the spares that it does not have now. */
static u32 listed_apic_id(const struct config *config, u32 index)
{
	for (u32 are_spares = 0; are_spares < 2; are_spares++)
		for (u32 id = 0; id < JAILHOUSE_MAX_CPUS; id++)
			if (bitmap_test(config->cpus, id) &&
			    config_is_spare(config, id) == are_spares && !index--)
				return hypervisor.cpus[id]->arch.apic_id;
	return ~0U;
}

static struct cpuid hypervisor_leaf(const struct cell *cell, u32 leaf, u32 subleaf)
{
	u32 own = cell_is_pc(cell) ? JAILHOUSE_CPUID_MOVED_SIGNATURE : JAILHOUSE_CPUID_SIGNATURE;

	if (leaf == own)
		return (struct cpuid){ own + 1, text('J', 'a', 'i', 'l'), text('h', 'o', 'u', 's'),
				       'e' };
	if (leaf == JAILHOUSE_CPUID_CPUS && !cell_is_root(cell))
		return (struct cpuid){ .eax = listed_apic_id(&cell->config, subleaf) };
	if (!cell_is_pc(cell))
		return (struct cpuid){ 0 };
	switch (leaf) {
	case JAILHOUSE_CPUID_SIGNATURE:
		return (struct cpuid){ JAILHOUSE_CPUID_FREQUENCIES, text('K', 'V', 'M', 'K'),
				       text('V', 'M', 'K', 'V'), 'M' };
	case JAILHOUSE_CPUID_SIGNATURE + 1:
		return (struct cpuid){ .eax = KVM_NO_IO_DELAY | KVM_EXTENDED_MSI_ID };
	case JAILHOUSE_CPUID_FREQUENCIES:
		return (struct cpuid){ .eax = tsc_khz, .ebx = apic_khz };
	default:
		return (struct cpuid){ 0 };
	}
}

static void hide_from_pc(struct cpuid *out, u32 leaf)
{
	for (u32 n = 0; n < ARRAY_SIZE(hidden); n++) {
		const struct cpuid *mask = &hidden[n].bits;

		if (hidden[n].leaf == leaf)
			*out = (struct cpuid){ out->eax & ~mask->eax, out->ebx & ~mask->ebx,
					       out->ecx & ~mask->ecx, out->edx & ~mask->edx };
	}
	if (leaf == LEAF_FEATURES)
		out->ecx |= ECX_1_X2APIC;
}

/* What only root may use. Linux tries most of it on sight, and may not survive the refusal. */
static void hide_from_cell(struct cpuid *out, u32 leaf, u32 subleaf)
{
	if (leaf == LEAF_FEATURES) {
		out->ecx = (out->ecx & ~ECX_1_VMX) | ECX_1_HYPERVISOR;
	} else if (leaf == LEAF_MORE_FEATURES && !subleaf) {
		out->ecx &= ~ECX_7_ENQCMD;
		out->edx &= ~EDX_7_LBRS;
	} else if (leaf == LEAF_MORE_FEATURES && subleaf == 1) {
		out->eax &= ~EAX_7_1_FRED;
	} else if (leaf == CPUID_EXTENDED_BITS) {
		out->ecx &= ~ECX_EXTENDED_SVM;
	} else if (leaf == LEAF_EXTENDED_FEATURES) {
		out->ebx &= ~EBX_EXTENDED_INVLPGB;
	} else if (leaf == LEAF_SVM) {
		*out = (struct cpuid){ 0 };
	} else if (leaf == CPUID_MORE_EXTENDED) {
		out->eax &= ~EAX_WORKLOAD_CLASSES;
	}
}

/* Two bits mirror CR4, which is the hypervisor's now. */
static void adapt(const struct cpu *self, struct cpuid *out, u32 leaf, u32 subleaf)
{
	if (leaf == LEAF_FEATURES) {
		out->ecx &= ~ECX_1_OSXSAVE;
		out->ecx |= vcpu_cr4(self) & CR4_OSXSAVE ? ECX_1_OSXSAVE : 0;
	} else if (leaf == LEAF_MORE_FEATURES && !subleaf) {
		out->ecx |= vcpu_cr4(self) & CR4_PKE ? ECX_7_OSPKE : 0;
	}
	if (!cell_is_root(self->cell))
		hide_from_cell(out, leaf, subleaf);
	if (cell_is_pc(self->cell) && (leaf != LEAF_MORE_FEATURES || !subleaf))
		hide_from_pc(out, leaf);
}

static void answer(struct cpu *self, struct cpuid out)
{
	u64 *gpr = self->arch.gpr;

	gpr[RAX] = out.eax;
	gpr[RBX] = out.ebx;
	gpr[RCX] = out.ecx;
	gpr[RDX] = out.edx;
}

/* Not inlined: its stack frame would slow down the others. */
static __attribute__((noinline)) void answer_adapted(struct cpu *self, u32 leaf, u32 subleaf)
{
	struct cpuid out;

	if (leaf - JAILHOUSE_CPUID_SIGNATURE < HYPERVISOR_LEAVES) {
		out = hypervisor_leaf(self->cell, leaf, subleaf);
	} else {
		out = cpuid(leaf, subleaf);
		adapt(self, &out, leaf, subleaf);
	}
	answer(self, out);
}

void guest_cpuid(struct cpu *self)
{
	u32 leaf = self->arch.gpr[RAX], subleaf = self->arch.gpr[RCX];

	count_exit(self, CPUID);
	if (leaf < 64 && (PLAIN_LEAVES & BIT(leaf)))
		answer(self, cpuid(leaf, subleaf));
	else
		answer_adapted(self, leaf, subleaf);
}
