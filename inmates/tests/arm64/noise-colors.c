// SPDX-License-Identifier: BSD-2-Clause
/*
 * Checks an image that was loaded behind it, and then fills the rest of its RAM, up to 2 MiB. Each
 * word of both holds a tag and its own address.
 *
 *   tag=N  image=ADDRESS  image-end=ADDRESS  size=N
 */
#include <inmate.h>

static u64 word_at(u64 tag, u64 address)
{
	return tag << 32 | address;
}

void inmate_main(void)
{
	u64 tag = cmdline_parse_int("tag", 0), size = cmdline_parse_int("size", 0);
	u64 image = cmdline_parse_int("image", 0), image_end = cmdline_parse_int("image-end", 0);
	u64 wrong = 0;

	for (u64 address = image; address < image_end; address += sizeof(u64))
		wrong += *(volatile u64 *)address != word_at(tag, address);
	for (u64 address = image & PAGE_MASK; address < size; address += sizeof(u64))
		*(volatile u64 *)address = word_at(tag, address);
	printk("filled with %llu, %llu wrong\n", tag, wrong);
}
