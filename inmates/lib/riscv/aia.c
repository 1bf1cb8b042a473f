// SPDX-License-Identifier: BSD-2-Clause
/* The APLIC and the IMSIC. A source's number is also its identity. */
#include "port.h"

#define DOMAINCFG   0x0000
#define SETIENUM    0x1edc
#define CLRIENUM    0x1fdc
#define SETIPNUM_LE 0x2000
#define TARGETS	    0x3000

#define DOMAIN_SENDS 0x104
#define RISING_EDGE  4
#define HIGH_LEVEL   6
#define INDEX_SHIFT  18

#define EIDELIVERY  0x70
#define EITHRESHOLD 0x72
#define EIP	    0x80
#define EIE	    0xc0

#define MOST_IDS 2048

static bool is_level[MOST_IDS];

static void set(unsigned int reg, u32 value)
{
	mmio_write32((u8 *)comm_region->riscv.irqchip_base + reg, value);
}

/* Has sireg stand for the word with that identity, and returns its bit. */
static unsigned long select(unsigned int array, unsigned int irq)
{
	csr_write(SISELECT, array + irq / 64 * 2);
	return 1UL << irq % 64;
}

void irq_set_edge_triggered(unsigned int irq, bool edge)
{
	if (irq <= comm_region->riscv.num_sources)
		is_level[irq] = !edge;
}

static void init(void)
{
	set(DOMAINCFG, DOMAIN_SENDS);
	csr_write(SISELECT, EITHRESHOLD);
	csr_write(SIREG, 0);
	csr_write(SISELECT, EIDELIVERY);
	csr_write(SIREG, true);
}

static void enable(unsigned int irq, unsigned int priority)
{
	(void)priority;
	csr_set(SIREG, select(EIE, irq));
	if (irq > comm_region->riscv.num_sources)
		return;
	set(irq * 4, is_level[irq] ? HIGH_LEVEL : RISING_EDGE);
	set(TARGETS + irq * 4, this_hart()->index << INDEX_SHIFT | irq);
	set(SETIENUM, irq);
	if (is_level[irq])
		set(SETIPNUM_LE, irq);
}

static void disable(unsigned int irq)
{
	csr_clear(SIREG, select(EIE, irq));
	if (irq <= comm_region->riscv.num_sources)
		set(CLRIENUM, irq);
}

static unsigned int claim(void)
{
	unsigned int irq = csr_write(STOPEI, 0) >> 16;

	synchronization_barrier();
	return irq;
}

/* The APLIC sends a level again only when asked to, and if it is still up. */
static void complete(unsigned int irq)
{
	if (is_level[irq])
		set(SETIPNUM_LE, irq);
}

static bool is_pending(unsigned int irq)
{
	unsigned long bit = select(EIP, irq);

	return csr_read(SIREG) & bit;
}

static bool take(unsigned int irq)
{
	unsigned long bit = select(EIP, irq);

	return csr_clear(SIREG, bit) & bit;
}

const struct controller aia = { init, enable, disable, claim, complete, is_pending, take };
