// SPDX-License-Identifier: BSD-2-Clause
/*
 * Line settings. Each type first gets time to send what it holds. The baud rate is the UART's clock
 * over 16 times the divider, or over 32 times on the SCIF and HSCIF.
 */
#include "uart.h"

/* Bounded, because a UART that is off with bytes in its FIFO stays busy for good. */
#define DRAIN_US 100000

/* The largest FIFO that a DesignWare 8250 can have. */
#define MOST_UNREAD 2048

static u32 get(const struct uart *uart, unsigned int reg)
{
	return io_read(uart->regs + reg, uart->layout->size);
}

static void set(const struct uart *uart, unsigned int reg, u32 value)
{
	io_write(uart->regs + reg, uart->layout->size, value);
}

static void drain(const struct uart *uart, unsigned int reg, u32 done, u32 busy)
{
	wait_until((get(uart, reg) & (done | busy)) == done, DRAIN_US);
}

/* Its registers are counted in steps of their size. */
static void init_8250(const struct uart *uart)
{
	enum {
		RBR = 0,
		DLL = 0,
		DLM = 1,
		LCR = 3,
		LSR = 5,
		MDR1 = 8
	};
	enum {
		LCR_8N1 = 0x03,
		LCR_DLAB = 0x80,
		LSR_DR = 0x01,
		LSR_TEMT = 0x40,
		MDR1_16X = 0,
		MDR1_OFF = 7
	};
	unsigned int step = uart->layout->size;
	bool has_mode = CON_HAS_MDR_QUIRK(uart->flags);

	if (uart->divider) {
		drain(uart, LSR * step, LSR_TEMT, 0);
		/* DesignWare's ignores writes to LCR while input waits. */
		for (int left = MOST_UNREAD; left && (get(uart, LSR * step) & LSR_DR); left--)
			get(uart, RBR * step);
		/* TI's takes a divider only while it is off. */
		if (has_mode)
			set(uart, MDR1 * step, MDR1_OFF);
		set(uart, LCR * step, LCR_DLAB);
		set(uart, DLL * step, uart->divider & 0xff);
		set(uart, DLM * step, uart->divider >> 8 & 0xff);
		set(uart, LCR * step, LCR_8N1);
	}
	if (has_mode && (get(uart, MDR1 * step) & MDR1_OFF) == MDR1_OFF)
		set(uart, MDR1 * step, MDR1_16X);
}

static void init_pl011(const struct uart *uart)
{
	enum {
		FR = 0x18,
		IBRD = 0x24,
		FBRD = 0x28,
		LCR_H = 0x2c,
		CR = 0x30
	};
	enum {
		FR_BUSY = 0x08,
		FEN = 0x10,
		WLEN8 = 0x60,
		UARTEN = 0x001,
		TXE = 0x100,
		RXE = 0x200
	};

	drain(uart, FR, 0, FR_BUSY);
	set(uart, CR, 0);
	set(uart, IBRD, uart->divider);
	set(uart, FBRD, 0);
	set(uart, LCR_H, WLEN8 | FEN); /* also latches the divider */
	set(uart, CR, UARTEN | TXE | RXE);
}

static void init_xuartps(const struct uart *uart)
{
	enum {
		CR = 0x00,
		MR = 0x04,
		BRGR = 0x18,
		SR = 0x2c,
		BDIV = 0x34
	};
	enum {
		RESET_BOTH = 0x03,
		ENABLE_BOTH = 0x14,
		DISABLE_BOTH = 0x28,
		STOP_BREAK = 0x100
	};
	enum {
		MR_8N1 = 0x20,
		SR_TEMPTY = 0x008,
		SR_TACTIVE = 0x800
	};

	drain(uart, SR, SR_TEMPTY, SR_TACTIVE);
	set(uart, CR, STOP_BREAK | DISABLE_BOTH);
	set(uart, BRGR, uart->divider);
	set(uart, BDIV, 16 - 1);
	set(uart, MR, MR_8N1);
	set(uart, CR, STOP_BREAK | DISABLE_BOTH | RESET_BOTH);
	wait_until(!(get(uart, CR) & RESET_BOTH), DRAIN_US);
	set(uart, CR, STOP_BREAK | ENABLE_BOTH);
}

