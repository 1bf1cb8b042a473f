// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loading images into a cell. Every target is checked and every source is pinned before the cell
 * is stopped, so that a bad image changes nothing.
 */
#include <linux/highmem.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

#define MAX_IMAGES 1024

/* The most that is pinned, or mapped and copied, without a chance to reschedule. */
#define CHUNK_SIZE SZ_2M

struct image {
	struct jailhouse_preload_image request;
	struct page **pages;
	unsigned long num_pinned;
};

/* Returns the address and length of the first contiguous piece of the image from offset on. */
static int locate(u32 cell, const struct image *image, u64 offset, u64 *address, u64 *size,
		  struct jailhouse_diag *why)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_LOCATE,
		.cell = cell,
		.address = image->request.target_address + offset,
		.size = image->request.size - offset,
	};
	int err = jh_request(&request, NULL, why);

	*address = request.address;
	*size = request.size;
	return err;
}

static int pin_source(struct image *image)
{
	u64 start = image->request.source_address, size = image->request.size;
	unsigned long num_pages;

	if (!access_ok(u64_to_user_ptr(start), size))
		return -EFAULT;
	num_pages = DIV_ROUND_UP(offset_in_page(start) + size, PAGE_SIZE);
	image->pages = kvmalloc_array(num_pages, sizeof(*image->pages), GFP_KERNEL | __GFP_NOWARN);
	if (!image->pages)
		return -ENOMEM;

	while (image->num_pinned < num_pages) {
		unsigned long done = image->num_pinned;
		int count = min_t(unsigned long, num_pages - done, CHUNK_SIZE / PAGE_SIZE);

		count = pin_user_pages_fast((start & PAGE_MASK) + done * PAGE_SIZE, count, 0,
					    image->pages + done);
		if (count <= 0)
			return count ?: -EFAULT;
		image->num_pinned += count;
		cond_resched();
	}
	return 0;
}

static int prepare_image(u32 cell, struct image *image, struct jailhouse_diag *why)
{
	u64 address, size;

	if (!image->request.size)
		return 0;
	return locate(cell, image, 0, &address, &size, why) ?: pin_source(image);
}

static int copy_chunk(const struct image *image, u64 offset, phys_addr_t address, size_t size)
{
	void *target = memremap(address, size, MEMREMAP_WB);
	u64 source = offset_in_page(image->request.source_address) + offset;

	if (!target)
		return -ENOMEM;
	for (size_t done = 0, step; done < size; done += step, source += step) {
		step = min_t(size_t, size - done, PAGE_SIZE - offset_in_page(source));
		memcpy_from_page(target + done, image->pages[source / PAGE_SIZE],
				 offset_in_page(source), step);
	}
	memunmap(target);
	return 0;
}

/* Linux is not lent the pages of a coloured or pooled region, so the firmware copies into them. */
static int send_image(u32 cell, const struct image *image, struct jailhouse_diag *why)
{
	for (u64 offset = 0; offset < image->request.size;) {
		u64 source = offset_in_page(image->request.source_address) + offset;
		struct jailhouse_request request = {
			.op = JAILHOUSE_REQ_WRITE,
			.cell = cell,
			.address = image->request.target_address + offset,
			.size = min_t(u64, image->request.size - offset,
				      PAGE_SIZE - offset_in_page(source)),
		};
		int err = jh_request(&request,
				     page_address(image->pages[source / PAGE_SIZE]) +
					     offset_in_page(source),
				     why);

		if (err)
			return err;
		offset += request.size;
		cond_resched();
	}
	return 0;
}

/* The firmware cleans the caches when it starts the cell. */
static int copy_image(u32 cell, const struct image *image, struct jailhouse_diag *why)
{
	u64 address = 0, piece = 0;

	for (u64 offset = 0, size; offset < image->request.size; offset += size) {
		int err = piece ? 0 : locate(cell, image, offset, &address, &piece, why);

		if (err)
			return err;
		if (address == JAILHOUSE_ADDRESS_BY_WRITE)
			return send_image(cell, image, why);
		size = min_t(u64, piece, CHUNK_SIZE);
		err = copy_chunk(image, offset, address, size);
		if (err)
			return err;
		address += size;
		piece -= size;
		cond_resched();
	}
	return 0;
}

static int note_image(u32 cell, const struct image *image, struct jailhouse_diag *why)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_LOADED,
		.cell = cell,
		.address = image->request.target_address,
		.size = image->request.size,
	};

	return jh_request(&request, NULL, why);
}

static int load(u32 cell, struct image *images, size_t count, u32 flags, u64 *refused,
		struct jailhouse_diag *why)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_SET_LOADABLE,
		.flags = flags | (count ? 0 : JAILHOUSE_REQ_STOP_ONLY),
		.cell = cell,
	};
	int err;

	for (size_t n = 0; n < count; n++) {
		err = prepare_image(cell, &images[n], why);
		if (err) {
			*refused = n;
			return err;
		}
	}
	err = jh_request(&request, NULL, why);
	if (!err)
		jh_virtio_stop(cell);
	for (size_t n = 0; n < count && !err; n++) {
		err = copy_image(cell, &images[n], why) ?: note_image(cell, &images[n], why);
		if (err)
			*refused = n;
	}
	return err;
}

static int fetch_list(struct image *images, const struct jailhouse_preload_image __user *list,
		      size_t count)
{
	for (size_t n = 0; n < count; n++)
		if (copy_from_user(&images[n].request, &list[n], sizeof(*list)))
			return -EFAULT;
	return 0;
}

int jh_cell_load(u32 id, const void __user *list, u64 size, u32 flags, u64 *refused,
		 struct jailhouse_diag *why)
{
	const size_t entry_size = sizeof(struct jailhouse_preload_image);
	u64 count = size / entry_size;
	struct image *images;
	int err;

	if (size % entry_size || count > MAX_IMAGES)
		return jh_refuse(why, IMAGE_LIST, size, MAX_IMAGES, entry_size);
	images = kvcalloc(count, sizeof(*images), GFP_KERNEL);
	if (!images)
		return -ENOMEM;

	err = fetch_list(images, list, count) ?: load(id, images, count, flags, refused, why);

	for (size_t n = 0; n < count; n++) {
		unpin_user_pages(images[n].pages, images[n].num_pinned);
		kvfree(images[n].pages);
	}
	kvfree(images);
	return err;
}
