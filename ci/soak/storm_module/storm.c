// SPDX-License-Identifier: GPL-2.0-only
/* What inmates/tests/arm64/storm.h does, for Linux on one CPU of a cell. It runs while it loads. */
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/irqdomain.h>
#include <linux/module.h>
#include <linux/of_irq.h>

#define UART_SPI  1
#define UART_IMSC 0x38
#define UART_TX	  0x20
#define NUM_EXITS 14

static unsigned long interrupts, address;
module_param(interrupts, ulong, 0);
module_param(address, ulong, 0);

static char report[256];
module_param_string(report, report, sizeof(report), 0444);

static void __iomem *uart;
static struct hrtimer timer;
static unsigned long timers, devices;
static DECLARE_COMPLETION(over);

/* CPU_GET_INFO. On this board a CPU's number is its affinity. */
static long exits(unsigned int counter)
{
	unsigned long cpu = read_cpuid_mpidr() & 0xff;
	register unsigned long x0 asm("x0") = 7, x1 asm("x1") = cpu, x2 asm("x2") = 1000 + counter;

	asm volatile("hvc #0x4a48" : "+r"(x0), "+r"(x1), "+r"(x2) : : "x3", "memory");
	return x0;
}

static enum hrtimer_restart on_timer(struct hrtimer *unused)
{
	timers++;
	writel(UART_TX, uart + UART_IMSC);
	return HRTIMER_NORESTART;
}

static irqreturn_t on_device(int irq, void *unused)
{
	writel(0, uart + UART_IMSC);
	if (++devices + timers < interrupts)
		hrtimer_start(&timer, 1, HRTIMER_MODE_REL_HARD);
	else
		complete(&over);
	return IRQ_HANDLED;
}

static void run(void)
{
	long counts[NUM_EXITS];
	int length;

	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	timer.function = on_timer;
	writel('\n', uart);

	for (int n = 0; n < NUM_EXITS; n++)
		counts[n] = exits(n);
	hrtimer_start(&timer, 1, HRTIMER_MODE_REL_HARD);
	wait_for_completion_state(&over, TASK_IDLE);
	for (int n = 0; n < NUM_EXITS; n++)
		counts[n] = exits(n) - counts[n];

	length = scnprintf(report, sizeof(report), "storm: %lu %lu", timers, devices);
	for (int n = 0; n < NUM_EXITS; n++)
		length += scnprintf(report + length, sizeof(report) - length, " %ld", counts[n]);
}

static int __init storm_init(void)
{
	struct of_phandle_args line = {
		.np = of_irq_find_parent(of_root),
		.args_count = 3,
		.args = { 0, UART_SPI, IRQ_TYPE_LEVEL_HIGH },
	};
	unsigned int irq = irq_create_of_mapping(&line);
	int err = -ENOMEM;

	uart = ioremap(address, PAGE_SIZE);
	if (uart)
		err = request_irq(irq, on_device, IRQF_NO_THREAD, "storm", NULL);
	if (!err) {
		run();
		free_irq(irq, NULL);
	}
	iounmap(uart);
	return err;
}

module_init(storm_init);

MODULE_DESCRIPTION("Takes interrupts for the tests, and counts the exits");
MODULE_LICENSE("GPL");
