// SPDX-License-Identifier: BSD-2-Clause
/* Each word of the peer's is read once and checked, and nothing here waits or loops. */
#include <ring.h>

/* No honest position gets this far. */
#define POSITION_LIMIT (1ULL << 62)

#define load(place)	    __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define store(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define fence()		    __atomic_thread_fence(__ATOMIC_SEQ_CST)

void ring_attach(struct ring *ring, u32 id, void *own, u32 peer_id, const void *peer,
		 unsigned long section_size)
{
	*ring = (struct ring){ .own = own, .peer = peer, .id = id, .peer_id = peer_id };
	ring->capacity = section_size - sizeof(struct ring_section);
	/* If the peer turns out to be absent after this, all before here is left over. */
	ring->tail = load(ring->peer->head);
}

static u64 sensible(u64 position)
{
	return position < POSITION_LIMIT ? position : 0;
}

void ring_start(struct ring *ring, bool peer_is_there)
{
	u64 received = sensible(load(ring->peer->tails[ring->id]));

	ring->head = sensible(ring->own->head);
	ring->base = ring->own->base;
	if (received > ring->head)
		ring->base = ring->head = received;
	if (!peer_is_there || ring->own->receiver != ring->peer_id || ring->base > ring->head ||
	    ring->head - ring->base > ring->capacity)
		ring->base = ring->head;
	if (peer_is_there)
		ring->tail = ring->own->tails[ring->peer_id];

	store(ring->own->base, ring->base);
	store(ring->own->head, ring->head);
	store(ring->own->tails[ring->peer_id], ring->tail);
	store(ring->own->wants, RING_WANTS_DATA);
	store(ring->own->receiver, ring->peer_id);
	fence();
}

static void copy_in(struct ring *ring, u64 position, const void *from, u64 size)
{
	u64 offset = position % ring->capacity, left = ring->capacity - offset;
	u64 first = size < left ? size : left;

	__builtin_memcpy(ring->own->bytes + offset, from, first);
	__builtin_memcpy(ring->own->bytes, (const u8 *)from + first, size - first);
}

static void copy_out(const struct ring *ring, u64 position, void *to, u64 size)
{
	u64 offset = position % ring->capacity, left = ring->capacity - offset;
	u64 first = size < left ? size : left;

	__builtin_memcpy(to, ring->peer->bytes + offset, first);
	__builtin_memcpy((u8 *)to + first, ring->peer->bytes, size - first);
}

/* Asks for the doorbell. The caller then looks once more, in case the peer has just missed that. */
static void want(struct ring *ring, u32 what)
{
	store(ring->own->wants, ring->own->wants | what);
	fence();
}

/* Follows a published change: we no longer wait for one thing, and the peer may for another. */
static void conclude(struct ring *ring, u64 got, u64 given)
{
	store(ring->own->wants, ring->own->wants & ~got);
	fence();
	ring->ring_bell = load(ring->peer->wants) & given;
}

static bool has_room(struct ring *ring, u64 needed)
{
	u64 received = load(ring->peer->tails[ring->id]);

	if (received > ring->base && received <= ring->head) {
		ring->base = received;
		store(ring->own->base, received);
		fence(); /* before the bytes behind it are overwritten */
	}
	return needed <= ring->capacity - (ring->head - ring->base);
}

inline bool ring_has_room(struct ring *ring, unsigned long size)
{
	if (size > ring_max_size(ring))
		return false;
	if (has_room(ring, sizeof(u32) + size))
		return true;
	want(ring, RING_WANTS_ROOM);
	return has_room(ring, sizeof(u32) + size);
}

bool ring_send(struct ring *ring, const void *message, unsigned long size)
{
	u32 length = size;

	ring->ring_bell = false;
	if (!ring_has_room(ring, size))
		return false;
	copy_in(ring, ring->head, &length, sizeof(length));
	copy_in(ring, ring->head + sizeof(length), message, size);
	ring->head += sizeof(length) + size;
	store(ring->own->head, ring->head);
	conclude(ring, RING_WANTS_ROOM, RING_WANTS_DATA);
	return true;
}

/* Returns how many bytes wait. A base beyond the head is a peer that is just starting. */
static u64 waiting(struct ring *ring)
{
	u64 head = load(ring->peer->head), base = load(ring->peer->base);

	if (base > head || load(ring->peer->receiver) != ring->id)
		return 0;
	if (ring->tail < base || ring->tail > head)
		ring->tail = base;
	return head - ring->tail;
}

static long take(struct ring *ring, void *buffer, u64 size)
{
	u64 available = waiting(ring), start = ring->tail;
	u32 length;

	if (!available)
		return -1;
	copy_out(ring, start, &length, sizeof(length));

	bool fits = available <= ring->capacity && sizeof(length) + (u64)length <= available;

	if (fits)
		copy_out(ring, start + sizeof(length), buffer, length < size ? length : size);
	fence();
	/* The peer has given the message up meanwhile, and may have overwritten it. */
	if (load(ring->peer->base) > start)
		return -1;

	ring->errors += !fits;
	ring->tail += fits ? sizeof(length) + length : available;
	store(ring->own->tails[ring->peer_id], ring->tail);
	conclude(ring, fits ? RING_WANTS_DATA : 0, RING_WANTS_ROOM);
	return fits ? (long)length : -1;
}

long ring_receive(struct ring *ring, void *buffer, unsigned long size)
{
	ring->ring_bell = false;

	long length = take(ring, buffer, size);

	if (length >= 0)
		return length;
	want(ring, RING_WANTS_DATA);
	return take(ring, buffer, size);
}
