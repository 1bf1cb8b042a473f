// SPDX-License-Identifier: BSD-2-Clause
/*
 * <virtio-scheduler.h> for a program without tasks. The first hart that sleeps gets the devices'
 * interrupts, and its timer ends a sleep. Other harts poll.
 */
#include <jailhouse/virtio.h>
#include <virtio-scheduler.h>
#include "../virtio-lock.h"
#include "port.h"

static struct cpu *sleeper;
static u32 interrupts;

/* Only that hart uses these. */
static struct source {
	unsigned int irq, strays;
} sources[JAILHOUSE_VIRTIO_MAX_SLOTS];

#define for_each_source(source) \
	for (struct source *source = sources; source < sources + ARRAY_SIZE(sources); source++)

u32 virtio_interrupts(void)
{
	return __atomic_load_n(&interrupts, __ATOMIC_ACQUIRE);
}

static struct source *source_of(unsigned int irq)
{
	for_each_source(source) if (source->irq == irq) return source;
	return NULL;
}

static void note(struct source *source)
{
	__atomic_store_n(&interrupts, interrupts + 1, __ATOMIC_RELEASE);
	if (++source->strays == VIRTIO_MAX_STRAY_IRQS)
		controller()->disable(source->irq);
}

static bool filter(unsigned int irq)
{
	struct source *source = sleeper == this_cpu() ? source_of(irq) : NULL;

	if (source)
		note(source);
	return source;
}

static bool become_sleeper(void)
{
	struct cpu *first = NULL;

	if (!__atomic_compare_exchange_n(&sleeper, &first, this_cpu(), false, __ATOMIC_RELAXED,
					 __ATOMIC_RELAXED))
		return first == this_cpu();
	irq_filter = filter;
	irq_init_hart();
	return true;
}

/* An APLIC drops what comes before its first use. If this returns false, look once more. */
static bool listen_to(unsigned int irq)
{
	struct source *source = source_of(irq) ?: source_of(0);

	if (!source)
		return false;

	bool was_listening = source->irq && source->strays < VIRTIO_MAX_STRAY_IRQS;

	*source = (struct source){ irq, 0 };
	if (!was_listening)
		controller()->enable(irq, PRIORITY_OF_LIBRARY);
	return was_listening;
}

static void set_alarm(u64 ticks)
{
	if (this_cpu()->alarm == ticks)
		return;
	this_cpu()->alarm = ticks;
	timer_apply();
}

/* While interrupts are masked, one of ours would end every later sleep at once. */
static void take_pending(void)
{
	for_each_source(source) if (source->irq && source->strays < VIRTIO_MAX_STRAY_IRQS &&
				    (csr_read(sip) & SIE_EXTERNAL) &&
				    controller()->take(source->irq)) note(source);
}

void virtio_sleep(unsigned int irq, u32 seen, u64 deadline)
{
	if (!irq)
		return cpu_relax();

	unsigned long flags = irqs_save();

	if (!become_sleeper() || this_cpu()->handlers_running || !listen_to(irq)) {
		cpu_relax();
	} else if (interrupts == seen) {
		/* The conversion rounds down. */
		set_alarm(deadline == VIRTIO_NEVER ? NEVER : timer_ns_to_ticks(deadline) + 1);
		halt();
		set_alarm(NEVER);
		if (!flags)
			take_pending();
	}
	irqs_restore(flags);
}
