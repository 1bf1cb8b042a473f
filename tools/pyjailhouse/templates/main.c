/* Counts timer interrupts. Try: jailhouse cell run @NAME@.elf -c period-ms=250 */
#include <inmate.h>

static u64 period;
static unsigned int ticks;

static void handle(unsigned int irq)
{
	if (irq != TIMER_IRQ)
		return;
	timer_start(period);
	printk("@NAME@: tick %u\n", ++ticks);
}

/* When this returns, the CPU sleeps between interrupts. */
void inmate_main(void)
{
	period = timer_get_frequency() * cmdline_parse_int("period-ms", 1000) / 1000;
	printk("Hello from @NAME@!\n");

	irq_init(handle);
	irq_enable(TIMER_IRQ);
	timer_start(period);
}
