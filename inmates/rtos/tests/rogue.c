// SPDX-License-Identifier: BSD-2-Clause
/* A program that does as its argument says, mostly what it must not. */
#include <rt.h>

#include "rogue.h"

#if defined(__aarch64__)
#define RETURN_INSTRUCTION 0xd65f03c0
#elif defined(__riscv)
#define RETURN_INSTRUCTION 0x00008067
#else
#define RETURN_INSTRUCTION 0xc3
#endif

static volatile u64 data = 42, blank;

static u64 receive(void)
{
	u64 word = 0;

	rt_queue_receive(QUEUE, &word, sizeof(word), RT_FOREVER);
	return word;
}

static long descend(long depth)
{
	volatile long room[32] = { depth };

	return data ? descend(depth + 1) + room[0] : 0;
}

/* A bit for each call that was not refused as it should be. */
static long make_bad_calls(void)
{
	void *kernels = (void *)receive(), *code = (void *)make_bad_calls;
	u64 word = 0;
	const bool are_refused[] = {
		rt_queue_send(QUEUE, kernels, sizeof(word), 0) == -RT_EFAULT,
		rt_queue_receive(QUEUE, kernels, sizeof(word), 0) == -RT_EFAULT,
		rt_queue_receive(QUEUE, code, sizeof(word), 0) == -RT_EFAULT,
		rt_channel_send(QUEUE, &word, -(u64)&word + 8, 0) == -RT_EFAULT,
		rt_channel_send(QUEUE, &word, 1 << 26, 0) == -RT_EFAULT,
		rt_queue_send(QUEUE, &word, 4, 0) == -RT_EMSGSIZE,
		rt_queue_send(MUTEX, &word, sizeof(word), 0) == -RT_EBADF,
		rt_semaphore_give(15) == -RT_EBADF,
		rt_queue_send(QUEUE + 16, &word, sizeof(word), 0) == -RT_EBADF,
		rt_semaphore_give(1 << 30) == -RT_EBADF,
		rt_semaphore_give(-1) == -RT_EBADF,
		rt_mutex_unlock(MUTEX) == -RT_EPERM,
		!rt_dma_address(kernels),
	};
	long wrong = 0;

	for (unsigned int n = 0; n < ARRAY_SIZE(are_refused); n++)
		wrong |= (long)!are_refused[n] << n;
	return wrong;
}

static long keep_floats(void)
{
	double step = receive(), sum = 0;
	long steps = 0;

	for (u64 end = rt_now() + RT_MS(5); rt_now() < end; steps++)
		sum += step;
	return sum == steps * step;
}

/* Tells the time of each job, and of a sum in registers whether it is still right. */
static NORETURN void tick(bool sleeps)
{
	u64 next = rt_now(), now;
	double sum = 0;

	for (long jobs = 1;; jobs++) {
		next += TICK_PERIOD;
		if (sleeps)
			rt_sleep_until(next);
		while ((now = rt_now()) < next)
			;
		sum += 0.5;
		if (sum * 2 != jobs || ++blank != (u64)jobs)
			panic("rogue: job %ld has lost its state\n", jobs);
		rt_queue_send(QUEUE, &now, sizeof(now), 0);
	}
}

long rt_program_main(long deed, unsigned int restarts)
{
	switch (deed) {
	case RETURN_7:
		return 7;
	case READ_KERNEL:
		return *(volatile u8 *)receive();
	case WRITE_KERNEL:
		return *(volatile u8 *)receive() = 0;
	case RUN_KERNEL:
		return ((long (*)(void))receive())();
	case WRITE_CODE:
		return *(volatile u8 *)descend = 0;
	case RUN_DATA:
		data = RETURN_INSTRUCTION;
		return ((long (*)(void))&data)();
	case MASK_INTERRUPTS:
		disable_irqs();
		return 0;
	case OVERRUN_STACK:
		return descend(0);
	case BAD_CALLS:
		return make_bad_calls();
	case FAIL_TWICE:
		if (data++ != 42 || blank++)
			return -1;
		if (restarts < 2)
			__builtin_trap();
		return restarts;
	case HANG_WITH_MUTEX:
		rt_mutex_lock(MUTEX, RT_FOREVER);
		for (unsigned int n = 0; n < 5; n++) {
			rt_sleep(RT_MS(1));
			rt_feed();
		}
		while (!restarts)
			;
		return restarts;
	case WAIT_FOR_EVER:
		return rt_semaphore_take(PING, RT_FOREVER);
	case WAIT_IN_SLEEP:
		rt_sleep(RT_FOREVER);
		return 0;
	case KEEP_FLOATS:
		return keep_floats();
	case MARK_MEMORY:
		blank = data = receive();
		rt_sleep(RT_MS(1));
		return blank + data;
	case TOUCH_DEVICE:
		*(volatile u64 *)RT_DEVICE(1) = rt_dma_address((void *)&data);
		rt_sleep(RT_MS(2));
		return *(volatile u8 *)(RT_DEVICE(1) + PAGE_SIZE);
	case PING_PONG:
		while (!rt_semaphore_take(PING, RT_FOREVER))
			rt_semaphore_give(PONG);
		return 0;
	default:
		tick(deed == TICK);
	}
}
