/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Cache colours. Pages whose numbers agree in their lowest bits compete for the same sets of a
 * physically indexed cache, and are said to have the same colour.
 *
 * Here a set of colours is a pattern of 64 pages: page n is in it if bit n % 64 is set. With fewer
 * colours than that, the bits repeat. A pattern is never 0.
 */
#ifndef JAILHOUSE_COLORS_H
#define JAILHOUSE_COLORS_H

#include <jailhouse/types.h>

#define JAILHOUSE_MAX_COLORS  64
#define JAILHOUSE_COLOR_SHIFT 12

/* From a mask of count bits, which is a power of two. */
static inline __u64 jailhouse_colors_pattern(__u64 mask, __u32 count)
{
	for (; count && count < JAILHOUSE_MAX_COLORS; count *= 2)
		mask |= mask << count;
	return mask;
}

static inline __u64 jailhouse_colors_count(__u64 bits)
{
	bits -= bits >> 1 & 0x5555555555555555ULL;
	bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL >> 56;
}

/* How many of the pattern's pages lie wholly below an address. */
static inline __u64 jailhouse_colors_below(__u64 pattern, __u64 address)
{
	__u64 page = address >> JAILHOUSE_COLOR_SHIFT;

	return page / JAILHOUSE_MAX_COLORS * jailhouse_colors_count(pattern) +
	       jailhouse_colors_count(pattern & ((1ULL << page % JAILHOUSE_MAX_COLORS) - 1));
}

/* Where a byte is, of memory that consists of the pattern's pages from start on. */
static inline __u64 jailhouse_colors_address(__u64 pattern, __u64 start, __u64 offset)
{
	__u64 n = jailhouse_colors_below(pattern, start) + (offset >> JAILHOUSE_COLOR_SHIFT);
	__u64 count = jailhouse_colors_count(pattern);

	for (__u64 skip = n % count; skip; skip--)
		pattern &= pattern - 1;
	return (n / count * JAILHOUSE_MAX_COLORS + __builtin_ctzll(pattern))
		       << JAILHOUSE_COLOR_SHIFT |
	       (offset & ((1U << JAILHOUSE_COLOR_SHIFT) - 1));
}

#endif
