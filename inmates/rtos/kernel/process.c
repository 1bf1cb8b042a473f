// SPDX-License-Identifier: BSD-2-Clause
/* A program's start, its failure and its restart. All of that runs on its own VCPU. */
#include "channel.h"
#include "process.h"

static bool grants_are_sound(const struct rt_grants *grants, const char *name)
{
	for (unsigned int n = 0; n < RT_MAX_GRANTS; n++) {
		if (grants->handles[n] && !object_exists(grants->handles[n])) {
			printk("rt: grant %u of \"%s\" is %d, which is no object; check the call "
			       "that has made it\n",
			       n, name, grants->handles[n]);
			return false;
		}
	}
	for (unsigned int n = 0; n < RT_MAX_DEVICES; n++) {
		unsigned long address = grants->devices[n].address, size = grants->devices[n].size;

		if ((address | size) % PAGE_SIZE || size > RT_DEVICE_ROOM || address >> 47) {
			printk("rt: device %u of \"%s\" must be whole pages, at most 2 MiB\n", n,
			       name);
			return false;
		}
	}
	return true;
}

/* Its thread acts on that, as soon as it is about to go on with the program. */
static void doom(struct process *process, enum fate fate, u64 now)
{
	if (process->fate != FATE_REPLACE)
		process->fate = fate;
	if (!process->is_frozen && !process->stops_dma)
		sched_wake(&scheduler, &process->thread->task, now);
}

static void bite(struct scheduler *unused, struct timeout *timeout, u64 time)
{
	struct process *process = container_of(timeout, struct process, watchdog);

	(void)unused;
	process->fault = (struct rt_fault){ .pc = frame_pc(frame_of(process->thread)) };
	doom(process, FATE_FAIL, time);
}

void process_feed(struct process *process)
{
	LOCKED;
	u64 now = ticks_now();

	if (process->patience) {
		sched_set_timeout(&scheduler, &process->watchdog, now + process->patience);
		reschedule(now);
	}
}

static void stop_watchdog(struct process *process)
{
	LOCKED;

	sched_set_timeout(&scheduler, &process->watchdog, NEVER);
}

void process_sleep(struct process *process, u64 deadline)
{
	LOCKED;

	if (deadline <= ticks_now())
		return;
	process->wake_time = deadline;
	sched_block(&scheduler, &process->thread->task, NULL, deadline);
	if (process->to_poke)
		channel_wake(process->to_poke, ticks_now());
	wait_out();
	process->wake_time = 0;
}

void process_resume(struct process *process, u64 now)
{
	struct task *task = &process->thread->task;

	process->is_frozen = false;
	if (process->patience)
		sched_set_timeout(&scheduler, &process->watchdog, now + process->patience);
	if (process->wake_time > now && process->fate == FATE_RUN)
		sched_block(&scheduler, task, NULL, process->wake_time);
	else
		sched_wake(&scheduler, task, now);
}

static void stop_devices(struct process *process)
{
	if (!process->stop_dma)
		return;
	process->stops_dma = true;
	process->stop_dma(process->thread->argument);
	process->stops_dma = false;
}

void process_exit(long status)
{
	stop_watchdog(running->process);
	stop_devices(running->process);
	rt_exit(status);
}

static void load(struct process *process)
{
	const struct rt_program *program = process->program;
	u8 *memory = process->space.memory;

	memset(memory, 0, program->code);
	memcpy(memory + program->code, program, program->image_end - program->code);
	memset(memory + program->image_end, 0, program->end - program->image_end);
	port_sync_code(memory + program->code, program->data - program->code);
	port_start_frame(frame_of(running), RT_PROGRAM_BASE + program->entry,
			 RT_PROGRAM_BASE + program->code, running->argument, process->restarts);

	LOCKED;

	fpu_release(running);
	port_fpu_reset(running->fpu);
	fpu_claim(running);
}

static void change_program(struct process *process, const struct rt_program *program)
{
	struct space space;

	space_create(&space, program, &process->grants);

	LOCKED;

	space_destroy(&process->space);
	process->space = space;
	process->program = program;
	port_use_space(&process->space, running->stack_end);
}

