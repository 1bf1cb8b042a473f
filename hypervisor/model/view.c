// SPDX-License-Identifier: GPL-2.0-only
#include "model/view.h"

#define ADDRESS_END BIT(KEY_SPACE_SHIFT)

static struct extent nothing(u64 size)
{
	return (struct extent){ .size = size };
}

static u64 left_in(const struct holding *entry, u64 address)
{
	return MIN(entry[1].key, ADDRESS_END) - address;
}

/* A spare CPU's is in no view, since it changes cells while the ledger stays. */
static struct extent cpu_page_at(const struct view *view, const struct holding *entry, u64 address)
{
	return (struct extent){ PA(address + view->config->limits->cpu_pages.offset),
				PAGE_SIZE - page_offset(address),
				JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_IO |
					JAILHOUSE_MEM_DMA |
					(entry->owner == view->id ? EXTENT_PRESENT : EXTENT_LATENT),
				0 };
}

/* Root's addresses are the ledger's. Another cell finds its CPUs' pages where it has no region. */
static struct extent gap_at(const struct view *view, u64 address, u64 size)
{
	if (!view->config->limits->cpu_pages.addresses)
		return nothing(size);
	ledger_for_each(entry, view->ledger, span_of(JAILHOUSE_SPACE_MEMORY, address, size)) {
		if (!(entry->marks & MARK_CPU_PAGE) || entry->owner != view->id)
			continue;
		if (entry->key > address)
			return nothing(entry->key - address);

		struct extent page = cpu_page_at(view, entry, address);

		return page.size <= size ? page : nothing(size);
	}
	return nothing(size);
}

/* The keys are compared for a reader without the lock, whose ledger may be half written. */
static bool root_goes_on(const struct holding *entry, u32 cuts)
{
	return entry->owner == OWNER_ROOT && entry[1].owner == OWNER_ROOT &&
	       entry[1].root_flags == entry->root_flags &&
	       !((entry[1].marks ^ entry->marks) & cuts) && entry[1].key > entry->key;
}

/*
 * Root is identity-mapped, and the ledger has all that matters of its regions. A device cannot
 * retry an access, so Linux's RAM shares no block with what may change hands.
 */
static struct extent root_at(const struct view *view, u64 address)
{
	const struct holding *entry = ledger_find(view->ledger, address);
	u32 cuts = MARK_ROOT_SUBPAGE | MARK_SHADOWED | MARK_CPU_PAGE |
		   (view->is_for_dma ? MARK_LINUX : 0);

	/* Another cell's share cuts the ledger, but takes nothing away. */
	while (root_goes_on(entry, cuts))
		entry++;

	struct extent extent = { PA(address), left_in(entry, address), entry->root_flags, 0 };

	if (entry->marks & MARK_CPU_PAGE)
		return cpu_page_at(view, entry, address);
	if (view->is_for_dma && !(extent.flags & JAILHOUSE_MEM_IO))
		extent.flags |= EXTENT_DIVIDED;
	if (!view->is_for_dma && (entry->marks & MARK_SHADOWED)) {
		const struct stand_in *shadow = &view->config->limits->shadow;

		extent.pa.raw += shadow->pa.raw - shadow->at.raw;
		extent.flags |= EXTENT_PRESENT | JAILHOUSE_MEM_WRITE;
	} else if (!view->is_for_dma && (entry->marks & (MARK_LENT | MARK_SERVED))) {
		/* Root's config may call it IO, but the driver copies into it as into any RAM. */
		extent.flags &= ~(u64)JAILHOUSE_MEM_IO;
		extent.flags |= EXTENT_PRESENT | JAILHOUSE_MEM_READ | JAILHOUSE_MEM_WRITE;
		/* A loan is of whole pages. One that the ledger cuts is an extent of its own. */
		extent.size =
			MAX(entry[1].key & -PAGE_SIZE, (address | (PAGE_SIZE - 1)) + 1) - address;
	} else if (entry->owner == OWNER_ROOT) {
		extent.flags |=
			EXTENT_PRESENT | (entry->marks & MARK_ROOT_SUBPAGE ? EXTENT_SUBPAGE : 0);
	} else if (entry->marks & (MARK_ROOT_LISTED | MARK_LOADABLE)) {
		extent.flags |= EXTENT_LATENT;
	}
	return extent;
}

/* Returns the region that counts at an address, and in *size for how long that stays so. */
static u32 region_at(const struct config *config, u64 address, u64 *size)
{
	*size = ADDRESS_END - address;
	for (u32 i = config->desc->num_memory_regions; i--;) {
		const struct jailhouse_memory *region = &config->regions[i];
		u64 offset = address - region->virt_start;

		if (offset < region->size) {
			*size = MIN(*size, region->size - offset);
			return i;
		}
		if (region->size && region->virt_start > address)
			*size = MIN(*size, region->virt_start - address);
	}
	return NO_REGION;
}

/* To the end of the run of the pattern's pages that an address is in. */
static u64 left_in_colors(u64 pattern, u64 address)
{
	u64 others = ~(pattern >> (address >> PAGE_SHIFT) % JAILHOUSE_MAX_COLORS);

	return others ? __builtin_ctzll(others) * PAGE_SIZE - page_offset(address) : ADDRESS_END;
}

/* A region is paired as a whole, or not at all. */
static bool is_in_reach(const struct holding *entry, u32 id)
{
	return holding_is_open_to(entry, id) || (entry->marks & MARK_PAIRED);
}

