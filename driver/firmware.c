// SPDX-License-Identifier: GPL-2.0-only
/* The firmware's image and the memory that it runs in: steps 1 to 4 of <jailhouse/boot.h>. */
#include <linux/firmware.h>
#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/slab.h>

#include <jailhouse/monitor.h>

#include "internal.h"

/* From jh_firmware_install() to jh_firmware_remove(). */
static struct {
	struct jailhouse_image header;
	phys_addr_t start;
	size_t size;
	struct resource *parent; /* in which it is claimed, or NULL */
	void *mapping;		 /* not to be touched while enabled */
} memory;

/* The image as it was when the firmware last stopped, so that its memory need not stay claimed. */
static DEFINE_MUTEX(core_lock);
static struct {
	void *bytes;
	size_t size;
	bool filled;
} core;

static bool image_is_valid(const struct firmware *file)
{
	const struct jailhouse_image *header = (const void *)file->data;

	return file->size >= sizeof(*header) &&
	       !memcmp(header->signature, JAILHOUSE_IMAGE_SIGNATURE, sizeof(header->signature)) &&
	       header->revision == JAILHOUSE_IMAGE_REVISION && header->architecture == jh_arch_id &&
	       header->file_size == file->size && header->entry_offset < file->size &&
	       file->size <= header->boot_offset &&
	       IS_ALIGNED(header->boot_offset, __alignof__(struct jailhouse_boot)) &&
	       header->log_offset + (u64)sizeof(struct jailhouse_log) <= header->boot_offset;
}

static int open_image(const struct firmware **file, struct jailhouse_diag *why)
{
	int err = request_firmware_direct(file, jh_arch_firmware_name(), jh_device);

	if (err == -ENOMEM || err == -EINTR)
		return err;
	if (err)
		return jh_refuse(why, FIRMWARE_MISSING, -err);
	if (image_is_valid(*file))
		return 0;
	err = jh_refuse(why, FIRMWARE_INVALID, (*file)->size);
	release_firmware(*file);
	return err;
}

int jh_firmware_check(struct jailhouse_diag *why)
{
	const struct firmware *file;
	int err = open_image(&file, why);

	if (!err)
		release_firmware(file);
	return err;
}

static int check_fit(const struct jailhouse_image *header, const struct jailhouse_boot *boot,
		     struct jailhouse_diag *why)
{
	u64 loaded = (u64)header->boot_offset + sizeof(*boot) + boot->config_size;
	u64 needed = loaded + header->fixed_size + (u64)header->cpu_size * num_online_cpus();

	if (boot->colors)
		needed = jailhouse_colors_address(
				 boot->colors, boot->memory_start + ALIGN(loaded, SZ_4K), needed) -
			 boot->memory_start;
	if (boot->memory_size < needed)
		return jh_refuse(why, HYPERVISOR_TOO_SMALL, boot->memory_size,
				 ALIGN(needed, SZ_4K));
	return 0;
}

static void replace_core(void *bytes, size_t size)
{
	mutex_lock(&core_lock);
	kvfree(core.bytes);
	core.bytes = bytes;
	core.size = size;
	core.filled = false;
	mutex_unlock(&core_lock);
}

static int claim_memory(const struct jailhouse_image *header, phys_addr_t start, size_t size,
			struct jailhouse_diag *why)
{
	/* Nothing can be claimed from the top in System RAM, which is busy as a whole. */
	struct resource *piece = jh_taken_holder(start, size), *parent = piece ?: &iomem_resource;
	void *mapping, *core_bytes;

	if (!__request_region(parent, start, size, "Jailhouse hypervisor", 0)) {
		if (!piece)
			return jh_refuse(why, HYPERVISOR_CLAIMED, start, start + size - 1);
		/* A piece is ours already, so the entry in the way is of something freed. */
		parent = NULL;
	}
	mapping = memremap(start, size, MEMREMAP_WB);
	if (!mapping)
		goto release;
	core_bytes = kvmalloc(header->boot_offset, GFP_KERNEL);
	if (!core_bytes)
		goto unmap;

