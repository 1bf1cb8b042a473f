// SPDX-License-Identifier: GPL-2.0-only
/*
 * ivshmem v2 for programs in root or in a Linux cell. Documentation/ivshmem.md has the interface.
 *
 * The UIO core would map every section writable and leave it mapped when the device goes. A write
 * that the hypervisor forbids costs a cell its CPU, and once the hypervisor is gone the registers'
 * address leads to the real bus. So this driver maps the pages itself, and takes them back.
 */
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/uio_driver.h>

#include <jailhouse/ivshmem.h>

#include "kernel.h"

#define REGISTERS_MAP 0

/* Outlives the device while a program has pages of it mapped. */
struct ivshmem {
	struct kref references;
	struct uio_info info;
	unsigned long writable_maps;
	void __iomem *registers;
	unsigned int num_vectors;
	atomic_t users;

	struct mutex lock;	/* guards the rest */
	struct page *stand_ins; /* once the device is gone: a page of zeros, and one to write to */
	bool gone;
	struct list_head nodes;
};

/* A device node through which pages have been mapped. */
struct node {
	struct list_head list;
	struct inode *inode;
};

static void free_device(struct kref *references)
{
	struct ivshmem *device = container_of(references, struct ivshmem, references);
	struct node *node, *next;

	list_for_each_entry_safe(node, next, &device->nodes, list) {
		iput(node->inode);
		kfree(node);
	}
	if (device->stand_ins)
		__free_pages(device->stand_ins, 1);
	kfree(device);
}

static void put_device_data(void *device)
{
	kref_put(&((struct ivshmem *)device)->references, free_device);
}

static void area_open(struct vm_area_struct *area)
{
	kref_get(&((struct ivshmem *)area->vm_private_data)->references);
}

static void area_close(struct vm_area_struct *area)
{
	put_device_data(area->vm_private_data);
}

/* The offset names the map and no place in it, so half of an area would be taken for another. */
static int area_may_split(struct vm_area_struct *area, unsigned long address)
{
	return -EINVAL;
}

static vm_fault_t area_fault(struct vm_fault *fault)
{
	struct vm_area_struct *area = fault->vma;
	struct ivshmem *device = area->vm_private_data;
	const struct uio_mem *map = &device->info.mem[area->vm_pgoff];
	unsigned long page = PHYS_PFN(map->addr + (fault->address - area->vm_start));
	pgprot_t protection = area->vm_page_prot;
	vm_fault_t result;

	mutex_lock(&device->lock);
	if (device->gone)
		page = page_to_pfn(device->stand_ins) +
		       test_bit(area->vm_pgoff, &device->writable_maps);
	else if (area->vm_pgoff == REGISTERS_MAP)
		protection = pgprot_device(protection);
	result = vmf_insert_pfn_prot(area, fault->address, page, protection);
	mutex_unlock(&device->lock);
	return result;
}

#ifdef UIO_PREPARES_AREAS
static int area_mapped(unsigned long start, unsigned long end, pgoff_t map, const struct file *file,
		       void **device)
{
	kref_get(&((struct ivshmem *)*device)->references);
	return 0;
}
#endif

static const struct vm_operations_struct area_operations = {
#ifdef UIO_PREPARES_AREAS
	.mapped = area_mapped,
#endif
	.open = area_open,
	.close = area_close,
	.may_split = area_may_split,
	.fault = area_fault,
};

/* Needs the lock. */
static int remember_node(struct ivshmem *device, struct inode *inode)
{
	struct node *node;

	list_for_each_entry(node, &device->nodes, list)
		if (node->inode == inode)
			return 0;
	node = kmalloc(sizeof(*node), GFP_KERNEL);
	if (!node)
		return -ENOMEM;
	ihold(inode);
	node->inode = inode;
	list_add(&node->list, &device->nodes);
	return 0;
}

/* The UIO core has checked the map's index and size. */
static int admit_area(struct ivshmem *device, struct file *file, pgoff_t map, bool shared,
		      bool writes)
{
	int err;

	if (!shared)
		return -EINVAL;
	if (writes && !test_bit(map, &device->writable_maps))
		return -EPERM;

	mutex_lock(&device->lock);
	err = remember_node(device, file->f_mapping->host);
	mutex_unlock(&device->lock);
	return err;
}

#ifdef UIO_PREPARES_AREAS

