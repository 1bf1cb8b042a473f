/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The GICv3 (IHI0069) and the GICv2 (IHI0048):
 *
 *   gic-setup.c finding the hardware, taking it over and giving it back
 *   gic.c       resetting interrupts, and moving them between cells
 *   vgic.c      a CPU's list registers
 *   vgic-*      the queue behind them, the interrupts that fill it, and the registers that a
 *               cell sees
 *   gicv2*      what only a GICv2 needs
 *   its*        messages from devices
 *   direct*     cells that bypass the list registers, to which the following does not apply
 *
 * The hardware keeps whether a PPI or SPI is enabled, its trigger and its route. Once the
 * hypervisor has taken one, it is physically active, and one CPU's list registers or queue say
 * whether it is pending or active for the guest. Priorities are virtual alone, and so are SGIs.
 */
#ifndef ARM64_GIC_H
#define ARM64_GIC_H

#include "core/hypervisor.h"
#include "budget.h"
#include "direct.h"
#include "drivers/io.h"
#include "gicv2.h"
#include "its.h"

#define FIRST_SPI     32
#define SGI_BITS      0xffffU
#define OWN_SGIS      (1U << SGI_MAIL | 1U << SGI_KICK | 1U << SGI_TLB)
#define EL2_TIMER_IRQ 26
#define PRIORITY_MASK 0xf8 /* every virtual interface has five bits */

#define GICD_SIZE	 0x10000
#define GICD_CTLR	 0x0000
#define GICD_CTLR_DS	 BIT(6)
#define GICD_CTLR_RWP	 BIT(31)
#define GICD_TYPER	 0x0004
#define GICD_TYPER_MBIS	 BIT(16)
#define GICD_IIDR	 0x0008
#define GICD_IROUTER	 0x6000
#define GICD_IROUTER_IRM BIT(31)

#define GICR_CTLR	      0x0000
#define GICR_CTLR_ENABLE_LPIS BIT(0)
#define GICR_IIDR	      0x0004
#define GICR_TYPER	      0x0008
#define GICR_WAKER	      0x0014
#define GICR_SGI_FRAME	      0x10000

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

/* In C, list register values have the GICv3's layout on either version. */
#define LR_PINTID_SHIFT	  32 /* on a GICv2, also an SGI's source */
#define LR_EOI		  BIT(41)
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
	bool is_v2;
	u8 *distributor;
	u8 *redistributors;
	u64 redistributors_size;
	u64 stride;
	u32 typer; /* as cells see it */
	u32 num_irqs;
	u32 maintenance_irq;
	u32 own_ppis;	/* a mask of those that no cell has */
	bool in_charge; /* Linux no longer drives it directly */

	/* By INTID, for SPIs. Each is changed only for its owner. */
	u8 priorities[MAX_IRQS];
	u32 owned[MAX_IRQS / 32];   /* by any cell */
	u32 latched[MAX_IRQS / 32]; /* made pending by a write, not by the line */
};

extern struct gic gic;

static inline bool gic_is_v2(void)
{
	return HAS_GICV2 && gic.is_v2;
}

/*
 * The 32 interrupts that share a word in each register: SPIs, or one CPU's private ones. On a
 * GICv2, only that CPU can reach the latter.
 */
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
	return bank.index ? gic.distributor : bank.cpu->arch.private_frame;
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

