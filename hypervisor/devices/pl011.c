// SPDX-License-Identifier: GPL-2.0-only
/*
 * A PL011 (DDI0183) whose wire is the cell's log, and what root types. It sends at once, so the
 * transmit FIFO is always empty. Line settings are kept, and have no effect.
 */
#include "core/hypervisor.h"
#include "core/pool.h"

/* Indexes of 32-bit words. */
enum {
	DR,
	FR = 6,
	ILPR = 8,
	CR = 12,
	IFLS,
	IMSC,
	RIS,
	MIS,
	ICR,
	DMACR,
	IDS = 0xfe0 / 4
};

#define FR_RXFE BIT(4)
#define FR_RXFF BIT(6)
#define FR_TXFE BIT(7)

#define INT_RX (BIT(4) | BIT(6)) /* with its timeout */
#define INT_TX BIT(5)

#define FIFO_SIZE 1024

struct pl011 {
	struct lock lock;
	u32 irq; /* 0 if it has none */
	bool line;
	u16 registers[DMACR + 1];
	u32 received;
	u32 taken;
	u8 fifo[FIFO_SIZE];
};

/*
 * Ends each operation. A raised interrupt does not come again by itself as a level would, so it is
 * raised anew whenever the guest has done something and the line is still up.
 */
static void settle(struct pl011 *uart)
{
	u32 waiting = uart->received - uart->taken;
	u16 *reg = uart->registers;

	reg[FR] = FR_TXFE | (waiting ? 0 : FR_RXFE) | (waiting == FIFO_SIZE ? FR_RXFF : 0);
	reg[RIS] &= waiting ? INT_TX | INT_RX : INT_TX;
	reg[MIS] = reg[RIS] & reg[IMSC];
	if (uart->irq && reg[MIS])
		arch_irq_raise(uart->irq);
	else if (uart->irq && uart->line)
		arch_irq_lower(uart->irq);
	uart->line = reg[MIS];
}

static void write_register(struct cell *cell, u32 index, u16 value)
{
	u16 *reg = cell->uart->registers;

	if (index == DR) {
		log_keep(cell, (const char[]){ value }, 1);
		reg[RIS] |= INT_TX;
	} else if (index == ICR) {
		reg[RIS] &= ~value;
	} else if ((index >= ILPR && index <= IMSC) || index == DMACR) {
		reg[index] = value;
	}
}

static int uart_access(struct cpu *self, struct mmio *access, u64 offset)
{
	static const u8 ids[] = { 0x11, 0x10, 0x14, 0x00, 0x0d, 0xf0, 0x05, 0xb1 };
	struct pl011 *uart = access->context;
	u32 index = offset / 4;

	if (access->size > 4 || offset % 4)
		return JAILHOUSE_FAULT_WIDTH;

	lock_take(&uart->lock);
	if (access->is_write)
		write_register(self->cell, index, access->value);
	else if (index == DR && uart->taken != uart->received)
		access->value = uart->fifo[uart->taken++ % FIFO_SIZE];
	else if (index <= DMACR)
		access->value = uart->registers[index] & (BIT(8 * access->size) - 1);
	else if (index >= IDS)
		access->value = ids[index - IDS];
	/* What a read leaves behind times out anew. */
	if (!access->is_write && index == DR)
		uart->registers[RIS] |= INT_RX;
	if (access->is_write || index == DR)
		settle(uart);
	lock_give(&uart->lock);
	return MMIO_DONE;
}

static u64 receive(struct cell *cell, const u8 *bytes, u64 size)
{
	struct pl011 *uart = cell->uart;

	lock_take(&uart->lock);
	size = MIN(size, FIFO_SIZE - (uart->received - uart->taken));
	for (u64 i = 0; i < size; i++)
		uart->fifo[uart->received++ % FIFO_SIZE] = bytes[i];
	uart->registers[RIS] |= size ? INT_RX : 0;
	settle(uart);
	lock_give(&uart->lock);
	return size;
}

static void reset(struct cell *cell)
{
	struct pl011 *uart = cell->uart;

	if (!uart)
		return;
	lock_take(&uart->lock);
	memset(uart->registers, 0, sizeof(uart->registers));
	uart->registers[CR] = 0x300;
	uart->registers[IFLS] = 0x12;
	uart->taken = uart->received;
	settle(uart);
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
	if (mmio_device_at(cell, GPA(record->address)))
		return REFUSE(why, UART_ON_DEVICE, .values = { record->address });
	if (!cell_check_raised_irq(cell, record->irq, why))
		return false;
	cell->uart = pool_alloc(1, 1, why);
	if (!cell->uart)
		return false;
	cell->take_input = receive;
	mmio_register(cell, GPA(record->address), PAGE_SIZE, uart_access, cell->uart);
	reset(cell);
	return true;
}

static void release(struct cell *cell)
{
	pool_free(cell->uart, 1);
}

const struct device_kind pl011_kind = { create, release, update, reset, NULL, NULL };
