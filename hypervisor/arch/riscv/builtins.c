// SPDX-License-Identifier: GPL-2.0-only
/* What the compiler calls for harts that may lack Zbb. */
#include "model/base.h"

int __ctzdi2(u64 value);

/* The product's top bits differ for each power of two. */
int __ctzdi2(u64 value)
{
	static const u8 positions[64] = {
		0,  1,	2,  7,	3,  13, 8,  19, 4,  25, 14, 28, 9,  34, 20, 40,
		5,  17, 26, 38, 15, 46, 29, 48, 10, 31, 35, 54, 21, 50, 41, 57,
		63, 6,	12, 18, 24, 27, 33, 39, 16, 37, 45, 47, 30, 53, 49, 56,
		62, 11, 23, 32, 36, 44, 52, 55, 61, 22, 43, 51, 60, 42, 59, 58,
	};
	u64 lowest = value & -value;

	/* Or the compiler would see what this does, and call it. */
	__asm__("" : "+r"(lowest));
	return positions[lowest * 0x0218a392cd3d5dbfULL >> 58];
}
