/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The calling CPU's physical and virtual interface, on either version of the GIC. The counted paths
 * pass a constant for v2, and so do not pay for the other version.
 */
#ifndef ARM64_GIC_INTERFACE_H
#define ARM64_GIC_INTERFACE_H

#include "gic.h"

#define BY_VERSION static inline __attribute__((always_inline))

/* From the GICv3's layout to the hardware's, and back. */
BY_VERSION u64 lr_pack(u64 lr, bool v2)
{
	if (!v2)
		return lr;
	return bits(lr, 9, 0) | bits(lr, 41, 32) << 10 | bits(lr, 55, 51) << 23 |
	       bits(lr, 63, 62) << 28 | bits(lr, 61, 61) << 31;
}

BY_VERSION u64 lr_unpack(u64 lr, bool v2)
{
	if (!v2)
		return lr;
	return bits(lr, 9, 0) | bits(lr, 19, 10) << 32 | bits(lr, 27, 23) << 51 |
	       bits(lr, 29, 28) << 62 | bits(lr, 31, 31) << 61;
}

BY_VERSION void read_lrs(u64 *lrs, bool v2)
{
	if (v2) {
		for (u32 n = 0; n < NUM_LRS; n++)
			lrs[n] = lr_unpack(gicv2_read(GICH_LR + 4 * n), v2);
		return;
	}
	lrs[0] = read_sysreg(ich_lr0_el2);
	lrs[1] = read_sysreg(ich_lr1_el2);
	lrs[2] = read_sysreg(ich_lr2_el2);
	lrs[3] = read_sysreg(ich_lr3_el2);
}

BY_VERSION void write_lr(u32 n, u64 lr, bool v2)
{
	if (v2)
		gicv2_write(GICH_LR + 4 * n, lr_pack(lr, v2));
	else if (n == 0)
		write_sysreg(ich_lr0_el2, lr);
	else if (n == 1)
		write_sysreg(ich_lr1_el2, lr);
	else if (n == 2)
		write_sysreg(ich_lr2_el2, lr);
	else
		write_sysreg(ich_lr3_el2, lr);
}

BY_VERSION u64 read_hcr(bool v2)
{
	if (!v2)
		return read_sysreg(ich_hcr_el2);
	/* The guest's last write to its interface may still be on its way. */
	dsb(sy);
	return gicv2_read(GICH_HCR);
}

BY_VERSION void write_hcr(u64 control, bool v2)
{
	if (v2)
		gicv2_write(GICH_HCR, control & ~ICH_HCR_TC);
	else
		write_sysreg(ich_hcr_el2, control);
}

static inline bool guest_splits_eoi(void)
{
	return (gic_is_v2() ? gicv2_read(GICH_VMCR) : read_sysreg(ich_vmcr_el2)) & VMCR_VEOIM;
}

static inline u32 intid_of(u32 iar)
{
	return gic_is_v2() ? iar & GICV2_INTID : iar;
}

static inline bool is_special(u32 irq)
{
	return irq >= FIRST_SPECIAL_INTID && irq <= INTID_SPURIOUS;
}

/* Acknowledges a physical interrupt and drops its priority. Returns what IAR gave. */
static inline u32 physical_take(void)
{
	u32 iar = gic_is_v2() ? gicv2_read(GICC_IAR) : read_sysreg(icc_iar1_el1);

	if (is_special(iar))
		return iar;
	if (gic_is_v2())
		gicv2_write(GICC_EOIR, iar);
	else
		write_sysreg(icc_eoir1_el1, iar);
	return iar;
}

static inline void physical_deactivate(u32 iar)
{
	if (gic_is_v2())
		gicv2_write(GICC_DIR, iar);
	else
		write_sysreg(icc_dir_el1, iar);
}

#endif