static void init_mvebu(const struct uart *uart)
{
	enum {
		CTRL = 0x08,
		STAT = 0x0c,
		BRDV = 0x10,
		OSAMP = 0x14
	};
	enum {
		TX_EMPTY = 0x0040,
		TX_FIFO_EMPTY = 0x2000,
		BRDV_BAUD = 0x3ff
	};

	drain(uart, STAT, TX_EMPTY | TX_FIFO_EMPTY, 0);
	set(uart, CTRL, 0);
	/* The other bits choose the clock, also for the SoC's second UART. */
	set(uart, BRDV, (get(uart, BRDV) & ~BRDV_BAUD) | (uart->divider & BRDV_BAUD));
	set(uart, OSAMP, 0); /* the default, 16 */
}

static void init_scif(const struct uart *uart)
{
	enum {
		SCSMR = 0x00,
		SCBRR = 0x04,
		SCSCR = 0x08,
		HSSRR = 0x40
	};
	enum {
		SCSCR_RE = 0x10,
		SCSCR_TE = 0x20,
		TEND = 0x40,
		ONE_BIT_US = 1000
	};

	drain(uart, uart->layout->status, TEND, 0);
	set(uart, SCSCR, 0); /* also chooses the internal clock */
	set(uart, SCSMR, 0);
	mmio_write8(uart->regs + SCBRR, uart->divider - 1);
	if (uart->type == JAILHOUSE_CON_TYPE_HSCIF)
		set(uart, HSSRR, 0); /* the default sampling rate */
	delay_us(ONE_BIT_US);
	set(uart, SCSCR, SCSCR_TE | SCSCR_RE);
}

static void init_imx(const struct uart *uart)
{
	enum {
		UCR2 = 0x84,
		UCR3 = 0x88,
		UFCR = 0x90,
		USR2 = 0x98,
		UBIR = 0xa4,
		UBMR = 0xa8
	};
	enum {
		SRST = 0x01,
		RXEN = 0x02,
		TXEN = 0x04,
		WS_8 = 0x20,
		IGNORE_RTS = 0x4000
	};
	enum {
		RXDMUXSEL = 0x04,
		RFDIV = 7 << 7,
		RFDIV_1 = 5 << 7,
		TXDC = 0x08
	};

	drain(uart, USR2, TXDC, 0);
	set(uart, UCR2, IGNORE_RTS | WS_8 | TXEN | RXEN | SRST);
	set(uart, UCR3, get(uart, UCR3) | RXDMUXSEL);
	set(uart, UFCR, (get(uart, UFCR) & ~RFDIV) | RFDIV_1);
	set(uart, UBIR, 0);
	set(uart, UBMR, uart->divider - 1); /* latches both */
}

static void init_lpuart(const struct uart *uart)
{
	enum {
		BAUD = 0x10,
		STAT = 0x14,
		CTRL = 0x18
	};
	enum {
		OSR_16 = (16 - 1) << 24,
		SBR = 0x1fff,
		TC = 1 << 22,
		RE = 1 << 18,
		TE = 1 << 19
	};

	drain(uart, STAT, TC, 0);
	set(uart, CTRL, 0);
	wait_until(!(get(uart, CTRL) & (TE | RE)), DRAIN_US);
	set(uart, BAUD, OSR_16 | (uart->divider & SBR));
	set(uart, CTRL, TE | RE);
}

void uart_init(const struct uart *uart)
{
	static void (*const inits[])(const struct uart *uart) = {
		[JAILHOUSE_CON_TYPE_8250] = init_8250,
		[JAILHOUSE_CON_TYPE_PL011] = init_pl011,
		[JAILHOUSE_CON_TYPE_XUARTPS] = init_xuartps,
		[JAILHOUSE_CON_TYPE_MVEBU] = init_mvebu,
		[JAILHOUSE_CON_TYPE_HSCIF] = init_scif,
		[JAILHOUSE_CON_TYPE_SCIF] = init_scif,
		[JAILHOUSE_CON_TYPE_SCIFA] = init_scif,
		[JAILHOUSE_CON_TYPE_IMX] = init_imx,
		[JAILHOUSE_CON_TYPE_IMX_LPUART] = init_lpuart,
	};

	if (uart->divider || uart->type == JAILHOUSE_CON_TYPE_8250)
		inits[uart->type](uart);
	uart_switch_on(uart->layout, uart->regs);
}
