// SPDX-License-Identifier: GPL-2.0-only
/* Compiled to assembly only, from which the Makefile takes offsets.h. */
#include "riscv.h"

#define DEFINE(name, value)    __asm__ volatile("\n.ascii \"-> " #name " %0\"" : : "i"(value))
#define CPU_FIELD(name, field) DEFINE(name, __builtin_offsetof(struct cpu, field))

void offsets(void);

void offsets(void)
{
	CPU_FIELD(CPU_PC, arch.pc);
	CPU_FIELD(CPU_AFTER, arch.after);
	CPU_FIELD(CPU_GUARD_FAILED, arch.guard.has_failed);
	CPU_FIELD(CPU_GUARD_SPILLED, arch.guard.spilled);
	CPU_FIELD(CPU_CLAIM, arch.claim);
	CPU_FIELD(CPU_CLAIM_HTVAL, arch.claim_htval);
	CPU_FIELD(CPU_GUEST_FILE, arch.guest_file);
	CPU_FIELD(CPU_CELL_ID, arch.cell_id);
	CPU_FIELD(CPU_HAS_SOFT_IRQ, arch.has_soft_irq);
	CPU_FIELD(CPU_MAIL, arch.mail);
	CPU_FIELD(CPU_STAT_MMIO, stats[JAILHOUSE_CPU_STAT_VMEXITS_MMIO]);
	CPU_FIELD(CPU_STAT_VIRQ, stats[JAILHOUSE_CPU_STAT_VMEXITS_VIRQ]);
	CPU_FIELD(CPU_STAT_VIPI, stats[JAILHOUSE_CPU_STAT_VMEXITS_VIPI]);
#ifdef CONFIG_MONITOR
	CPU_FIELD(CPU_STATUS, arch.status);
	CPU_FIELD(CPU_BOARD_SCRATCH, arch.board_scratch);
	CPU_FIELD(CPU_BOARD_VECTOR, arch.board_vector);
#endif
	DEFINE(CPU_BYTES, sizeof(struct cpu));
	DEFINE(CPU_SIZE, (ARCH_CPU_STACK_PAGES + pages_for(sizeof(struct cpu))) * PAGE_SIZE);
	DEFINE(HYPERVISOR_CPUS, __builtin_offsetof(struct hypervisor, cpus));
	DEFINE(ARCHITECTURE, JAILHOUSE_RISCV);
	DEFINE(NUM_SOURCES, MAX_IRQS);
}
