// SPDX-License-Identifier: GPL-2.0-only
/*
 * The SBI's debug console. Root's is the board's. Another cell's is its log, and what root types
 * for its emulated UART.
 */
#include "devices/uart.h"
#include "sbi.h"

enum {
	CONSOLE_WRITE,
	CONSOLE_READ,
	CONSOLE_WRITE_BYTE
};

/* In one call. The rest is for the next, and meanwhile the guest takes its interrupts. */
#define MOST_BYTES 32

void sbi_console_write(struct cell *cell, const u8 *bytes, u64 size)
{
	if (!cell_may_putc(cell))
		return log_keep(cell, (const char *)bytes, size);
	for (u64 i = 0; i < size; i++)
		log_putc(cell, bytes[i]);
}

u64 sbi_console_read(struct cell *cell, u8 *bytes, u64 size)
{
	struct uart *uart = cell->uart;
	u64 count = 0;

	if (!uart)
		return 0;
	lock_take(&uart->lock);
	while (count < size && uart_waiting(uart))
		bytes[count++] = uart_pop(uart);
	lock_give(&uart->lock);
	return count;
}

/* The board's firmware ignores the cell's rights, so it sees only a buffer of the hypervisor's. */
static struct sbi_result transfer(struct cell *cell, u64 function, u8 *bytes, u64 size)
{
	if (cell_is_root(cell))
		return BOARD_CALL(SBI_DBCN, function, size, (u64)bytes);
	if (function == CONSOLE_READ)
		return SBI_VALUE(sbi_console_read(cell, bytes, size));
	sbi_console_write(cell, bytes, size);
	return SBI_VALUE(size);
}

struct sbi_result sbi_console(struct cpu *self, u64 function, const u64 *args)
{
	u8 bytes[MOST_BYTES] = { args[0] };
	u64 size = MIN(args[0], sizeof(bytes));

	if (function == CONSOLE_WRITE_BYTE)
		return cell_is_root(self->cell)
			       ? BOARD_CALL(SBI_DBCN, function, bytes[0])
			       : SBI_ERROR(transfer(self->cell, CONSOLE_WRITE, bytes, 1).error);
	if (function > CONSOLE_WRITE_BYTE)
		return SBI_ERROR(SBI_NOT_SUPPORTED);
	if (args[2] || !guest_copy(GPA(args[1]), bytes, size, false))
		return SBI_ERROR(SBI_INVALID_PARAM);

	struct sbi_result result = transfer(self->cell, function, bytes, size);

	if (function == CONSOLE_READ && !result.error &&
	    !guest_copy(GPA(args[1]), bytes, MIN(result.value, size), true))
		return SBI_ERROR(SBI_INVALID_PARAM);
	return result;
}
