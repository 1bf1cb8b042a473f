// SPDX-License-Identifier: BSD-2-Clause
/* From the scheduler's decisions to the timer and the CPU, and the way into all that. */
#include "process.h"

#define BACKGROUND_TURN RT_MS(1)
#define MAIN_STACK	(16 << 10)

/* No deadline is ever this. */
#define UNARMED (NEVER - 1)

struct scheduler scheduler;
static struct thread idle;
struct thread *running;

static u64 armed;
static struct thread *fpu_owner;
static struct {
	struct rt_switch *start, *next, *end;
} trace;

size_t rt_trace(struct rt_switch *buffer, size_t length)
{
	LOCKED;
	size_t count = trace.next - trace.start;

	trace.start = trace.next = buffer;
	trace.end = buffer + length;
	return count;
}

static __attribute__((noinline)) void record(u64 now)
{
	rt_handle vcpu = scheduler.payer ? rt_vcpu_of(scheduler.payer)->handle : 0;
	const struct rt_switch *last = trace.next > trace.start ? trace.next - 1 : NULL;

	if (!last || last->vcpu != vcpu || last->is_background != scheduler.is_background)
		*trace.next++ =
			(struct rt_switch){ timer_ticks_to_ns(now), vcpu, scheduler.is_background };
}

void timer_has_fired(void)
{
	armed = UNARMED;
}

inline void decide(u64 now)
{
	u64 next = sched_decide(&scheduler, now);

	if (next != armed) {
		armed = next;
		timer_start_at(next == NEVER ? NEVER : next - clock_shift);
	}
	if (trace.next != trace.end)
		record(now);
}

void fpu_release(struct thread *thread)
{
	if (thread && thread == fpu_owner) {
		port_fpu_save(thread->fpu);
		fpu_owner = NULL;
	}
}

/* The registers stay as they are until another thread needs them. */
void fpu_claim(struct thread *thread)
{
	if (thread == fpu_owner)
		return;
	fpu_release(fpu_owner);
	port_fpu_load(thread->fpu);
	fpu_owner = thread;
}

inline void dispatch(void)
{
	struct thread *last = running;
	struct thread *next = scheduler.current ? thread_of(scheduler.current) : &idle;

	if (next == last)
		return;
	if (*(u64 *)last->stack != STACK_GUARD)
		panic("rt: thread \"%s\" has overrun its stack; raise its stack_size\n",
		      last->name);
	if (next->fpu)
		fpu_claim(next);
	if (next->process)
		port_use_space(&next->process->space, next->stack_end);
	running = next;
	port_switch(&last->sp, next->sp);
}

void reschedule(u64 now)
{
	decide(now);
	dispatch();
}

static bool must_end(void)
{
	const struct process *process = running->process;

	return process && process->fate != FATE_RUN && !process->stops_dma;
}

int wait_out(void)
{
	if (must_end())
		sched_wake(&scheduler, &running->task, ticks_now());
	else
		reschedule(ticks_now());
	return must_end() ? -RT_EINTR : running->task.has_timed_out ? -RT_ETIMEDOUT : 0;
}

int wait_in(struct waiters *waiters, u64 deadline)
{
	if (deadline != NEVER && deadline <= ticks_now())
		return -RT_ETIMEDOUT;
	sched_block(&scheduler, &running->task, waiters, deadline);
	return wait_out();
}

void wake_all(struct waiters *waiters, u64 now)
{
	while (waiters->first)
		sched_wake(&scheduler, waiters->first, now);
}

static long run_main(long unused)
{
	reporter_start(rt_vcpu_of(running->task.vcpu)->handle);
	rt_main();
	return unused;
}

/* The CPU's first stack becomes that of the idle loop. */
void inmate_main(void)
{
	static u64 guard = STACK_GUARD;

	clock_shift = ticks_for(RT_US(cmdline_parse_int("clock-shift-us", 0)));
	scheduler.turn_size = ticks_for(BACKGROUND_TURN);
	idle.stack = (u8 *)&guard;
	running = &idle;
	port_init();
	timer_has_fired();
	rt_must(rt_thread_create(&(struct rt_thread_config){
		.name = "main",
		.vcpu = vcpu_create(0, NEVER, RT_BACKGROUND),
		.function = run_main,
		.stack_size = MAIN_STACK,
		.uses_fpu = true,
	}));
	for (;;)
		serve_next_irq();
}