static inline u32 gicv3_num_lrs(void)
{
	return bits(read_sysreg(ich_vtr_el2), 4, 0) + 1;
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

static inline void post_mail(struct arch_cpu *arch, u32 sgi, u8 sources)
{
	__atomic_fetch_or(&arch->mail[sgi], sources, __ATOMIC_RELEASE);
}

/*
 * A cell's accesses take turns, or one would miss an interrupt that another is moving between a
 * list register and the hardware. Nobody waits for a turn: who has it may want to hold the others.
 */
static inline bool turn_take(struct cell *cell)
{
	if (!__atomic_exchange_n(&cell->arch.gic_busy, true, __ATOMIC_ACQUIRE))
		return true;
	arch_relax();
	return false;
}

static inline int turn_give(struct cell *cell, int outcome)
{
	store_release(cell->arch.gic_busy, false);
	return outcome;
}

/* For a register that shows its hardware value and ignores writes. */
static inline int show(struct mmio *access, u32 value)
{
	access->value = value;
	return access->size == 4 ? MMIO_DONE : JAILHOUSE_FAULT_WIDTH;
}

/* gic-setup.c */
bool gic_setup(struct platform *platform, struct jailhouse_diag *why);
void gic_join(struct cpu *self);
void gic_leave(struct cpu *self);

/* gic.c */
/* Sends one of the hypervisor's own SGIs. */
void gic_signal(const struct cpu *cpu, u32 sgi);
/* Sets the physical priority that suits the owner. cpu matters only for a private interrupt. */
void gic_apply_priority(struct cpu *cpu, const struct cell *owner, u32 irq);
/* Sets the calling CPU's EL2 timer to its alarm, if it has one. */
void gic_rest_timer(const struct cpu *self);
/* What sgi.S does, for a guest in AArch32. */
void gicv3_send_sgi(struct cpu *self, u64 sgi1r);
/* When it returns, no CPU takes these interrupts any more. */
void gic_disable(struct irq_bank bank, u32 mask);
void gic_clear_pending(struct irq_bank bank, u32 mask);
/* Returns pending ones to the hardware, and ends active ones. The CPU is suspended. */
void gic_let_go(struct cpu *cpu);
/* Does what arch_cpu_stop() had to leave to the CPU itself. */
void gic_finish_stop(struct cpu *self);
bool gic_is_edge(struct cpu *cpu, u32 irq);
void gic_set_edge(struct cpu *cpu, u32 irq, bool edge);
/* For root's writes to SPIs that it does not have. They take effect if it gets them. */
void gic_note_root_route(u32 irq, u64 route);
void gic_note_root_enables(u32 index, u32 mask, bool enabled);

/* vgic-mmio.c */
void gic_cell_init(struct cell *cell);
/* The registers from IGROUPR to ICFGR. target is the CPU for private interrupts, or else NULL. */
int vgic_irq_access(struct cpu *self, struct mmio *access, u32 offset, struct cpu *target);
/* Needs the turn. After a change of route, has the pending ones delivered afresh. */
int vgic_redeliver(struct cpu *self, struct irq_bank bank, u32 mask);

/* vgic-irq.c. Called from assembly, with what IAR gave. */
void vgic_interrupt(struct cpu *self, u32 iar);
void vgic_interrupt_v2(struct cpu *self, u32 iar);

/* vgic.c. The first two are called from assembly. */
void vgic_deliver_mail(struct cpu *self);
void vgic_deliver_mail_v2(struct cpu *self);
bool vgic_has_pending(void);

/* vgic-interface.c */
/* Emulates the register if it is the CPU interface's. */
void vgic_sysreg(struct cpu *self, u64 name, bool is_write, u64 *value);
void vgic_reset_interface(void);
/* Sets ICH_HCR_EL2 or GICH_HCR, with all list registers empty. */
void vgic_empty_interface(u32 control);

/* vgic-queue.c */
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
/* A guest's write to DIR. */
void vgic_deactivate(struct cpu *self, u32 irq);
void vgic_add_active(struct cpu *cpu, u32 irq);
/* Follows a change of private interrupts' priorities. */
void vgic_mark_outdated(struct cpu *cpu);
/* Both leave the hardware alone. They drop what the cell no longer owns, and SGIs and PPIs. */
void vgic_forget_foreign(struct cpu *cpu);
void vgic_forget_private(struct cpu *cpu);
/* Leaves its LPIs to another CPU. */
void vgic_pass_on_lpis(struct cpu *cpu);

#endif
