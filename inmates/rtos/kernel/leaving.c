// SPDX-License-Identifier: BSD-2-Clause
/* The source's side of a move. */
#include "migration.h"

/* The state, the answer and the switches, in pages' worth. */
#define FIXED_COST 2

/* So often in a period, it looks whether the VCPU has spent its budget. */
#define LOOKS 8

/* Meanwhile, what the other cell sends this way is served too. */
static int await_answer(struct migrator *migrator, struct answer *answer)
{
	u64 deadline = ticks_after(ticks_now(), migrator->patience);

	do {
		long size = migrator_receive(migrator, deadline);

		if (size < 0)
			return size;
		if (migrator->in.kind != ANSWER) {
			receive_part(migrator, size);
		} else if (size == SIZE_WITH(answer) && migrator->in.move == migrator->moves) {
			*answer = migrator->in.answer;
			return answer->error <= 0 && answer->error > -256 ? answer->error
									  : -RT_EPROTO;
		}
	} while (ticks_now() < deadline);
	return -RT_ETIMEDOUT;
}

/* The other cell read its clock between two readings of this one. Mostly, the two are the same. */
static u64 skew_of(u64 before, u64 theirs, u64 after)
{
	return theirs < before ? theirs - before : theirs > after ? theirs - after : 0;
}

static int offer(struct migrator *migrator, const struct thread *thread, u64 *skew)
{
	const struct vcpu *vcpu = thread->task.vcpu;
	struct offer *offer = &migrator->out.offer;
	struct answer answer = { 0 };

	*offer = (struct offer){
		.layout = thread->process->space.layout,
		.frequency = timer_get_frequency(),
		.budget = vcpu->budget.size,
		.period = vcpu->budget.period,
		.flags = vcpu->has_background * RT_BACKGROUND |
			 vcpu->budget.keeps_phase * RT_KEEP_PHASE,
		.watchdog = thread->process->patience,
		.priority = thread->task.priority,
	};
	memcpy(offer->name, thread->name, sizeof(offer->name));

	u64 before = ticks_now();
	int error = migrator_send(migrator, OFFER, migrator->moves, SIZE_WITH(offer))
			    ?: await_answer(migrator, &answer);

	*skew = skew_of(before, answer.time, ticks_now());
	return error;
}

/* How long the copy takes on the migrator's VCPU. */
static u64 duration(const struct migrator *migrator, const struct process *process)
{
	const struct budget *own = &running->task.vcpu->budget;
	u64 cost = (process->space.layout.end / PAGE_SIZE + FIXED_COST) * migrator->page_cost;

	return cost / own->size * own->period + cost % own->size;
}

static int try_to_freeze(struct migrator *migrator, const struct request *request)
{
	LOCKED;
	struct process *process = request->process;
	struct task *task = &process->thread->task;
	u64 now = ticks_now(), refill = budget_next(&task->vcpu->budget)->time;
	u64 next_event = task->is_ready ? refill : process->wake_time;

	if (process->is_in_call || process->fate != FATE_RUN || task->held || next_event <= now ||
	    rt_vcpu_of(task->vcpu)->users > 1)
		return -RT_EBUSY;
	if (!(request->flags & RT_WAIVE_GUARANTEE) &&
	    next_event - now < duration(migrator, process))
		return -RT_ETIME;
	process->is_frozen = true;
	sched_block(&scheduler, task, NULL, NEVER);
	sched_set_timeout(&scheduler, &process->watchdog, NEVER);
	fpu_release(process->thread);
	return 0;
}

static int freeze(struct migrator *migrator, const struct request *request)
{
	struct channel *channel = &migrator->port->channel;
	u64 pause = request->process->thread->task.vcpu->budget.period / LOOKS;
	int error, worst = -RT_EBUSY;

	for (;;) {
		u32 seen = channel_listen(channel);
		u64 now = ticks_now();

		if (!(error = try_to_freeze(migrator, request)))
			return 0;
		worst = error == -RT_ETIME ? error : worst;
		if (now >= request->deadline || request->process->thread->has_ended)
			return worst;
		if (!migrator_serve(migrator))
			channel_await(channel, seen, now + pause);
	}
}

/* Afterwards, it may be gone at any moment. */
static void let_go(struct process *process)
{
	LOCKED;
	u64 now = ticks_now();

	if (process->is_frozen)
		process_resume(process, now);
	process->to_poke = NULL;
	wake_all(&process->thread->joiners, now);
	reschedule(now);
}

static u64 skewed(u64 time, u64 skew)
{
	return !time || time == NEVER ? time : (s64)(time + skew) > 0 ? time + skew : 1;
}

static void describe(struct thread *thread, struct state *state, u64 skew)
{
	struct budget *budget = &thread->task.vcpu->budget;
	u64 now = ticks_now();

	/* So that none lies before the other clock's beginning. */
	budget_postpone(budget, now);
	*state = (struct state){
		.frame = *frame_of(thread),
		.fpu = *thread->fpu,
		.wake_time = skewed(thread->process->wake_time, skew),
		.clock_offset = thread->process->clock_offset + timer_ticks_to_ns(now) -
				timer_ticks_to_ns(now + skew),
		.cpu_time = thread->task.cpu_time,
		.num_refills = budget->count,
	};
	for (u32 n = 0; n < budget->count; n++) {
		state->refills[n] = *budget_refill(budget, n);
		state->refills[n].time += skew;
	}
}

static int copy(struct migrator *migrator, struct thread *thread, u64 skew)
{
	const struct space *space = &thread->process->space;
	struct message *out = &migrator->out;
	struct answer answer;

	describe(thread, &out->state, skew);

	int error = migrator_send(migrator, STATE, migrator->moves, SIZE_WITH(state));

	for (out->offset = 0; !error && out->offset < space->layout.end; out->offset += PAGE_SIZE) {
		memcpy(out->page, space->memory + out->offset, PAGE_SIZE);
		error = migrator_send(migrator, PAGE, migrator->moves, SIZE_WITH(page));
	}
	return error ?: await_answer(migrator, &answer);
}

static void discard(struct thread *thread)
{
	LOCKED;
	rt_handle vcpu = rt_vcpu_of(thread->task.vcpu)->handle;

	wake_all(&thread->joiners, ticks_now());
	thread_destroy(thread);
	rt_vcpu_destroy(vcpu);
	reschedule(ticks_now());
}

int send_away(struct migrator *migrator, const struct request *request)
{
	struct process *process = request->process;
	const struct rt_program *offered = process->program;
	u64 *word = verdict_of(migrator, migrator->port->link.device.id), skew;

	__atomic_store_n(word, word_for(++migrator->moves, OPEN), __ATOMIC_SEQ_CST);

	int error = offer(migrator, process->thread, &skew) ?: freeze(migrator, request);

	if (!error)
		error = process->program == offered ? copy(migrator, process->thread, skew)
						    : -RT_EBUSY;

	/* The other cell may have scribbled on the word, before or after it took the program. */
	bool is_taken = !conclude(word, migrator->moves, WITHDRAWN) &&
			(!error || __atomic_load_n(word, __ATOMIC_SEQ_CST) ==
					   word_for(migrator->moves, TAKEN));

	/* A cell that has taken it, and has died before it could say so, runs nothing. */
	if (process->is_frozen && is_taken && error != -RT_EPIPE) {
		discard(process->thread);
		return 0;
	}
	let_go(process);
	migrator->out.kind = CANCEL;
	migrator->out.move = migrator->moves;
	channel_send(&migrator->port->channel, &migrator->out, SIZE_WITH(offset), 0);
	return error ?: -RT_EPROTO;
}
