/* SPDX-License-Identifier: BSD-2-Clause */
/* What the program filter.c reports of each frame, to the queue that is its only grant. */
#define FRAME_PERIOD RT_MS(20)

struct frame_report {
	u32 number, checksum;
};
