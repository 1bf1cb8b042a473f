/* SPDX-License-Identifier: BSD-2-Clause */
/* FreeRTOS in a cell: interrupts, the console and ivshmem. Timeouts are in ticks. */
#ifndef INMATE_RTOS_H
#define INMATE_RTOS_H

#include <link.h>

#include <FreeRTOS.h>
#include <semphr.h>
#include <task.h>

/* The application. It creates its tasks and calls vTaskStartScheduler(). */
int main(void);

/*
 * Interrupts
 *
 * Priorities go from 0, the most urgent, to RTOS_PRIORITY_TICK. A handler is pre-empted by more
 * urgent ones, and may not use floating point. From RTOS_PRIORITY_API on, handlers may call the
 * FromISR functions; those before it are not held up by critical sections.
 */
#define RTOS_PRIORITY_API  configMAX_API_CALL_INTERRUPT_PRIORITY
#define RTOS_PRIORITY_TICK portLOWEST_USABLE_INTERRUPT_PRIORITY

typedef void (*rtos_handler_t)(void *argument);

/* Also enables the interrupt. To replace a handler, call irq_disable() first. */
void rtos_irq_attach(unsigned int irq, unsigned int priority, rtos_handler_t handler,
		     void *argument);

/* Console */

/* As printk(), but the output of tasks does not mix. It may block, so handlers use printk(). */
PRINTF_LIKE(1) void rtos_printf(const char *fmt, ...);

/* Turns on input from the console, which must be a PL011 with that interrupt. */
void rtos_console_listen(unsigned int irq);

/* Returns the next byte of input, or -1 at the timeout. For one task at a time. */
int rtos_getchar(TickType_t timeout);

/* Messages, as in <link.h>. One task may send while another receives. */

struct rtos_link {
	struct link link;
	SemaphoreHandle_t lock;
	SemaphoreHandle_t wake_sender;
	SemaphoreHandle_t wake_receiver;
};

/* As link_open(). The link takes the device's interrupt, and must last for ever. */
bool rtos_link_open(struct rtos_link *link, unsigned int index, unsigned int peer);

/* Blocks until there is room. Returns false at the timeout, or if the message can never fit. */
bool rtos_link_send(struct rtos_link *link, const void *message, unsigned long size,
		    TickType_t timeout);

/* Blocks until a message comes, and returns its size, which may exceed the buffer's; or -1. */
long rtos_link_receive(struct rtos_link *link, void *buffer, unsigned long size,
		       TickType_t timeout);

#endif
