/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How the calls of <virtio.h> lock and sleep. The library has these for a program without tasks. An
 * RTOS defines all four in one file of its own, which then takes their place.
 */
#ifndef INMATE_VIRTIO_SCHEDULER_H
#define INMATE_VIRTIO_SCHEDULER_H

#include <virtio.h>

/* A deadline is a value of time_ns(), or this. */
#define VIRTIO_NEVER (~0ULL)

/* A source that interrupts so often with nobody asleep is disabled until the next sleep. */
#define VIRTIO_MAX_STRAY_IRQS 16

/* Each device has a word for these, which starts as 0. Returns 0, -ETIMEDOUT or -EBUSY. */
int virtio_lock(unsigned long *lock, u64 deadline);
void virtio_unlock(unsigned long *lock);

/* Counts the interrupts of all devices. */
u32 virtio_interrupts(void);

/*
 * Returns at the deadline, or once that count differs from `seen`, or sooner. `irq` is the device's
 * edge-triggered interrupt; if it is 0, none will come, and the caller polls.
 */
void virtio_sleep(unsigned int irq, u32 seen, u64 deadline);

#endif
