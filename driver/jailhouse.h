/* SPDX-License-Identifier: BSD-2-Clause */
/* The ioctls of /dev/jailhouse. */
#ifndef JAILHOUSE_DRIVER_H
#define JAILHOUSE_DRIVER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define JAILHOUSE_CELL_ID_NAMELEN 31
#define JAILHOUSE_CELL_ID_UNUSED  (-1)

/* Old tools leave the padding fields uninitialised, so they are ignored. */

struct jailhouse_cell_create {
	__u64 config_address;
	__u32 config_size;
	__u32 padding;
};

struct jailhouse_cell_id {
	__s32 id;
	__u32 padding;
	char name[JAILHOUSE_CELL_ID_NAMELEN + 1]; /* used if id is JAILHOUSE_CELL_ID_UNUSED */
};

struct jailhouse_preload_image {
	__u64 source_address;
	__u64 size;
	__u64 target_address; /* guest-physical */
	__u64 padding;
};

struct jailhouse_cell_load {
	struct jailhouse_cell_id cell_id;
	__u32 num_preload_images;
	__u32 padding;
	struct jailhouse_preload_image image[];
};

#define JAILHOUSE_ENABLE       _IOW(0, 0, void *)
#define JAILHOUSE_DISABLE      _IO(0, 1)
#define JAILHOUSE_CELL_CREATE  _IOW(0, 2, struct jailhouse_cell_create)
#define JAILHOUSE_CELL_LOAD    _IOW(0, 3, struct jailhouse_cell_load)
#define JAILHOUSE_CELL_START   _IOW(0, 4, struct jailhouse_cell_id)
#define JAILHOUSE_CELL_DESTROY _IOW(0, 5, struct jailhouse_cell_id)

/*
 * JAILHOUSE_COMMAND does all of the above, with lengths, options and a diagnostic, and answers
 * queries. The struct is written back on success and on failure.
 */
enum jailhouse_command_op {
	JAILHOUSE_CMD_ENABLE, /* buffer, size: the system config */
	JAILHOUSE_CMD_DISABLE,
	JAILHOUSE_CMD_CELL_CREATE, /* buffer, size: the descriptor. Returns cell.id */
	/*
	 * buffer, size: an array of struct jailhouse_preload_image, and its length in bytes. If an
	 * image is refused, position is its index.
	 */
	JAILHOUSE_CMD_CELL_LOAD,
	JAILHOUSE_CMD_CELL_START,
	JAILHOUSE_CMD_CELL_DESTROY,
	/* As the JAILHOUSE_REQ_* of these names in <jailhouse/request.h>; position is its address.
	 */
	JAILHOUSE_CMD_CELL_INFO,
	JAILHOUSE_CMD_CELL_CONFIG,
	JAILHOUSE_CMD_CELL_HOLDINGS,
	JAILHOUSE_CMD_CELL_LOG,
	JAILHOUSE_CMD_CELL_INPUT,
	/* Fills buffer with as much of the running system config as fits, and returns its size. */
	JAILHOUSE_CMD_SYSTEM_CONFIG,
	/*
	 * While disabled: takes size bytes of RAM from Linux, and returns their physical address in
	 * position. They go back when this file is closed or, once it has enabled, at disable.
	 */
	JAILHOUSE_CMD_TAKE_RAM,
	JAILHOUSE_CMD_LEARNED, /* as JAILHOUSE_REQ_LEARNED */
	/*
	 * Each changes nothing, and is refused as an enable would be. The first works only while
	 * disabled, and returns JAILHOUSE_BOOT_* of <jailhouse/boot.h> in position.
	 */
	JAILHOUSE_CMD_CHECK_CPUS,
	JAILHOUSE_CMD_CHECK_FIRMWARE,
	/*
	 * Each returns a new file descriptor in position. The first is for serving the cell's
	 * virtio slot of that number; see <jailhouse/virtio-server.h>. The second maps what the
	 * cell shares with root, at offsets that are its addresses, and allows nothing else.
	 */
	JAILHOUSE_CMD_VIRTIO_SLOT,
	JAILHOUSE_CMD_VIRTIO_MEMORY,
	/* As JAILHOUSE_REQ_ELASTIC, _SET_MEMORY and _SET_SPARES. The second wakes its servers. */
	JAILHOUSE_CMD_CELL_ELASTIC,
	JAILHOUSE_CMD_CELL_SET_MEMORY,
	JAILHOUSE_CMD_CELL_SET_SPARES,
	/* As CELL_LOG, for the struct jailhouse_cell_event of <jailhouse/recovery.h>, of all cells.
	 */
	JAILHOUSE_CMD_EVENTS,
	/* Reads the cell's RAM at position. Returns in size how much there is before a gap. */
	JAILHOUSE_CMD_CELL_READ,
	/* As the JAILHOUSE_REQ_* of these names. */
	JAILHOUSE_CMD_CELL_REGISTERS,
	JAILHOUSE_CMD_LOCK,
	JAILHOUSE_CMD_CELL_UNLOCK,
};

#define JAILHOUSE_RAM_ALIGNMENT 0x200000 /* of the size and address of RAM that is taken */

#define JAILHOUSE_CMD_FORCE	  0x2  /* DISABLE, and CREATE to DESTROY */
#define JAILHOUSE_CMD_KEEP_MEMORY 0x4  /* DISABLE and DESTROY */
#define JAILHOUSE_CMD_STANDBY	  0x10 /* START */

struct jailhouse_command {
	__u32 op;
	__u32 flags;
	struct jailhouse_cell_id cell;
	__u64 buffer;
	__u64 size;
	__u64 position;
	/* Points to a struct jailhouse_diag, or is 0. Its code is 0 if errno says it all. */
	__u64 diag;
};

#define JAILHOUSE_COMMAND _IOWR(0, 6, struct jailhouse_command)

#endif
