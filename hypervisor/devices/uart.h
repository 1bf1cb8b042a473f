/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A UART whose wire is the cell's log, and what root types. It sends at once, so the transmit FIFO
 * is always empty. Line settings are kept, and have no effect.
 */
#ifndef DEVICES_UART_H
#define DEVICES_UART_H

#include "core/hypervisor.h"

#define UART_FIFO_SIZE 1024
#define UART_REGISTERS 19

struct uart {
	struct lock lock;
	u32 irq; /* 0 if it has none */
	bool line;
	u16 registers[UART_REGISTERS]; /* the model's; all 0 before its reset */
	u32 received;
	u32 taken;
	u8 fifo[UART_FIFO_SIZE];
};

struct uart_model {
	/* Its context is the struct uart. */
	mmio_handler_t *access;
	/* These two are called under the lock. */
	void (*after_reset)(struct uart *uart);
	void (*after_input)(struct uart *uart);
};

/* The port's Makefile says so if its machines have the 16550 in memory. */
#ifdef CONFIG_NO_PL011
#define HAS_PL011 false
#else
#define HAS_PL011 true
#endif

/* A port leaves out the one that its machines do not use. */
extern const struct uart_model pl011_model __attribute__((weak));
extern const struct uart_model uart_16550_model __attribute__((weak));

static inline u32 uart_waiting(const struct uart *uart)
{
	return uart->received - uart->taken;
}

static inline void uart_push(struct uart *uart, u8 byte)
{
	uart->fifo[uart->received++ % UART_FIFO_SIZE] = byte;
}

static inline u8 uart_pop(struct uart *uart)
{
	return uart_waiting(uart) ? uart->fifo[uart->taken++ % UART_FIFO_SIZE] : 0;
}

#endif
