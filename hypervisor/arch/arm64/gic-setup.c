// SPDX-License-Identifier: GPL-2.0-only
/* Finding the GIC, taking it over from Linux, and giving it back. */
#include "arm64.h"
#include "gic.h"

#define GICD_CTLR_ENABLE_GRP1 BIT(1)
#define GICD_CTLR_ARE	      BIT(4)
#define GICD_TYPER_ESPI	      BIT(8)
#define GICD_TYPER_NMI	      BIT(9)
#define GICR_TYPER_VLPIS      BIT(1)
#define GICR_TYPER_LAST	      BIT(4)

#define IMPLEMENTER_ARM	       0x43b
#define FRAME_SIZE	       0x10000
#define MAX_REDISTRIBUTORS     512
#define MAINTENANCE_TIMEOUT_MS 100

struct gic gic;

static bool is_gic_frame(u64 address)
{
	u32 id;

	/* ArchRev: a GICv4 is a GICv3 with more. */
	return address % FRAME_SIZE == 0 && mmu_try_read(address + GIC_PIDR2, &id) &&
	       (bits(id, 7, 4) == 3 || bits(id, 7, 4) == 4);
}

/* Redistributors and the ITS have the same ID register, but not these bits that Linux sets. */
static bool is_distributor(u64 address)
{
	const u32 running = GICD_CTLR_ARE | GICD_CTLR_ENABLE_GRP1;
	u32 control;

	return is_gic_frame(address) && mmu_try_read(address + GICD_CTLR, &control) &&
	       (control & running) == running;
}

/* Linux drives a GICv3 through them, and a GICv2 has none. */
static bool has_system_registers(void)
{
	return bits(read_sysreg(id_aa64pfr0_el1), 27, 24) && (read_sysreg(icc_sre_el2) & 1);
}

/* Returns the size of the run of redistributors, which is 0 if there is none. */
static u64 measure_redistributors(u64 base)
{
	u64 size = 0;
	u32 typer = 0;

	for (u32 n = 0; n < MAX_REDISTRIBUTORS && !(typer & GICR_TYPER_LAST); n++) {
		if (!is_gic_frame(base + size) || !mmu_try_read(base + size + GICR_TYPER, &typer))
			break;
		gic.stride = typer & GICR_TYPER_VLPIS ? 4 * FRAME_SIZE : 2 * FRAME_SIZE;
		size += gic.stride;
	}
	return size;
}

static u8 *find_redistributor(u64 mpidr)
{
	u32 affinity = bits(mpidr, 39, 32) << 24 | bits(mpidr, 23, 0);

	for (u64 at = 0; at < gic.redistributors_size; at += gic.stride)
		if (io_read32(gic.redistributors + at + GICR_TYPER + 4) == affinity)
			return gic.redistributors + at;
	return NULL;
}

/* Raises it once. With a wrong number, interrupts would be lost under load alone. */
static bool maintenance_irq_works(void)
{
	deadline_t deadline = deadline_in_ms(MAINTENANCE_TIMEOUT_MS);
	u32 bit = bit_of(gic.maintenance_irq);
	u8 *frame = gic.distributor;
	bool pending = false;

	if (gic.maintenance_irq < NUM_SGIS || gic.maintenance_irq >= FIRST_SPI)
		return false;
	if (!gic_is_v2()) {
		frame = find_redistributor(read_sysreg(mpidr_el1));
		if (!frame)
			return true; /* arch_cpu_setup() has the better message */
		frame += GICR_SGI_FRAME;
	}
	if (io_read32(frame + GIC_ISENABLER) & bit)
		return false;
	vgic_empty_interface(ICH_HCR_EN | ICH_HCR_UIE);
	while (!pending && !deadline_passed(deadline))
		pending = io_read32(frame + GIC_ISPENDR) & bit;
	vgic_empty_interface(0);
	return pending;
}