static void meet_fate(struct process *process)
{
	const struct rt_program *next = process->program;
	enum fate fate = process->fate;

	stop_watchdog(process);
	process->fate = FATE_RUN;
	process->is_in_call = true;
	if (fate == FATE_REPLACE)
		next = process->successor;
	else if (process->failures++ >= process->restart_limit)
		next = NULL;
	enable_irqs();
	stop_devices(process);
	thread_unlock_all();
	if (fate == FATE_FAIL)
		report_failure(process, !next);
	if (!next)
		rt_exit(fate == FATE_REPLACE ? 0 : -RT_EFAULT);
	if (next != process->program)
		change_program(process, next);
	process->restarts++;
	load(process);
	process_feed(process);
	disable_irqs();
	process->is_in_call = false;
}

void on_return_to_program(void)
{
	while (running->process->fate != FATE_RUN)
		meet_fate(running->process);
}

void on_fault(struct frame *frame, u64 cause, u64 address)
{
	struct process *process = running->process;

	process->fault = (struct rt_fault){ true, frame_pc(frame), cause, address };
	doom(process, FATE_FAIL, ticks_now());
}

static long start(long unused)
{
	struct process *process = running->process;

	if (process->program)
		load(process);
	process_feed(process);
	disable_irqs();
	process->is_in_call = false;
	process_sleep(process, process->wake_time);
	process->wake_time = 0;
	on_return_to_program();
	port_enter_program(frame_of(running));
	return unused;
}

rt_handle process_create_empty(const struct rt_thread_config *config,
			       const struct rt_program *layout)
{
	struct rt_thread_config in_kernel = *config;

	in_kernel.function = start;
	in_kernel.stack_size = 0;
	in_kernel.uses_fpu = true;
	if (!grants_are_sound(&config->grants, config->name ?: ""))
		return -RT_EINVAL;

	rt_handle handle = thread_create(&in_kernel);
	struct thread *thread = object_of(handle, KIND_THREAD);

	if (!thread)
		return handle;

	struct process *process = block_take(sizeof(*process));
	u64 patience = ticks_for(config->watchdog);

	*process = (struct process){
		.thread = thread,
		.program = config->program,
		.grants = config->grants,
		.stop_dma = config->stop_dma,
		.restart_limit = config->restart_limit,
		.patience = patience == NEVER ? 0 : patience,
		.watchdog = { .time = NEVER, .fire = bite },
		.is_in_call = true,
	};
	space_create(&process->space, layout, &config->grants);
	thread->process = process;
	return handle;
}

static int check(const struct rt_program *program)
{
	if (layout_is_sound(program))
		return 0;
	return REFUSE(EINVAL, "that is no program, or has over 32 MiB; pass RT_PROGRAM(name)\n");
}

rt_handle process_create(const struct rt_thread_config *config)
{
	return check(config->program) ?: process_create_empty(config, config->program);
}

void process_destroy(struct process *process)
{
	stop_watchdog(process);
	space_destroy(&process->space);
	block_give_back(process);
}

struct process *process_of(rt_handle handle)
{
	struct thread *thread = object_of(handle, KIND_THREAD);

	return thread ? thread->process : NULL;
}

int rt_thread_replace(rt_handle handle, const struct rt_program *program)
{
	if (program && check(program))
		return -RT_EINVAL;

	LOCKED;
	struct process *process = process_of(handle);
	u64 now = ticks_now();

	if (!process || process->thread->has_ended)
		return -RT_EBADF;
	if (process->to_poke)
		return -RT_EBUSY;
	process->successor = program;
	doom(process, FATE_REPLACE, now);
	reschedule(now);
	return 0;
}

int rt_thread_failures(rt_handle handle, struct rt_fault *last)
{
	LOCKED;
	const struct process *process = process_of(handle);

	if (process && last)
		*last = process->fault;
	return process ? (int)process->failures : -RT_EBADF;
}
