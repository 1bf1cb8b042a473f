// SPDX-License-Identifier: BSD-2-Clause
/* What the compiler calls for harts that may lack Zbb. Debian's libgcc has another ABI. */
#include <inmate.h>

int __clzdi2(u64 value)
{
	int count = 0;

	for (int step = 32; step; step /= 2) {
		if (!(value >> (64 - step))) {
			count += step;
			value <<= step;
		}
	}
	return count;
}

int __ctzdi2(u64 value)
{
	return 63 - __clzdi2(value & -value);
}

int __popcountdi2(u64 value)
{
	value -= value >> 1 & 0x5555555555555555;
	value = (value & 0x3333333333333333) + (value >> 2 & 0x3333333333333333);
	/* Or the compiler would see what this does, and call it. */
	__asm__("" : "+r"(value));
	return ((value + (value >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

u32 __bswapsi2(u32 value)
{
	u32 swapped = 0;

	for (volatile int n = 0; n < 4; n++, value >>= 8)
		swapped = swapped << 8 | (u8)value;
	return swapped;
}

u64 __bswapdi2(u64 value)
{
	return (u64)__bswapsi2(value) << 32 | __bswapsi2(value >> 32);
}
