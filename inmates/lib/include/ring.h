/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A message queue in each direction between two sections, of which each side writes only its own.
 * pyjailhouse/ring.py is the same; Documentation/ivshmem.md has the format. link.h puts it to use.
 */
#ifndef INMATE_RING_H
#define INMATE_RING_H

#include <jailhouse/ivshmem.h>
#include <jailhouse/types.h>

#define RING_WANTS_DATA 1
#define RING_WANTS_ROOM 2

struct ring_section {
	u64 head; /* where this side's next message goes */
	u64 base; /* what lies before it has been received or given up */
	u64 wants;
	u64 receiver;		      /* the ID of the peer that the messages are for */
	u64 tails[IVSHMEM_MAX_PEERS]; /* where this side reads next in each other's section */
	u8 bytes[];
};

struct ring {
	struct ring_section *own;
	const struct ring_section *peer;
	u64 capacity;
	u64 head, base, tail;
	u32 id, peer_id;
	u64 errors;	/* how often the peer's messages made no sense, and were skipped */
	bool ring_bell; /* the last call did something that the peer waits for */
};

/* The first of two steps. Between them, the caller finds out whether the peer is there. */
void ring_attach(struct ring *ring, u32 id, void *own, u32 peer_id, const void *peer,
		 unsigned long section_size);
/* If it is, both queues go on where they were. If not, they start empty. */
void ring_start(struct ring *ring, bool peer_is_there);

static inline unsigned long ring_max_size(const struct ring *ring)
{
	return ring->capacity - sizeof(u32);
}

/* As link_has_room(), link_send() and link_receive(). */
bool ring_has_room(struct ring *ring, unsigned long size);
bool ring_send(struct ring *ring, const void *message, unsigned long size);
long ring_receive(struct ring *ring, void *buffer, unsigned long size);

#endif
