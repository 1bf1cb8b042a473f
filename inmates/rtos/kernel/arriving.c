// SPDX-License-Identifier: BSD-2-Clause
/* The destination's side of a move. It trusts the other cell no more than it trusts a program. */
#include "migration.h"

/* Its tables, its stack in the kernel and the like, at most. */
#define OVERHEAD (192UL << 10)

void dismiss_guest(struct migrator *migrator)
{
	struct thread *thread = object_of(migrator->guest.thread, KIND_THREAD);

	if (thread)
		thread_destroy(thread);
	rt_vcpu_destroy(migrator->guest.vcpu);
	memset(&migrator->guest, 0, sizeof(migrator->guest));
}

static void answer(struct migrator *migrator, u32 move, int error)
{
	if (error)
		dismiss_guest(migrator);
	migrator_answer(migrator, move, error);
}

static bool is_sound(struct offer *offer)
{
	const u64 longest = NEVER / NS_PER_SEC / 16;

	offer->name[RT_MAX_NAME] = '\0';
	for (char *at = offer->name; *at; at++)
		*at = *at >= ' ' && *at <= '~' ? *at : '?';
	return offer->frequency == timer_get_frequency() && layout_is_sound(&offer->layout) &&
	       offer->budget <= offer->period && offer->period / offer->frequency < longest &&
	       offer->flags == (u32)offer->flags &&
	       vcpu_is_sensible(timer_ticks_to_ns(offer->budget), timer_ticks_to_ns(offer->period),
				offer->flags);
}

static int make_guest(struct migrator *migrator, const struct offer *offer,
		      const struct rt_grants *grants)
{
	if ((migrator->guest.vcpu = vcpu_create(offer->budget, offer->period, offer->flags)) < 0)
		return migrator->guest.vcpu;
	migrator->guest.thread = process_create_empty(
		&(struct rt_thread_config){ .name = offer->name,
					    .vcpu = migrator->guest.vcpu,
					    .priority = offer->priority,
					    .grants = *grants,
					    .watchdog = timer_ticks_to_ns(offer->watchdog) },
		&offer->layout);
	return migrator->guest.thread < 0 ? migrator->guest.thread : 0;
}

static int consider(struct migrator *migrator, struct offer *offer)
{
	if (!is_sound(offer))
		return -RT_EPROTO;

	struct rt_arrival arrival = { .name = offer->name,
				      .size = offer->layout.end,
				      .budget = timer_ticks_to_ns(offer->budget),
				      .period = timer_ticks_to_ns(offer->period) };

	if (!migrator->config.admit || !migrator->config.admit(&arrival))
		return -RT_EACCES;
	if (migrator->heap_taken + block_cost(offer->layout.end) + OVERHEAD >
	    migrator->config.memory)
		return -RT_ENOMEM;

	unsigned long before = heap_pos;
	int error = make_guest(migrator, offer, &arrival.grants);

	migrator->heap_taken += heap_pos - before;
	return error;
}

static bool restore(struct thread *thread, const struct state *state)
{
	if (state->num_refills > MAX_REFILLS ||
	    (state->wake_time >= NEVER / 2 && state->wake_time != NEVER) ||
	    !budget_restore(&thread->task.vcpu->budget, state->refills, state->num_refills))
		return false;
	*frame_of(thread) = state->frame;
	*thread->fpu = state->fpu;
	port_make_harmless(frame_of(thread), thread->fpu);
	thread->task.cpu_time = state->cpu_time;
	thread->process->wake_time = state->wake_time;
	thread->process->clock_offset = state->clock_offset;
	return true;
}

/* A sleeper stays asleep, or its VCPU would have work at a time that is not its own. */
static void start(struct thread *thread)
{
	LOCKED;
	struct process *process = thread->process;
	u64 now = ticks_now();

	process->is_in_call = false;
	process_resume(process, now);
	reschedule(now);
}

static void take_over(struct migrator *migrator, struct thread *thread)
{
	const struct space *space = &thread->process->space;
	typeof(migrator->guest) guest = migrator->guest;

	port_sync_code(space->memory + space->layout.code, space->layout.data - space->layout.code);
	if (!conclude(verdict_of(migrator, migrator->port->link.peer), guest.move, TAKEN))
		return dismiss_guest(migrator);
	memset(&migrator->guest, 0, sizeof(migrator->guest));
	/* First, so that a cell which has not heard of it knows that this one never ran it. */
	answer(migrator, guest.move, 0);
	start(thread);
	if (migrator->config.arrived)
		migrator->config.arrived(guest.thread, guest.vcpu);
}

void receive_part(struct migrator *migrator, size_t size)
{
	struct message *in = &migrator->in;
	struct thread *thread = object_of(migrator->guest.thread, KIND_THREAD);

	if (in->kind == OFFER && size == SIZE_WITH(offer)) {
		dismiss_guest(migrator);
		migrator->guest.move = in->move;
		return answer(migrator, in->move, consider(migrator, &in->offer));
	}
	if (!thread || in->kind == ANSWER || in->move != migrator->guest.move)
		return;
	if (in->kind == CANCEL)
		return dismiss_guest(migrator);

	const struct space *space = &thread->process->space;

	if (in->kind == STATE && size == SIZE_WITH(state) && restore(thread, &in->state)) {
		migrator->guest.has_state = true;
	} else if (in->kind == PAGE && size == SIZE_WITH(page) && migrator->guest.has_state &&
		   in->offset == migrator->guest.filled) {
		memcpy(space->memory + in->offset, in->page, PAGE_SIZE);
		if ((migrator->guest.filled += PAGE_SIZE) == space->layout.end)
			take_over(migrator, thread);
	} else {
		answer(migrator, in->move, -RT_EPROTO);
	}
}
