// SPDX-License-Identifier: GPL-2.0-only
/* The firmware's memset(), memcpy() and memcmp() beside the C library's, at every alignment. */
#include "test.h"

#define MAX_SIZE 40

void *firmware_memset(void *to, int byte, size_t size);
void *firmware_memcpy(void *to, const void *from, size_t size);
int firmware_memcmp(const void *a, const void *b, size_t size);

static int sign(int value)
{
	return (value > 0) - (value < 0);
}

static void compare(u32 to, u32 from, u32 size)
{
	_Alignas(16) u8 source[MAX_SIZE + 16], ours[MAX_SIZE + 16], theirs[MAX_SIZE + 16];

	for (u32 i = 0; i < sizeof(source); i++) {
		source[i] = random_bits();
		ours[i] = theirs[i] = random_bits();
	}
	EXPECT(firmware_memset(ours + to, 0x180 + from, size) == ours + to);
	memset(theirs + to, 0x80 + from, size);
	EXPECT(!memcmp(ours, theirs, sizeof(ours)));

	EXPECT(firmware_memcpy(ours + to, source + from, size) == ours + to);
	memcpy(theirs + to, source + from, size);
	EXPECT(!memcmp(ours, theirs, sizeof(ours)));

	ours[to + random_below(size + 1)] = random_bits();
	EXPECT_EQ(sign(firmware_memcmp(ours + to, source + from, size)),
		  sign(memcmp(ours + to, source + from, size)));
}

TEST(agrees_with_the_c_library)
{
	for (u32 size = 0; size <= MAX_SIZE; size++)
		for (u32 offsets = 0; offsets < 9 * 9; offsets++)
			compare(offsets / 9, offsets % 9, size);
}