static int ivshmem_mmap(struct uio_info *info, struct vm_area_desc *area)
{
	struct ivshmem *device = info->priv;
	int err = admit_area(device, area->file, area->pgoff, vma_desc_test(area, VMA_MAYSHARE_BIT),
			     vma_desc_test(area, VMA_WRITE_BIT));

	if (err)
		return err;
	vma_desc_set_flags(area, VMA_PFNMAP_BIT, VMA_IO_BIT, VMA_DONTEXPAND_BIT, VMA_DONTDUMP_BIT);
	if (!test_bit(area->pgoff, &device->writable_maps))
		vma_desc_clear_flags(area, VMA_MAYWRITE_BIT);
	area->private_data = device;
	area->vm_ops = &area_operations;
	return 0;
}

#else

static int ivshmem_mmap(struct uio_info *info, struct vm_area_struct *area)
{
	struct ivshmem *device = info->priv;
	int err = admit_area(device, area->vm_file, area->vm_pgoff, area->vm_flags & VM_MAYSHARE,
			     area->vm_flags & VM_WRITE);

	if (err)
		return err;
	vm_flags_mod(area, VM_PFNMAP | VM_IO | VM_DONTEXPAND | VM_DONTDUMP,
		     test_bit(area->vm_pgoff, &device->writable_maps) ? 0 : VM_MAYWRITE);
	area->vm_private_data = device;
	area->vm_ops = &area_operations;
	area_open(area);
	return 0;
}

#endif

static void take_pages_back(struct ivshmem *device)
{
	struct node *node;

	mutex_lock(&device->lock);
	device->gone = true;
	list_for_each_entry(node, &device->nodes, list)
		unmap_mapping_range(node->inode->i_mapping, 0, 0, true);
	mutex_unlock(&device->lock);
}

static int ivshmem_irqcontrol(struct uio_info *info, s32 on)
{
	struct ivshmem *device = info->priv;

	writel(!!on, device->registers + IVSHMEM_REG_INT_CONTROL);
	return 0;
}

static void fall_silent(struct ivshmem *device)
{
	writel(0, device->registers + IVSHMEM_REG_INT_CONTROL);
	writel(0, device->registers + IVSHMEM_REG_STATE);
}

static int ivshmem_open(struct uio_info *info, struct inode *inode)
{
	atomic_inc(&((struct ivshmem *)info->priv)->users);
	return 0;
}

/* So that the peers learn of a program that has crashed. */
static int ivshmem_release(struct uio_info *info, struct inode *inode)
{
	struct ivshmem *device = info->priv;

	if (atomic_dec_and_test(&device->users))
		fall_silent(device);
	return 0;
}

/* The device has no status to tell by, so on a shared line this may be another's. */
static irqreturn_t ivshmem_interrupt(int irq, void *data)
{
	uio_event_notify(&((struct ivshmem *)data)->info);
	return IRQ_HANDLED;
}

static u64 read_config64(struct pci_dev *pci, int where)
{
	u32 low, high;

	pci_read_config_dword(pci, where, &low);
	pci_read_config_dword(pci, where + 4, &high);
	return (u64)high << 32 | low;
}

/* Returns false if the section is not whole pages. An empty one gets no map. */
static bool add_map(struct ivshmem *device, const char *name, u64 address, u64 size, bool writable)
{
	struct uio_mem *map = device->info.mem;

	while (map->size)
		map++;
	if (size)
		*map = (struct uio_mem){
			.name = name, .addr = address, .size = size, .memtype = UIO_MEM_PHYS
		};
	__assign_bit(map - device->info.mem, &device->writable_maps, writable);
	return PAGE_ALIGNED(address | size);
}

static bool add_maps(struct ivshmem *device, struct pci_dev *pci, int capability)
{
	u32 id = readl(device->registers + IVSHMEM_REG_ID), state_size;
	u32 peers = readl(device->registers + IVSHMEM_REG_PEERS);
	u64 state = read_config64(pci, capability + IVSHMEM_CAP_ADDRESS);
	u64 common_size = read_config64(pci, capability + IVSHMEM_CAP_COMMON_SIZE);
	u64 output_size = read_config64(pci, capability + IVSHMEM_CAP_OUTPUT_SIZE);
	u64 common, outputs;

	pci_read_config_dword(pci, capability + IVSHMEM_CAP_STATE_SIZE, &state_size);
	common = state + state_size;
	outputs = common + common_size;

	return add_map(device, "registers", pci_resource_start(pci, 0), pci_resource_len(pci, 0),
		       true) &&
	       add_map(device, "state_table", state, state_size, false) &&
	       add_map(device, "rw_section", common, common_size, true) &&
	       add_map(device, "input_sections", outputs, output_size * peers, false) &&
	       add_map(device, "output_section", outputs + output_size * id,
		       id < peers ? output_size : 0, true);
}

