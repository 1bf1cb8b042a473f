/* SPDX-License-Identifier: GPL-2.0-only */
/* The interrupt controllers: a PLIC, or the AIA's APLIC and IMSIC. */
#ifndef RISCV_IRQ_H
#define RISCV_IRQ_H

#include "drivers/io.h"
#include "sbi.h"

static inline bool has_aia(void)
{
	return !IS_MONITOR && boot_info.riscv.num_ids;
}

/* In the PLIC or the APLIC. */
static inline u32 *chip_register(u64 offset)
{
	return (u32 *)(hypervisor.platform.irqchips[0].start + offset);
}

static inline u32 chip_read(u64 offset)
{
	return io_read32(chip_register(offset));
}

static inline void chip_write(u64 offset, u32 value)
{
	io_write32(chip_register(offset), value);
}

static inline u32 bit_of(u32 irq)
{
	return 1U << irq % 32;
}

/* Of a bitmap of sources. */
static inline u32 num_source_words(void)
{
	return boot_info.riscv.num_sources / 32 + 1;
}

static inline bool owns_source(const struct cell *cell, u64 irq)
{
	return irq < MAX_IRQS && (cell->arch.sources[irq / 32] & bit_of(irq));
}

#define for_each_source(irq) for (u32 irq = 1; irq <= boot_info.riscv.num_sources; irq++)

/*
 * Both keep what root writes for a source that it does not have, so that the source returns as
 * Linux believes it to be. Until the first hart joins, they leave the hardware alone.
 */
struct irqchip {
	mmio_handler_t *access; /* of 32 bits */
	/* Each hart does these. The first to come does what concerns all, and the others wait. */
	void (*adopt)(void);
	void (*join)(struct cpu *self);
	void (*give_back)(void);
	void (*leave)(struct cpu *self);
	/* Masks a source and forgets what a cell other than root has set. */
	void (*quiet)(u32 irq);
	/* Sets the hardware as the cell has set the source, which it owns. */
	void (*apply)(const struct cell *cell, u32 irq);
};

extern const struct irqchip plic, aplic;

/* irq.c */

void irq_setup(struct platform *platform);
void irq_join(struct cpu *self);
void irq_leave(struct cpu *self);

/* plic.c */

void plic_cpu_setup(struct cpu *cpu);
void plic_raise(u32 irq);
void plic_lower(u32 irq);
/* Sets the calling hart's line for its guest. */
void plic_refresh(struct cpu *self);
void plic_clear_context(struct cpu *cpu);

/* aplic.c */

void aplic_setup(void);
void aplic_raise(u32 irq);
void aplic_lower(u32 irq);
/* Sends to the hart's file of HS-mode, behind all that the APLIC has sent to that hart before. */
void aplic_send(const struct cpu *cpu, u32 id);

/* imsic.c */

#define IMSIC_ID_BITS 11

void imsic_join(struct cpu *self);
void imsic_leave(struct cpu *self);
void imsic_reset(struct cpu *self);
/* For the files that a cell does not have mapped. */
mmio_handler_t imsic_access;
/* The cell's hart whose file it sees at that address, or NULL. */
const struct cpu *imsic_hart_at(const struct cell *cell, u64 address);

#endif
