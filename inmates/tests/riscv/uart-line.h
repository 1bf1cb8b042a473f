/* SPDX-License-Identifier: BSD-2-Clause */
/* The line of QEMU's UART, as a source of interrupts: it is up while that may say it is empty. */
#ifndef UART_LINE_H
#define UART_LINE_H

#include <inmate.h>

#define UART_SOURCE 10
#define UART_IER    ((void *)0x10000001)
#define IER_EMPTY   0x2

static inline void uart_set_line(bool is_up)
{
	mmio_write8(UART_IER, is_up ? IER_EMPTY : 0);
}

#endif
