// SPDX-License-Identifier: BSD-2-Clause
/* The 8250 and its descendants, memory-mapped. */
#include "internal.h"

#define UART_THR 0
#define UART_DLL 0
#define UART_DLM 1
#define UART_LCR 3
#define UART_LSR 5

#define LCR_8N1	 0x03
#define LCR_DLAB 0x80
#define LSR_THRE 0x20

static u32 read_register(const struct uart *uart, unsigned int index)
{
	return uart->byte_registers ? mmio_read8(uart->base + index)
				    : mmio_read32(uart->base + 4 * index);
}

static void write_register(const struct uart *uart, unsigned int index, u8 value)
{
	if (uart->byte_registers)
		mmio_write8(uart->base + index, value);
	else
		mmio_write32(uart->base + 4 * index, value);
}

static void init(const struct uart *uart)
{
	write_register(uart, UART_LCR, LCR_DLAB);
	write_register(uart, UART_DLL, uart->divider);
	write_register(uart, UART_DLM, uart->divider >> 8);
	write_register(uart, UART_LCR, LCR_8N1);
}

static bool is_busy(const struct uart *uart)
{
	return !(read_register(uart, UART_LSR) & LSR_THRE);
}

static void write(const struct uart *uart, char c)
{
	write_register(uart, UART_THR, c);
}

const struct uart_driver uart_8250 = { "8250", JAILHOUSE_CON_TYPE_8250, init, is_busy, write };
