// SPDX-License-Identifier: BSD-2-Clause
/* What a program asks of the kernel. It names objects by its grants, and only its own memory. */
#include "process.h"

static rt_handle granted(const struct process *process, u64 index)
{
	return index < RT_MAX_GRANTS ? process->grants.handles[index] : 0;
}

/* From the program's clock to the cell's. */
static u64 deadline_of(const struct process *process, u64 deadline)
{
	s64 local = deadline - process->clock_offset;

	if (deadline >= RT_FOREVER / 4)
		return RT_FOREVER;
	return deadline && local > 0 ? local : 0;
}

/* It may hold any bytes, and the console takes only text. */
static long print(const char *text, u64 size)
{
	char line[MAX_PRINT + 1];

	if (!text || size > MAX_PRINT)
		return -RT_EFAULT;
	for (u64 n = 0; n < size; n++)
		line[n] = text[n] == '\n' || (text[n] >= ' ' && text[n] <= '~') ? text[n] : '?';
	line[size] = '\0';
	printk("%s", line);
	return 0;
}

static long transfer(struct process *process, enum call call, const u64 *args)
{
	bool receives = call == CALL_QUEUE_RECEIVE || call == CALL_CHANNEL_RECEIVE;
	void *bytes = space_reach(&process->space, args[1], args[2], receives);
	rt_handle handle = granted(process, args[0]);
	u64 deadline = deadline_of(process, args[3]);

	if (!bytes)
		return -RT_EFAULT;
	if (call == CALL_QUEUE_SEND)
		return rt_queue_send(handle, bytes, args[2], deadline);
	if (call == CALL_QUEUE_RECEIVE)
		return rt_queue_receive(handle, bytes, args[2], deadline);
	if (call == CALL_CHANNEL_SEND)
		return rt_channel_send(handle, bytes, args[2], deadline);
	return rt_channel_receive(handle, bytes, args[2], deadline);
}

static long serve(struct process *process, u64 call, const u64 *args)
{
	switch (call) {
	case CALL_EXIT:
		process_exit(args[0]);
	case CALL_YIELD:
		rt_yield();
		return 0;
	case CALL_FEED:
		process_feed(process);
		return 0;
	case CALL_PRINT:
		return print(space_reach(&process->space, args[0], args[1], false), args[1]);
	case CALL_DMA_ADDRESS:
		return (long)space_reach(&process->space, args[0], 1, false);
	case CALL_LOCK:
		return rt_mutex_lock(granted(process, args[0]), deadline_of(process, args[1]));
	case CALL_UNLOCK:
		return rt_mutex_unlock(granted(process, args[0]));
	case CALL_GIVE:
		return rt_semaphore_give(granted(process, args[0]));
	case CALL_TAKE:
		return rt_semaphore_take(granted(process, args[0]), deadline_of(process, args[1]));
	case CALL_QUEUE_SEND ... CALL_CHANNEL_RECEIVE:
		return transfer(process, call, args);
	case CALL_IRQ_WAIT:
		return rt_irq_wait(granted(process, args[0]), deadline_of(process, args[1]));
	default:
		return -RT_ENOSYS;
	}
}

/* In the first three, it is pre-empted only where it can be moved. */
void on_call(struct frame *frame)
{
	struct process *process = running->process;
	u64 args[NUM_CALL_ARGS], call = frame_call(frame, args);

	if (call == CALL_NOW) {
		frame_set_result(frame, rt_now() + process->clock_offset);
	} else if (call == CALL_CPU_TIME) {
		frame_set_result(frame, rt_cpu_time());
	} else if (call == CALL_SLEEP) {
		process_sleep(process, deadline_in_ticks(deadline_of(process, args[0])));
	} else {
		process->is_in_call = true;
		enable_irqs();
		frame_set_result(frame, serve(process, call, args));
		disable_irqs();
		process->is_in_call = false;
	}
}
