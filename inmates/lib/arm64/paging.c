// SPDX-License-Identifier: BSD-2-Clause
/*
 * Identity paging. A 64 KiB cell has room for few tables, so a 2 MiB block is split into pages only
 * when it must hold two types. The image's blocks are pages from the start: splitting unmaps a
 * block for a moment, and the code that does it lives there.
 */
#include "port.h"

#define ENTRIES	    512
#define BLOCK_LEVEL 2
#define BLOCK_SIZE  (ENTRIES * PAGE_SIZE)

#define PTE_VALID	    (1UL << 0)
#define PTE_TABLE	    (1UL << 1)
#define PTE_PAGE	    (1UL << 1)
#define PTE_ATTR(index)	    ((unsigned long)(index) << 2)
#define PTE_INNER_SHAREABLE (3UL << 8)
#define PTE_AF		    (1UL << 10)
#define PTE_PXN		    (1UL << 53)
#define PTE_UXN		    (1UL << 54)
#define PTE_ADDRESS	    (((1UL << ADDRESS_BITS) - 1) & PAGE_MASK)

#define PTE_CACHED   (PTE_VALID | PTE_AF | PTE_ATTR(MAIR_INDEX_CACHED) | PTE_INNER_SHAREABLE)
#define PTE_UNCACHED (PTE_VALID | PTE_AF | PTE_ATTR(MAIR_INDEX_DEVICE) | PTE_PXN | PTE_UXN)

extern u64 root_table[ENTRIES];

static void set_entry(u64 *entry, u64 value)
{
	if (*entry == value)
		return;
	if (*entry & PTE_VALID) {
		/* Break before make: no TLB may hold the old entry beside the new one. */
		__atomic_store_n(entry, 0, __ATOMIC_RELAXED);
		__asm__ volatile("dsb ishst; tlbi vmalle1is" : : : "memory");
	}
	/* Completes that, and the filling of a table that the new entry points to. */
	synchronization_barrier();
	__atomic_store_n(entry, value, __ATOMIC_RELAXED);
	synchronization_barrier();
	instruction_barrier();
}

__attribute__((weak)) u64 table_limits(void)
{
	return 0;
}

/* Puts a table in the place of an empty entry, or of a block whose mapping it keeps. */
static void install_table(u64 *entry, u64 block)
{
	u64 *table = alloc_locked(PAGE_SIZE, PAGE_SIZE);

	cache_flush(table, PAGE_SIZE); /* the MMU may be off: see inmate_entry */
	for (unsigned int i = 0; i < ENTRIES; i++)
		table[i] = block ? (block + i * PAGE_SIZE) | PTE_PAGE : 0;
	set_entry(entry, (unsigned long)table | PTE_TABLE | PTE_VALID | table_limits());
}

static u64 *entry_in(u64 *table, unsigned long address, unsigned int level)
{
	return &table[(address >> (ADDRESS_BITS - 9 * (level + 1))) % ENTRIES];
}

static u64 *table_below(u64 *entry)
{
	if (!(*entry & PTE_TABLE))
		install_table(entry, *entry);
	return (u64 *)(*entry & PTE_ADDRESS);
}

static u64 *block_entry(unsigned long address)
{
	u64 *table = root_table;

	for (unsigned int level = 0; level < BLOCK_LEVEL; level++)
		table = table_below(entry_in(table, address, level));
	return entry_in(table, address, BLOCK_LEVEL);
}

static void map_page(u64 *entry, unsigned long page, u64 type)
{
	bool is_own_ram = page >= (unsigned long)image_start && page < heap_pos;
	u64 value = page | type | PTE_PAGE;

	if (*entry == value)
		return;
	set_entry(entry, value);
	/* Elsewhere the page may be an emulated device, which takes no cache maintenance. */
	if (is_own_ram)
		cache_flush((void *)page, PAGE_SIZE);
}

/* The range lies within one block. */
static void map_in_block(unsigned long start, unsigned long end, u64 type)
{
	u64 block = (start & ~(BLOCK_SIZE - 1)) | type;
	u64 *entry = block_entry(start);

	if (!*entry || *entry == block || (!(*entry & PTE_TABLE) && end - start == BLOCK_SIZE)) {
		set_entry(entry, block);
		return;
	}
	for (unsigned long page = start; page < end; page += PAGE_SIZE)
		map_page(entry_in(table_below(entry), page, BLOCK_LEVEL + 1), page, type);
}

void map_range(void *start, unsigned long size, enum map_type type)
{
	const unsigned long limit = 1UL << ADDRESS_BITS;
	unsigned long address = (unsigned long)start, end, flags;

	if (address >= limit || size > limit - address)
		panic("map_range: 0x%lx bytes at %p lie beyond %u address bits\n", size, start,
		      ADDRESS_BITS);
	if (!size)
		return;
	end = align_up(address + size, PAGE_SIZE);
	address &= PAGE_MASK;

	flags = memory_lock();
	while (address < end) {
		unsigned long next = align_up(address + 1, BLOCK_SIZE);

		map_in_block(address, next < end ? next : end,
			     type == MAP_CACHED ? PTE_CACHED : PTE_UNCACHED);
		address = next;
	}
	memory_unlock(flags);
}

/* Runs with the MMU off, where locks do not work. */
void paging_init(void)
{
	const unsigned long least_heap = 16 * PAGE_SIZE;
	unsigned long block = (unsigned long)image_start & ~(BLOCK_SIZE - 1);

	heap_pos = (unsigned long)stack_top;
	for (; block < heap_pos + least_heap; block += BLOCK_SIZE)
		install_table(block_entry(block), block | PTE_CACHED);
}
