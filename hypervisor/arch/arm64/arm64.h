/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this port share, apart from the GIC's. */
#ifndef ARM64_ARM64_H
#define ARM64_ARM64_H

#include "core/hypervisor.h"

/* From the linker script. */
extern u8 image_start[], text_end[], rodata_end[];
extern struct jailhouse_boot boot_info;

/* entry.S reads these with the MMU off. They are written once, before it first goes on. */
struct el2_translation {
	u64 ttbr;
	u64 tcr;
	u64 exit; /* the physical address of the code that turns the MMU off */
};

extern const u8 vectors[];

/* own-memory.c */
u64 own_memory_size(void);
pa_t own_memory_address(u64 offset);
u64 own_memory_offset(pa_t address);
void *own_memory_at(u64 offset);
/* With the MMU off, after the last change to the image and to the tables, which end at used. */
void own_memory_move_in(u64 used);
/* Puts the log and the diagnostic where the driver looks for them. */
void own_memory_report(void);

/* mmu.c */
bool mmu_bootstrap(u64 exit);
/*
 * Only before mmu_free_memory(). Each mapping lies right behind the last. Returns NULL and says why
 * if memory is short.
 */
void *mmu_map_device(pa_t start, u64 size, struct jailhouse_diag *why);
/* Ends the growth of the EL2 tables, and returns what is left of hypervisor_memory. */
void *mmu_free_memory(u64 *pages);
/* For the config's addresses. It survives a wrong one. */
bool mmu_try_read(u64 address, u32 *value);
bool mmu_fix_window(void);
/* NULL unless the page has an entry to itself. */
u64 *mmu_stage2_entry(const struct cell *cell, gpa_t page);
/* The low 19 bits of VTCR_EL2, which an SMMU takes too. */
u64 mmu_stage2_format(u32 address_bits);
void mmu_load_stage2(const struct cell *cell);

/* smmu.c. For an entry of iommu_units. */
bool smmu_setup(struct platform *platform, u32 item, struct jailhouse_diag *why);

/* tlb.c */
/* A trapped TLBI. Returns false if the guest has to try again. */
bool tlb_emulate(struct cpu *self, u64 esr, u64 operand);
void tlb_catch_up(struct cpu *self);

/* reset.c and scrub.S */
bool cpu_has_pmu(void);
void cpu_reset_pmu(void);
void cpu_save_native(struct cpu *self);
void cpu_restore_native(const struct cpu *self);
void cpu_set_traps(const struct cpu *self);
void cpu_discard_serror(void);
void scrub_fp(void);
void scrub_sve(void);
void scrub_debug(u32 breakpoints, u32 watchpoints);
void scrub_lrs(u32 count);

/* smccc.c and smc.S */
#define SMC64	      0x40000000U
#define SMC_REGISTERS 18

/* Exchanges x0 to x17 with the board's firmware. */
void smc_exchange(u64 x[SMC_REGISTERS]);
extern const u32 smc_exchange_call[], smc_exchange_undefined[];
void smccc_call(struct cpu *self, u64 esr);
void smccc_reset(void);

/* aarch32.c */
#ifdef CONFIG_NO_AARCH32
#define HAS_AARCH32 false
#else
#define HAS_AARCH32 true
#endif

/* Whether the calling CPU has it at EL1. */
bool aarch32_exists(void);
/* The last step of a reset, for a guest in either state. */
void aarch32_reset(const struct cpu *self, gpa_t entry);
void aarch32_inject_undefined(struct cpu *self);

/* Called from assembly. */
void aarch32_trap(struct cpu *self);
long arm64_setup(void);
void arm64_join(struct cpu *self, u64 native_vbar, u64 native_sctlr);
void arm64_blocked_wfi(u64 esr);
void arm64_park(struct cpu *self);
void arm64_bad_hvc(struct cpu *self);
void arm64_trap(struct cpu *self, u64 esr);
void arm64_firmware_exception(void);

static inline struct cpu *cpu_by_mpidr(const struct cell *cell, u64 mpidr)
{
	for_each_cpu(cpu, cell)
		if (cpu->arch.mpidr == mpidr)
			return cpu;
	return NULL;
}

/* Moves the guest's PC, in bytes. */
static inline void guest_advance(long by)
{
	write_sysreg(elr_el2, read_sysreg(elr_el2) + by);
}

#endif
