// SPDX-License-Identifier: GPL-2.0-only
/* The compiler may call these on its own. They make aligned accesses only. */
#include "model/base.h"

typedef u64 __attribute__((may_alias)) word_t;

static bool is_word_aligned(size_t bits)
{
	return bits % sizeof(word_t) == 0;
}

void *memset(void *to, int byte, size_t size)
{
	u8 *out = to, *end = out + size;
	word_t word = (u8)byte * 0x0101010101010101ULL;

	if (is_word_aligned((size_t)out))
		for (; end - out >= 2 * (long)sizeof(word); out += 2 * sizeof(word))
			((word_t *)out)[0] = ((word_t *)out)[1] = word;
	while (out < end)
		*out++ = byte;
	return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
	u8 *out = to, *end = out + size;
	const u8 *in = from;

	if (is_word_aligned((size_t)out | (size_t)in))
		for (; end - out >= (long)sizeof(word_t);
		     out += sizeof(word_t), in += sizeof(word_t))
			*(word_t *)out = *(const word_t *)in;
	while (out < end)
		*out++ = *in++;
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const u8 *left = a, *right = b;

	for (size_t i = 0; i < size; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}