	replace_core(core_bytes, header->boot_offset);
	memory.header = *header;
	memory.start = start;
	memory.size = size;
	memory.parent = parent;
	memory.mapping = mapping;
	return 0;

unmap:
	memunmap(mapping);
release:
	if (parent)
		__release_region(parent, start, size);
	return -ENOMEM;
}

static int install_image(const struct firmware *file, const struct jh_sysconfig *config,
			 const struct jailhouse_boot *boot, struct jailhouse_diag *why)
{
	const struct jailhouse_image *header = (const void *)file->data;
	int err;

	err = check_fit(header, boot, why);
	if (err)
		return err;
	err = jh_ram_check_reserved(boot, why);
	if (err)
		return err;
	err = claim_memory(header, boot->memory_start, boot->memory_size, why);
	if (err)
		return err;

	if (!memcmp(memory.mapping, header, sizeof(*header)))
		jh_console_recall(memory.mapping + header->log_offset);
	memcpy(memory.mapping, file->data, file->size);
	memset(memory.mapping + file->size, 0, header->boot_offset - file->size);
	memcpy(memory.mapping + header->boot_offset, boot, sizeof(*boot));
	memcpy(memory.mapping + header->boot_offset + sizeof(*boot), config->header, config->size);
	jh_arch_sync_memory(memory.mapping, memory.size);
	return 0;
}

/* The monitor has its own copy, and uses hypervisor_memory only as a mailbox. */
static const struct jailhouse_image mailbox_header = {
	.signature = JAILHOUSE_IMAGE_SIGNATURE,
	.revision = JAILHOUSE_IMAGE_REVISION,
	.log_offset = JAILHOUSE_MONITOR_LOG,
	.boot_offset = JAILHOUSE_MONITOR_BOOT,
	.fixed_size = JAILHOUSE_MONITOR_MAILBOX,
};

static const struct firmware mailbox = { sizeof(mailbox_header), (const u8 *)&mailbox_header };

int jh_firmware_install(const struct jh_sysconfig *config, const struct jailhouse_boot *boot,
			struct jailhouse_diag *why)
{
	const struct firmware *file;
	int err;

	if (boot->flags & JAILHOUSE_BOOT_MONITOR)
		return install_image(&mailbox, config, boot, why);
	err = open_image(&file, why);
	if (err)
		return err;
	err = install_image(file, config, boot, why);
	release_firmware(file);
	return err;
}

int jh_firmware_setup(phys_addr_t *entry, struct jailhouse_diag *why)
{
	struct jailhouse_boot *boot = memory.mapping + memory.header.boot_offset;
	int err;

	*entry = memory.start + memory.header.entry_offset;
	jh_console_begin();
	jh_events_begin();

	local_irq_disable();
	err = jh_arch_enter(*entry, JAILHOUSE_ENTRY_SETUP, smp_processor_id());
	local_irq_enable();

	if (err) {
		jh_arch_sync_memory(boot, sizeof(*boot));
		*why = boot->diag;
	}
	return err;
}

void jh_firmware_remove(void)
{
	jh_arch_sync_memory(memory.mapping, core.size);
	jh_console_end(memory.mapping + memory.header.log_offset);

	mutex_lock(&core_lock);
	memcpy(core.bytes, memory.mapping, core.size);
	core.filled = true;
	mutex_unlock(&core_lock);

	memunmap(memory.mapping);
	if (memory.parent)
		__release_region(memory.parent, memory.start, memory.size);
	memory.mapping = NULL;
}

size_t jh_firmware_core_size(void)
{
	return core.size;
}

ssize_t jh_firmware_read_core(char *buffer, loff_t offset, size_t size)
{
	ssize_t result = -EBUSY;

	mutex_lock(&core_lock);
	if (core.filled)
		result = memory_read_from_buffer(buffer, size, &offset, core.bytes, core.size);
	mutex_unlock(&core_lock);
	return result;
}

void jh_firmware_exit(void)
{
	replace_core(NULL, 0);
}
