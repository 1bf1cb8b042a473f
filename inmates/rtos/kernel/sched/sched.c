// SPDX-License-Identifier: BSD-2-Clause
/* Rate-monotonic priorities among VCPUs, fixed ones within each, and turns in the background. */
#include "sched.h"

#define UNLINK(head, item, link)             \
	do {                                 \
		typeof(head) *at_ = &(head); \
                                             \
		while (*at_ != (item))       \
			at_ = &(*at_)->link; \
		*at_ = (item)->link;         \
	} while (0)

/* Behind all that `stays_ahead`, which may speak of `other`. */
#define INSERT(head, item, link, stays_ahead)           \
	do {                                            \
		typeof(head) *at_ = &(head), other;     \
                                                        \
		while ((other = *at_) && (stays_ahead)) \
			at_ = &other->link;             \
		(item)->link = other;                   \
		*at_ = (item);                          \
	} while (0)

/* An I/O VCPU comes before the Main VCPU whose period it has. */
static bool is_before(const struct budget *one, const struct budget *other)
{
	return one->period != other->period ? one->period < other->period
					    : one->share && !other->share;
}

void sched_add_vcpu(struct scheduler *scheduler, struct vcpu *vcpu)
{
	INSERT(scheduler->vcpus, vcpu, next, !is_before(&vcpu->budget, &other->budget));
}

void sched_remove_vcpu(struct scheduler *scheduler, struct vcpu *vcpu)
{
	UNLINK(scheduler->vcpus, vcpu, next);
}

/* While it has work, it keeps the most urgent period of those that it serves. */
void sched_serve(struct scheduler *scheduler, struct vcpu *io, u64 period)
{
	if (period == io->budget.period || (io->ready && period > io->budget.period))
		return;
	sched_remove_vcpu(scheduler, io);
	budget_set_io_period(&io->budget, period);
	/* What it was owed at the lower priority, it must not make up for at this one. */
	if (io->ready)
		budget_postpone(&io->budget, scheduler->since);
	sched_add_vcpu(scheduler, io);
}

void sched_set_timeout(struct scheduler *scheduler, struct timeout *timeout, u64 time)
{
	if (timeout->time != NEVER)
		UNLINK(scheduler->timeouts, timeout, next);
	timeout->time = time;
	if (time != NEVER)
		INSERT(scheduler->timeouts, timeout, next, other->time <= time);
}

static void time_out(struct scheduler *scheduler, struct timeout *timeout, u64 time)
{
	struct task *task = container_of(timeout, struct task, timeout);

	task->has_timed_out = true;
	sched_wake(scheduler, task, time);
}

void sched_init_task(struct task *task, struct vcpu *vcpu, int priority)
{
	*task = (struct task){ .vcpu = vcpu, .priority = priority };
	task->timeout = (struct timeout){ .time = NEVER, .fire = time_out };
}

static void enqueue(struct task *task)
{
	INSERT(task->vcpu->ready, task, next_ready, other->priority >= task->priority);
}

void sched_requeue(struct task *task)
{
	UNLINK(task->vcpu->ready, task, next_ready);
	enqueue(task);
}

static bool is_more_urgent(const struct task *one, const struct task *other)
{
	return one->vcpu == other->vcpu ? one->priority > other->priority
					: is_before(&one->vcpu->budget, &other->vcpu->budget);
}

static void begin_wait(struct scheduler *scheduler, struct task *task, struct waiters *waiters,
		       u64 deadline)
{
	task->has_timed_out = false;
	task->awaited = waiters;
	if (waiters)
		INSERT(waiters->first, task, next_waiter, !is_more_urgent(task, other));
	if (deadline != task->timeout.time)
		sched_set_timeout(scheduler, &task->timeout, deadline);
}

void sched_block(struct scheduler *scheduler, struct task *task, struct waiters *waiters,
		 u64 deadline)
{
	if (task->is_ready)
		UNLINK(task->vcpu->ready, task, next_ready);
	task->is_ready = false;
	begin_wait(scheduler, task, waiters, deadline);
}

void sched_wake(struct scheduler *scheduler, struct task *task, u64 now)
{
	struct vcpu *vcpu = task->vcpu;

	if (task->awaited)
		UNLINK(task->awaited->first, task, next_waiter);
	if (task->timeout.time != NEVER)
		sched_set_timeout(scheduler, &task->timeout, NEVER);
	task->awaited = NULL;
	task->wanted = NULL;
	if (task->is_ready)
		return;
	if (!vcpu->ready)
		budget_activate(&vcpu->budget, now);
	task->is_ready = true;
	enqueue(task);
}