static bool gicv3_setup(struct platform *platform, struct jailhouse_diag *why)
{
	u64 gicd_base = hypervisor.config->platform_info.arm.gicd_base;
	u64 gicr_base = hypervisor.config->platform_info.arm.gicr_base;

	if (!is_distributor(gicd_base))
		return REFUSE(why, GIC_DISTRIBUTOR, .values = { gicd_base });
	gic.redistributors_size = measure_redistributors(gicr_base);
	if (!gic.redistributors_size)
		return REFUSE(why, GIC_REDISTRIBUTOR, .values = { gicr_base, 0 });

	gic.distributor = mmu_map_device(PA(gicd_base), GICD_SIZE, why);
	gic.redistributors = mmu_map_device(PA(gicr_base), gic.redistributors_size, why);
	if (!gic.distributor || !gic.redistributors)
		return false;
	platform->irqchips[0] = (struct range){ gicd_base, GICD_SIZE };
	platform->irqchips[1] = (struct range){ gicr_base, gic.redistributors_size };

	/* Linux may then make up for a shift of priorities that the virtual interface lacks. */
	if ((boot_info.flags & JAILHOUSE_BOOT_PSEUDO_NMI) &&
	    !(io_read32(gic.distributor + GICD_CTLR) & GICD_CTLR_DS))
		return REFUSE(why, GIC_PSEUDO_NMI);
	/* Arm's GICs repeat the registers that raise and clear any SPI in the next frame. */
	if ((io_read32(gic.distributor + GICD_TYPER) & GICD_TYPER_MBIS) &&
	    bits(io_read32(gic.distributor + GICD_IIDR), 11, 0) == IMPLEMENTER_ARM)
		platform->irqchips[0].size += FRAME_SIZE;
	if (HAS_DIRECT_IRQ)
		direct_setup();
	return !HAS_ITS || !boot_info.its.address || its_setup(platform, why);
}

bool gic_setup(struct platform *platform, struct jailhouse_diag *why)
{
	u32 version = hypervisor.config->platform_info.arm.gic_version;

	gic.is_v2 = !has_system_registers();
	if (version != (gic.is_v2 ? 2 : 3) || (!gic.is_v2 && gicv3_num_lrs() < NUM_LRS))
		return REFUSE(why, GIC_VERSION, .values = { version });
	if (gic.is_v2 && !HAS_GICV2)
		return REFUSE(why, NO_GICV2);
	if (!(gic_is_v2() ? gicv2_setup(platform, why) : gicv3_setup(platform, why)))
		return false;

	gic.maintenance_irq = hypervisor.config->platform_info.arm.maintenance_irq;
	if (!maintenance_irq_works())
		return REFUSE(why, GIC_MAINTENANCE, .values = { gic.maintenance_irq });
	gic.own_ppis |= bit_of(gic.maintenance_irq);

	/* A GICv2 has these bits clear. */
	gic.typer = io_read32(gic.distributor + GICD_TYPER) &
		    ~(GICD_TYPER_ESPI | GICD_TYPER_NMI | GICD_TYPER_MBIS);
	gic.num_irqs = MIN((bits(gic.typer, 4, 0) + 1) * 32, FIRST_SPECIAL_INTID);
	hypervisor.limits.last_wired_irq = gic.num_irqs - 1;
	for (u32 irq = FIRST_SPI; irq < gic.num_irqs; irq++)
		gic.priorities[irq] =
			io_read(gic.distributor + GIC_IPRIORITYR + irq, 1) & PRIORITY_MASK;
	return true;
}

bool arch_cpu_setup(struct cpu *cpu, u64 mpidr, struct jailhouse_diag *why)
{
	const u64 affinity_fields = 0xffULL << 48 | 0xfULL << 44 | 0xffULL << 32 | 0xffULL << 16;
	u64 target = BIT(bits(mpidr, 3, 0));

	cpu->arch.mpidr = mpidr & MPIDR_AFFINITY;
	cpu->arch.sgi_route = bits(mpidr, 39, 32) << 48 | bits(mpidr, 7, 4) << 44 |
			      bits(mpidr, 23, 16) << 32 | bits(mpidr, 15, 8) << 16 | target;
	cpu->arch.sgi_route_mask = affinity_fields | target;
	cpu->arch.private_frame = gic.distributor;
	if (gic_is_v2())
		return true;

	cpu->arch.redistributor = find_redistributor(mpidr);
	if (!cpu->arch.redistributor)
		return REFUSE(
			why, GIC_REDISTRIBUTOR,
			.values = { hypervisor.config->platform_info.arm.gicr_base, cpu->id });
	if (!has_its() && (io_read32(cpu->arch.redistributor + GICR_CTLR) & GICR_CTLR_ENABLE_LPIS))
		return REFUSE(why, GIC_LPIS, .values = { cpu->id });
	cpu->arch.private_frame = cpu->arch.redistributor + GICR_SGI_FRAME;
	return true;
}

