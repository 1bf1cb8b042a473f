/* SPDX-License-Identifier: BSD-2-Clause */
/* Who runs when. It knows no CPU and no clock: callers tell the time, and act on its decisions. */
#ifndef RT_SCHED_H
#define RT_SCHED_H

#include "budget.h"

#define MAX_MAIN_VCPUS 32
#define WHOLE_CPU      1000000000ULL

#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - __builtin_offsetof(type, member)))

struct scheduler;

struct timeout {
	struct timeout *next;
	u64 time; /* NEVER unless it is set */
	void (*fire)(struct scheduler *scheduler, struct timeout *timeout, u64 time);
};

/* The most urgent comes first. */
struct waiters {
	struct task *first;
};

struct mutex {
	struct task *owner;
	struct mutex *next_held;
	struct waiters waiters;
};

/* One that waits for a mutex stays ready, and its VCPU then runs the owner. */
struct task {
	struct task *next_ready;
	struct mutex *wanted;
	bool is_ready, has_timed_out;
	int priority; /* among the tasks of its VCPU */
	struct vcpu *vcpu;
	struct task *next_waiter;
	struct waiters *awaited;
	struct mutex *held;
	struct timeout timeout;
	u64 cpu_time;
};

struct vcpu {
	struct vcpu *next; /* by priority */
	struct task *ready;
	bool is_stalled; /* all that are ready wait for owners that are not */
	bool has_background;
	u64 foreground_time, background_time;
	u64 turn, turn_used; /* in the background */
	struct budget budget;
};

struct scheduler {
	struct vcpu *vcpus;
	struct timeout *timeouts;
	/* The last decision. With nothing to do, both are NULL. */
	struct task *current;
	struct vcpu *payer;
	bool is_background;
	u64 since;
	u64 turn_size, turns;
};

/* In billionths of the CPU. */
struct load {
	u64 sum, bound;
	u32 num_main;
};

/* Whether the scheduler's VCPUs and that one would all get their budgets. */
bool sched_admits(const struct scheduler *scheduler, const struct budget *more, struct load *load);

void sched_add_vcpu(struct scheduler *scheduler, struct vcpu *vcpu);
void sched_remove_vcpu(struct scheduler *scheduler, struct vcpu *vcpu);

/* Before a task of an I/O VCPU is woken for a Main VCPU with that period. */
void sched_serve(struct scheduler *scheduler, struct vcpu *io, u64 period);

/* It starts asleep. */
void sched_init_task(struct task *task, struct vcpu *vcpu, int priority);

/* Until sched_wake() or the deadline. `waiters` may be NULL. */
void sched_block(struct scheduler *scheduler, struct task *task, struct waiters *waiters,
		 u64 deadline);

/* Ends any kind of wait. */
void sched_wake(struct scheduler *scheduler, struct task *task, u64 now);

/* Behind the others of its priority. */
void sched_requeue(struct task *task);

/* Whether the task could never get it. */
bool sched_would_deadlock(const struct task *task, const struct mutex *mutex);

/* If it returns false, the task waits until it is the owner or has timed out. */
bool sched_lock(struct scheduler *scheduler, struct task *task, struct mutex *mutex, u64 deadline);
void sched_unlock(struct scheduler *scheduler, struct mutex *mutex, u64 now);

/* NEVER clears it. */
void sched_set_timeout(struct scheduler *scheduler, struct timeout *timeout, u64 time);

/* Charges the time since the last decision. */
void sched_settle(struct scheduler *scheduler, u64 now);

/* Follows every change. Returns when it must be called again. */
u64 sched_decide(struct scheduler *scheduler, u64 now);

#endif
