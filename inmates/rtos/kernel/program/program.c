// SPDX-License-Identifier: BSD-2-Clause
/* What a program is linked with: its start, and the calls of <rt.h> as traps. */
#include "../calls.h"
#include "rt-call.h"

NORETURN void rt_program_entry(long argument, unsigned int restarts);

void rt_program_entry(long argument, unsigned int restarts)
{
	rt_exit(rt_program_main(argument, restarts));
}

void rt_exit(long status)
{
	call(CALL_EXIT, status, 0, 0, 0);
	__builtin_trap();
}

void vprintk(const char *fmt, va_list args)
{
	char line[MAX_PRINT + 1];

	vsnprintf(line, sizeof(line), fmt, args);
	call(CALL_PRINT, (u64)line, strlen(line), 0, 0);
}

void printk(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vprintk(fmt, args);
	va_end(args);
}

/* Only the program fails, and not its cell. */
void panic(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vprintk(fmt, args);
	va_end(args);
	__builtin_trap();
}

u64 rt_now(void)
{
	return call(CALL_NOW, 0, 0, 0, 0);
}

void rt_sleep_until(u64 deadline)
{
	call(CALL_SLEEP, deadline, 0, 0, 0);
}

void rt_yield(void)
{
	call(CALL_YIELD, 0, 0, 0, 0);
}

u64 rt_cpu_time(void)
{
	return call(CALL_CPU_TIME, 0, 0, 0, 0);
}

void rt_feed(void)
{
	call(CALL_FEED, 0, 0, 0, 0);
}

u64 rt_dma_address(const void *pointer)
{
	return call(CALL_DMA_ADDRESS, (u64)pointer, 0, 0, 0);
}

int rt_mutex_lock(rt_handle mutex, u64 deadline)
{
	return call(CALL_LOCK, mutex, deadline, 0, 0);
}

int rt_mutex_unlock(rt_handle mutex)
{
	return call(CALL_UNLOCK, mutex, 0, 0, 0);
}

int rt_semaphore_give(rt_handle semaphore)
{
	return call(CALL_GIVE, semaphore, 0, 0, 0);
}

int rt_semaphore_take(rt_handle semaphore, u64 deadline)
{
	return call(CALL_TAKE, semaphore, deadline, 0, 0);
}

int rt_queue_send(rt_handle queue, const void *item, size_t size, u64 deadline)
{
	return call(CALL_QUEUE_SEND, queue, (u64)item, size, deadline);
}

int rt_queue_receive(rt_handle queue, void *item, size_t size, u64 deadline)
{
	return call(CALL_QUEUE_RECEIVE, queue, (u64)item, size, deadline);
}

int rt_channel_send(rt_handle channel, const void *message, size_t size, u64 deadline)
{
	return call(CALL_CHANNEL_SEND, channel, (u64)message, size, deadline);
}

long rt_channel_receive(rt_handle channel, void *buffer, size_t size, u64 deadline)
{
	return call(CALL_CHANNEL_RECEIVE, channel, (u64)buffer, size, deadline);
}

int rt_irq_wait(rt_handle irq, u64 deadline)
{
	return call(CALL_IRQ_WAIT, irq, deadline, 0, 0);
}
