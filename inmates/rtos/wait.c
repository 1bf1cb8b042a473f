// SPDX-License-Identifier: BSD-2-Clause
/* How a task sleeps until an interrupt. */
#include "internal.h"

void rtos_wake(SemaphoreHandle_t semaphore)
{
	BaseType_t woken = pdFALSE;

	xSemaphoreGiveFromISR(semaphore, &woken);
	portYIELD_FROM_ISR(woken);
}

bool rtos_await(SemaphoreHandle_t semaphore, TimeOut_t *start, TickType_t *timeout)
{
	return !xTaskCheckForTimeOut(start, timeout) && xSemaphoreTake(semaphore, *timeout);
}
