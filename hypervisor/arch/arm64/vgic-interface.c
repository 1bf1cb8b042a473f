// SPDX-License-Identifier: GPL-2.0-only
/* The registers of the virtual CPU interface: resetting them, and emulating those that trap. */
#include "arm64.h"
#include "gic-interface.h"

#define ICC_SRE_ALL   7 /* system registers, and no bypass */
#define IDLE_PRIORITY 0xff

static u32 preemption_bits(void)
{
	return bits(read_sysreg(ich_vtr_el2), 28, 26) + 1;
}

static u64 running_priority(void)
{
	u32 width = preemption_bits();
	u32 active[4] = { read_sysreg(ich_ap1r0_el2) };

	if (width > 5)
		active[1] = read_sysreg(ich_ap1r1_el2);
	if (width > 6) {
		active[2] = read_sysreg(ich_ap1r2_el2);
		active[3] = read_sysreg(ich_ap1r3_el2);
	}
	for (u32 n = 0; n < ARRAY_SIZE(active); n++)
		if (active[n])
			return (n * 32 + __builtin_ctz(active[n])) << (8 - width);
	return IDLE_PRIORITY;
}

static u64 read_control(u64 vmcr)
{
	u64 vtr = read_sysreg(ich_vtr_el2);

	/* A3V, SEIS, IDbits and PRIbits. */
	return bits(vtr, 21, 21) << 15 | bits(vtr, 22, 22) << 14 | bits(vtr, 25, 23) << 11 |
	       bits(vtr, 31, 29) << 8 | control_from_vmcr(vmcr);
}

/* These four trap only while an active interrupt is left out of the list registers. */
void vgic_sysreg(struct cpu *self, u64 name, bool is_write, u64 *value)
{
	if (gic_is_v2())
		return;

	u64 vmcr = read_sysreg(ich_vmcr_el2);

	arch_cpu_suspend(self);
	if (name == ISS_ICC_DIR_EL1)
		vgic_deactivate(self, bits(*value, 23, 0));
	else if (name == ISS_ICC_RPR_EL1)
		*value = running_priority();
	else if (name == ISS_ICC_PMR_EL1 && is_write)
		vmcr = (vmcr & ~(0xffULL << VMCR_VPMR_SHIFT)) | (*value & PRIORITY_MASK)
									<< VMCR_VPMR_SHIFT;
	else if (name == ISS_ICC_PMR_EL1)
		*value = (u8)(vmcr >> VMCR_VPMR_SHIFT);
	else if (name == ISS_ICC_CTLR_EL1 && is_write)
		vmcr = (vmcr & ~(VMCR_VEOIM | VMCR_VCBPR)) | vmcr_from_control(*value);
	else if (name == ISS_ICC_CTLR_EL1)
		*value = read_control(vmcr);
	write_sysreg(ich_vmcr_el2, vmcr);
	arch_cpu_resume(self);
}

void vgic_empty_interface(u32 control)
{
	if (gic_is_v2())
		for (u32 n = bits(gicv2_read(GICH_VTR), 5, 0) + 1; n--;)
			write_lr(n, 0, true);
	else
		scrub_lrs(gicv3_num_lrs());
	write_hcr(control, gic_is_v2());
	isb();
}

void vgic_reset_interface(void)
{
	if (gic_is_v2()) {
		gicv2_write(GICH_VMCR, 0);
		gicv2_write(GICH_APR, 0);
		return;
	}

	u32 width = preemption_bits();

	write_sysreg(icc_sre_el1, ICC_SRE_ALL);
	isb();
	write_sysreg(ich_vmcr_el2, VMCR_VFIQEN);
	write_sysreg(ich_ap0r0_el2, 0);
	write_sysreg(ich_ap1r0_el2, 0);
	if (width > 5) {
		write_sysreg(ich_ap0r1_el2, 0);
		write_sysreg(ich_ap1r1_el2, 0);
	}
	if (width > 6) {
		write_sysreg(ich_ap0r2_el2, 0);
		write_sysreg(ich_ap0r3_el2, 0);
		write_sysreg(ich_ap1r2_el2, 0);
		write_sysreg(ich_ap1r3_el2, 0);
	}
}
