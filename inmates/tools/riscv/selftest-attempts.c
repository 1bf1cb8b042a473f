// SPDX-License-Identifier: BSD-2-Clause
/*
 * What selftest-isolation.c tries with interrupts and the SBI.
 *
 *   try=irq at=SOURCE               enables it, and at an APLIC raises it
 *   try=ipi count=N                 to all harts
 *   try=message at=ADDRESS count=N  to that interrupt file
 *   try=cpu at=HART                 asks for its state, and starts it
 */
#include <sbi.h>

#include "../selftest-isolation.h"

#define SETIPNUM_LE 0x2000

/* Linux takes it for a call to look for deferred work. */
#define HARMLESS_ID 1

static volatile bool delivered;

static void note_delivery(unsigned int irq)
{
	delivered |= irq == at;
}

/* Its priority at a PLIC, and its mode at an APLIC, are in the same place. */
static long try_irq(void)
{
	u8 *chip = (u8 *)comm_region->riscv.irqchip_base;

	irq_init(note_delivery);
	irq_enable(at);
	if (comm_region->riscv.num_ids)
		mmio_write32(chip + SETIPNUM_LE, at);
	return wait_until(delivered, 20000) + !!mmio_read32(chip + 4 * at);
}

/* With a pause after each, or they would merge into one. */
static long try_ipi(void)
{
	for (unsigned long n = 0; n < count; n++) {
		sbi_call(SBI_IPI, 0, 0, -1, 0);
		delay_us(200);
	}
	return 0;
}

static long try_message(void)
{
	for (unsigned long n = 0; n < count; n++)
		mmio_write32((void *)at, HARMLESS_ID);
	return 0;
}

static long try_cpu(void)
{
	long state = sbi_hart_status(at);

	return state == SBI_INVALID_PARAM
		       ? sbi_call(SBI_HSM, SBI_HART_START, at, (unsigned long)stop, 0).error
		       : state;
}

const struct attempt port_attempts[] = {
	{ "irq", try_irq }, { "ipi", try_ipi }, { "message", try_message },
	{ "cpu", try_cpu }, { NULL, NULL },
};
