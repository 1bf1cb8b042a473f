/* SPDX-License-Identifier: BSD-2-Clause */
/* Between the kernel and a program: its image, and the numbers of its calls. */
#ifndef RT_CALLS_H
#define RT_CALLS_H

#include <rt.h>

#define PROGRAM_MAGIC 0x31676f7270207472 /* "rt prog1" */

/*
 * An image begins with this. All are offsets from RT_PROGRAM_BASE, where its stack ends: the image
 * is at `code`, and may be written from `data` on.
 */
struct rt_program {
	u64 magic, entry, code, data, image_end, end;
};

enum call {
	CALL_EXIT,
	CALL_NOW,
	CALL_SLEEP,
	CALL_YIELD,
	CALL_CPU_TIME,
	CALL_FEED,
	CALL_PRINT,
	CALL_DMA_ADDRESS,
	CALL_LOCK,
	CALL_UNLOCK,
	CALL_GIVE,
	CALL_TAKE,
	CALL_QUEUE_SEND,
	CALL_QUEUE_RECEIVE,
	CALL_CHANNEL_SEND,
	CALL_CHANNEL_RECEIVE,
	CALL_IRQ_WAIT
};

#define NUM_CALL_ARGS 4
#define MAX_PRINT     256

#endif
