// SPDX-License-Identifier: BSD-2-Clause
/* A link whose calls sleep until the doorbell rings. */
#include <gic.h>
#include "internal.h"

/* The doorbell does not say what has changed, so both sides look. */
static void on_doorbell(void *argument)
{
	struct rtos_link *link = argument;

	rtos_wake(link->wake_sender);
	rtos_wake(link->wake_receiver);
}

/* One interrupt for each time that a task asks: a peer that keeps ringing cannot stop the tick. */
static bool await_doorbell(struct rtos_link *link, SemaphoreHandle_t wake, TimeOut_t *start,
			   TickType_t *timeout)
{
	if (!rtos_await(wake, start, timeout))
		return false;
	ivshmem_arm(&link->link.device);
	return true;
}

bool rtos_link_open(struct rtos_link *link, unsigned int index, unsigned int peer)
{
	if (!link_open(&link->link, index, peer))
		return false;
	if (irq_is_enabled(link->link.device.irq)) {
		printk("link: interrupt %u is in use; give the device another PCI device number\n",
		       link->link.device.irq);
		link_close(&link->link);
		return false;
	}
	ivshmem_set_one_shot(&link->link.device);
	link->lock = xSemaphoreCreateMutex();
	link->wake_sender = xSemaphoreCreateBinary();
	link->wake_receiver = xSemaphoreCreateBinary();
	configASSERT(link->lock && link->wake_sender && link->wake_receiver);
	rtos_irq_attach(link->link.device.irq, PRIORITY_DOORBELL, on_doorbell, link);
	return true;
}

bool rtos_link_send(struct rtos_link *link, const void *message, unsigned long size,
		    TickType_t timeout)
{
	TimeOut_t start;
	bool sent;

	if (size > link_max_size(&link->link))
		return false;
	vTaskSetTimeOutState(&start);
	do {
		xSemaphoreTake(link->lock, portMAX_DELAY);
		sent = link_send(&link->link, message, size);
		xSemaphoreGive(link->lock);
	} while (!sent && await_doorbell(link, link->wake_sender, &start, &timeout));
	return sent;
}

long rtos_link_receive(struct rtos_link *link, void *buffer, unsigned long size, TickType_t timeout)
{
	TimeOut_t start;
	long length;

	vTaskSetTimeOutState(&start);
	do {
		xSemaphoreTake(link->lock, portMAX_DELAY);
		length = link_receive(&link->link, buffer, size);
		xSemaphoreGive(link->lock);
	} while (length < 0 && await_doorbell(link, link->wake_receiver, &start, &timeout));
	return length;
}
