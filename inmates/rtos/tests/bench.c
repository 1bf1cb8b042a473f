// SPDX-License-Identifier: BSD-2-Clause
/* What the kernel's switches cost. The FreeRTOS application bench.c does the same. */
#include "../demos/board.h"
#include "rogue.h"

#define ROUNDS 1000

static rt_handle ping, pong, irq;
static volatile u64 raised_at, delays;

static void report(const char *name, u64 total, unsigned int events)
{
	printk("bench: %s %llu\n", name, (total + events / 2) / events);
}

static long answer(long unused)
{
	while (!rt_semaphore_take(ping, RT_FOREVER))
		rt_semaphore_give(pong);
	return unused;
}

/* A round has two switches. */
static void play(const char *name, rt_handle vcpu, bool is_program)
{
	struct rt_thread_config config = { .vcpu = vcpu, .priority = 1, .argument = PING_PONG };

	config.grants.handles[PING] = ping = rt_semaphore_create(0);
	config.grants.handles[PONG] = pong = rt_semaphore_create(0);
	config.function = is_program ? NULL : answer;
	config.program = is_program ? RT_PROGRAM(rogue) : NULL;
	rt_must(rt_thread_create(&config));
	rt_sleep(RT_MS(100));

	u64 start = rt_now();

	for (unsigned int n = 0; n < ROUNDS; n++) {
		rt_semaphore_give(ping);
		rt_semaphore_take(pong, RT_FOREVER);
	}
	report(name, rt_now() - start, 2 * ROUNDS);
}

static long await_irqs(long unused)
{
	while (!rt_irq_wait(irq, RT_FOREVER))
		delays += timer_get_ticks() - raised_at;
	return unused;
}

static long measure(long own)
{
	rt_sleep(RT_MS(cmdline_parse_int("settle-ms", 0)));
	play("switch", own, false);
	play("switch-vcpu", rt_vcpu_create(RT_MS(5), RT_MS(40), 0), false);
	play("switch-program", own, true);

	irq = rt_irq_open(&(struct rt_irq_config){ OWN_IRQ, .serves = own });
	spawn("handler", rt_io_vcpu_create(RT_PERCENT(10)), await_irqs, 0);
	rt_sleep(RT_MS(100));
	for (unsigned int n = 0; n < ROUNDS; n++) {
		/* Until the I/O VCPU may run again, and to another phase of a slow counter. */
		rt_sleep(RT_US(20));
		for (volatile unsigned int steps = n % 37; steps; steps--)
			;
		raised_at = timer_get_ticks();
		raise_own_irq();
		instruction_barrier();
	}
	rt_sleep(RT_US(20));
	report("interrupt", timer_ticks_to_ns(delays), ROUNDS);
	printk("bench: done\n");
	system_off();
}

void rt_main(void)
{
	rt_handle own = rt_vcpu_create(RT_MS(20), RT_MS(50), 0);

	spawn("bench", own, measure, own);
}
