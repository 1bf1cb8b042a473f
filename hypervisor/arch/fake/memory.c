// SPDX-License-Identifier: GPL-2.0-only
/* Sparse physical memory behind a cache that writes back only when told to. */
#include <stdlib.h>

#include "fake.h"

#define MAX_RANGES 16
#define BUCKETS	   4096
#define LINE_SIZE  64

struct node {
	struct node *next;
	u64 number;
	struct fake_page page;
};

struct window {
	u8 *bytes;		/* NULL if closed */
	struct fake_page *page; /* NULL over a hole */
};

u64 fake_windows;
void (*fake_before_window)(pa_t address);

static struct range ranges[MAX_RANGES], own;
static u32 num_ranges;
static u8 *own_bytes;
static u64 own_colors = ~0ULL;
static struct node *buckets[BUCKETS];
static struct window windows[JAILHOUSE_MAX_CPUS + 1];

static bool is_in(struct range range, u64 address)
{
	return address - range.start < range.size;
}

void fake_add_memory(u64 start, u64 size)
{
	EXPECT(num_ranges < MAX_RANGES);
	ranges[num_ranges++] = (struct range){ start, size };
}

void *fake_add_hypervisor_memory(u64 start, u64 size)
{
	EXPECT(!own_bytes);
	own = (struct range){ start, size };
	own_bytes = aligned_alloc(PAGE_SIZE, size);
	/* The driver zeroes only the image. */
	return memset(own_bytes, FAKE_FRESH_BYTE, size);
}

static u64 own_offset(u64 address)
{
	return (jailhouse_colors_below(own_colors, address) -
		jailhouse_colors_below(own_colors, own.start)) *
		       PAGE_SIZE +
	       page_offset(address);
}

static bool is_own_page(u64 address)
{
	return is_in(own, address) && (own_colors & BIT(address / PAGE_SIZE % 64));
}

u64 fake_color_hypervisor_memory(u64 pattern)
{
	own_colors = pattern;
	return own_offset(own.start + own.size) / PAGE_SIZE;
}

pa_t arch_virt_to_phys(const void *virt)
{
	u64 offset = (u64)virt - (u64)own_bytes;
	u64 address = own_colors == ~0ULL ? own.start + offset
					  : jailhouse_colors_address(own_colors, own.start, offset);

	EXPECT(offset < own.size && is_own_page(address));
	return PA(address);
}

void *arch_phys_to_virt(pa_t phys)
{
	EXPECT(is_own_page(phys.raw));
	return own_bytes + own_offset(phys.raw);
}

static bool answers(u64 address)
{
	for (u32 i = 0; i < num_ranges; i++)
		if (is_in(ranges[i], address))
			return true;
	return is_in(own, address);
}

/* Each is a block of its own, so that the sanitizer sees an access that leaves it. */
static u8 *fresh_bytes(void)
{
	return memset(malloc(PAGE_SIZE), FAKE_FRESH_BYTE, PAGE_SIZE);
}

struct fake_page *fake_page(u64 address)
{
	u64 number = address / PAGE_SIZE;
	struct node **link = &buckets[number % BUCKETS];

	while (*link && (*link)->number != number)
		link = &(*link)->next;
	if (*link)
		return &(*link)->page;
	if (!answers(address))
		return NULL;

	bool is_own = is_own_page(address);

	*link = malloc(sizeof(**link));
	**link = (struct node){
		.number = number,
		.page.cached = is_own ? arch_phys_to_virt(PA(number * PAGE_SIZE)) : fresh_bytes(),
		.page.behind = fresh_bytes(),
		.page.clean = is_own ? fresh_bytes() : NULL,
	};
	return &(*link)->page;
}

static void copy(u8 *mine, u64 address, u64 size, bool is_write)
{
	for (u64 step; size; mine += step, address += step, size -= step) {
		struct fake_page *page = fake_page(address);

		if (!page)
			FAIL("no memory at %#llx", address);
		step = MIN(size, PAGE_SIZE - page_offset(address));
		if (is_write)
			memcpy(page->cached + page_offset(address), mine, step);
		else
			memcpy(mine, page->cached + page_offset(address), step);
	}
}

void fake_read(void *to, u64 address, u64 size)
{
	copy(to, address, size, false);
}

void fake_write(u64 address, const void *from, u64 size)
{
	copy((void *)from, address, size, true);
}

/* A cell's accesses to its comm page are forwarded if a sub-page region covers part of that. */
static bool may_open(u64 address)
{
	if (!is_in(own, address))
		return !(address >> hypervisor.limits.address_bits);
	return fake_self() < JAILHOUSE_MAX_CPUS &&
	       arch_phys_to_virt(PA(address & -PAGE_SIZE)) ==
		       hypervisor.cpus[fake_self()]->cell->comm_region;
}

void *arch_window_open(pa_t address, bool device)
{
	struct window *window = &windows[fake_self()];

	EXPECT(!window->bytes);
	if (!may_open(address.raw))
		FAIL("a window opens on %#llx", address.raw);
	if (fake_before_window)
		fake_before_window(address);

	fake_windows++;
	window->page = fake_page(address.raw);
	window->bytes = window->page ? window->page->cached : fresh_bytes();
	if (window->page) {
		window->page->windows++;
		window->page->as_device = device;
	}
	return window->bytes + page_offset(address.raw);
}

bool arch_window_close(void)
{
	struct window *window = &windows[fake_self()];

	EXPECT(window->bytes);
	if (!window->page)
		free(window->bytes);
	window->bytes = NULL;
	return window->page;
}

void arch_copy_page(pa_t to, pa_t from)
{
	EXPECT(!page_offset(to.raw | from.raw) && may_open(from.raw));

	u8 *out = arch_window_open(to, false);

	if (fake_page(from.raw))
		memcpy(out, fake_page(from.raw)->cached, PAGE_SIZE);
	arch_window_close();
}

/* A line that was written replaces all that is behind it. Any other is read afresh. */
static void flush_line(struct fake_page *page, u64 at)
{
	if (memcmp(page->cached + at, page->clean + at, LINE_SIZE))
		memcpy(page->behind + at, page->cached + at, LINE_SIZE);
	else
		memcpy(page->cached + at, page->behind + at, LINE_SIZE);
	memcpy(page->clean + at, page->cached + at, LINE_SIZE);
}

static void flush_page(struct fake_page *page)
{
	memcpy(page->behind, page->cached, PAGE_SIZE);
	if (page->clean)
		memcpy(page->clean, page->cached, PAGE_SIZE);
}

/* Takes any part of a window or a whole page, which count as written; or a part of one own line. */
void arch_flush_cache(const volatile void *start, u64 size)
{
	const struct window *window = &windows[fake_self()];
	u64 offset = (u64)start - (u64)window->bytes;

	if (window->bytes && offset < PAGE_SIZE) {
		EXPECT(offset + size <= PAGE_SIZE);
		if (window->page && size == PAGE_SIZE)
			flush_page(window->page);
		else if (window->page)
			memcpy(window->page->behind + offset, window->bytes + offset, size);
		return;
	}

	u64 address = arch_virt_to_phys((const void *)start).raw;

	if (size == PAGE_SIZE && !page_offset(address)) {
		flush_page(fake_page(address));
	} else {
		EXPECT(address % LINE_SIZE + size <= LINE_SIZE);
		flush_line(fake_page(address), page_offset(address) & -LINE_SIZE);
	}
}
