// SPDX-License-Identifier: GPL-2.0-only
/* Failure and chance. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "fake.h"

static u64 state;

void fake_fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort(); /* the sanitizer adds a backtrace */
}

void random_seed(u64 seed)
{
	state = seed;
}

/* SplitMix64. */
u64 random_bits(void)
{
	u64 bits = state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}
