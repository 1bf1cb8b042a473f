// SPDX-License-Identifier: BSD-2-Clause
/* Arm's PL011. */
#include "internal.h"

#define UARTDR	  0x00
#define UARTFR	  0x18
#define UARTIBRD  0x24
#define UARTFBRD  0x28
#define UARTLCR_H 0x2c
#define UARTCR	  0x30

#define FR_BUSY	    0x008
#define FR_TXFF	    0x020
#define LCR_H_FEN   0x010
#define LCR_H_WLEN8 0x060
#define CR_UARTEN   0x001
#define CR_TXE	    0x100
#define CR_RXE	    0x200

#define DRAIN_US 100000

static void init(const struct uart *uart)
{
	/* A UART that is switched off with bytes in its FIFO stays busy for good. */
	wait_until(!(mmio_read32(uart->base + UARTFR) & FR_BUSY), DRAIN_US);
	mmio_write32(uart->base + UARTCR, 0);
	mmio_write32(uart->base + UARTIBRD, uart->divider);
	mmio_write32(uart->base + UARTFBRD, 0);
	/* This write also latches the divider. */
	mmio_write32(uart->base + UARTLCR_H, LCR_H_WLEN8 | LCR_H_FEN);
	mmio_write32(uart->base + UARTCR, CR_UARTEN | CR_TXE | CR_RXE);
}

static bool is_busy(const struct uart *uart)
{
	return mmio_read32(uart->base + UARTFR) & FR_TXFF;
}

static void write(const struct uart *uart, char c)
{
	mmio_write32(uart->base + UARTDR, (u8)c);
}

const struct uart_driver uart_pl011 = { "PL011", JAILHOUSE_CON_TYPE_PL011, init, is_busy, write };
