// SPDX-License-Identifier: BSD-2-Clause
/* Blurs an image once in each period. Each frame is made of the last, so none can be lost unseen.
 */
#include <rt.h>

#include "filter.h"

#define SIDE	64
#define REPORTS 0

static u8 images[2][SIDE][SIDE];

static u32 blur(u32 number, u8 to[SIDE][SIDE], u8 from[SIDE][SIDE])
{
	u32 checksum = 0;

	from[number * 7 % SIDE][number * 13 % SIDE] = 255;
	for (unsigned int y = 0; y < SIDE; y++) {
		for (unsigned int x = 0; x < SIDE; x++) {
			to[y][x] = (4 * from[y][x] + from[y][(x + 1) % SIDE] +
				    from[y][(x - 1) % SIDE] + from[(y + 1) % SIDE][x] +
				    from[(y - 1) % SIDE][x] + 4) /
				   8;
			checksum = checksum * 31 + to[y][x];
		}
	}
	return checksum;
}

long rt_program_main(long frames, unsigned int restarts)
{
	u64 release = rt_now();

	for (u32 number = 0; number < frames; number++) {
		struct frame_report report = { number, blur(number, images[~number % 2],
							    images[number % 2]) };

		rt_queue_send(REPORTS, &report, sizeof(report), 0);
		rt_sleep_until(release += FRAME_PERIOD);
	}
	return restarts;
}
