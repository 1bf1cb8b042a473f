// SPDX-License-Identifier: BSD-2-Clause
/* The thread that moves programs to one other cell, and takes them from it. */
#include "migration.h"

#define COST_SAMPLES 4

static bool is_up(const struct migrator *migrator)
{
	return link_peer_is_there(&migrator->port->link);
}

bool migrator_serve(struct migrator *migrator)
{
	struct channel *channel = &migrator->port->channel;
	long size = channel->try_receive(channel, &migrator->in, sizeof(migrator->in));

	if (size >= 0)
		receive_part(migrator, size);
	return size >= 0;
}

/* Unless it is an answer, arrivals go on meanwhile: the other cell may wait for room too. */
static int put(struct migrator *migrator, const struct message *message, size_t size)
{
	struct channel *channel = &migrator->port->channel;
	u64 deadline = ticks_after(ticks_now(), migrator->patience);

	while (channel->try_send(channel, message, size)) {
		u32 seen = channel_listen(channel);

		if (!channel->try_send(channel, message, size))
			break;
		if (!is_up(migrator))
			return -RT_EPIPE;
		if (ticks_now() >= deadline)
			return -RT_ETIMEDOUT;
		if (message->kind == ANSWER || !migrator_serve(migrator))
			channel_await(channel, seen, deadline);
	}
	return 0;
}

int migrator_send(struct migrator *migrator, u32 kind, u32 move, size_t size)
{
	migrator->out.kind = kind;
	migrator->out.move = move;
	return put(migrator, &migrator->out, size);
}

void migrator_answer(struct migrator *migrator, u32 move, int error)
{
	migrator->reply.kind = ANSWER;
	migrator->reply.move = move;
	migrator->reply.answer = (struct answer){ error, ticks_now() };
	put(migrator, &migrator->reply, SIZE_WITH(answer));
}

long migrator_receive(struct migrator *migrator, u64 deadline)
{
	struct channel *channel = &migrator->port->channel;

	for (;;) {
		u32 seen = channel_listen(channel);
		bool was_up = is_up(migrator);
		long result = channel->try_receive(channel, &migrator->in, sizeof(migrator->in));

		if (result >= 0 || !was_up)
			return result >= 0 ? result : -RT_EPIPE;
		if ((result = channel_await(channel, seen, deadline)))
			return result;
	}
}

/*
 * The slowest of some copies from memory that no cache has, to where a ring would put it at worst.
 * A page is copied twice in each cell, and only one of those is so slow.
 */
static u64 measure_page(struct migrator *migrator)
{
	u64 worst = 0;

	for (unsigned int n = 0; n < COST_SAMPLES; n++) {
		LOCKED;

		cache_flush(&migrator->in, 2 * sizeof(struct message));

		u64 start = ticks_now();

		memcpy((u8 *)&migrator->out + sizeof(u32), migrator->in.page, PAGE_SIZE);
		memcpy(migrator->in.page, migrator->out.page, PAGE_SIZE);
		port_sync_code(migrator->in.page, PAGE_SIZE);

		u64 cost = ticks_now() - start + 1;

		worst = cost > worst ? cost : worst;
	}
	return 2 * worst;
}

static void finish(struct migrator *migrator, int result)
{
	LOCKED;
	struct request *request = migrator->request;
	u64 now = ticks_now();

	migrator->request = NULL;
	request->result = result;
	request->done.count++;
	wake_all(&request->done.waiters, now);
	reschedule(now);
}

static long run(long argument)
{
	struct migrator *migrator = (void *)argument;
	struct channel *channel = &migrator->port->channel;

	for (;;) {
		u32 seen = channel_listen(channel);
		bool was_up = is_up(migrator);

		/* First, since a peer can keep the link from ever being empty. */
		if (migrator->request) {
			finish(migrator, send_away(migrator, migrator->request));
		} else if (!migrator_serve(migrator)) {
			if (!was_up)
				dismiss_guest(migrator);
			channel_await(channel, seen, NEVER);
		}
	}
	return 0;
}

rt_handle rt_migrator_create(const struct rt_migrator_config *config)
{
	struct port *port = port_find(config->channel);
	const struct rt_vcpu *vcpu = object_of(config->vcpu, KIND_VCPU);
	struct migrator *migrator;
	rt_handle handle, thread;

	if (!port)
		return -RT_EBADF;
	if (!vcpu || vcpu->vcpu.budget.share || !config->patience)
		return REFUSE(EINVAL, "a migrator needs a Main VCPU in .vcpu, and .patience\n");
	if (link_max_size(&port->link) < sizeof(struct message) ||
	    port->link.device.common_size < IVSHMEM_MAX_PEERS * sizeof(u64))
		return REFUSE(EINVAL, "a migrator's link needs a common section, and output "
				      "sections of 8 KiB or more\n");
	if (!(migrator = object_create(KIND_MIGRATOR, sizeof(*migrator), &handle)))
		return handle;
	migrator->config = *config;
	migrator->port = port;
	migrator->patience = ticks_for(config->patience);
	migrator->page_cost = measure_page(migrator);
	/* Messages of this cell's last run may still be on their way. */
	migrator->moves =
		__atomic_load_n(verdict_of(migrator, port->link.device.id), __ATOMIC_ACQUIRE) >> 32;
	thread = rt_thread_create(&(struct rt_thread_config){ .name = "migrator",
							      .vcpu = config->vcpu,
							      .function = run,
							      .argument = (long)migrator });
	if (thread < 0) {
		object_destroy(handle);
		return thread;
	}
	port->is_taken = true;
	return handle;
}

static int claim(struct migrator *migrator, struct request *request, rt_handle thread)
{
	LOCKED;
	struct process *process = process_of(thread);

	if (!process || process->thread->has_ended)
		return -RT_EBADF;

	struct vcpu *vcpu = process->thread->task.vcpu;
	bool has_devices = process->stop_dma;

	for (unsigned int n = 0; n < RT_MAX_DEVICES; n++)
		has_devices |= process->grants.devices[n].size != 0;
	if (has_devices)
		return REFUSE(EINVAL, "\"%s\" drives a device, and cannot move; end it instead\n",
			      process->thread->name);
	if (process->to_poke || vcpu->budget.share || rt_vcpu_of(vcpu)->users > 1)
		return -RT_EBUSY;
	process->to_poke = &migrator->port->channel;
	request->process = process;
	migrator->request = request;
	return 0;
}

int rt_migrate(rt_handle handle, rt_handle thread, unsigned int flags, u64 deadline)
{
	struct migrator *migrator = object_of(handle, KIND_MIGRATOR);
	struct request request = { .flags = flags, .deadline = deadline_in_ticks(deadline) };

	if (!migrator || flags & ~RT_WAIVE_GUARANTEE)
		return migrator ? -RT_EINVAL : -RT_EBADF;
	if ((request.result = mutex_lock(&migrator->callers, request.deadline)))
		return request.result;
	if (!(request.result = claim(migrator, &request, thread))) {
		channel_poke(&migrator->port->channel);
		event_wait(&request.done, 0, NEVER);
	}
	mutex_unlock(&migrator->callers);
	return request.result;
}
