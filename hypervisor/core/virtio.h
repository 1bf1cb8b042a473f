/* SPDX-License-Identifier: GPL-2.0-only */
/* What the core and the ports use of devices/virtio.c. */
#ifndef CORE_VIRTIO_H
#define CORE_VIRTIO_H

#include <jailhouse/virtio.h>

#include "core/cell.h"

/* Root's interrupt for a slot of that cell, which may be NULL. Returns 0 or a negative errno. */
long virtio_raise(const struct cell *cell, u64 slot, u32 causes);

/*
 * Short cuts past mmio_access(), for the 32-bit accesses that never wait for root. An offset counts
 * from the first slot, and must be below the cell's virtio_size.
 */
void virtio_notify(struct virtio *bus, u32 offset, u32 queue);
void virtio_acknowledge(struct virtio *bus, u32 offset, u32 causes);
u32 virtio_interrupt_status(const struct virtio *bus, u32 offset);

/* Only an address for which this holds can be one of those three registers. */
static inline bool virtio_may_be_quick(u64 address)
{
	return HAS_VIRTIO && (address & (JAILHOUSE_VIRTIO_SLOT_SIZE - 0x40)) == 0x40;
}

#endif
