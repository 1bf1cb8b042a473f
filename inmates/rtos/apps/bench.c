// SPDX-License-Identifier: BSD-2-Clause
/* What FreeRTOS's switches cost, measured as ../tests/bench.c does for our own kernel. */
#include <gic.h>
#include <rtos.h>

#define ROUNDS	1000
#define OWN_IRQ 3

static SemaphoreHandle_t ping, pong, interrupt;
static volatile u64 raised_at, delays;

static void answer(void *unused)
{
	(void)unused;
	while (xSemaphoreTake(ping, portMAX_DELAY))
		xSemaphoreGive(pong);
}

static void on_irq(void *unused)
{
	BaseType_t has_woken = pdFALSE;

	(void)unused;
	xSemaphoreGiveFromISR(interrupt, &has_woken);
	portYIELD_FROM_ISR(has_woken);
}

static void await_irqs(void *unused)
{
	(void)unused;
	while (xSemaphoreTake(interrupt, portMAX_DELAY))
		delays += timer_get_ticks() - raised_at;
}

static void measure(void *unused)
{
	(void)unused;
	vTaskDelay(pdMS_TO_TICKS(cmdline_parse_int("settle-ms", 0) + 1));

	u64 start = time_ns();

	for (unsigned int n = 0; n < ROUNDS; n++) {
		xSemaphoreGive(ping);
		xSemaphoreTake(pong, portMAX_DELAY);
	}
	printk("bench: switch %llu\n", (time_ns() - start + ROUNDS) / (2 * ROUNDS));

	rtos_irq_attach(OWN_IRQ, RTOS_PRIORITY_API, on_irq, NULL);
	for (unsigned int n = 0; n < ROUNDS; n++) {
		raised_at = timer_get_ticks();
		irq_send_sgi(cpu_id(), OWN_IRQ);
		instruction_barrier();
	}
	printk("bench: interrupt %llu\n", (timer_ticks_to_ns(delays) + ROUNDS / 2) / ROUNDS);
	printk("bench: done\n");
	system_off();
}

int main(void)
{
	ping = xSemaphoreCreateBinary();
	pong = xSemaphoreCreateBinary();
	interrupt = xSemaphoreCreateBinary();
	xTaskCreate(measure, "measure", configMINIMAL_STACK_SIZE, NULL, 1, NULL);
	xTaskCreate(answer, "answer", configMINIMAL_STACK_SIZE, NULL, 2, NULL);
	xTaskCreate(await_irqs, "handler", configMINIMAL_STACK_SIZE, NULL, 3, NULL);
	vTaskStartScheduler();
	return 0;
}
