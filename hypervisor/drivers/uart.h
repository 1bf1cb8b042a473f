/* SPDX-License-Identifier: GPL-2.0-only */
/* Output on the debug console. The line settings are left as the boot loader made them. */
#ifndef DRIVERS_UART_H
#define DRIVERS_UART_H

#include "model/base.h"

bool uart_is_supported(const struct jailhouse_console *console);

/* The rest take a supported console. */
bool uart_answers(const struct jailhouse_console *console);
/* Drops what the UART does not accept in time. */
void uart_write(const struct jailhouse_console *console, const char *text, u64 size);

#endif
