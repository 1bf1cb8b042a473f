/* SPDX-License-Identifier: BSD-2-Clause */
/* The interrupts of the soak's cells. Each has a source; the ticker's is that of the UART. */
#ifndef SOAK_H
#define SOAK_H

#include <sbi.h>

#include "uart-line.h"

#define LINUX_RAM 0x80200000UL /* behind the comm region */
#define TICK_IRQ  TIMER_IRQ
#define IPI	  IPI_IRQ

static inline void send_ipi_to_self(void)
{
	irq_send_ipi(cpu_id());
}

/* What a handler gets for it. */
static inline unsigned int number_of(unsigned int source)
{
	return source;
}

/* The ticker */

static inline void listen_to_echoes(unsigned int source)
{
	irq_enable(source);
	irq_enable(IPI);
}

static inline void listen_to_timer(void)
{
	irq_enable(TICK_IRQ);
}

/* Without the AIA, QEMU serves the timer first, so late ticks come before their edges. */
static unsigned long edges_owed __attribute__((unused));

static inline void raise_edge(unsigned int source)
{
	(void)source;
	if (!edges_owed++)
		uart_set_line(true);
}

static inline bool take_edge(unsigned int source, unsigned int irq)
{
	if (irq != source)
		return false;
	uart_set_line(false);
	if (edges_owed && --edges_owed)
		uart_set_line(true);
	return true;
}

/* The lives */

/* A source's priority at a PLIC, and its mode at an APLIC, are in the same place. */
static inline bool is_busy(unsigned int source)
{
	return mmio_read32((u8 *)comm_region->riscv.irqchip_base + 4 * source) ||
	       irq_is_pending(source) || irq_is_pending(IPI) || csr_read(sip);
}

static inline void open_to_storm(unsigned int source)
{
	irq_enable(source);
	irq_enable(IPI);
}

static inline void leave_pending(unsigned int source)
{
	open_to_storm(source);
	send_ipi_to_self();
}

static inline void stir(unsigned int source)
{
	sbi_call(SBI_IPI, 0, 0, -1, 0);
	open_to_storm(source);
}

#endif
