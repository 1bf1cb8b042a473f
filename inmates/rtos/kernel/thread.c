// SPDX-License-Identifier: BSD-2-Clause
/* A thread's life. */
#include "process.h"

#define USUAL_STACK (8 << 10)
#define LEAST_STACK (2 << 10)
#define MOST_STACK  (16 << 20)

static void begin(void)
{
	enable_irqs();
	rt_exit(running->function(running->argument));
}

static int check(const struct rt_thread_config *config, const char *name)
{
	if (!object_of(config->vcpu, KIND_VCPU))
		return REFUSE(
			EBADF,
			"the .vcpu of thread \"%s\" is no VCPU; give it what rt_vcpu_create() returns\n",
			name);
	if (config->stack_size &&
	    (config->stack_size < LEAST_STACK || config->stack_size > MOST_STACK))
		return REFUSE(EINVAL, "thread \"%s\" needs a stack of 2 KiB to 16 MiB\n", name);
	return 0;
}

rt_handle thread_create(const struct rt_thread_config *config)
{
	const char *name = config->name ?: "";
	size_t stack_size = align_up(config->stack_size ?: USUAL_STACK, 16);
	rt_handle handle = check(config, name);
	struct thread *thread =
		handle ? NULL : object_create(KIND_THREAD, sizeof(*thread), &handle);

	if (!thread)
		return handle;
	thread->handle = handle;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	thread->function = config->function;
	thread->argument = config->argument;
	thread->stack = block_take(stack_size);
	thread->stack_end = thread->stack + stack_size;
	*(u64 *)thread->stack = STACK_GUARD;
	/* A program's registers go above that. */
	thread->sp = port_first_sp(thread->stack_end - sizeof(struct frame), begin);
	if (config->uses_fpu) {
		thread->fpu = block_take(sizeof(struct fpu));
		port_fpu_reset(thread->fpu);
	}

	LOCKED;
	struct rt_vcpu *vcpu = object_of(config->vcpu, KIND_VCPU);

	if (!vcpu)
		panic("rt: the VCPU of thread \"%s\" was destroyed while that was made\n", name);
	vcpu->users++;
	sched_init_task(&thread->task, &vcpu->vcpu, config->priority);
	return handle;
}

static int check_kind(const struct rt_thread_config *config, const char *name)
{
	if (!config->function == !config->program)
		return REFUSE(EINVAL, "thread \"%s\" needs either .function or .program\n", name);
	if (config->function && (config->watchdog || config->restart_limit || config->stop_dma))
		return REFUSE(
			EINVAL,
			"thread \"%s\" runs in the kernel, and cannot be watched or restarted; make it a program\n",
			name);
	if (config->program && config->stack_size)
		return REFUSE(
			EINVAL,
			"the stack of program \"%s\" is set where it is built; drop .stack_size\n",
			name);
	return 0;
}

rt_handle rt_thread_create(const struct rt_thread_config *config)
{
	rt_handle handle = check_kind(config, config->name ?: "")
				   ?: config->program ? process_create(config)
						      : thread_create(config);

	if (handle < 0)
		return handle;

	LOCKED;
	struct thread *thread = object_of(handle, KIND_THREAD);
	u64 now = ticks_now();

	sched_wake(&scheduler, &thread->task, now);
	reschedule(now);
	return handle;
}

void thread_destroy(struct thread *thread)
{
	LOCKED;

	fpu_release(thread);
	if (thread->process)
		process_destroy(thread->process);
	rt_vcpu_of(thread->task.vcpu)->users--;
	block_give_back(thread->fpu);
	block_give_back(thread->stack);
	object_destroy(thread->handle);
}

void thread_unlock_all(void)
{
	while (running->task.held)
		mutex_unlock(running->task.held);
}

void rt_exit(long status)
{
	thread_unlock_all();
	disable_irqs();

	u64 now = ticks_now();

	running->status = status;
	running->has_ended = true;
	wake_all(&running->joiners, now);
	sched_block(&scheduler, &running->task, NULL, NEVER);
	reschedule(now);
	__builtin_trap();
}

/* A migrator may still hold one that has ended. */
static bool is_in_use(const struct thread *thread)
{
	return !thread->has_ended || (thread->process && thread->process->to_poke);
}

int rt_thread_join(rt_handle handle, long *status, u64 deadline)
{
	LOCKED;
	struct thread *thread;
	int error;

	while ((thread = object_of(handle, KIND_THREAD)) && is_in_use(thread)) {
		if (thread == running)
			return -RT_EDEADLK;
		if ((error = wait_in(&thread->joiners, deadline_in_ticks(deadline))))
			return error;
	}
	if (!thread)
		return -RT_EBADF;
	if (status)
		*status = thread->status;
	thread_destroy(thread);
	return 0;
}

void rt_yield(void)
{
	LOCKED;

	sched_requeue(&running->task);
	reschedule(ticks_now());
}
