/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a UART takes a byte. The firmware and the inmate library share this; each defines io_read()
 * and io_write() before it includes this file.
 */
#ifndef DRIVERS_UART_LAYOUT_H
#define DRIVERS_UART_LAYOUT_H

#include <jailhouse/console.h>

struct uart_layout {
	u8 data, data_size;
	u8 status, size; /* the size of all registers but `data` */
	u32 full, room;	 /* one flag in `status`, which says either */
	u16 stale;	 /* flags in `status` that stay set until they are written as 0 */
	u8 patience_ms;	 /* how long a working UART may have no room */
	struct {
		u8 reg;
		u32 set, clear;
	} on[2]; /* what switches the transmitter on */
};

/* Room comes with the next character, which takes about 1 ms at 9600 baud. */
#define UART_CHARACTER_MS 2

/* UARTDR; UARTFR.TXFF. Linux leaves it on when it closes the port. */
static const struct uart_layout uart_pl011 = {
	0x00, 4, 0x18, 4, .full = 1 << 5, .patience_ms = UART_CHARACTER_MS,
};

/* Writes only if it is off: Linux may be using the same registers. */
static inline void uart_switch_on(const struct uart_layout *uart, u8 *regs)
{
	for (unsigned int i = 0; i < 2 && uart->on[i].set; i++) {
		u32 old = io_read(regs + uart->on[i].reg, uart->size);
		u32 value = (old | uart->on[i].set) & ~uart->on[i].clear;

		if (value != old)
			io_write(regs + uart->on[i].reg, uart->size, value);
	}
}

static inline bool uart_try_put(const struct uart_layout *uart, u8 *regs, char c)
{
	u8 *status = regs + uart->status;

	if ((io_read(status, uart->size) & (uart->full | uart->room)) != uart->room)
		return false;
	io_write(regs + uart->data, uart->data_size, (u8)c);
	if (uart->stale)
		io_write(status, uart->size, io_read(status, uart->size) & ~uart->stale);
	return true;
}

#endif
