/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Virtio devices that root serves. A cell has slots, and root puts a device into each.
 *
 * A slot has the registers of virtio-mmio, version 2. For a cell that should not trap, root can
 * offer the device in a struct jailhouse_virtio_header instead, in the cell's window.
 */
#ifndef JAILHOUSE_VIRTIO_H
#define JAILHOUSE_VIRTIO_H

#include <jailhouse/request.h>

#define JAILHOUSE_VIRTIO_MAX_SLOTS   16
#define JAILHOUSE_VIRTIO_SLOT_SIZE   0x200
#define JAILHOUSE_VIRTIO_MAX_QUEUES  8
#define JAILHOUSE_VIRTIO_CONFIG_SIZE 0x100

/* The registers that the hypervisor knows. */
#define JAILHOUSE_VIRTIO_NOTIFY		  0x50
#define JAILHOUSE_VIRTIO_INTERRUPT_STATUS 0x60
#define JAILHOUSE_VIRTIO_INTERRUPT_ACK	  0x64
#define JAILHOUSE_VIRTIO_STATUS		  0x70

/* Bits of the interrupt status, and one of the status. */
#define JAILHOUSE_VIRTIO_USED	     0x1
#define JAILHOUSE_VIRTIO_CONFIG	     0x2
#define JAILHOUSE_VIRTIO_NEEDS_RESET 0x40

/* What the device says. */
struct jailhouse_virtio_offer {
	__u32 type;   /* virtio's device ID; 0 while the slot is empty */
	__u32 status; /* 0 or JAILHOUSE_VIRTIO_NEEDS_RESET */
	__u64 features;
	__u16 max_sizes[JAILHOUSE_VIRTIO_MAX_QUEUES]; /* 0 if there is no such queue */
	__u32 changes_done; /* the driver's count of changes that the device has acted on */
	__u32 config_generation;
};

/* Addresses are the cell's own. */
struct jailhouse_virtio_queue {
	__u32 size;
	__u32 ready;
	__u64 descriptors;
	__u64 available;
	__u64 used;
};

/* What the cell's driver says. */
struct jailhouse_virtio_choice {
	__u32 status;
	__u32 resets;  /* counts them, so that none is missed */
	__u32 changes; /* goes up after each change to the rest, or to the config */
	__u32 reserved;
	__u64 features;
	struct jailhouse_virtio_queue queues[JAILHOUSE_VIRTIO_MAX_QUEUES];
};

/*
 * A device without registers. Its driver fills in the choice, counts the change, and writes
 * JAILHOUSE_VIRTIO_CHANGED to the slot's JAILHOUSE_VIRTIO_NOTIFY, its doorbell. To notify a queue
 * it writes the queue's number there. Interrupts need no acknowledgement.
 *
 * If root polls, the driver rings no doorbell, and counts a notification in kicks instead.
 */
struct jailhouse_virtio_header {
	struct jailhouse_virtio_offer offer;
	struct jailhouse_virtio_choice choice;
	__u32 kicks[JAILHOUSE_VIRTIO_MAX_QUEUES];
	__u8 config[JAILHOUSE_VIRTIO_CONFIG_SIZE];
};

#define JAILHOUSE_VIRTIO_CHANGED 0xffff

/* The window begins with a flattened device tree. This lies in the page of the comm region. */
#define JAILHOUSE_COMM_WINDOW_OFFSET 0x100

struct jailhouse_comm_window {
	__u64 address;
	__u64 size; /* 0 if the cell has none */
};

/* The rest is between the firmware and the driver, and no stable interface. */

#define JAILHOUSE_VIRTIO_FIFO_SIZE 128

struct jailhouse_virtio_access {
	__u32 value;
	__u16 offset; /* from the first slot */
	__u8 cpu;
	__u8 size : 7; /* 0 for a notification, which gets no answer */
	__u8 is_write : 1;
} __attribute__((aligned(8)));

/*
 * One page for each cell. Root is interrupted if it had consumed all that came before. So after
 * each store to consumed, and a full barrier, it must look at the first three again.
 */
struct jailhouse_virtio_fifo {
	__u32 produced;
	__u32 overflows; /* notifications that found no room, and so count for every queue */
	__u32 stops;	 /* of the cell; each resets its devices */
	__u32 consumed __attribute__((aligned(64)));
	__u32 stops_done; /* the devices leave the cell's memory alone since that many */
	struct jailhouse_virtio_access entries[JAILHOUSE_VIRTIO_FIFO_SIZE]
		__attribute__((aligned(64)));
	/* By CPU: the access's position in the upper half, and what was read in the lower. */
	__u64 answers[JAILHOUSE_MAX_CPUS];
};

/* The answer to JAILHOUSE_REQ_VIRTIO. */
struct jailhouse_virtio_info {
	__u64 fifo; /* physical */
	struct jailhouse_comm_window window;
	__u32 num_slots;
	__u32 root_irq;
};

#endif
