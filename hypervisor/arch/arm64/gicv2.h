/* SPDX-License-Identifier: GPL-2.0-only */
/* What only a GICv2 has. Assembly includes this too. */
#ifndef ARM64_GICV2_H
#define ARM64_GICV2_H

#define GICD_ITARGETSR 0x0800
#define GICD_SGIR      0x0f00
#define GICD_CPENDSGIR 0x0f10
#define GICD_SPENDSGIR 0x0f20

#define SGIR_TARGETS_SHIFT 16
#define SGIR_FILTER_SHIFT  24

/* The hypervisor maps the CPU interface, and right behind it the virtual interface's controls. */
#define GICC_CTLR  0x0000
#define GICC_PMR   0x0004
#define GICC_IAR   0x000c
#define GICC_EOIR  0x0010
#define GICC_DIR   0x1000
#define GICH_HCR   0x2000
#define GICH_VTR   0x2004
#define GICH_VMCR  0x2008
#define GICH_EISR  0x2020
#define GICH_ELRSR 0x2030
#define GICH_APR   0x20f0
#define GICH_LR	   0x2100

/* IAR and a list register both have the INTID, and above it an SGI's source. */
#define GICV2_INTID	   0x3ff
#define GICV2_SOURCE_SHIFT 10
#define GICV2_LR_PENDING   (1 << 28)

#ifndef __ASSEMBLER__

#ifdef CONFIG_NO_GICV2
#define HAS_GICV2 false
#else
#define HAS_GICV2 true
#endif

struct gicv2 {
	struct cpu *cpus[8]; /* by the number of their CPU interface; first, for assembly */
	u8 *interface;
	u64 stride;	      /* of the GIC's pages: some boards repeat each throughout 64 KiB */
	u8 targets[MAX_IRQS]; /* ITARGETSR as the SPI's owner sees it */
};

extern struct gicv2 gicv2;

static inline u32 gicv2_read(u32 reg)
{
	return io_read32(gicv2.interface + reg);
}

static inline void gicv2_write(u32 reg, u32 value)
{
	io_write32(gicv2.interface + reg, value);
}

/* gicv2-setup.c */
bool gicv2_setup(struct platform *platform, struct jailhouse_diag *why);
/* When root's CPUs have to tick next for QEMU's GICv2; 0 on any other. */
u64 gicv2_next_tick(void);
void gicv2_join(struct cpu *self);
void gicv2_leave(struct cpu *self);

/* gicv2-mmio.c */
void gicv2_cell_init(struct cell *cell);
/* Sends one of the hypervisor's own SGIs to a set of CPU interfaces. */
void gicv2_signal(u32 interfaces, u32 sgi);
/* Aims the cell's SPI at one of its targets, if possible one that runs. Returns that, or NULL. */
struct cpu *gicv2_aim(const struct cell *cell, u32 irq);
/* Has writes to GICV_DIR trap, until the CPU clears its traps_dir. */
void gicv2_trap_dir(struct cpu *self);

#endif /* !__ASSEMBLER__ */

#endif
