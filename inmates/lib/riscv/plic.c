// SPDX-License-Identifier: BSD-2-Clause
/* The PLIC. */
#include "port.h"

#define PENDING	     0x1000
#define ENABLES	     0x2000
#define ENABLES_SIZE 0x80
#define CONTEXTS     0x200000
#define THRESHOLD    0
#define CLAIM	     4

static u8 *base(void)
{
	return (u8 *)comm_region->riscv.irqchip_base;
}

static u8 *context(void)
{
	return base() + CONTEXTS + this_hart()->index * PAGE_SIZE;
}

static u8 *enables_of(unsigned int irq)
{
	return base() + ENABLES + this_hart()->index * ENABLES_SIZE + irq / 32 * 4;
}

static void init(void)
{
	mmio_write32(context() + THRESHOLD, 0);
}

static void enable(unsigned int irq, unsigned int priority)
{
	mmio_write32(enables_of(irq), mmio_read32(enables_of(irq)) | 1U << irq % 32);
	mmio_write32(base() + irq * 4, priority);
}

/* By its priority, since the completion of a source that is not enabled would be lost. */
static void disable(unsigned int irq)
{
	mmio_write32(base() + irq * 4, 0);
}

static unsigned int claim(void)
{
	return mmio_read32(context() + CLAIM);
}

static void complete(unsigned int irq)
{
	mmio_write32(context() + CLAIM, irq);
}

static bool is_pending(unsigned int irq)
{
	return mmio_read32(base() + PENDING + irq / 32 * 4) & 1U << irq % 32;
}

/* The claim may give another of the library's, but none of the program's. */
static bool take(unsigned int irq)
{
	if (!is_pending(irq))
		return false;
	complete(claim());
	return true;
}

const struct controller plic = { init, enable, disable, claim, complete, is_pending, take };
