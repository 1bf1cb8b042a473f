// SPDX-License-Identifier: BSD-2-Clause
/* The bound of Liu and Layland, with I/O VCPUs as Danish, Li and West count them. */
#include "sched.h"

/* n * (2^(1/n) - 1), rounded down, from n = 1 on. */
static const u32 bounds[MAX_MAIN_VCPUS] = {
	1000000000, 828427124, 779763149, 756828460, 743491774, 734772289, 728626595, 724061861,
	720537650,  717734625, 715451983, 713557132, 711958994, 710592941, 709411842, 708380518,
	707472181,  706666068, 705945844, 705298476, 704713443, 704182154, 703697529, 703253679,
	702845666,  702469318, 702121087, 701797935, 701497247, 701216759, 700954503, 700708756
};

static u64 divide_up(u64 dividend, u64 divisor)
{
	return dividend / divisor + !!(dividend % divisor);
}

/* In two steps, since the plain product overflows for a budget of some seconds. */
static u64 main_load(u64 size, u64 period)
{
	const u64 thousand = WHOLE_CPU / MILLION;

	return size * MILLION / period * thousand +
	       divide_up(size * MILLION % period * thousand, period);
}

static void add(struct load *load, const struct budget *budget)
{
	u64 share = budget->share;

	if (share) {
		load->sum += divide_up((2 * MILLION - share) * share,
				       1ULL * MILLION * MILLION / WHOLE_CPU);
	} else if (budget->size) {
		load->sum += main_load(budget->size, budget->period);
		load->num_main++;
	}
}

bool sched_admits(const struct scheduler *scheduler, const struct budget *more, struct load *load)
{
	*load = (struct load){ 0 };
	add(load, more);
	for (const struct vcpu *vcpu = scheduler->vcpus; vcpu; vcpu = vcpu->next)
		add(load, &vcpu->budget);
	if (load->num_main > MAX_MAIN_VCPUS)
		return false;
	load->bound = load->num_main ? bounds[load->num_main - 1] : WHOLE_CPU;
	return load->sum <= load->bound;
}
