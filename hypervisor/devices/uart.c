// SPDX-License-Identifier: GPL-2.0-only
/* What the emulated UARTs have in common. */
#include "core/pool.h"
#include "devices/uart.h"

static bool is_at_ports(void)
{
	return HAS_PORTS && hypervisor.limits.num_ports;
}

static const struct uart_model *model(void)
{
	return HAS_PL011 && !is_at_ports() ? &pl011_model : &uart_16550_model;
}

static u64 receive(struct cell *cell, const u8 *bytes, u64 size)
{
	struct uart *uart = cell->uart;

	lock_take(&uart->lock);
	size = MIN(size, UART_FIFO_SIZE - uart_waiting(uart));
	for (u64 i = 0; i < size; i++)
		uart_push(uart, bytes[i]);
	if (size)
		model()->after_input(uart);
	lock_give(&uart->lock);
	return size;
}

static void reset(struct cell *cell)
{
	struct uart *uart = cell->uart;

	if (!uart)
		return;
	lock_take(&uart->lock);
	memset(uart->registers, 0, sizeof(uart->registers));
	uart->taken = uart->received;
	model()->after_reset(uart);
	lock_give(&uart->lock);
}

static void update(struct cell *cell)
{
	if (!cell->uart)
		return;

	u32 irq = cell->config.uart->irq;

	cell->uart->irq = arch_cell_has_irq(cell, irq) ? irq : 0;
	if (cell->uart->irq != irq)
		log_event(cell, "warning: the UART's interrupt %u does not exist", irq);
}

static bool create(struct cell *cell, struct jailhouse_diag *why)
{
	const struct jailhouse_uart_record *record = cell->config.uart;

	if (!record)
		return true;

	gpa_t start = is_at_ports() ? MMIO_PORT(record->address) : GPA(record->address);

	if (mmio_device_at(cell, start))
		return REFUSE(why, UART_ON_DEVICE, .values = { record->address });
	if (!cell_check_raised_irq(cell, record->irq, why))
		return false;
	cell->uart = pool_alloc(1, 1, why);
	if (!cell->uart)
		return false;
	cell->take_input = receive;
	mmio_register(cell, start, is_at_ports() ? UART_PORTS : PAGE_SIZE, model()->access,
		      cell->uart);
	reset(cell);
	return true;
}

static void release(struct cell *cell)
{
	pool_free(cell->uart, 1);
}

const struct device_kind uart_kind = { create, release, update, reset, NULL, NULL };