bool sched_would_deadlock(const struct task *task, const struct mutex *mutex)
{
	while (mutex && mutex->owner && mutex->owner != task)
		mutex = mutex->owner->wanted;
	return mutex && mutex->owner;
}

static void own(struct task *task, struct mutex *mutex)
{
	mutex->owner = task;
	mutex->next_held = task->held;
	task->held = mutex;
}

bool sched_lock(struct scheduler *scheduler, struct task *task, struct mutex *mutex, u64 deadline)
{
	if (!mutex->owner) {
		own(task, mutex);
		return true;
	}
	task->wanted = mutex;
	begin_wait(scheduler, task, &mutex->waiters, deadline);
	return false;
}

void sched_unlock(struct scheduler *scheduler, struct mutex *mutex, u64 now)
{
	struct task *heir = mutex->waiters.first;

	UNLINK(mutex->owner->held, mutex, next_held);
	mutex->owner = NULL;
	if (heir) {
		own(heir, mutex);
		sched_wake(scheduler, heir, now);
	}
}

static inline void settle(struct scheduler *scheduler, u64 now)
{
	struct vcpu *payer = scheduler->payer;
	u64 used = now - scheduler->since;

	scheduler->since = now;
	if (!payer)
		return;
	scheduler->current->cpu_time += used;
	if (!scheduler->is_background) {
		payer->foreground_time += used;
		budget_charge(&payer->budget, used);
		return;
	}
	payer->background_time += used;
	payer->turn_used += used;
	if (payer->turn_used >= scheduler->turn_size) {
		payer->turn_used %= scheduler->turn_size;
		payer->turn = ++scheduler->turns;
	}
}

void sched_settle(struct scheduler *scheduler, u64 now)
{
	settle(scheduler, now);
}

/* The first that is ready, or the owner at the end of the chain that it waits for. */
static inline struct task *runnable_for(const struct vcpu *vcpu)
{
	for (struct task *ready = vcpu->ready; ready; ready = ready->next_ready) {
		struct task *task = ready;

		while (task->wanted)
			task = task->wanted->owner;
		if (task->is_ready)
			return task;
	}
	return NULL;
}

static u64 earlier(u64 one, u64 other)
{
	return one < other ? one : other;
}

static u64 choose_background(struct scheduler *scheduler, u64 now)
{
	struct vcpu *best = NULL;
	u32 count = 0;

	for (struct vcpu *vcpu = scheduler->vcpus; vcpu; vcpu = vcpu->next) {
		if (!vcpu->has_background || !vcpu->ready || vcpu->is_stalled)
			continue;
		if (!count++ || vcpu->turn < best->turn)
			best = vcpu;
	}
	scheduler->is_background = true;
	scheduler->payer = best;
	scheduler->current = best ? runnable_for(best) : NULL;
	return count > 1 ? now + scheduler->turn_size - best->turn_used : NEVER;
}

u64 sched_decide(struct scheduler *scheduler, u64 now)
{
	struct timeout *timeout;

	settle(scheduler, now);
	while ((timeout = scheduler->timeouts) && timeout->time <= now) {
		u64 time = timeout->time;

		scheduler->timeouts = timeout->next;
		timeout->time = NEVER;
		timeout->fire(scheduler, timeout, time);
	}

	u64 next = timeout ? timeout->time : NEVER;

	for (struct vcpu *vcpu = scheduler->vcpus; vcpu; vcpu = vcpu->next) {
		struct budget *budget = &vcpu->budget;
		struct task *task;

		if (!vcpu->ready)
			continue;
		if (!(task = runnable_for(vcpu))) {
			vcpu->is_stalled = true;
			continue;
		}
		if (vcpu->is_stalled) {
			vcpu->is_stalled = false;
			budget_activate(budget, now);
		}
		if (budget_next(budget)->time > now) {
			next = earlier(next, budget_next(budget)->time);
			continue;
		}
		if (!budget->keeps_phase)
			budget_postpone(budget, now);
		scheduler->is_background = false;
		scheduler->payer = vcpu;
		scheduler->current = task;
		return earlier(next, now + budget_next(budget)->amount);
	}
	return earlier(next, choose_background(scheduler, now));
}
