// SPDX-License-Identifier: BSD-2-Clause
/* The console, for tasks. */
#include "internal.h"

#define UARTDR	 0x00
#define UARTFR	 0x18
#define UARTIMSC 0x38

#define FR_RXFE	  0x10
#define IMSC_RXIM 0x10
#define IMSC_RTIM 0x40

static SemaphoreHandle_t printing, input_came;
static u8 *uart;

void rtos_console_init(void)
{
	printing = xSemaphoreCreateMutex();
	input_came = xSemaphoreCreateBinary();
	configASSERT(printing && input_came);
}

void rtos_printf(const char *fmt, ...)
{
	bool others_run = xTaskGetSchedulerState() == taskSCHEDULER_RUNNING;
	va_list args;

	if (others_run)
		xSemaphoreTake(printing, portMAX_DELAY);
	va_start(args, fmt);
	vprintk(fmt, args);
	va_end(args);
	if (others_run)
		xSemaphoreGive(printing);
}

/* The bytes stay in the UART until a task asks for them, so a slow reader slows the sender down. */
static void on_input(void *argument)
{
	(void)argument;
	mmio_write32(uart + UARTIMSC, 0);
	rtos_wake(input_came);
}

void rtos_console_listen(unsigned int irq)
{
	const struct jailhouse_console *console = &comm_region->console;

	if (console->type != JAILHOUSE_CON_TYPE_PL011)
		panic("Console input needs a PL011; name one as the console in the cell's config\n");
	uart = (u8 *)(unsigned long)console->address;
	map_range(uart, PAGE_SIZE, MAP_UNCACHED);
	mmio_write32(uart + UARTIMSC, 0);
	rtos_irq_attach(irq, PRIORITY_CONSOLE, on_input, NULL);
}

int rtos_getchar(TickType_t timeout)
{
	TimeOut_t start;

	if (!uart)
		panic("Call rtos_console_listen() before rtos_getchar()\n");
	vTaskSetTimeOutState(&start);
	while (mmio_read32(uart + UARTFR) & FR_RXFE) {
		mmio_write32(uart + UARTIMSC, IMSC_RXIM | IMSC_RTIM);
		if (!rtos_await(input_came, &start, &timeout))
			return -1;
	}
	return (u8)mmio_read32(uart + UARTDR);
}
