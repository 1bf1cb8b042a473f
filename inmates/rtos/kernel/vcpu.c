// SPDX-License-Identifier: BSD-2-Clause
/* VCPUs, and their admission. */
#include "kernel.h"

#define LEAST_BUDGET   RT_US(1)
#define LONGEST_PERIOD RT_MS(1000000)

/* Until an I/O VCPU has served anybody. */
#define FIRST_IO_PERIOD RT_MS(100)

#define AS_PERCENT(load) (load) / (WHOLE_CPU / 100), (load) / (WHOLE_CPU / MILLION) % 10000

static rt_handle admit(struct rt_vcpu *new)
{
	struct load load;

	{
		LOCKED;

		if (sched_admits(&scheduler, &new->vcpu.budget, &load)) {
			sched_add_vcpu(&scheduler, &new->vcpu);
			return new->handle;
		}
	}
	object_destroy(new->handle);
	if (load.num_main > MAX_MAIN_VCPUS)
		return REFUSE(ENOSPC, "there can be %u Main VCPUs; let threads share one\n",
			      MAX_MAIN_VCPUS);
	return REFUSE(
		ENOSPC,
		"with that VCPU the load is %llu.%04llu%%, and the bound for %u Main VCPUs is "
		"%llu.%04llu%%; lower a budget, or lengthen a period\n",
		AS_PERCENT(load.sum), load.num_main, AS_PERCENT(load.bound));
}

static struct rt_vcpu *make(rt_handle *handle)
{
	struct rt_vcpu *new = object_create(KIND_VCPU, sizeof(*new), handle);

	if (new)
		new->handle = *handle;
	return new;
}

rt_handle vcpu_create(u64 size, u64 period, unsigned int flags)
{
	rt_handle handle;
	struct rt_vcpu *new = make(&handle);

	if (!new)
		return handle;
	budget_init(&new->vcpu.budget, size, period, flags & RT_KEEP_PHASE);
	new->vcpu.has_background = flags &RT_BACKGROUND;
	return admit(new);
}

bool vcpu_is_sensible(u64 budget, u64 period, unsigned int flags)
{
	return budget >= LEAST_BUDGET && budget <= period && period <= LONGEST_PERIOD &&
	       !(flags & ~(RT_BACKGROUND | RT_KEEP_PHASE));
}

rt_handle rt_vcpu_create(u64 budget, u64 period, unsigned int flags)
{
	if (!vcpu_is_sensible(budget, period, flags))
		return REFUSE(
			EINVAL,
			"a VCPU cannot have %llu ns in %llu with flags 0x%x; give from 1 us up "
			"to the period, and that at most 1000 s\n",
			budget, period, flags);
	return vcpu_create(ticks_for(budget), ticks_for(period), flags);
}

rt_handle rt_io_vcpu_create(u32 utilisation)
{
	rt_handle handle;
	struct rt_vcpu *new;

	if (!utilisation || utilisation > MILLION)
		return REFUSE(EINVAL, "a utilisation is 1 to 1000000 millionths, not %u\n",
			      utilisation);
	if (!(new = make(&handle)))
		return handle;
	budget_init_io(&new->vcpu.budget, utilisation);
	budget_set_io_period(&new->vcpu.budget, ticks_for(FIRST_IO_PERIOD));
	return admit(new);
}

int rt_vcpu_destroy(rt_handle handle)
{
	LOCKED;
	struct rt_vcpu *vcpu = object_of(handle, KIND_VCPU);

	if (!vcpu || vcpu->users)
		return vcpu ? -RT_EBUSY : -RT_EBADF;
	sched_remove_vcpu(&scheduler, &vcpu->vcpu);
	object_destroy(handle);
	return 0;
}

int rt_vcpu_usage(rt_handle handle, struct rt_usage *usage)
{
	LOCKED;

	reschedule(ticks_now());

	const struct rt_vcpu *found = object_of(handle, KIND_VCPU);

	if (!found)
		return -RT_EBADF;
	usage->foreground = timer_ticks_to_ns(found->vcpu.foreground_time);
	usage->background = timer_ticks_to_ns(found->vcpu.background_time);
	return 0;
}
