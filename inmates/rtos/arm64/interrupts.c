// SPDX-License-Identifier: BSD-2-Clause
/* Nested interrupts on the GICv3, and the tick from the virtual timer. */
#include <gic.h>
#include "../internal.h"

#define NESTING_BEFORE_START 9999

extern volatile uint64_t ullCriticalNesting;

static struct {
	rtos_handler_t handler;
	void *argument;
} attached[GIC_FIRST_SPECIAL];

/* When the next tick is due: a count of the timer, and a fraction of configTICK_RATE_HZ. */
static u64 deadline, deadline_fraction;

/* Each deadline follows from the last, so ticks do not drift, and late ones are made up for. */
void rtos_tick_advance(void)
{
	deadline_fraction += timer_get_frequency();
	deadline += deadline_fraction / configTICK_RATE_HZ;
	deadline_fraction %= configTICK_RATE_HZ;
	timer_start_at(deadline);
}

void rtos_tick_start(void)
{
	deadline = timer_get_virtual_ticks();
	rtos_tick_advance();
	irq_set_priority(TIMER_IRQ, RTOS_PRIORITY_TICK << portPRIORITY_SHIFT);
	irq_enable(TIMER_IRQ);
}

void rtos_irq_attach(unsigned int irq, unsigned int priority, rtos_handler_t handler,
		     void *argument)
{
	if (irq >= ARRAY_SIZE(attached) || irq == TIMER_IRQ)
		panic("Interrupt %u is the tick's, or does not exist\n", irq);
	if (priority > RTOS_PRIORITY_TICK)
		panic("Interrupt %u cannot have priority %u; use 0 to %lu\n", irq, priority,
		      RTOS_PRIORITY_TICK);
	attached[irq].handler = handler;
	attached[irq].argument = argument;
	irq_set_priority(irq, priority << portPRIORITY_SHIFT);
	irq_enable(irq);
	if (!irq_is_enabled(irq))
		panic("Interrupt %u is not this cell's; add it to irqchips in its config\n", irq);
}

/* The port has acknowledged the interrupt, and ends it afterwards. */
void vApplicationIRQHandler(u32 irq)
{
	if (irq >= GIC_FIRST_SPECIAL)
		return;
	if (irq == TIMER_IRQ) {
		/* The line may still have been up when the previous tick ended. */
		if (read_sysreg(CNTV_CTL_EL0) & CNT_CTL_ISTATUS)
			FreeRTOS_Tick_Handler();
		return;
	}
	if (!attached[irq].handler)
		panic("Interrupt %u has no handler; give it one with rtos_irq_attach()\n", irq);

	/* The handler must not read its device ahead of the acknowledgement. */
	__asm__ volatile("dsb sy" : : : "memory");
	enable_irqs();
	attached[irq].handler(attached[irq].argument);
}

void rtos_interrupts_init(void)
{
	if (gic_is_v2())
		panic("This FreeRTOS port needs a GICv3, and the board has a GICv2\n");

	/*
	 * The port starts with a count that keeps interrupts masked until the scheduler runs. A
	 * cell that is restarted without being loaded again would find the last run's.
	 */
	ullCriticalNesting = NESTING_BEFORE_START;

	/* The kernel lets the most urgent interrupts in while the library's vectors are in place.
	 */
	irq_set_handler(vApplicationIRQHandler);
	gic_init();
	/* The port never deactivates. Where the cell has to, the hypervisor says so. */
	irq_set_split_eoi(false);
}
