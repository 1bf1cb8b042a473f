// SPDX-License-Identifier: GPL-2.0-only
#include "core/sync.h"
#include "drivers/io.h"
#include "drivers/uart.h"

#ifdef CONFIG_NO_OTHER_UARTS
#include "drivers/uart-layout.h"
#define uart_other_layout(type, flags) NULL
#else
#include "drivers/uart-others.h"
#endif

static const struct uart_layout *layout_of(const struct jailhouse_console *console)
{
	if (console->type == JAILHOUSE_CON_TYPE_PL011)
		return &uart_pl011;
	return uart_other_layout(console->type, console->flags);
}

bool uart_is_supported(const struct jailhouse_console *console)
{
	return layout_of(console);
}

bool uart_answers(const struct jailhouse_console *console)
{
	const struct uart_layout *uart = layout_of(console);
	u64 last = MAX(uart->status, uart->data); /* `on` lies below */

	if (page_offset(console->address) + last >= PAGE_SIZE || console->address % uart->size)
		return false;

	u8 *regs = arch_window_open(PA(console->address), true);

	io_read(regs + uart->status, uart->size);
	return arch_window_close();
}

static bool put(const struct uart_layout *uart, u8 *regs, char c)
{
	deadline_t deadline = deadline_in_ms(uart->patience_ms);

	while (!uart_try_put(uart, regs, c)) {
		if (deadline_passed(deadline))
			return false;
		arch_relax();
	}
	return true;
}

void uart_write(const struct jailhouse_console *console, const char *text, u64 size)
{
	const struct uart_layout *uart = layout_of(console);
	u8 *regs = arch_window_open(PA(console->address), true);

	uart_switch_on(uart, regs);
	for (u64 i = 0; i < size; i++)
		if (!put(uart, regs, text[i]))
			break;
	arch_window_close();
}
