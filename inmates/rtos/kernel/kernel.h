/* SPDX-License-Identifier: BSD-2-Clause */
/* What the kernel's files share. It runs on one CPU, so masking interrupts is its lock. */
#ifndef RT_INTERNAL_H
#define RT_INTERNAL_H

#include <rt-kernel.h>

#include "rt-port.h"
#include "sched/sched.h"

static inline void restore_irqs_at_end(const unsigned long *flags)
{
	irqs_restore(*flags);
}

/* For the rest of the block. A thread may sleep there. */
#define LOCKED unsigned long flags_ __attribute__((cleanup(restore_irqs_at_end))) = irqs_save()

/* Prints why, and gives the error. */
#define REFUSE(error, ...) (printk("rt: " __VA_ARGS__), -RT_##error)

/* handles.c */

enum kind {
	KIND_VCPU = 1,
	KIND_THREAD,
	KIND_MUTEX,
	KIND_SEMAPHORE,
	KIND_QUEUE,
	KIND_IRQ,
	KIND_CHANNEL,
	KIND_MIGRATOR
};

#define MAX_OBJECTS 256

extern struct slot {
	rt_handle handle;
	enum kind kind;
	void *object;
} slots[MAX_OBJECTS];

static inline void *object_of(rt_handle handle, enum kind kind)
{
	const struct slot *slot = &slots[(unsigned int)handle % MAX_OBJECTS];

	return slot->handle == handle && slot->kind == kind ? slot->object : NULL;
}

bool object_exists(rt_handle handle);
/* Makes a zeroed object. Returns NULL, and has said why, if there are too many. */
void *object_create(enum kind kind, size_t size, rt_handle *handle);
void object_destroy(rt_handle handle);

/* memory.c: blocks are not zeroed, and those of a page or more are aligned to that. */

void *block_take(size_t size);
void block_give_back(void *block);

/* How much the heap would grow for that, apart from alignment. */
size_t block_cost(size_t size);

/* clock.c */

extern u64 clock_shift;

static inline u64 ticks_now(void)
{
	return timer_get_virtual_ticks() + clock_shift;
}

u64 ticks_for(u64 ns);

static inline u64 ticks_after(u64 time, u64 span)
{
	return time + span < time ? NEVER : time + span;
}

static inline u64 deadline_in_ticks(u64 deadline)
{
	return deadline == RT_FOREVER ? NEVER : ticks_for(deadline);
}

/* vcpu.c */

struct rt_vcpu {
	struct vcpu vcpu;
	rt_handle handle;
	unsigned int users;
};

/* In ticks. */
rt_handle vcpu_create(u64 size, u64 period, unsigned int flags);
/* In nanoseconds. */
bool vcpu_is_sensible(u64 budget, u64 period, unsigned int flags);

static inline struct rt_vcpu *rt_vcpu_of(struct vcpu *vcpu)
{
	return container_of(vcpu, struct rt_vcpu, vcpu);
}

/* thread.c */

/* The lowest word of each stack. */
#define STACK_GUARD 0x6472617567207472

struct thread {
	struct task task;
	void *sp;
	struct process *process; /* NULL in the kernel */
	struct fpu *fpu;
	u8 *stack, *stack_end;
	rt_handle handle;
	char name[RT_MAX_NAME + 1];
	long (*function)(long argument);
	long argument, status;
	bool has_ended;
	struct waiters joiners;
};

/* It does not run until it is woken. */
rt_handle thread_create(const struct rt_thread_config *config);
/* It must not be the running one, and must neither be ready nor wait. */
void thread_destroy(struct thread *thread);
void thread_unlock_all(void);

/* dispatch.c: all of these need interrupts masked. */

extern struct scheduler scheduler;
extern struct thread *running;

static inline struct thread *thread_of(struct task *task)
{
	return container_of(task, struct thread, task);
}

/* The two halves of reschedule(). A port ends an interrupt between them. */
void decide(u64 now);
void dispatch(void);
void reschedule(u64 now);
void timer_has_fired(void);

/* Returns 0, -RT_ETIMEDOUT, or -RT_EINTR for a program that has to end. */
int wait_in(struct waiters *waiters, u64 deadline);
/* For a wait that has begun. */
int wait_out(void);

/* The caller then reschedules. */
void wake_all(struct waiters *waiters, u64 now);

/* Afterwards, thread->fpu is up to date and may be changed. */
void fpu_release(struct thread *thread);
void fpu_claim(struct thread *thread);

/* sync.c: deadlines are in ticks. */

int mutex_lock(struct mutex *mutex, u64 deadline);
void mutex_unlock(struct mutex *mutex);

/* irq.c */

struct event {
	struct waiters waiters;
	u32 count;
};

/* Once it has come, it is held back until a thread listens again. */
struct source {
	struct source *next;
	unsigned int number;
	bool is_held;
	struct event *event, own_event;
	void (*mask)(bool is_masked);
	struct rt_vcpu *client;
};

/* One that the library has made edge-triggered, which several users may share. */
struct source *source_for_doorbell(unsigned int number);
void source_listen(struct source *source);

/* For the port. It decides, and returns whether the interrupt is to be held back. */
bool on_interrupt(unsigned int number, u64 now);

/* Returns at once if the count is no longer `seen`. */
int event_wait(struct event *event, u32 seen, u64 deadline);

/* What a port has besides its rt-port.h */

void port_init(void);
/* Saves what a function must preserve. It goes on where *from was saved, or port_first_sp() says.
 */
void port_switch(void **from, void *to);
void *port_first_sp(void *top, void (*function)(void));

void port_irq_enable(unsigned int number, bool is_doorbell);
/* If a held one comes again. */
void port_irq_mask(unsigned int number);
/* Returns true if one may have been lost meanwhile. */
bool port_irq_release(unsigned int number);
/* For what virtio_sleep() gets, with interrupts masked. */
unsigned int port_virtio_irq(unsigned int irq);

void port_fpu_save(struct fpu *fpu);
void port_fpu_load(const struct fpu *fpu);

#endif
