/* SPDX-License-Identifier: BSD-2-Clause */
/* The console's UART. How each type takes a byte is in the firmware's table. */
#ifndef INMATE_UART_H
#define INMATE_UART_H

#include <inmate.h>

static inline u32 io_read(void *reg, u32 size)
{
	return size == 1 ? mmio_read8(reg) : size == 2 ? mmio_read16(reg) : mmio_read32(reg);
}

static inline void io_write(void *reg, u32 size, u32 value)
{
	if (size == 1)
		mmio_write8(reg, value);
	else if (size == 2)
		mmio_write16(reg, value);
	else
		mmio_write32(reg, value);
}

#include "../../hypervisor/drivers/uart-others.h"

struct uart {
	const struct uart_layout *layout;
	u8 *regs;
	u16 type, flags;
	u32 divider; /* 0 keeps the line settings */
};

/* Sets the divider and 8N1, if there is a divider, and switches the transmitter on. */
void uart_init(const struct uart *uart);

#endif
