// SPDX-License-Identifier: GPL-2.0-only
/*
 * Replays the events of test_rt_scheduler.py on the kernel's scheduler, which it asks only when the
 * kernel would. It prints who runs in each tick.
 */
#include <stdio.h>
#include <string.h>

#include "sched.h"

static struct scheduler scheduler;
static struct vcpu vcpus[64];
static struct task tasks[64];
static struct mutex mutexes[8];
static u64 now, next = NEVER;

static void pass_until(u64 end)
{
	for (; now < end; now++) {
		if (now >= next)
			next = sched_decide(&scheduler, now);
		if (scheduler.payer)
			printf("%td %td %d\n", scheduler.payer - vcpus, scheduler.current - tasks,
			       scheduler.is_background);
		else
			puts("idle");
	}
}

static void admit(struct vcpu *vcpu)
{
	struct load load;
	bool is_admitted = sched_admits(&scheduler, &vcpu->budget, &load);

	printf("%d %llu %llu\n", is_admitted, load.sum, load.bound);
	if (is_admitted)
		sched_add_vcpu(&scheduler, vcpu);
}

static void act(const char *event, u64 a, u64 b, u64 c, u64 d)
{
	if (!strcmp(event, "main")) {
		budget_init(&vcpus[a].budget, b, c, d & 1);
		vcpus[a].has_background = d & 2;
	} else if (!strcmp(event, "io")) {
		budget_init_io(&vcpus[a].budget, b);
	} else if (!strcmp(event, "add")) {
		sched_add_vcpu(&scheduler, &vcpus[a]);
	} else if (!strcmp(event, "admit")) {
		admit(&vcpus[a]);
	} else if (!strcmp(event, "task")) {
		sched_init_task(&tasks[a], &vcpus[b], c);
	} else if (!strcmp(event, "turn")) {
		scheduler.turn_size = a;
	} else if (!strcmp(event, "serve")) {
		sched_serve(&scheduler, &vcpus[a], b);
	} else if (!strcmp(event, "wake")) {
		sched_wake(&scheduler, &tasks[a], now);
	} else if (!strcmp(event, "block")) {
		sched_block(&scheduler, &tasks[a], NULL, b ?: NEVER);
	} else if (!strcmp(event, "yield")) {
		sched_requeue(&tasks[a]);
	} else if (!strcmp(event, "lock")) {
		if (!sched_would_deadlock(&tasks[a], &mutexes[b]))
			sched_lock(&scheduler, &tasks[a], &mutexes[b], c ?: NEVER);
	} else if (!strcmp(event, "unlock")) {
		sched_unlock(&scheduler, &mutexes[a], now);
	}
}

int main(void)
{
	u64 time, a, b, c, d;
	char event[16];

	while (scanf("%llu %15s %llu %llu %llu %llu", &time, event, &a, &b, &c, &d) == 6) {
		pass_until(time);
		sched_settle(&scheduler, now);
		act(event, a, b, c, d);
		next = now;
	}
	return 0;
}
