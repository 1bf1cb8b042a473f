/* SPDX-License-Identifier: BSD-2-Clause */
/* When a VCPU may run in the foreground, and for how long. Times are ticks. */
#ifndef RT_BUDGET_H
#define RT_BUDGET_H

#include <jailhouse/types.h>

#define NEVER	    (~0ULL)
#define MILLION	    1000000
#define MAX_REFILLS 32

/* The n-th tick of it may be used from time + n on. */
struct refill {
	u64 time, amount;
};

struct budget {
	u64 size, period;
	u32 share; /* of an I/O VCPU, in millionths; else 0 */
	bool keeps_phase;
	u64 used; /* by an I/O VCPU, since its only refill was whole */
	/* A ring, in the order of time. Those of a Main VCPU add up to its size. */
	u32 first, count;
	struct refill refills[MAX_REFILLS];
};

/* With a size of 0, it never runs in the foreground. */
void budget_init(struct budget *budget, u64 size, u64 period, bool keeps_phase);
void budget_init_io(struct budget *budget, u32 share);
void budget_set_io_period(struct budget *budget, u64 period);

/* Takes refills from elsewhere. Returns false, and changes nothing, unless they make sense. */
bool budget_restore(struct budget *budget, const struct refill *refills, u32 count);

static inline struct refill *budget_refill(struct budget *budget, u32 n)
{
	return &budget->refills[(budget->first + n) % MAX_REFILLS];
}

static inline struct refill *budget_next(struct budget *budget)
{
	return &budget->refills[budget->first];
}

/* What was not used before that time counts from then. */
void budget_postpone(struct budget *budget, u64 now);

/* The VCPU has work again. */
void budget_activate(struct budget *budget, u64 now);

void budget_charge(struct budget *budget, u64 used);

#endif
