/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The GICv3 (IHI0069), in four files:
 *
 *   gic-setup.c finding the hardware, taking it over and giving it back
 *   gic.c       resetting interrupts, and moving them between cells
 *   vgic.c      a CPU's list registers, and the queue behind them
 *   vgic-mmio.c the distributor and the redistributors as a cell sees them
 *
 * The hardware keeps whether a PPI or SPI is enabled, its trigger and its route. Once the
 * hypervisor has taken one, it is physically active, and one CPU's list registers or queue say
 * whether it is pending or active for the guest. Priorities are virtual alone, and so are SGIs.
 */
#ifndef ARM64_GIC_H
#define ARM64_GIC_H

#include "core/hypervisor.h"
#include "drivers/io.h"

#define FIRST_SPI     32
#define SGI_BITS      0xffffU
#define PRIORITY_MASK 0xf8 /* every virtual interface has five bits */

#define GICD_SIZE	 0x10000
#define GICD_CTLR	 0x0000
#define GICD_CTLR_RWP	 BIT(31)
#define GICD_TYPER	 0x0004
#define GICD_IIDR	 0x0008
#define GICD_IROUTER	 0x6000
#define GICD_IROUTER_IRM BIT(31)

#define GICR_CTLR      0x0000
#define GICR_IIDR      0x0004
#define GICR_TYPER     0x0008
#define GICR_WAKER     0x0014
#define GICR_SGI_FRAME 0x10000

/* In the distributor for SPIs, and in a redistributor's SGI frame for the rest. */
#define GIC_IGROUPR    0x0080
#define GIC_ISENABLER  0x0100
#define GIC_ICENABLER  0x0180
#define GIC_ISPENDR    0x0200
#define GIC_ICPENDR    0x0280
#define GIC_ISACTIVER  0x0300
#define GIC_ICACTIVER  0x0380
#define GIC_IPRIORITYR 0x0400
#define GIC_ICFGR      0x0c00

#define GIC_ID_REGISTERS 0xffd0
#define GIC_PIDR2	 0xffe8

#define LR_PRIORITY_SHIFT 48
#define LR_GROUP1	  BIT(60)
#define LR_HW		  BIT(61)
#define LR_PENDING	  BIT(62)
#define LR_ACTIVE	  BIT(63)

#define VMCR_VENG1	 BIT(1)
#define VMCR_VFIQEN	 BIT(3)
#define VMCR_VCBPR	 BIT(4)
#define VMCR_VEOIM	 BIT(9)
#define VMCR_VBPR1_SHIFT 18
#define VMCR_VPMR_SHIFT	 24

#define ICC_CTLR_CBPR	 BIT(0)
#define ICC_CTLR_EOIMODE BIT(1)

#define ICH_HCR_EN	BIT(0)
#define ICH_HCR_UIE	BIT(1)
#define ICH_HCR_LRENPIE BIT(2)
#define ICH_HCR_NPIE	BIT(3)
#define ICH_HCR_TC	BIT(10)

struct gic {
	u8 *distributor;
	u8 *redistributors;
	u64 redistributors_size;
	u64 stride;
	u32 typer; /* as cells see it */
	u32 num_irqs;
	u32 maintenance_irq;
	bool in_charge; /* Linux no longer drives it directly */

	/* By INTID, for SPIs. Each is changed only for its owner. */
	u8 priorities[MAX_IRQS];
	u32 owned[MAX_IRQS / 32];   /* by any cell */
	u32 latched[MAX_IRQS / 32]; /* made pending by a write, not by the line */
};

extern struct gic gic;

/* The 32 interrupts that share a word in each register: SPIs, or one CPU's private ones. */
struct irq_bank {
	struct cpu *cpu; /* matters only if index is 0 */
	u32 index;
};

static inline struct irq_bank bank_of(struct cpu *cpu, u32 irq)
{
	return (struct irq_bank){ cpu, irq / 32 };
}

static inline u32 bit_of(u32 irq)
{
	return 1U << irq % 32;
}

static inline u8 *bank_frame(struct irq_bank bank)
{
	return bank.index ? gic.distributor : bank.cpu->arch.redistributor + GICR_SGI_FRAME;
}

static inline u32 bank_read(struct irq_bank bank, u32 reg)
{
	return io_read32(bank_frame(bank) + reg + bank.index * 4);
}

static inline void bank_write(struct irq_bank bank, u32 reg, u32 mask)
{
	io_write32(bank_frame(bank) + reg + bank.index * 4, mask);
}

static inline u32 *bank_latched(struct irq_bank bank)
{
	return bank.index ? &gic.latched[bank.index] : &bank.cpu->arch.ppis_latched;
}

static inline u8 *irq_priority(struct cpu *cpu, u32 irq)
{
	return irq < FIRST_SPI ? &cpu->arch.priorities[irq] : &gic.priorities[irq];
}

static inline bool cell_has_spi(const struct cell *cell, u32 irq)
{
	return cell->arch.spis[irq / 32] & bit_of(irq);
}

static inline u64 vmcr_from_control(u64 icc_ctlr)
{
	return (icc_ctlr & ICC_CTLR_EOIMODE ? VMCR_VEOIM : 0) |
	       (icc_ctlr & ICC_CTLR_CBPR ? VMCR_VCBPR : 0);
}

static inline u64 control_from_vmcr(u64 vmcr)
{
	return (vmcr & VMCR_VEOIM ? ICC_CTLR_EOIMODE : 0) | (vmcr & VMCR_VCBPR ? ICC_CTLR_CBPR : 0);
}

/* gic-setup.c */
void gic_join(struct cpu *self);
void gic_leave(struct cpu *self);

/* gic.c */
/* When it returns, no CPU takes these interrupts any more. */
void gic_disable(struct irq_bank bank, u32 mask);
void gic_clear_pending(struct irq_bank bank, u32 mask);
/* Returns pending ones to the hardware, and ends active ones. The CPU is suspended. */
void gic_let_go(struct cpu *cpu);
bool gic_is_edge(struct cpu *cpu, u32 irq);
void gic_set_edge(struct cpu *cpu, u32 irq, bool edge);
/* For root's writes to SPIs that it does not have. They take effect if it gets them. */
void gic_note_root_route(u32 irq, u64 route);
void gic_note_root_enables(u32 index, u32 mask, bool enabled);

/* vgic.c. Called from assembly: */
void vgic_interrupt(struct cpu *self, u32 irq);
void vgic_deliver_mail(struct cpu *self);

bool vgic_has_pending(void);
/* Emulates the register if it is the CPU interface's. */
void vgic_sysreg(struct cpu *self, u64 name, bool is_write, u64 *value);
void vgic_reset_interface(void);

/* Rebuilds the list register value, after a change of owner, priority or an SGI's enable. */
void vgic_update_irq(struct cpu *cpu, u32 irq);

/* The rest are for suspended CPUs. */

enum withdrawal {
	RETURN_PENDING, /* to the hardware or the mailbox, which will signal it anew */
	DROP_PENDING,
	DROP_ACTIVE,
};

void vgic_withdraw(struct cpu *cpu, u32 index, u32 mask, enum withdrawal what);
/* Which of a bank's interrupts the CPU has in this state. */
u32 vgic_taken(const struct cpu *cpu, u32 index, u64 state);
void vgic_add_active(struct cpu *cpu, u32 irq);
/* Follows a change of private interrupts' priorities. */
void vgic_mark_outdated(struct cpu *cpu);
/* Drops what the cell no longer owns, and leaves the hardware alone. */
void vgic_forget_foreign(struct cpu *cpu);

#endif
