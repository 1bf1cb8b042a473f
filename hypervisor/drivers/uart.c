// SPDX-License-Identifier: GPL-2.0-only
#include "core/sync.h"
#include "drivers/io.h"
#include "drivers/uart.h"

#define PL011_DR      0x00
#define PL011_FR      0x18
#define PL011_FR_TXFF BIT(5)

/* A character takes about 1 ms at 9600 baud. */
#define CHARACTER_TIMEOUT_MS 2

bool uart_is_supported(const struct jailhouse_console *console)
{
	return console->type == JAILHOUSE_CON_TYPE_PL011;
}

bool uart_answers(const struct jailhouse_console *console)
{
	if (page_offset(console->address) + PL011_FR >= PAGE_SIZE || console->address % 4)
		return false;

	u8 *regs = arch_window_open(PA(console->address), true);

	io_read32(regs + PL011_FR);
	return arch_window_close();
}

static bool put(u8 *regs, char c)
{
	deadline_t deadline = deadline_in_ms(CHARACTER_TIMEOUT_MS);

	while (io_read32(regs + PL011_FR) & PL011_FR_TXFF) {
		if (deadline_passed(deadline))
			return false;
		arch_relax();
	}
	io_write32(regs + PL011_DR, (u8)c);
	return true;
}

void uart_write(const struct jailhouse_console *console, const char *text, u64 size)
{
	u8 *regs = arch_window_open(PA(console->address), true);

	for (u64 i = 0; i < size; i++)
		if (!put(regs, text[i]))
			break;
	arch_window_close();
}
