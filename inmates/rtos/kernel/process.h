/* SPDX-License-Identifier: BSD-2-Clause */
/* Programs: threads that run unprivileged, each in an address space of its own. */
#ifndef RT_PROCESS_H
#define RT_PROCESS_H

#include "calls.h"
#include "kernel.h"

#define MAX_PROGRAM (32UL << 20)

/* space.c. The memory is contiguous, and so are the tables: the port's, a directory, and leaves. */

struct space {
	struct rt_program layout;
	u8 *memory;
	u64 *tables, *directory;
	u64 tag; /* from 1 to 255, and no other's */
};

enum use {
	USE_CODE,
	USE_DATA,
	USE_DEVICE
};

bool layout_is_sound(const struct rt_program *layout);
/* Its memory is not yet filled. */
void space_create(struct space *space, const struct rt_program *layout,
		  const struct rt_grants *grants);
void space_destroy(struct space *space);
/* Where the kernel sees that, or NULL unless the program may use all of it so. */
void *space_reach(const struct space *space, u64 address, u64 size, bool writes);

/* The port's part. The directory has an entry for each 2 MiB from RT_PROGRAM_BASE on. */

u64 port_table_entry(const u64 *table);
u64 port_page_entry(u64 address, enum use use);
void port_init_space(struct space *space);
/* Both need interrupts masked. Traps from the program then find the stack that ends there. */
void port_use_space(struct space *space, void *stack_end);
void port_forget_space(struct space *space);
/* After code has been written. */
void port_sync_code(const void *start, size_t size);
/* With interrupts masked. The frame lies at the end of the running thread's stack. */
NORETURN void port_enter_program(struct frame *frame);

/* process.c */

enum fate {
	FATE_RUN,
	FATE_FAIL,
	FATE_REPLACE,
};

struct process {
	struct thread *thread;
	struct space space;
	const struct rt_program *program; /* NULL after a migration */
	struct rt_grants grants;
	void (*stop_dma)(long argument);
	bool stops_dma; /* it is in that function, whose waits nothing may cut short */
	enum fate fate;
	const struct rt_program *successor;
	unsigned int restarts, failures, restart_limit;
	struct rt_fault fault;
	u64 patience;
	struct timeout watchdog;
	u64 clock_offset; /* what its clock is ahead by, in nanoseconds */

	/* For migration. Unless it is in another call, its frame is all that there is to it. */
	bool is_in_call, is_frozen;
	u64 wake_time; /* not 0 in its call to sleep */
	struct channel
		*to_poke; /* not NULL while it is to be moved; poked when it begins to sleep */
};

static inline struct frame *frame_of(const struct thread *thread)
{
	return (struct frame *)thread->stack_end - 1;
}

/* NULL unless that is the thread of a program. */
struct process *process_of(rt_handle handle);
rt_handle process_create(const struct rt_thread_config *config);
/* One whose memory and frame the caller fills, before it wakes it. */
rt_handle process_create_empty(const struct rt_thread_config *config,
			       const struct rt_program *layout);
void process_destroy(struct process *process);
void process_feed(struct process *process);
void process_sleep(struct process *process, u64 deadline);

/* With interrupts masked, for one that stands still. A sleeper sleeps on, and is watched again. */
void process_resume(struct process *process, u64 now);

NORETURN void process_exit(long status);

/* reporter.c */

void reporter_start(rt_handle vcpu);
void report_failure(const struct process *process, bool is_last);

/* For the port, with interrupts masked: each trap from a program ends with the last of these. */

void on_call(struct frame *frame);
void on_fault(struct frame *frame, u64 cause, u64 address);
void on_return_to_program(void);

#endif
