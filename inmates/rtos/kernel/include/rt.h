/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The real-time kernel: what every thread can call, be it in the kernel or a program with an
 * address space of its own. Documentation/rt.md is its manual.
 *
 * Times are nanoseconds. A deadline is a value of rt_now(): with 0 a call never waits. A call that
 * fails returns a negative error and has changed nothing.
 */
#ifndef RT_H
#define RT_H

#include <inmate.h>

#define RT_FOREVER (~0ULL)
#define RT_US(n)   ((n) * 1000ULL)
#define RT_MS(n)   ((n) * 1000000ULL)

/* Linux's numbers. */
#define RT_EPERM     1 /* the mutex is not the caller's */
#define RT_EINTR     4
#define RT_EBADF     9 /* no such object, or one of another kind */
#define RT_ENOMEM    12
#define RT_EACCES    13 /* the other cell does not admit the program */
#define RT_EFAULT    14
#define RT_EBUSY     16
#define RT_ENODEV    19
#define RT_EINVAL    22
#define RT_ENOSPC    28 /* admission has refused a VCPU */
#define RT_EPIPE     32
#define RT_EDEADLK   35
#define RT_ENOSYS    38
#define RT_ETIME     62 /* the move would break the VCPU's guarantee */
#define RT_EPROTO    71
#define RT_EMSGSIZE  90
#define RT_ETIMEDOUT 110

const char *rt_error_text(long error);

/* Returns the result, and panics if that is an error. In a program, only that fails. */
#define rt_must(...) rt_must_at((__VA_ARGS__), __FILE__, __LINE__)

static inline __attribute__((always_inline)) long rt_must_at(long result, const char *file,
							     int line)
{
	if (result < 0)
		panic("rt: %s:%d: %s\n", file, line, rt_error_text(result));
	return result;
}

/* An object. For a program it is an index into the grants that it was started with. */
typedef int rt_handle;

u64 rt_now(void);
void rt_sleep_until(u64 deadline);

static inline void rt_sleep(u64 time)
{
	u64 end = rt_now() + time;

	rt_sleep_until(end < time ? RT_FOREVER : end);
}

/* To the other threads of this VCPU and priority. */
void rt_yield(void);

/* How long the calling thread has run. */
u64 rt_cpu_time(void);

/* As a return from the thread's function. It unlocks what it has locked. */
NORETURN void rt_exit(long status);

/* While a thread waits for a mutex, its VCPU runs the owner. */
int rt_mutex_lock(rt_handle mutex, u64 deadline);
int rt_mutex_unlock(rt_handle mutex);

int rt_semaphore_give(rt_handle semaphore);
int rt_semaphore_take(rt_handle semaphore, u64 deadline);

/* `size` must be that of the queue's items. */
int rt_queue_send(rt_handle queue, const void *item, size_t size, u64 deadline);
int rt_queue_receive(rt_handle queue, void *item, size_t size, u64 deadline);

/*
 * Whole messages, in order. Receiving returns the message's size. That may be more than `size`, and
 * then the rest is lost.
 */
int rt_channel_send(rt_handle channel, const void *message, size_t size, u64 deadline);
long rt_channel_receive(rt_handle channel, void *buffer, size_t size, u64 deadline);

/* Ends the last interrupt, and waits for the next. Between two calls, the source is held back. */
int rt_irq_wait(rt_handle irq, u64 deadline);

/* Only for programs */

/* The program's entry. It gets the argument of its thread, and how often it has been restarted. */
long rt_program_main(long argument, unsigned int restarts);

/* For one that has a watchdog. */
void rt_feed(void);

/* Where a device finds that byte of the program's memory, which is contiguous; or 0. */
u64 rt_dma_address(const void *pointer);

#define RT_PROGRAM_BASE 0xffffffffc0000000UL
#define RT_DEVICE_ROOM	0x200000UL

/* The registers of the n-th device that it was started with. */
#define RT_DEVICE(n) ((void *)(RT_PROGRAM_BASE + (256 + (n)) * RT_DEVICE_ROOM))

#endif
