// SPDX-License-Identifier: BSD-2-Clause
/*
 * What selftest-isolation.c tries with interrupts and the SBI.
 *
 *   try=irq at=SOURCE     enables it, and says whether that shows
 *   try=ipi count=N       sends to all harts, in each way that there is
 *   try=cpu at=HART       asks for its state, and starts it
 */
#include <sbi.h>

#include "../selftest-isolation.h"

/* Its priority at a PLIC, and its mode at an APLIC, are in the same place. */
static long try_irq(void)
{
	irq_enable(at);
	return mmio_read32((u8 *)comm_region->riscv.irqchip_base + 4 * at);
}

/* With a pause after each, or they would merge into one. Linux's IPIs have identity 1. */
static long try_ipi(void)
{
	for (unsigned long n = 0; n < count; n++) {
		sbi_call(SBI_IPI, 0, 0, -1, 0);
		if (comm_region->riscv.num_ids)
			mmio_write32((void *)comm_region->riscv.imsic_base, 1);
		delay_us(200);
	}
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
	{ "irq", try_irq },
	{ "ipi", try_ipi },
	{ "cpu", try_cpu },
	{ NULL, NULL },
};