static struct extent cell_at(const struct view *view, u64 address)
{
	u64 size;
	u32 item = region_at(view->config, address, &size);

	if (item == NO_REGION)
		return gap_at(view, address, size);

	const struct jailhouse_memory *region = &view->config->regions[item];
	u64 offset = address - region->virt_start;
	u64 flags = region->flags | EXTENT_PRESENT;

	if ((region->flags & JAILHOUSE_MEM_COMM_REGION) && view->is_for_dma)
		return nothing(size);
	if (region->flags & JAILHOUSE_MEM_COMM_REGION)
		return (struct extent){ PA(view->comm_page.raw + offset), size,
					flags & ~(u64)JAILHOUSE_MEM_IO, region->virt_start };

	pa_t backing;

	if (region_is_pooled(region))
		size = MIN(size, PAGE_SIZE - page_offset(offset));
	if (!region_locate(view->config, region, offset, &backing))
		return (struct extent){ .size = size, .flags = region->flags };

	u64 pa = backing.raw;
	const struct holding *entry = ledger_find(view->ledger, pa);

	if (region_is_colored(region))
		size = MIN(size, left_in_colors(view->config->colors, pa));
	if (!is_in_reach(entry, view->id))
		return nothing(MIN(size, left_in(entry, pa)));
	if (!holding_is_open_to(entry, view->id))
		flags = region->flags | EXTENT_LATENT;
	while (left_in(entry, pa) < size && is_in_reach(entry + 1, view->id))
		entry++;
	size = MIN(size, left_in(entry, pa));
	if (region_is_subpage(region))
		flags |= EXTENT_SUBPAGE;
	return (struct extent){ PA(pa), size, flags, region->virt_start };
}

/* Puts the stand-in into a gap of the view. What follows it is an extent of its own. */
static struct extent fill_gap(struct extent gap, const struct stand_in *stand_in, u64 address)
{
	u64 flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_IO |
		    (stand_in->is_read_only ? 0 : JAILHOUSE_MEM_WRITE);
	u64 offset = address - stand_in->at.raw;

	if (offset < stand_in->size)
		return (struct extent){ PA(stand_in->pa.raw + offset),
					MIN(gap.size, stand_in->size - offset),
					flags | EXTENT_PRESENT, stand_in->at.raw };
	if (offset < 2 * stand_in->size)
		return nothing(MIN(gap.size, 2 * stand_in->size - offset));
	if (address < stand_in->at.raw)
		gap.size = MIN(gap.size, stand_in->at.raw - address);
	return gap;
}

struct extent view_at(const struct view *view, gpa_t address)
{
	if (address.raw >= ADDRESS_END)
		return nothing(1);

	const struct limits *limits = view->config->limits;
	struct extent extent =
		view->id == OWNER_ROOT ? root_at(view, address.raw) : cell_at(view, address.raw);

	const struct stand_in *stand_in = view->is_for_dma ? &limits->doorbell : &limits->stand_in;

	if ((extent.flags & (EXTENT_PRESENT | JAILHOUSE_MEM_POOLED)) ||
	    (stand_in->cell_flags & ~view->config->desc->flags))
		return extent;
	return fill_gap(extent, stand_in, address.raw);
}

struct extent view_page(const struct view *view, gpa_t page)
{
	struct extent extent = view_at(view, page);

	return extent.size < PAGE_SIZE || (extent.flags & EXTENT_SUBPAGE) ? nothing(PAGE_SIZE)
									  : extent;
}

bool view_locate(const struct view *view, gpa_t address, u64 size, u32 *item,
		 struct jailhouse_diag *why)
{
	const u64 needed = JAILHOUSE_MEM_WRITE | JAILHOUSE_MEM_LOADABLE;
	struct extent extent = view_at(view, address);
	u64 room;

	/* Loading gives a cell back the pages that it has given up. */
	if (extent.flags & JAILHOUSE_MEM_POOLED) {
		extent.flags |= EXTENT_PRESENT;
		extent.origin = view->config->pooled->virt_start;
	}
	if (!extent_has(extent, needed) || (extent.flags & JAILHOUSE_MEM_COMM_REGION))
		return REFUSE(why, IMAGE_OUTSIDE, .other_cell = view->id,
			      .values = { address.raw });

	*item = region_at(view->config, address.raw, &room);
	if (size > room)
		return REFUSE(
			why, IMAGE_TOO_LARGE, .item = *item, .other_cell = view->id,
			.values = { address.raw, size, extent.origin, address.raw + room - 1 });
	if (!size || (extent.flags & MEM_SCATTERED))
		return true;

	/* What the cell owns is lent to root. What it only shares, root must have already. */
	ledger_for_each(entry, view->ledger, span_of(JAILHOUSE_SPACE_MEMORY, extent.pa.raw, size)) {
		bool root_writes = entry->owner == OWNER_ROOT &&
				   (entry->root_flags & JAILHOUSE_MEM_WRITE) &&
				   !(entry->marks & MARK_ROOT_SUBPAGE);

		if (!root_writes && !(entry->owner == view->id && (entry->marks & MARK_LOADABLE)))
			return REFUSE(why, IMAGE_UNREACHABLE, .item = *item, .other_cell = view->id,
				      .values = { MAX(entry->key, extent.pa.raw) });
	}
	return true;
}
