// SPDX-License-Identifier: BSD-2-Clause
/* Interrupts: the timer's, other harts', and those of either kind of controller. */
#include <sbi.h>

#include "port.h"

#define CAUSE_SOFTWARE 1
#define CAUSE_TIMER    5

extern char stamping_vector[];

bool (*irq_filter)(unsigned int irq);
static irq_handler_t program_handler;

/* With the AIA, an IPI is the last identity, which needs no call of the SBI. */
static unsigned int ipi_id(void)
{
	return comm_region->riscv.num_ids;
}

void irq_init_hart(void)
{
	if (this_cpu()->has_controller)
		return;
	this_cpu()->has_controller = true;
	controller()->init();
	timer_apply();
	csr_set(sie, SIE_TIMER | SIE_EXTERNAL);
}

void irq_init(irq_handler_t handler)
{
	__atomic_store_n(&program_handler, handler, __ATOMIC_RELEASE);
	irq_init_hart();
	enable_irqs();
}

static void set_enabled(unsigned int irq, bool is_enabled)
{
	unsigned long flags = irqs_save();

	if (irq == TIMER_IRQ) {
		this_cpu()->has_timer_irq = is_enabled;
		timer_apply();
	} else if (irq == IPI_IRQ) {
		is_enabled ? csr_set(sie, SIE_SOFTWARE) : csr_clear(sie, SIE_SOFTWARE);
		if (has_aia())
			is_enabled ? aia.enable(ipi_id(), 0) : aia.disable(ipi_id());
	} else if (!irq || (has_aia() ? irq >= ipi_id() : irq > comm_region->riscv.num_sources)) {
		panic("There is no interrupt %u\n", irq);
	} else {
		is_enabled ? controller()->enable(irq, PRIORITY_OF_PROGRAM)
			   : controller()->disable(irq);
	}
	irqs_restore(flags);
}

void irq_enable(unsigned int irq)
{
	set_enabled(irq, true);
}

void irq_disable(unsigned int irq)
{
	set_enabled(irq, false);
}

bool irq_is_pending(unsigned int irq)
{
	unsigned long flags = irqs_save();
	bool is_pending;

	if (irq == TIMER_IRQ)
		is_pending = timer_get_ticks() >= this_cpu()->deadline;
	else if (irq == IPI_IRQ)
		is_pending =
			(csr_read(sip) & SIE_SOFTWARE) || (has_aia() && aia.is_pending(ipi_id()));
	else
		is_pending = controller()->is_pending(irq);
	irqs_restore(flags);
	return is_pending;
}

void irq_send_ipi(unsigned long id)
{
	const struct jailhouse_comm_hart *hart = has_aia() ? find_hart(id) : NULL;

	if (hart)
		return mmio_write32(file_of(hart), ipi_id());
	memory_barrier();
	sbi_call(SBI_IPI, 0, 1, id, 0);
}

void irq_stamp_entries(void)
{
	csr_write(stvec, stamping_vector);
}

static void handle(unsigned int irq)
{
	irq_handler_t handler = __atomic_load_n(&program_handler, __ATOMIC_ACQUIRE);

	if (!handler)
		panic("Interrupt %u on hart %lu has no handler\n", irq, cpu_id());
	this_cpu()->handlers_running++;
	handler(irq);
	/* Or a stream of interrupts would pile frames on top of this one. */
	disable_irqs();
	this_cpu()->handlers_running--;
}

void irq_dispatch(unsigned long cause)
{
	unsigned int irq;

	if ((u8)cause == CAUSE_TIMER) {
		/* The line may take a moment to fall. */
		if (this_cpu()->has_timer_irq && timer_get_ticks() >= this_cpu()->deadline)
			handle(TIMER_IRQ);
	} else if ((u8)cause == CAUSE_SOFTWARE) {
		csr_clear(sip, SIE_SOFTWARE);
		synchronization_barrier();
		handle(IPI_IRQ);
	} else if ((irq = controller()->claim())) {
		if (!irq_filter || !irq_filter(irq))
			handle(irq == ipi_id() ? IPI_IRQ : irq);
		controller()->complete(irq);
	}
}
