// SPDX-License-Identifier: BSD-2-Clause
/* printk(), to a UART, to the hypervisor's log, or to both. */
#include "internal.h"

static const struct uart_driver *const drivers[] = { &uart_8250, &uart_pl011 };

static const struct uart_driver *driver;
static struct uart uart;
static bool use_hypercall;

/* The cpu_id() of the CPU that is printing, plus one; or zero. */
static unsigned long printer;

static const struct uart_driver *choose_driver(u16 type)
{
	char buffer[16];
	const char *name = cmdline_parse_str("con-type", buffer, sizeof(buffer), NULL);

	for (unsigned int i = 0; i < ARRAY_SIZE(drivers); i++)
		if (name ? !strcmp(name, drivers[i]->name) : type == drivers[i]->type)
			return drivers[i];
	return NULL;
}

static void open_clock_gate(const struct jailhouse_console *console)
{
	void *reg = (void *)(unsigned long)cmdline_parse_int("con-clock-reg", console->clock_reg);
	u32 gate = 1U << (cmdline_parse_int("con-gate-nr", console->gate_nr) & 31);

	if (!reg)
		return;
	map_range(reg, sizeof(u32), MAP_UNCACHED);
	if (cmdline_parse_bool("con-gate-inverted", CON_HAS_INVERTED_GATE(console->flags)))
		mmio_write32(reg, mmio_read32(reg) & ~gate);
	else
		mmio_write32(reg, mmio_read32(reg) | gate);
}

void console_init(void)
{
	const struct jailhouse_console *console = &comm_region->console;
	const struct uart_driver *chosen = choose_driver(console->type);
	u32 flags = comm_region->flags;

	if (flags & JAILHOUSE_COMM_FLAG_DBG_PUTC_PERMITTED)
		use_hypercall = cmdline_parse_bool("con-virtual",
						   flags & JAILHOUSE_COMM_FLAG_DBG_PUTC_ACTIVE);

	uart = (struct uart){
		.base = (void *)(unsigned long)cmdline_parse_int("con-base", console->address),
		.divider = cmdline_parse_int("con-divider", console->divider),
		.byte_registers =
			cmdline_parse_bool("con-regdist-1", CON_USES_REGDIST_1(console->flags)),
	};
	if (!chosen || !uart.base)
		return;

	open_clock_gate(console);
	map_range(uart.base, PAGE_SIZE, MAP_UNCACHED);
	if (uart.divider)
		chosen->init(&uart);
	driver = chosen;
}

static void uart_put(char c)
{
	while (driver->is_busy(&uart))
		cpu_relax();
	driver->write(&uart, c);
}

static void console_put(char c, void *context)
{
	(void)context;

	if (driver) {
		if (c == '\n')
			uart_put('\r');
		uart_put(c);
	}
	if (use_hypercall)
		jailhouse_call_arg1(JAILHOUSE_HC_DEBUG_CONSOLE_PUTC, (u8)c);
}

/*
 * A line takes milliseconds on a UART, too long to mask interrupts for. So a handler may find that
 * its own CPU has the console. It then prints in mid-line, and this returns false.
 */
static bool console_claim(void)
{
	unsigned long me = cpu_id() + 1;

	for (;;) {
		unsigned long holder = 0;

		if (__atomic_compare_exchange_n(&printer, &holder, me, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return true;
		if (holder == me)
			return false;
		cpu_relax();
	}
}

void vprintk(const char *fmt, va_list args)
{
	bool claimed = console_claim();

	format_to_sink(console_put, NULL, fmt, args);
	if (claimed)
		__atomic_store_n(&printer, 0, __ATOMIC_RELEASE);
}

void printk(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vprintk(fmt, args);
	va_end(args);
}