static int request_vectors(struct ivshmem *device, struct pci_dev *pci)
{
	int count = pci_alloc_irq_vectors(pci, 1, IVSHMEM_MAX_VECTORS, PCI_IRQ_ALL_TYPES);

	if (count < 0)
		return count;
	for (; device->num_vectors < count; device->num_vectors++) {
		int err = request_irq(pci_irq_vector(pci, device->num_vectors), ivshmem_interrupt,
				      IRQF_SHARED, KBUILD_MODNAME, device);

		if (err)
			return err;
	}
	return 0;
}

static void ivshmem_remove(struct pci_dev *pci)
{
	struct ivshmem *device = pci_get_drvdata(pci);

	take_pages_back(device);
	while (device->num_vectors)
		free_irq(pci_irq_vector(pci, --device->num_vectors), device);
	uio_unregister_device(&device->info);
	fall_silent(device);
	pci_free_irq_vectors(pci);
}

static struct ivshmem *new_device(struct pci_dev *pci)
{
	struct ivshmem *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return NULL;
	kref_init(&device->references);
	mutex_init(&device->lock);
	INIT_LIST_HEAD(&device->nodes);
	if (devm_add_action_or_reset(&pci->dev, put_device_data, device))
		return NULL;

	device->info = (struct uio_info){
		.name = KBUILD_MODNAME,
		.version = "2",
		.irq = UIO_IRQ_CUSTOM,
		.priv = device,
		.UIO_MMAP = ivshmem_mmap,
		.open = ivshmem_open,
		.release = ivshmem_release,
		.irqcontrol = ivshmem_irqcontrol,
	};
	device->stand_ins = alloc_pages(GFP_KERNEL | __GFP_ZERO, 1);
	device->registers = pcim_iomap(pci, 0, 0);
	pci_set_drvdata(pci, device);
	return device->stand_ins && device->registers ? device : NULL;
}

static int ivshmem_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	int capability = pci_find_capability(pci, PCI_CAP_ID_VNDR);
	struct ivshmem *device;
	int err = capability ? pcim_enable_device(pci) : -ENODEV;

	if (err)
		return err;
	device = new_device(pci);
	if (!device)
		return -ENOMEM;
	if (readl(device->registers + IVSHMEM_REG_ID) >= IVSHMEM_MAX_PEERS)
		return dev_err_probe(
			&pci->dev, -ENODEV,
			"nothing answers at %pR; take that out of the cell's regions\n",
			&pci->resource[0]);
	if (!add_maps(device, pci, capability))
		return dev_err_probe(&pci->dev, -EINVAL,
				     "BAR 0 and each section must be a multiple of %lu bytes\n",
				     PAGE_SIZE);

	/* A peer can then interrupt no more often than a program asks for it. */
	pci_write_config_byte(pci, capability + IVSHMEM_CAP_CONTROL, IVSHMEM_CONTROL_ONE_SHOT);
	pci_set_master(pci);
	err = uio_register_device(&pci->dev, &device->info);
	if (err)
		return err;
	err = request_vectors(device, pci);
	if (err) {
		ivshmem_remove(pci);
		return dev_err_probe(&pci->dev, err, "no interrupt; on Arm, configure INTx\n");
	}
	return 0;
}

#define PROTOCOLS(first, mask)                                                           \
	{ PCI_DEVICE(IVSHMEM_VENDOR_ID, IVSHMEM_DEVICE_ID), .class = 0xff0000 | (first), \
	  .class_mask = 0xff0000 | (mask) }

/*
 * The unspecified protocol, and the user-defined ones. Others have drivers of their own. An alias
 * cannot have such a mask, so for the latter the module has to be loaded by name.
 */
static const struct pci_device_id ivshmem_ids[] = {
	PROTOCOLS(0x0000, 0xffff),
	PROTOCOLS(0x4000, 0xc000),
	{},
};
MODULE_DEVICE_TABLE(pci, ivshmem_ids);

static struct pci_driver ivshmem_driver = {
	.name = KBUILD_MODNAME,
	.id_table = ivshmem_ids,
	.probe = ivshmem_probe,
	.remove = ivshmem_remove,
};

/* Not module_pci_driver(), whose functions are cold: see main.c. */
static int ivshmem_init(void)
{
	return pci_register_driver(&ivshmem_driver);
}

static void ivshmem_exit(void)
{
	pci_unregister_driver(&ivshmem_driver);
}

module_init(ivshmem_init);
module_exit(ivshmem_exit);

MODULE_DESCRIPTION("ivshmem v2 for user space");
MODULE_LICENSE("GPL");
