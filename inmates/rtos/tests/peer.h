/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of rt-peer.bin share. */
#include <test.h>

#include "../demos/board.h"
#include "rogue.h"

#define PATIENCE RT_MS(50)

/* The first byte of a message to the second cell. It echoes any other. */
enum order {
	SINK = 1,
	SEND_BACK,
	COUNT_GUESTS
};

/* Programs tell their ticks to the queue. The guest is the last that has arrived. */
extern rt_handle talk, migrator, ticks, guest;

static inline u64 in(u64 time)
{
	return rt_now() + time;
}

/* In the first cell. */
void tell(u8 order);
void test_sleeper(void);
void test_spinner(void);
void test_refusals(void);
void test_guarantee(void);
void test_ending(void);
void test_crossing(void);
void test_watched(void);
void test_flood(void);
void test_lies(void);
void test_failures(void);
