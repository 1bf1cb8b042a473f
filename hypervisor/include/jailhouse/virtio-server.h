/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The ioctls of a file from JAILHOUSE_CMD_VIRTIO_SLOT. Include <linux/ioctl.h> to use them.
 *
 * The file is readable when there is news. Its server then reads the header, makes the device agree
 * with the choice, and says so in changes_done. A reset by the cell waits for that. So a server
 * that starts anew needs no history. Once the cell is destroyed, the file hangs up, and each ioctl
 * fails with ENODEV. What is written to the file goes to the cell's log.
 */
#ifndef JAILHOUSE_VIRTIO_SERVER_H
#define JAILHOUSE_VIRTIO_SERVER_H

#include <jailhouse/virtio.h>

/* The driver keeps config_generation, and interrupts the cell if it needs to know. */
struct jailhouse_virtio_update {
	struct jailhouse_virtio_offer offer;
	__u32 config_offset;
	__u32 config_size;
	__u8 config[JAILHOUSE_VIRTIO_CONFIG_SIZE]; /* what goes to that offset */
};

/* From then on the device is in a header at that address of the window, and not in registers. */
struct jailhouse_virtio_place {
	__u64 address;
	__u32 poll_us; /* how often to look at the header; 0 if the cell rings */
	__u32 reserved;
};

#define JAILHOUSE_VIRTIO_CALL 0xffffffff

/* A queue's is signalled for each notification. Signalling the call's interrupts the cell. */
struct jailhouse_virtio_eventfd {
	__u32 queue; /* or JAILHOUSE_VIRTIO_CALL */
	__s32 fd;
};

/* For a balloon. count returns how many are done, which is fewer if the pool has run out. */
struct jailhouse_virtio_pages {
	__u32 count;
	__u32 reserved;
	__u64 addresses[JAILHOUSE_PAGES_PER_REQUEST];
};

#define JAILHOUSE_VIRTIO_READ	    _IOR(0, 0x10, struct jailhouse_virtio_header)
#define JAILHOUSE_VIRTIO_UPDATE	    _IOW(0, 0x11, struct jailhouse_virtio_update)
#define JAILHOUSE_VIRTIO_PLACE	    _IOW(0, 0x12, struct jailhouse_virtio_place)
#define JAILHOUSE_VIRTIO_EVENTFD    _IOW(0, 0x13, struct jailhouse_virtio_eventfd)
#define JAILHOUSE_VIRTIO_TAKE_PAGES _IOWR(0, 0x14, struct jailhouse_virtio_pages)
#define JAILHOUSE_VIRTIO_GIVE_PAGES _IOWR(0, 0x15, struct jailhouse_virtio_pages)

#endif
