/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Messages to and from one peer of an ivshmem link; pyjailhouse.ivshmem.Link is the other end. They
 * arrive whole and in order, also if one side restarts meanwhile.
 *
 * No call waits. One that fails has the peer ring link.device.irq when it is worth trying again.
 * Calls on one link must not overlap.
 */
#ifndef INMATE_LINK_H
#define INMATE_LINK_H

#include <ivshmem.h>
#include <ring.h>

struct link {
	struct ivshmem device;
	struct ring ring;
	unsigned int peer;
};

/* On the cell's ivshmem device with that index. If that cannot be, prints why and returns false. */
bool link_open(struct link *link, unsigned int index, unsigned int peer);
/* No doorbell comes until ivshmem_arm(). */
bool link_open_unarmed(struct link *link, unsigned int index, unsigned int peer);
void link_close(struct link *link);

/* Whether the peer has this link open. A change rings the doorbell. */
bool link_peer_is_there(const struct link *link);

static inline unsigned long link_max_size(const struct link *link)
{
	return ring_max_size(&link->ring);
}

static inline bool link_has_room(struct link *link, unsigned long size)
{
	return ring_has_room(&link->ring, size);
}

/* Returns false if there is no room now, or the message is larger than link_max_size(). */
bool link_send(struct link *link, const void *message, unsigned long size);

/* Returns the next message's size, or -1 if there is none. What does not fit the buffer is lost. */
long link_receive(struct link *link, void *buffer, unsigned long size);

#endif
