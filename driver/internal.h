/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the driver's files offer one another.
 *
 * The firmware alone knows who owns what; the driver asks it each time. Commands that change
 * anything hold jh_management_lock from start to end, and once they have changed something, no
 * signal stops them. Queries take no lock.
 *
 * Lock order: jh_management_lock, then CPU hotplug's locks or sysfs, then the console's, the
 * events' or that of the taken RAM.
 *
 * A function with a "why" returns 0 or -errno, and fills why in if there is more to say than that.
 */
#ifndef JH_INTERNAL_H
#define JH_INTERNAL_H

#undef pr_fmt
#define pr_fmt(format) "jailhouse: " format

#include <linux/device.h>
#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/printk.h>
#include <linux/sizes.h>

#include <jailhouse/recovery.h>
#include <jailhouse/virtio-server.h>

#include "arch.h"
#include "jailhouse.h"
#include "kernel.h"

/* A set of CPUs in the ABI is a Linux bitmap, on little-endian machines. */
#define JH_CPU_BITS(set) ((const unsigned long *)(set))

/* main.c */

extern struct mutex jh_management_lock;
extern struct device *jh_device;

/* Whether some driver has registered /dev/NAME as a misc device. */
bool jh_misc_device_exists(const char *name);

/* diag.c */

/* Fills why with a code and up to four values, and returns the code's -errno. */
#define jh_refuse(why, name, ...) \
	jh_diag_fill(why, JAILHOUSE_DIAG_##name, 0, "", (const u64[4]){ __VA_ARGS__ })

/* The same, for a message that names the cell with this struct jailhouse_cell_info. */
#define jh_refuse_for(why, cell, code, ...)                                \
	jh_diag_fill(why, JAILHOUSE_DIAG_##code, (cell)->id, (cell)->name, \
		     (const u64[4]){ __VA_ARGS__ })

int jh_diag_fill(struct jailhouse_diag *why, u32 code, u32 cell, const char *name,
		 const u64 values[4]);

/* Puts a refusal in the kernel log, if it has a code. */
void jh_diag_log(const char *operation, const struct jailhouse_diag *why);

/* request.c */

bool jh_enabled(void);

/* Move all CPUs into and out of the hypervisor. CPU hotplug must be off. */
void jh_join(phys_addr_t entry);
int jh_leave(void);

/* One of the hypercalls that only return a number. -ENODEV while disabled. */
long jh_hypercall(unsigned long number, unsigned long arg1, unsigned long arg2);

/* Runs a request to its end. buffer is NULL or from kmalloc(); why may be NULL. */
int jh_request(struct jailhouse_request *request, void *buffer, struct jailhouse_diag *why);

/* query.c; why may be NULL */

/* For a query whose answer has a fixed size. */
int jh_ask(u32 op, u32 id, void *answer, size_t size, struct jailhouse_diag *why);
int jh_cell_info(u32 id, struct jailhouse_cell_info *info, struct jailhouse_diag *why);
int jh_cell_find(const struct jailhouse_cell_id *cell, struct jailhouse_cell_info *info,
		 struct jailhouse_diag *why);

/* Advances to the first cell with at least this ID, if there is one. */
bool jh_cell_next(u32 id, struct jailhouse_cell_info *info);

#define for_each_cell(info) \
	for (bool more = jh_cell_next(0, info); more; more = jh_cell_next((info)->id + 1, info))

/* Answers a JAILHOUSE_COMMAND with the request op. */
int jh_query(u32 op, struct jailhouse_command *command, struct jailhouse_diag *why);

int jh_read_memory(u32 id, struct jailhouse_command *command, struct jailhouse_diag *why);
int jh_input(struct jailhouse_command *command, struct jailhouse_diag *why);

/* events.c */

/* A firmware is about to count them afresh. */
void jh_events_begin(void);
void jh_events_collect(void);
/* After a cell has come or gone. Needs jh_management_lock. */
void jh_events_note(const struct jailhouse_cell_info *cell, enum jailhouse_event_kind kind);
int jh_events_answer(struct jailhouse_command *command);

/* snapshot.c; both need jh_management_lock */

/* Donates what a JAILHOUSE_DIAG_SNAPSHOT_MEMORY in why asks for, and clears or replaces that. */
int jh_snapshot_donate(u32 id, struct jailhouse_diag *why);
void jh_snapshot_reclaim(u32 id);

/* sysconfig.c */

#define JH_SIZE_UNKNOWN U64_MAX

struct jh_sysconfig {
	struct jailhouse_system *header; /* the rest follows; to be freed with kvfree() */
	size_t size;
};

/* The pattern of hypervisor_memory's colours, or 0. The firmware refuses a record that is wrong. */
u64 jh_sysconfig_colors(const struct jh_sysconfig *config);

int jh_sysconfig_fetch(struct jh_sysconfig *config, const void __user *source, u64 size,
		       struct jailhouse_diag *why);

/* From enable to disable, the fetched config is kept for JAILHOUSE_CMD_SYSTEM_CONFIG. */
void jh_sysconfig_keep(const struct jh_sysconfig *config);
void jh_sysconfig_drop(void);
bool jh_sysconfig_has_iommu(void);
bool jh_sysconfig_is_fenced(void);
int jh_sysconfig_answer(struct jailhouse_command *command);

/* pages.c */

bool jh_pages_can_spare(u64 count);
/* For allocated pages that Linux must not read any more, and may again. */
void jh_pages_hide(unsigned long first, unsigned long count);
void jh_pages_reveal(unsigned long first, unsigned long count);

/* Fails with -ENOMEM or -EINTR. */
int jh_pages_take(u64 size, u64 *start);
void jh_pages_return(u64 start, u64 size);

/* taken.c; an owner is an open file, or NULL for the running hypervisor */

/* These three need jh_management_lock. */
int jh_taken_add(const struct file *file, u64 size, u64 *start, struct jailhouse_diag *why);
void jh_taken_erase(const struct file *file);
void jh_taken_hand_over(const struct file *file);

void jh_taken_return(const struct file *owner);

/* Advances to the owner's first piece that starts at *start or above, if there is one. */
bool jh_taken_next(const struct file *owner, u64 *start, u64 *size);

/* The piece that holds all of this range, or NULL. */
struct resource *jh_taken_holder(u64 start, u64 size);
ssize_t jh_taken_show(char *text);

/* ram.c */

/* The RAM that this file has taken does not count as Linux's. */
int jh_ram_list(const struct file *file, struct jailhouse_boot *boot, struct jailhouse_diag *why);

/* Checks that the hypervisor's memory is RAM by that list, and not Linux's. */
int jh_ram_check_reserved(const struct jailhouse_boot *boot, struct jailhouse_diag *why);

/* firmware.c; all but jh_firmware_read_core() need jh_management_lock */

int jh_firmware_check(struct jailhouse_diag *why);

/* Claims the hypervisor's memory and fills it. Changes nothing if it fails. */
int jh_firmware_install(const struct jh_sysconfig *config, const struct jailhouse_boot *boot,
			struct jailhouse_diag *why);

/* Runs JAILHOUSE_ENTRY_SETUP, and returns in entry what jh_join() needs. */
int jh_firmware_setup(phys_addr_t *entry, struct jailhouse_diag *why);

/* Keeps the log and a copy of the image, and gives up the memory. Linux must be native. */
void jh_firmware_remove(void);

size_t jh_firmware_core_size(void);
ssize_t jh_firmware_read_core(char *buffer, loff_t offset, size_t size);
void jh_firmware_exit(void);

/* hotplug.c; borrowing and settling need jh_management_lock */

int jh_hotplug_init(void);
void jh_hotplug_exit(void);

/* Takes CPUs offline, and keeps them so until jh_cpus_settle(), which must follow in any case. */
int jh_cpus_borrow(const unsigned long *cpus, struct jailhouse_diag *why);

/* Brings online each CPU that jh_cpus_borrow() took offline and that is root's now. */
int jh_cpus_settle(struct jailhouse_diag *why);

bool jh_cpu_borrowed(unsigned int cpu);
int jh_cpu_bring_online(unsigned int cpu, struct jailhouse_diag *why);

/* pci.c, pci-loans.c; all need jh_management_lock */

#if IS_ENABLED(CONFIG_PCI)
/* Notes root's ivshmem devices, which the next two add and remove while the hypervisor runs. */
int jh_pci_prepare(const struct jailhouse_system *config, struct jailhouse_diag *why);
void jh_pci_add(void);
void jh_pci_remove(void);
void jh_pci_exit(void);

const struct jailhouse_pci_device *jh_pci_devices_of(const struct jailhouse_cell_desc *cell);

/* For a descriptor that the firmware has checked. The second must follow in any case. */
int jh_pci_borrow(const struct jailhouse_cell_desc *cell, struct jailhouse_diag *why);
void jh_pci_settle(bool is_created, u32 id);
/* After that cell has gone. */
void jh_pci_return(u32 id);
#else
#define jh_pci_borrow(cell, why) 0
#define jh_pci_settle(is_created, id)
#define jh_pci_return(id)
#define jh_pci_prepare(config, why) 0
#define jh_pci_add()
#define jh_pci_remove()
#define jh_pci_exit()
#endif

/* virtio-*.c */

/* These need jh_management_lock, and do nothing for a cell without virtio slots. */
int jh_virtio_add(u32 id, struct jailhouse_diag *why);
void jh_virtio_tell_servers(u32 id);
/* For a cell that has stopped. Afterwards its devices leave its memory alone. */
void jh_virtio_stop(u32 id);
void jh_virtio_remove(u32 id);

int jh_virtio_open_slot(struct jailhouse_command *command, struct jailhouse_diag *why);
int jh_virtio_open_memory(struct jailhouse_command *command, struct jailhouse_diag *why);

/* enable.c, disable.c, cell.c, load.c: the commands, under jh_management_lock */

int jh_check_disabled(struct jailhouse_diag *why);
int jh_check_cpus(u64 *boot_flags, struct jailhouse_diag *why);
int jh_enable(const struct file *file, const void __user *config, u64 size,
	      struct jailhouse_diag *why);

/* flags are JAILHOUSE_REQ_*. */
int jh_disable(u32 flags, struct jailhouse_diag *why);
int jh_destroy_cells(u32 flags, struct jailhouse_diag *why);
int jh_cell_create(const void __user *descriptor, u64 size, u32 flags, s32 *id,
		   struct jailhouse_diag *why);
int jh_cell_start(u32 id, u32 flags, struct jailhouse_diag *why);
int jh_cell_destroy(u32 id, u32 flags, struct jailhouse_diag *why);
/* op is JAILHOUSE_REQ_LOCK or _UNLOCK. */
int jh_cell_seal(u32 id, u32 op, struct jailhouse_diag *why);
/* op is JAILHOUSE_REQ_SET_MEMORY or _SET_SPARES. */
int jh_cell_resize(u32 id, u32 op, u64 size, struct jailhouse_diag *why);

/* size is that of the list. If an image is refused, its index is returned in refused. */
int jh_cell_load(u32 id, const void __user *images, u64 size, u32 flags, u64 *refused,
		 struct jailhouse_diag *why);

/* ioctl.c */

long jh_ioctl(struct file *file, unsigned int number, unsigned long argument);
long jh_compat_ioctl(struct file *file, unsigned int number, unsigned long argument);

/* console.c */

int jh_console_open(struct inode *inode, struct file *file);
void jh_console_release(struct file *file);
ssize_t jh_console_read(struct file *file, char __user *buffer, size_t size, loff_t *offset);

/* A firmware is about to start a new log, or has left this one behind. */
void jh_console_begin(void);
void jh_console_end(const struct jailhouse_log *log);
/* Tells the kernel's log of a firmware that has panicked before the last reset. */
void jh_console_recall(const struct jailhouse_log *log);

/* power.c */

int jh_power_init(void);
void jh_power_exit(void);

/* Whether the system is on its way to sleep or down. Needs jh_management_lock. */
bool jh_power_changing(void);

/* sysfs.c, sysfs-cells.c */

extern struct kset *jh_sysfs_cells;

int jh_sysfs_init(void);
void jh_sysfs_exit(void);
void jh_sysfs_name_counters(void);

/* Make the core file, and the cells directory, match the firmware. Need jh_management_lock. */
void jh_sysfs_update_core(void);
void jh_sysfs_update_cells(void);

#endif
