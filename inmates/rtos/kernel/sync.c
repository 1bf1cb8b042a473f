// SPDX-License-Identifier: BSD-2-Clause
/* Mutexes, semaphores and queues. */
#include "kernel.h"

struct semaphore {
	unsigned int count;
	struct waiters takers;
};

struct queue {
	size_t item_size, length, first, count;
	struct waiters senders, receivers;
	u8 items[];
};

static inline void wake_first(struct waiters *waiters)
{
	if (waiters->first) {
		u64 now = ticks_now();

		sched_wake(&scheduler, waiters->first, now);
		reschedule(now);
	}
}

int mutex_lock(struct mutex *mutex, u64 deadline)
{
	LOCKED;
	struct task *task = &running->task;

	if (sched_would_deadlock(task, mutex))
		return -RT_EDEADLK;
	if (mutex->owner && deadline <= ticks_now())
		return -RT_ETIMEDOUT;

	int error = sched_lock(&scheduler, task, mutex, deadline) ? 0 : wait_out();

	return mutex->owner == task ? 0 : error;
}

void mutex_unlock(struct mutex *mutex)
{
	LOCKED;
	bool is_wanted = mutex->waiters.first;
	u64 now = is_wanted ? ticks_now() : 0;

	sched_unlock(&scheduler, mutex, now);
	if (is_wanted)
		reschedule(now);
}

rt_handle rt_mutex_create(void)
{
	rt_handle handle;

	object_create(KIND_MUTEX, sizeof(struct mutex), &handle);
	return handle;
}

int rt_mutex_lock(rt_handle handle, u64 deadline)
{
	struct mutex *mutex = object_of(handle, KIND_MUTEX);

	return mutex ? mutex_lock(mutex, deadline_in_ticks(deadline)) : -RT_EBADF;
}

int rt_mutex_unlock(rt_handle handle)
{
	struct mutex *mutex = object_of(handle, KIND_MUTEX);

	if (!mutex || mutex->owner != &running->task)
		return mutex ? -RT_EPERM : -RT_EBADF;
	mutex_unlock(mutex);
	return 0;
}

rt_handle rt_semaphore_create(unsigned int count)
{
	rt_handle handle;
	struct semaphore *semaphore = object_create(KIND_SEMAPHORE, sizeof(*semaphore), &handle);

	if (semaphore)
		semaphore->count = count;
	return handle;
}

int rt_semaphore_give(rt_handle handle)
{
	struct semaphore *semaphore = object_of(handle, KIND_SEMAPHORE);
	LOCKED;

	if (!semaphore || semaphore->count == ~0U)
		return semaphore ? -RT_EINVAL : -RT_EBADF;
	semaphore->count++;
	wake_first(&semaphore->takers);
	return 0;
}

/* A waiter that was woken for something and has to end instead passes that on. */
static int give_up(struct waiters *waiters, int error)
{
	if (error == -RT_EINTR)
		wake_first(waiters);
	return error;
}

int rt_semaphore_take(rt_handle handle, u64 deadline)
{
	struct semaphore *semaphore = object_of(handle, KIND_SEMAPHORE);
	int error;
	LOCKED;

	if (!semaphore)
		return -RT_EBADF;
	while (!semaphore->count)
		if ((error = wait_in(&semaphore->takers, deadline_in_ticks(deadline))))
			return give_up(&semaphore->takers, error);
	semaphore->count--;
	return 0;
}

rt_handle rt_queue_create(size_t item_size, unsigned int length)
{
	rt_handle handle;
	struct queue *queue;

	if (!item_size || item_size > RT_MAX_ITEM || !length || length > __UINT16_MAX__)
		return REFUSE(EINVAL,
			      "a queue has 1 to 65535 items of 1 to %u bytes, not %u of %zu; for "
			      "larger ones, send pointers\n",
			      RT_MAX_ITEM, length, item_size);
	if ((queue = object_create(KIND_QUEUE, sizeof(*queue) + item_size * length, &handle)))
		*queue = (struct queue){ .item_size = item_size, .length = length };
	return handle;
}

static u8 *item_of(struct queue *queue, size_t n)
{
	return queue->items + (queue->first + n) % queue->length * queue->item_size;
}

int rt_queue_send(rt_handle handle, const void *item, size_t size, u64 deadline)
{
	struct queue *queue = object_of(handle, KIND_QUEUE);
	int error;
	LOCKED;

	if (!queue || size != queue->item_size)
		return queue ? -RT_EMSGSIZE : -RT_EBADF;
	while (queue->count == queue->length)
		if ((error = wait_in(&queue->senders, deadline_in_ticks(deadline))))
			return give_up(&queue->senders, error);
	memcpy(item_of(queue, queue->count++), item, size);
	wake_first(&queue->receivers);
	return 0;
}

int rt_queue_receive(rt_handle handle, void *item, size_t size, u64 deadline)
{
	struct queue *queue = object_of(handle, KIND_QUEUE);
	int error;
	LOCKED;

	if (!queue || size != queue->item_size)
		return queue ? -RT_EMSGSIZE : -RT_EBADF;
	while (!queue->count)
		if ((error = wait_in(&queue->receivers, deadline_in_ticks(deadline))))
			return give_up(&queue->receivers, error);
	memcpy(item, item_of(queue, 0), size);
	queue->first = (queue->first + 1) % queue->length;
	queue->count--;
	wake_first(&queue->senders);
	return 0;
}
