// SPDX-License-Identifier: BSD-2-Clause
/* Sporadic servers, and for I/O servers that keep to a bandwidth. */
#include "budget.h"

void budget_init(struct budget *budget, u64 size, u64 period, bool keeps_phase)
{
	*budget = (struct budget){ .size = size, .period = period, .keeps_phase = keeps_phase };
	budget->refills[budget->count++] = (struct refill){ size ? 0 : NEVER, size };
}

void budget_init_io(struct budget *budget, u32 share)
{
	*budget = (struct budget){ .share = share, .keeps_phase = true, .count = 1 };
	budget_set_io_period(budget, MILLION);
}

/* It may run again when what it has used is its share of the time. */
static void rest(struct budget *budget)
{
	struct refill *only = budget_next(budget);

	only->time += (budget->used * MILLION + budget->share - 1) / budget->share;
	only->amount = budget->size;
	budget->used = 0;
}

void budget_set_io_period(struct budget *budget, u64 period)
{
	budget->period = period;
	budget->size = period * budget->share / MILLION ?: 1;
	if (budget->used >= budget->size)
		rest(budget);
	budget_next(budget)->amount = budget->size - budget->used;
}

bool budget_restore(struct budget *budget, const struct refill *refills, u32 count)
{
	u64 left = budget->size, end = 0;

	if (!count || count > MAX_REFILLS || refills[0].time >= NEVER / 2)
		return false;
	for (const struct refill *each = refills; each < refills + count; each++) {
		if (!each->amount || each->amount > left || each->time < end ||
		    each->time - refills[0].time > budget->period - each->amount)
			return false;
		left -= each->amount;
		end = each->time + each->amount;
	}
	if (left)
		return false;
	budget->first = 0;
	for (budget->count = 0; budget->count < count; budget->count++)
		budget->refills[budget->count] = refills[budget->count];
	return true;
}

static void drop_next(struct budget *budget)
{
	budget->first = (budget->first + 1) % MAX_REFILLS;
	budget->count--;
}

void budget_postpone(struct budget *budget, u64 now)
{
	u64 amount = budget_next(budget)->amount;

	if (budget_next(budget)->time >= now)
		return;
	while (budget->count > 1 && budget_refill(budget, 1)->time <= now + amount) {
		drop_next(budget);
		amount += budget_next(budget)->amount;
	}
	*budget_next(budget) = (struct refill){ now, amount };
}

void budget_activate(struct budget *budget, u64 now)
{
	if (budget->used)
		rest(budget);
	budget_postpone(budget, now);
}

/* If the ring is full, the last one comes later, together with this one. */
static void post(struct budget *budget, u64 time, u64 amount)
{
	struct refill *last = budget_refill(budget, budget->count - 1);

	if (budget->count == MAX_REFILLS || (budget->count && last->time + last->amount == time))
		*last = (struct refill){ time - last->amount, last->amount + amount };
	else
		*budget_refill(budget, budget->count++) = (struct refill){ time, amount };
}

/* An overrun is taken from the refills to come. One of a whole budget is a stall, and forgiven. */
void budget_charge(struct budget *budget, u64 used)
{
	struct refill *next = budget_next(budget);

	if (used > next->amount + budget->size)
		used = next->amount + budget->size;
	if (budget->share) {
		budget->used += used;
		if (used >= next->amount)
			rest(budget);
		else
			next->amount -= used;
		return;
	}
	while (used) {
		u64 part = used < next->amount ? used : next->amount, time = next->time;

		next->time += part;
		next->amount -= part;
		if (!next->amount)
			drop_next(budget);
		post(budget, time + budget->period, part);
		next = budget_next(budget);
		used -= part;
	}
}
