// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which pages of hypervisor_memory the firmware runs in. An offset counts from the image's start,
 * and means the same with the MMU on or off.
 *
 * Without colours it runs where the driver has put it. With them, that copy serves only while the
 * MMU is off, and the firmware lives in the pages of its colours behind it.
 */
#include "arm64.h"

static u64 loaded_size(void)
{
	return pages_for((u64)(&boot_info + 1) + boot_info.config_size - (u64)image_start) *
	       PAGE_SIZE;
}

static u64 pages_below(u64 address)
{
	return jailhouse_colors_below(boot_info.colors, address) -
	       jailhouse_colors_below(boot_info.colors, boot_info.memory_start + loaded_size());
}

u64 own_memory_size(void)
{
	return boot_info.colors
		       ? pages_below(boot_info.memory_start + boot_info.memory_size) * PAGE_SIZE
		       : boot_info.memory_size;
}

pa_t own_memory_address(u64 offset)
{
	return PA(boot_info.colors
			  ? jailhouse_colors_address(boot_info.colors,
						     boot_info.memory_start + loaded_size(), offset)
			  : boot_info.memory_start + offset);
}

u64 own_memory_offset(pa_t address)
{
	return boot_info.colors ? pages_below(address.raw) * PAGE_SIZE + page_offset(address.raw)
				: address.raw - boot_info.memory_start;
}

void *own_memory_at(u64 offset)
{
	bool mmu_is_on = (u64)image_start == FIRMWARE_BASE;

	return (void *)(mmu_is_on ? FIRMWARE_BASE + offset : own_memory_address(offset).raw);
}

pa_t arch_virt_to_phys(const void *virt)
{
	return own_memory_address((u64)virt - FIRMWARE_BASE);
}

void *arch_phys_to_virt(pa_t phys)
{
	return own_memory_at(own_memory_offset(phys));
}

/* Linux has a cacheable mapping, through which stale lines may have been fetched. */
void own_memory_move_in(u64 used)
{
	if (boot_info.colors)
		arch_flush_cache(image_start, loaded_size());
	for (u64 offset = 0; offset < used; offset += PAGE_SIZE) {
		if (boot_info.colors && offset < loaded_size())
			memcpy(own_memory_at(offset), image_start + offset, PAGE_SIZE);
		arch_flush_cache(own_memory_at(offset), PAGE_SIZE);
	}
}

void own_memory_report(void)
{
	u64 end = (u64)(&boot_info.diag + 1) - FIRMWARE_BASE;

	for (u64 offset = (u64)rodata_end - FIRMWARE_BASE; boot_info.colors && offset < end;
	     offset += PAGE_SIZE) {
		void *page = arch_window_open(PA(boot_info.memory_start + offset), false);

		memcpy(page, own_memory_at(offset), PAGE_SIZE);
		arch_flush_cache(page, PAGE_SIZE);
		arch_window_close();
	}
}
