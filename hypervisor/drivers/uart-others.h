/* SPDX-License-Identifier: BSD-2-Clause */
/* Every UART but the PL011. The comments name `data`, the flag, and what `on` changes. */
#ifndef DRIVERS_UART_OTHERS_H
#define DRIVERS_UART_OTHERS_H

#include "uart-layout.h"

/* Room comes when the FIFO has run empty, and Linux may have put 128 characters into it. */
#define UART_FIFO_MS 20

/* clang-format off */

/* THR; LSR.THRE */
static const struct uart_layout uart_8250_bytes = {
	0x00, 1, 0x05, 1, .room = 1 << 5, .patience_ms = UART_FIFO_MS,
};
static const struct uart_layout uart_8250_words = {
	0x00, 4, 0x14, 4, .room = 1 << 5, .patience_ms = UART_FIFO_MS,
};

/* Cadence's, in the Zynq: TX_RX_FIFO; Channel_sts.TFUL; Control.TXEN and TXDIS */
static const struct uart_layout uart_xuartps = {
	0x30, 4, 0x2c, 4, .full = 1 << 4, .patience_ms = UART_CHARACTER_MS,
	.on = { { 0x00, .set = 1 << 4, .clear = 1 << 5 } },
};

/* The Armada 3700's first: TSH; STAT.TX_FIFO_FUL */
static const struct uart_layout uart_mvebu = {
	0x04, 4, 0x0c, 4, .full = 1 << 11, .patience_ms = UART_CHARACTER_MS,
};

/* Renesas' SCIF and HSCIF: SCFTDR; SCFSR.TDFE, stale with TEND; SCSCR.TE */
static const struct uart_layout uart_scif = {
	0x0c, 1, 0x10, 2, .room = 1 << 5, .stale = 3 << 5, .patience_ms = UART_FIFO_MS,
	.on = { { 0x08, .set = 1 << 5 } },
};
static const struct uart_layout uart_scifa = {
	0x20, 1, 0x14, 2, .room = 1 << 5, .stale = 3 << 5, .patience_ms = UART_FIFO_MS,
	.on = { { 0x08, .set = 1 << 5 } },
};

/* UTXD; UTS.TXFULL; UCR1.UARTEN, and UCR2.TXEN with SRST, which resets the UART if written as 0 */
static const struct uart_layout uart_imx = {
	0x40, 4, 0xb4, 4, .full = 1 << 4, .patience_ms = UART_CHARACTER_MS,
	.on = { { 0x80, .set = 1 << 0 }, { 0x84, .set = 1 << 2 | 1 << 0 } },
};

/* The i.MX's, whose registers start with VERID: DATA; STAT.TDRE; CTRL.TE */
static const struct uart_layout uart_lpuart = {
	0x1c, 4, 0x14, 4, .room = 1 << 23, .patience_ms = UART_FIFO_MS,
	.on = { { 0x18, .set = 1 << 19 } },
};

/* clang-format on */

static inline const struct uart_layout *uart_other_layout(u16 type, u16 flags)
{
	switch (type) {
	case JAILHOUSE_CON_TYPE_8250:
		return CON_USES_REGDIST_1(flags) ? &uart_8250_bytes : &uart_8250_words;
	case JAILHOUSE_CON_TYPE_XUARTPS:
		return &uart_xuartps;
	case JAILHOUSE_CON_TYPE_MVEBU:
		return &uart_mvebu;
	case JAILHOUSE_CON_TYPE_HSCIF:
	case JAILHOUSE_CON_TYPE_SCIF:
		return &uart_scif;
	case JAILHOUSE_CON_TYPE_SCIFA:
		return &uart_scifa;
	case JAILHOUSE_CON_TYPE_IMX:
		return &uart_imx;
	case JAILHOUSE_CON_TYPE_IMX_LPUART:
		return &uart_lpuart;
	default:
		return NULL;
	}
}

#endif
