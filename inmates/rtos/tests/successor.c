// SPDX-License-Identifier: BSD-2-Clause
/* A program to replace another with. It is larger. */
#include <rt.h>

static volatile u8 room[3 << 20];

long rt_program_main(long argument, unsigned int restarts)
{
	room[sizeof(room) - 1] = 100;
	return room[sizeof(room) - 1] + argument + restarts;
}
