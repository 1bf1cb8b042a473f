// SPDX-License-Identifier: BSD-2-Clause
/* Interrupts only wake threads. Each is then held back, so a storm costs what a VCPU can pay. */
#include "kernel.h"

#define NUM_BUCKETS 64

struct irq {
	struct source source;
	u32 taken;
};

struct attachment {
	rt_handle irq;
	void (*handler)(void);
};

static struct source *buckets[NUM_BUCKETS];

static inline struct source *find(unsigned int number)
{
	struct source *source = buckets[number % NUM_BUCKETS];

	while (source && source->number != number)
		source = source->next;
	return source;
}

static void add(struct source *source, unsigned int number, bool is_doorbell)
{
	source->number = number;
	source->event = &source->own_event;
	source->next = buckets[number % NUM_BUCKETS];
	buckets[number % NUM_BUCKETS] = source;
	port_irq_enable(number, is_doorbell);
}

bool on_interrupt(unsigned int number, u64 now)
{
	if (number == TIMER_IRQ) {
		timer_has_fired();
		decide(now);
		return false;
	}

	struct source *source = find(number);
	struct task *task;

	if (!source)
		panic("rt: interrupt %u has come, and is not open; call rt_irq_open()\n", number);
	if (source->is_held)
		port_irq_mask(number);
	else if (source->mask)
		source->mask(true);
	source->is_held = true;
	source->event->count++;
	while ((task = source->event->waiters.first)) {
		if (source->client && task->vcpu->budget.share) {
			sched_settle(&scheduler, now);
			sched_serve(&scheduler, task->vcpu, source->client->vcpu.budget.period);
		}
		sched_wake(&scheduler, task, now);
	}
	decide(now);
	return true;
}

void source_listen(struct source *source)
{
	LOCKED;

	if (!source->is_held)
		return;
	source->is_held = false;
	if (source->mask)
		source->mask(false);
	source->event->count += port_irq_release(source->number);
}

int event_wait(struct event *event, u32 seen, u64 deadline)
{
	LOCKED;

	return event->count == seen ? wait_in(&event->waiters, deadline) : 0;
}

struct source *source_for_doorbell(unsigned int number)
{
	LOCKED;
	struct source *source = find(number);

	if (!source)
		add(source = zalloc(sizeof(*source), sizeof(void *)), number, true);
	return source;
}

static struct rt_vcpu *main_vcpu(rt_handle handle)
{
	struct rt_vcpu *vcpu = object_of(handle, KIND_VCPU);

	return vcpu && !vcpu->vcpu.budget.share ? vcpu : NULL;
}

rt_handle rt_irq_open(const struct rt_irq_config *config)
{
	LOCKED;
	rt_handle handle;
	struct irq *irq;

	if (config->number == TIMER_IRQ || find(config->number))
		return REFUSE(EBUSY, "interrupt %u is the timer's, or is open already\n",
			      config->number);
	if (!main_vcpu(config->serves))
		return REFUSE(EBADF, "interrupt %u serves no Main VCPU; set .serves\n",
			      config->number);
	if (!(irq = object_create(KIND_IRQ, sizeof(*irq), &handle)))
		return handle;
	irq->source.mask = config->mask;
	rt_irq_serve(handle, config->serves);
	add(&irq->source, config->number, false);
	return handle;
}

int rt_irq_serve(rt_handle handle, rt_handle vcpu)
{
	LOCKED;
	struct irq *irq = object_of(handle, KIND_IRQ);
	struct rt_vcpu *client = main_vcpu(vcpu);

	if (!irq || !client)
		return -RT_EBADF;
	if (irq->source.client)
		irq->source.client->users--;
	irq->source.client = client;
	client->users++;
	return 0;
}

/* For an interrupt that came while the thread was not waiting. */
static void take_clients_period(struct source *source)
{
	struct vcpu *own = running->task.vcpu;
	u64 period = source->client->vcpu.budget.period;

	if (own->budget.share && own->budget.period > period) {
		u64 now = ticks_now();

		sched_settle(&scheduler, now);
		sched_serve(&scheduler, own, period);
		reschedule(now);
	}
}

int rt_irq_wait(rt_handle handle, u64 deadline)
{
	struct irq *irq = object_of(handle, KIND_IRQ);

	if (!irq)
		return -RT_EBADF;

	struct event *event = irq->source.event;

	/* One that is pending comes here, so that in a storm this VCPU pays for all of it. */
	if (__atomic_load_n(&event->count, __ATOMIC_RELAXED) == irq->taken) {
		source_listen(&irq->source);
		port_let_irqs_in();
	}

	LOCKED;
	int error;

	while (event->count == irq->taken)
		if ((error = wait_in(&event->waiters, deadline_in_ticks(deadline))))
			return error;
	irq->taken = event->count;
	take_clients_period(&irq->source);
	return 0;
}

static long serve(long argument)
{
	const struct attachment *attachment = (void *)argument;

	while (!rt_irq_wait(attachment->irq, RT_FOREVER))
		attachment->handler();
	return 0;
}

rt_handle rt_irq_attach(rt_handle irq, rt_handle io_vcpu, void (*handler)(void))
{
	if (!object_of(irq, KIND_IRQ))
		return REFUSE(EBADF, "that is no interrupt; pass what rt_irq_open() returns\n");

	struct attachment *attachment = block_take(sizeof(*attachment));

	*attachment = (struct attachment){ irq, handler };

	rt_handle thread =
		rt_thread_create(&(struct rt_thread_config){ .name = "interrupt",
							     .vcpu = io_vcpu,
							     .function = serve,
							     .argument = (long)attachment });

	if (thread < 0)
		block_give_back(attachment);
	return thread;
}
