/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The real-time kernel: what only threads in the kernel can call, mostly to make objects. Those
 * that make one return its handle, or print why not and return a negative error.
 */
#ifndef RT_KERNEL_H
#define RT_KERNEL_H

#include <rt.h>

/* The application. It is a thread that runs only in the background, and others outlive it. */
void rt_main(void);

/* VCPUs */

/* Once its budget is spent, it takes turns in the time that no other VCPU has a budget for. */
#define RT_BACKGROUND 0x1
/*
 * Budget comes back a period after the VCPU had work for it, and not after it was used. So it gets
 * all of it in every period though others pre-empt it, and a window may hold parts of two budgets.
 */
#define RT_KEEP_PHASE 0x2

rt_handle rt_vcpu_create(u64 budget, u64 period, unsigned int flags);

#define RT_PERCENT(n) ((u32)((n) * 10000))

/* With a utilisation in millionths. Its threads should wait in rt_irq_wait(). */
rt_handle rt_io_vcpu_create(u32 utilisation);

/* It must have no thread, and no interrupt may serve it. */
int rt_vcpu_destroy(rt_handle vcpu);

struct rt_usage {
	u64 foreground, background;
};

int rt_vcpu_usage(rt_handle vcpu, struct rt_usage *usage);

/* Threads */

#define RT_MAX_NAME    15
#define RT_MAX_GRANTS  16
#define RT_MAX_DEVICES 4

/* The image of a project's programs/NAME.c, with _ for each - in the name. */
struct rt_program;

#define RT_PROGRAM(name)                                          \
	({                                                        \
		extern const struct rt_program rt_program_##name; \
		&rt_program_##name;                               \
	})

/* What a program may reach beyond its own memory. */
struct rt_grants {
	rt_handle handles[RT_MAX_GRANTS];
	struct {
		unsigned long address, size; /* whole pages, up to RT_DEVICE_ROOM */
	} devices[RT_MAX_DEVICES];
};

struct rt_thread_config {
	const char *name;
	rt_handle vcpu;
	int priority; /* within the VCPU; the highest runs */
	long argument;

	/* Either a function, which runs in the kernel, */
	long (*function)(long argument);
	size_t stack_size; /* by default 8 KiB; a program's is set in rt.mk */
	bool uses_fpu;

	/* or a program, which runs unprivileged in an address space of its own. */
	const struct rt_program *program;
	struct rt_grants grants;
	u64 watchdog; /* if not 0, it fails when it has not called rt_feed() for so long */
	unsigned int restart_limit; /* so many failures start it afresh, and the next ends it */
	/* May be NULL. Its thread calls this in the kernel, before the program's memory is reused.
	 */
	void (*stop_dma)(long argument);
};

rt_handle rt_thread_create(const struct rt_thread_config *config);

/* Waits for its end, and frees it. The status of a program that has failed is -RT_EFAULT. */
int rt_thread_join(rt_handle thread, long *status, u64 deadline);

/* Has the thread of a program start afresh with that one, or with NULL end. It keeps its grants. */
int rt_thread_replace(rt_handle thread, const struct rt_program *program);

struct rt_fault {
	bool is_exception;	/* or else the watchdog */
	u64 pc, cause, address; /* as the CPU tells them */
};

/* How often a program has failed. `last` may be NULL. */
int rt_thread_failures(rt_handle thread, struct rt_fault *last);

/* Mutexes, semaphores and queues */

#define RT_MAX_ITEM 256

rt_handle rt_mutex_create(void);
rt_handle rt_semaphore_create(unsigned int count);
rt_handle rt_queue_create(size_t item_size, unsigned int length);

/* Interrupts */

struct rt_irq_config {
	unsigned int number; /* as for irq_enable(); on x86, virtio takes 0xbf */
	rt_handle serves;    /* the Main VCPU whose period a waiting I/O VCPU takes */
	/* For messages on x86, which only the device can hold back. Interrupts are masked
	 * meanwhile. */
	void (*mask)(bool is_masked);
};

rt_handle rt_irq_open(const struct rt_irq_config *config);

/* From the next interrupt on, as when a driver takes a request of another VCPU. */
int rt_irq_serve(rt_handle irq, rt_handle vcpu);

/* Makes a thread of that VCPU, which calls the handler for each interrupt. */
rt_handle rt_irq_attach(rt_handle irq, rt_handle io_vcpu, void (*handler)(void));

/* Channels */

/*
 * To a peer of the cell's ivshmem device with that index, as link_open(). If `poll` is not 0, a
 * thread that waits looks so often, and takes no interrupt.
 */
rt_handle rt_channel_open(unsigned int device, unsigned int peer, u64 poll);

/* How often the peer's messages made no sense, and were skipped. */
long rt_channel_errors(rt_handle channel);

/* Whether the peer has opened it, its cell still runs, and as a replica it has had each input. */
bool rt_channel_is_up(rt_handle channel);

/* Hot standby. Each of these returns a channel, and takes those that it is given for itself. */

#define RT_MAX_REPLICATED 256 /* bytes of a message */

struct rt_replica_config {
	rt_handle outside, partner; /* channels */
	bool is_standby;
	/* For the standby: it takes over if the primary is gone, or is so late with an output. */
	u64 patience;
	rt_handle vcpu; /* for the thread that watches */
};

/* For a task that runs in two cells. */
rt_handle rt_replica_open(const struct rt_replica_config *config);

/* For the cell that talks to it: both get each message, and each of theirs arrives once. */
rt_handle rt_replicas_join(rt_handle primary, rt_handle standby);

/* Migration */

struct rt_arrival {
	const char *name;
	size_t size;
	u64 budget, period;
	/* To fill in. Nothing that it had in the other cell comes along. */
	struct rt_grants grants;
};

struct rt_migrator_config {
	rt_handle channel; /* which it takes for itself */
	rt_handle vcpu;	   /* for its thread */
	u64 patience;	   /* for each answer of the other cell */
	/* Returns whether that may come. If this is NULL, nothing may. */
	bool (*admit)(struct rt_arrival *arrival);
	/* May be NULL. The thread and its VCPU are then the application's to end. */
	void (*arrived)(rt_handle thread, rt_handle vcpu);
	size_t memory; /* how much of the cell's RAM arrivals may take, with 192 KiB to spare */
};

rt_handle rt_migrator_create(const struct rt_migrator_config *config);

#define RT_WAIVE_GUARANTEE 0x1

/*
 * Moves the thread of a program, and its VCPU, which must have no other. It waits until the
 * deadline for a moment at which that can be. On success, both handles are gone.
 */
int rt_migrate(rt_handle migrator, rt_handle thread, unsigned int flags, u64 deadline);

/* Tracing */

struct rt_switch {
	u64 time;
	rt_handle vcpu; /* 0 for none */
	bool is_background;
};

/* Records each change of the VCPU until the buffer is full. Returns how many the last one got. */
size_t rt_trace(struct rt_switch *buffer, size_t length);

#endif
