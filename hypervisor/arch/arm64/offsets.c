// SPDX-License-Identifier: GPL-2.0-only
/* Compiled to assembly only, from which the Makefile takes offsets.h. */
#include "arm64.h"
#include "core/hypercall.h"

#define DEFINE(name, value)    __asm__ volatile("\n.ascii \"-> " #name " %c0\"" : : "i"(value))
#define CPU_FIELD(name, field) DEFINE(name, __builtin_offsetof(struct cpu, field))

void offsets(void);

void offsets(void)
{
	CPU_FIELD(CPU_AFTER, arch.after);
	CPU_FIELD(CPU_FAST_LIMIT, arch.fast_limit);
	CPU_FIELD(CPU_GICV2, arch.gicv2_interface);
	CPU_FIELD(CPU_DISTRIBUTOR_PAGE, arch.distributor_page);
	CPU_FIELD(CPU_INTERFACE, arch.interface);
	CPU_FIELD(CPU_SGI_SOURCE, arch.sgi_source);
	CPU_FIELD(CPU_PRIVATE_FRAME, arch.private_frame);
	CPU_FIELD(CPU_CELL, cell);
	DEFINE(CELL_INTERFACES, __builtin_offsetof(struct cell, arch.interfaces));
	CPU_FIELD(CPU_SGI_ROUTE, arch.sgi_route);
	CPU_FIELD(CPU_SGI_NEXT, arch.sgi_next);
	CPU_FIELD(CPU_SGI_SLOTS, arch.sgi_slots);
	CPU_FIELD(CPU_MAIL, arch.mail);
	CPU_FIELD(CPU_SGI_LRS, arch.sgi_lrs);
	CPU_FIELD(CPU_IRQ_LRS, arch.irq_lrs);
	CPU_FIELD(CPU_NATIVE_VBAR, arch.native.vbar);
	CPU_FIELD(CPU_NATIVE_SCTLR, arch.native.sctlr);
	CPU_FIELD(CPU_STAT_VIRQ, stats[JAILHOUSE_CPU_STAT_VMEXITS_VIRQ]);
	CPU_FIELD(CPU_STAT_VSGI, stats[JAILHOUSE_CPU_STAT_VMEXITS_VSGI]);
	CPU_FIELD(CPU_STAT_OTHER, stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL]);
	CPU_FIELD(CPU_STAT_MANAGEMENT, stats[JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT]);
	CPU_FIELD(CPU_STAT_DEACTIVATE, stats[JAILHOUSE_CPU_STAT_VMEXITS_DEACTIVATE]);
	CPU_FIELD(CPU_STAT_WFI, stats[JAILHOUSE_CPU_STAT_VMEXITS_WFI]);
	CPU_FIELD(CPU_HOLDERS, holders);
	DEFINE(CPU_SIZE, (ARCH_CPU_STACK_PAGES + pages_for(sizeof(struct cpu))) * PAGE_SIZE);
	DEFINE(HYPERVISOR_CPUS, __builtin_offsetof(struct hypervisor, cpus));
	DEFINE(ARCHITECTURE, JAILHOUSE_ARM64);
	DEFINE(REPEAT, HYPERCALL_REPEAT);
	DEFINE(CLASS_WFX, EC_WFX);
	DEFINE(CLASS_HVC, EC_HVC64);
	DEFINE(CLASS_SMC, EC_SMC64);
	DEFINE(CLASS_DATA_ABORT, EC_DABT_LOWER);
	DEFINE(ESR_ACCESS_MASK, ISS_ISV | ISS_SAS | ISS_S1PTW | ISS_WNR | FSC_KIND);
	DEFINE(ESR_WORD_WRITE, ISS_ISV | ISS_SAS_WORD | ISS_WNR | FSC_TRANSLATION);
	DEFINE(CLASS_SYSREG, EC_SYSREG);
	DEFINE(HVC_CODE, JAILHOUSE_HVC_CODE);
	DEFINE(ESR_SGI1R_WRITE, EC_SYSREG << ESR_EC_SHIFT | ESR_IL | ISS_ICC_SGI1R_EL1);
	DEFINE(ESR_DIR_WRITE, EC_SYSREG << ESR_EC_SHIFT | ESR_IL | ISS_ICC_DIR_EL1);
	DEFINE(ESR_PMR_WRITE, EC_SYSREG << ESR_EC_SHIFT | ESR_IL | ISS_ICC_PMR_EL1);
}
