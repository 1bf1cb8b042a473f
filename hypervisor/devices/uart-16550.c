// SPDX-License-Identifier: GPL-2.0-only
/* A 16550A (PC16550D), whose interrupt is an edge, as on a PC. Its modem is always ready. */
#include "devices/uart.h"

enum {
	DATA,
	IER,
	IIR, /* FCR when written */
	LCR,
	MCR,
	LSR,
	MSR,
	SCR,
	/* These have no port of their own. */
	DLL,
	DLM,
	FCR,
	SENT /* the transmitter has run empty, and IIR has not said so yet */
};

#define IER_RX	 BIT(0)
#define IER_TX	 BIT(1)
#define IER_BITS 0x0f

#define IIR_NONE  0x01
#define IIR_TX	  0x02
#define IIR_RX	  0x04
#define IIR_FIFOS 0xc0

#define FCR_ENABLE   BIT(0)
#define FCR_CLEAR_RX BIT(1)

#define LCR_DLAB BIT(7)

#define MCR_LOOP BIT(4)
#define MCR_BITS 0x1f

#define LSR_DATA_READY 0x01
#define LSR_TX_EMPTY   0x60

#define MSR_READY 0xb0 /* CTS, DSR and DCD */

/* Drivers send to themselves to measure it. */
#define CHIP_FIFO_SIZE 16

_Static_assert(SENT < UART_REGISTERS, "the registers fit");

static u8 cause(const struct uart *uart)
{
	const u16 *reg = uart->registers;

	if ((reg[IER] & IER_RX) && uart_waiting(uart))
		return IIR_RX;
	return (reg[IER] & IER_TX) && reg[SENT] ? IIR_TX : IIR_NONE;
}

static void settle(struct uart *uart)
{
	bool line = cause(uart) != IIR_NONE;

	if (uart->irq && line && !uart->line)
		arch_irq_raise(uart->irq);
	else if (uart->irq && !line && uart->line)
		arch_irq_lower(uart->irq);
	uart->line = line;
}

/* DTR, RTS, OUT1 and OUT2 come back as DSR, CTS, RI and DCD. */
static u8 looped_back(u8 mcr)
{
	return (mcr & 1) << 5 | (mcr & 2) << 3 | (mcr & 0xc) << 4;
}

static u8 read_register(struct uart *uart, u32 index)
{
	u16 *reg = uart->registers;
	u8 pending = cause(uart);

	switch (index) {
	case DATA:
		return uart_pop(uart);
	case IIR:
		if (pending == IIR_TX)
			reg[SENT] = false;
		return pending | (reg[FCR] & FCR_ENABLE ? IIR_FIFOS : 0);
	case LSR:
		return LSR_TX_EMPTY | (uart_waiting(uart) ? LSR_DATA_READY : 0);
	case MSR:
		return reg[MCR] & MCR_LOOP ? looped_back(reg[MCR]) : MSR_READY;
	default:
		return reg[index];
	}
}

static void send(struct cell *cell, u8 byte)
{
	struct uart *uart = cell->uart;

	/* The transmitter is full for a moment, which makes for a new edge. */
	uart->registers[SENT] = false;
	settle(uart);
	if (!(uart->registers[MCR] & MCR_LOOP))
		log_keep(cell, (const char[]){ byte }, 1);
	else if (uart_waiting(uart) < CHIP_FIFO_SIZE)
		uart_push(uart, byte);
	uart->registers[SENT] = true;
}

static void write_register(struct cell *cell, u32 index, u8 value)
{
	struct uart *uart = cell->uart;
	u16 *reg = uart->registers;

	switch (index) {
	case DATA:
		send(cell, value);
		break;
	case IER:
		if (value & ~reg[IER] & IER_TX)
			reg[SENT] = true;
		reg[IER] = value & IER_BITS;
		break;
	case IIR:
		if ((value & FCR_ENABLE) && (value & FCR_CLEAR_RX))
			uart->taken = uart->received;
		reg[FCR] = value;
		break;
	case MCR:
		reg[MCR] = value & MCR_BITS;
		break;
	default:
		reg[index] = value;
	}
}

static int uart_access(struct cpu *self, struct mmio *access, u64 offset)
{
	struct uart *uart = access->context;
	u32 index = offset;

	if (access->size != 1)
		return JAILHOUSE_FAULT_WIDTH;
	if (offset >= UART_PORTS) /* the rest of its page */
		return MMIO_DONE;

	lock_take(&uart->lock);
	if (index <= IER && (uart->registers[LCR] & LCR_DLAB))
		index += DLL;
	if (access->is_write)
		write_register(self->cell, index, access->value);
	else
		access->value = read_register(uart, index);
	settle(uart);
	lock_give(&uart->lock);
	return MMIO_DONE;
}

static void after_reset(struct uart *uart)
{
	/* Early consoles derive their baud rate from it. */
	uart->registers[DLL] = 1;
	settle(uart);
}

/* An edge is lost while its pin is masked, so more input makes another. */
static void after_input(struct uart *uart)
{
	if (cause(uart) == IIR_RX)
		uart->line = false;
	settle(uart);
}

const struct uart_model uart_16550_model = { uart_access, after_reset, after_input };
