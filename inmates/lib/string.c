// SPDX-License-Identifier: BSD-2-Clause
/* String functions. Their accesses are aligned, so they work on uncached memory too. */
#include <inmate.h>

#define WORD sizeof(unsigned long)

void *memset(void *dest, int value, size_t size)
{
	u8 *to = dest;

	if ((unsigned long)to % WORD == 0)
		for (; size >= WORD; size -= WORD, to += WORD)
			*(unsigned long *)to = ~0UL / 0xff * (u8)value;
	while (size--)
		*to++ = value;
	return dest;
}

static void copy_upwards(u8 *to, const u8 *from, size_t size)
{
	if (((unsigned long)to | (unsigned long)from) % WORD == 0)
		for (; size >= WORD; size -= WORD, to += WORD, from += WORD)
			*(unsigned long *)to = *(const unsigned long *)from;
	while (size--)
		*to++ = *from++;
}

void *memcpy(void *dest, const void *src, size_t size)
{
	copy_upwards(dest, src, size);
	return dest;
}

void *memmove(void *dest, const void *src, size_t size)
{
	if (dest <= src)
		copy_upwards(dest, src, size);
	else
		while (size--)
			((u8 *)dest)[size] = ((const u8 *)src)[size];
	return dest;
}

int memcmp(const void *a, const void *b, size_t size)
{
	for (const u8 *left = a, *right = b; size--; left++, right++)
		if (*left != *right)
			return *left - *right;
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

int strncmp(const char *a, const char *b, size_t size)
{
	for (; size--; a++, b++)
		if (*a != *b || !*a)
			return (u8)*a - (u8)*b;
	return 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, (size_t)-1);
}

static int lower(u8 c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

int strncasecmp(const char *a, const char *b, size_t size)
{
	for (; size--; a++, b++)
		if (lower(*a) != lower(*b) || !*a)
			return lower(*a) - lower(*b);
	return 0;
}
