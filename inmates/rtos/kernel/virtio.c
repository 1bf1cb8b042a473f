// SPDX-License-Identifier: BSD-2-Clause
/* <virtio-scheduler.h> for threads. The VCPU of the one that waits pays for a device's interrupt.
 */
#include <virtio-scheduler.h>

#include "kernel.h"

#define POLL RT_US(500)

static struct event interrupts;

static u64 ticks_at(u64 deadline)
{
	return deadline == VIRTIO_NEVER ? NEVER : ticks_for(deadline) + clock_shift;
}

int virtio_lock(unsigned long *lock, u64 deadline)
{
	{
		LOCKED;

		if (!*lock)
			*lock = (unsigned long)zalloc(sizeof(struct mutex), sizeof(void *));
	}

	int error = mutex_lock((struct mutex *)*lock, ticks_at(deadline));

	return error == -RT_EDEADLK ? -EBUSY : error;
}

void virtio_unlock(unsigned long *lock)
{
	mutex_unlock((struct mutex *)*lock);
}

u32 virtio_interrupts(void)
{
	return __atomic_load_n(&interrupts.count, __ATOMIC_RELAXED);
}

void virtio_sleep(unsigned int irq, u32 seen, u64 deadline)
{
	u64 end = ticks_at(deadline), soon = ticks_now() + ticks_for(POLL);
	LOCKED;

	if (!irq) {
		wait_in(NULL, soon < end ? soon : end);
		return;
	}

	struct source *source = source_for_doorbell(port_virtio_irq(irq));

	/* What came before it was enabled may be lost, so the caller looks once more. */
	if (source->event != &interrupts) {
		source->event = &interrupts;
		return;
	}
	source_listen(source);
	event_wait(&interrupts, seen, end);
}