/* Pending SGIs become mail, and the virtual interface goes on where the physical one was. */
static void gicv3_join(struct cpu *self)
{
	struct irq_bank bank = bank_of(self, 0);
	u64 control = read_sysreg(icc_ctlr_el1);
	u32 pending = bank_read(bank, GIC_ISPENDR);

	self->arch.sgis_enabled = bank_read(bank, GIC_ISENABLER) & SGI_BITS;
	for (u32 sgi = 0; sgi < NUM_SGIS; sgi++)
		self->arch.mail[sgi] = !!(pending & bit_of(sgi));
	bank_write(bank, GIC_ICPENDR, SGI_BITS);

	write_sysreg(ich_vmcr_el2, VMCR_VFIQEN | vmcr_from_control(control) |
					   (read_sysreg(icc_igrpen1_el1) & 1 ? VMCR_VENG1 : 0) |
					   read_sysreg(icc_bpr1_el1) << VMCR_VBPR1_SHIFT |
					   read_sysreg(icc_pmr_el1) << VMCR_VPMR_SHIFT);
	write_sysreg(icc_ctlr_el1, control | ICC_CTLR_EOIMODE);
	write_sysreg(icc_pmr_el1, 0xff);
	write_sysreg(icc_igrpen1_el1, 1);
}

/*
 * All CPUs have their interrupts off, so none is active and no SGI is on its way. The physical
 * priorities stay as Linux set them: we take each interrupt at once, and they only have to pass.
 */
void gic_join(struct cpu *self)
{
	struct irq_bank bank = bank_of(self, 0);

	if (has_its() && self == self->cell->first_cpu)
		its_join();
	store_release(gic.in_charge, true);
	vgic_empty_interface(0);
	vgic_reset_interface();
	self->arch.native_ppi_config = io_read32(bank_frame(bank) + GIC_ICFGR + 4);
	self->arch.direct = cell_is_direct(self->cell);
	if (gic_is_v2())
		gicv2_join(self);
	else if (!cpu_is_direct(self))
		gicv3_join(self);

	for (u32 irq = 0; irq < FIRST_SPI; irq++) {
		self->arch.priorities[irq] =
			io_read(bank_frame(bank) + GIC_IPRIORITYR + irq, 1) & PRIORITY_MASK;
		vgic_update_irq(self, irq);
	}
	if (cpu_is_direct(self))
		direct_join(self);
	bank_write(bank, GIC_ISENABLER, (cpu_is_direct(self) ? 0 : OWN_SGIS) | gic.own_ppis);
	dsb(sy);
	arch_cpu_resume(self);
}

static void restore_priorities(struct cpu *self, u32 first, u32 end)
{
	for (u32 irq = first; irq < end; irq++)
		io_write(bank_frame(bank_of(self, irq)) + GIC_IPRIORITYR + irq, 1,
			 *irq_priority(self, irq));
}

static void gicv3_leave(struct cpu *self)
{
	struct irq_bank bank = bank_of(self, 0);
	u64 vmcr = read_sysreg(ich_vmcr_el2);
	u64 control = read_sysreg(icc_ctlr_el1) & ~(ICC_CTLR_EOIMODE | ICC_CTLR_CBPR);

	bank_write(bank, GIC_ICPENDR, SGI_BITS);
	for (u32 sgi = 0; sgi < NUM_SGIS; sgi++)
		if (self->arch.mail[sgi])
			bank_write(bank, GIC_ISPENDR, bit_of(sgi));
	dsb(sy);

	write_sysreg(icc_ctlr_el1, control | control_from_vmcr(vmcr));
	write_sysreg(icc_bpr1_el1, bits(vmcr, VMCR_VBPR1_SHIFT + 2, VMCR_VBPR1_SHIFT));
	write_sysreg(icc_pmr_el1, (u8)(vmcr >> VMCR_VPMR_SHIFT));
	write_sysreg(icc_igrpen1_el1, !!(vmcr & VMCR_VENG1));
	isb();
}

/* Callers come one by one. */
void gic_leave(struct cpu *self)
{
	struct irq_bank bank = bank_of(self, 0);

	arch_cpu_suspend(self);
	gic_let_go(self);
	if (has_its())
		its_leave();

	if (gic.in_charge)
		restore_priorities(self, FIRST_SPI, gic.num_irqs);
	gic.in_charge = false;

	/* Those in no config were left active. A CPU that has yet to leave may do that again. */
	for (u32 irq = FIRST_SPI; irq < gic.num_irqs; irq += 32)
		bank_write(bank_of(self, irq), GIC_ICACTIVER, ~gic.owned[irq / 32]);

	if (cpu_is_direct(self))
		direct_leave(self);
	restore_priorities(self, 0, FIRST_SPI);
	if (cpu_is_direct(self))
		return;
	gic_disable(bank,
		    (SGI_BITS & ~self->arch.sgis_enabled) | gic.own_ppis | bit_of(EL2_TIMER_IRQ));
	bank_write(bank, GIC_ISENABLER, self->arch.sgis_enabled);
	if (gic_is_v2())
		gicv2_leave(self);
	else
		gicv3_leave(self);
}
