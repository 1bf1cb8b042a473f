// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a cell shares with root, as a file whose offsets are the cell's addresses.
 *
 * Root aborts on a page that it has lost, so every mapping must go before the page does. They are
 * by page frame, which nobody can pin: so no DMA is ever aimed at them, and O_DIRECT fails.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "virtio.h"

#define FILE_SIZE BIT_ULL(52)

/* How much one fault maps, if that is contiguous. */
#define FAULT_AHEAD SZ_256K

void jh_memory_forget(struct jh_bus *bus)
{
	unmap_mapping_range(&bus->mappings, 0, 0, true);
}

int jh_memory_resolve(struct jh_bus *bus, u64 address, u64 *physical, u64 *size)
{
	struct jailhouse_request request = {
		.op = JAILHOUSE_REQ_RESOLVE,
		.cell = bus->cell.id,
		.address = address,
	};
	int err = bus->is_gone ? -ENODEV : jh_request(&request, NULL, NULL);

	*physical = request.address;
	*size = request.size;
	return err;
}

int jh_memory_move_pages(struct jh_bus *bus, u32 op, struct jailhouse_virtio_pages *pages)
{
	struct jailhouse_request request = {
		.op = op,
		.cell = bus->cell.id,
		.size = (u64)pages->count * sizeof(pages->addresses[0]),
	};
	int err;

	if (pages->count > ARRAY_SIZE(pages->addresses))
		return -EINVAL;
	down_write(&bus->memory_lock);
	for (u32 n = 0; n < pages->count; n++)
		if (pages->addresses[n] < FILE_SIZE)
			unmap_mapping_range(&bus->mappings, pages->addresses[n] & PAGE_MASK,
					    PAGE_SIZE, true);
	err = jh_request(&request, pages->addresses, NULL);
	up_write(&bus->memory_lock);
	pages->count = request.size / sizeof(pages->addresses[0]);
	return err;
}

static vm_fault_t map_from(struct vm_fault *fault, struct jh_bus *bus)
{
	struct vm_area_struct *area = fault->vma;
	unsigned long at = fault->address & PAGE_MASK;
	vm_fault_t result;
	u64 physical, size;

	if (jh_memory_resolve(bus, (u64)fault->pgoff << PAGE_SHIFT, &physical, &size))
		return VM_FAULT_SIGBUS;
	/* A descriptor that points there must not kill the server. */
	if (!size)
		return vmf_insert_pfn(area, at, page_to_pfn(bus->sink));
	if (size < PAGE_SIZE || offset_in_page(physical))
		return VM_FAULT_SIGBUS;

	result = vmf_insert_pfn(area, at, PHYS_PFN(physical));
	size = min_t(u64, min_t(u64, size, FAULT_AHEAD), area->vm_end - at);
	for (u64 done = PAGE_SIZE; done + PAGE_SIZE <= size; done += PAGE_SIZE)
		vmf_insert_pfn(area, at + done, PHYS_PFN(physical + done));
	return result;
}

static vm_fault_t memory_fault(struct vm_fault *fault)
{
	struct jh_bus *bus = fault->vma->vm_file->private_data;
	vm_fault_t result;

	down_read(&bus->memory_lock);
	result = map_from(fault, bus);
	up_read(&bus->memory_lock);
	return result;
}

static const struct vm_operations_struct area_operations = { .fault = memory_fault };

static int memory_mmap(struct file *file, struct vm_area_struct *area)
{
	if (!(area->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	vm_flags_mod(area, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP, 0);
	area->vm_ops = &area_operations;
	return 0;
}

/* Some vhost-user back ends ask for the size. */
static loff_t memory_llseek(struct file *file, loff_t offset, int whence)
{
	return fixed_size_llseek(file, offset, whence, FILE_SIZE);
}

static int memory_release(struct inode *inode, struct file *file)
{
	jh_bus_put(file->private_data);
	return 0;
}

static const struct file_operations memory_operations = {
	.owner = THIS_MODULE,
	.release = memory_release,
	.llseek = memory_llseek,
	.mmap = memory_mmap,
};

int jh_virtio_open_memory(struct jailhouse_command *command, struct jailhouse_diag *why)
{
	struct jh_bus *bus = jh_bus_get(&command->cell, 1, why);
	struct file *file;
	int fd;

	if (IS_ERR(bus))
		return PTR_ERR(bus);
	file = anon_inode_getfile("jailhouse-memory", &memory_operations, bus, O_RDWR);
	if (IS_ERR(file)) {
		jh_bus_put(bus);
		return PTR_ERR(file);
	}
	/* All anonymous files would otherwise share one list of mappings. */
	bus->mappings.host = file_inode(file);
	file->f_mapping = &bus->mappings;

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0) {
		fput(file);
		return fd;
	}
	fd_install(fd, file);
	command->position = fd;
	return 0;
}
