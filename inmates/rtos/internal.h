/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of the board support share. */
#ifndef INMATE_RTOS_INTERNAL_H
#define INMATE_RTOS_INTERNAL_H

#include <rtos.h>

#define PRIORITY_DOORBELL 24
#define PRIORITY_CONSOLE  28

void rtos_interrupts_init(void);
void rtos_console_init(void);

/* For handlers: gives the semaphore, and has a more urgent task that waits for it run next. */
void rtos_wake(SemaphoreHandle_t semaphore);

/* Takes the semaphore within what remains of a timeout that vTaskSetTimeOutState() began. */
bool rtos_await(SemaphoreHandle_t semaphore, TimeOut_t *start, TickType_t *timeout);

#endif
