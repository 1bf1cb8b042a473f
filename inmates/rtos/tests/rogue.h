/* SPDX-License-Identifier: BSD-2-Clause */
/* What the program rogue.c is to do, as its thread's argument, and its grants. */
enum deed {
	RETURN_7,
	READ_KERNEL, /* at the address that the queue has, as are the next two */
	WRITE_KERNEL,
	RUN_KERNEL,
	WRITE_CODE,
	RUN_DATA,
	MASK_INTERRUPTS,
	OVERRUN_STACK,
	BAD_CALLS,
	FAIL_TWICE,
	HANG_WITH_MUTEX,
	WAIT_FOR_EVER,
	WAIT_IN_SLEEP,
	KEEP_FLOATS,
	MARK_MEMORY,
	TOUCH_DEVICE,
	PING_PONG,
	TICK,
	SPIN_AND_TELL
};

enum {
	QUEUE, /* of one u64 */
	MUTEX,
	PING,
	PONG
};

#define TICK_PERIOD RT_MS(20)
