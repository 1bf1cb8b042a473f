// SPDX-License-Identifier: BSD-2-Clause
#include <link.h>

/* The state of a peer that has a link open to the one with this ID. */
#define OPEN_TO(id) (0x524e4700U | (id))

bool link_peer_is_there(const struct link *link)
{
	return __atomic_load_n(&link->device.states[link->peer], __ATOMIC_ACQUIRE) ==
	       OPEN_TO(link->device.id);
}

static bool open_link(struct link *link, unsigned int index, unsigned int peer, bool arms)
{
	struct ivshmem *device = &link->device;

	if (!ivshmem_open_unarmed(device, index)) {
		printk("link: the cell has no ivshmem device %u; add one to its pci_devices, or make "
		       "its config with `jailhouse config create --link`\n",
		       index);
		return false;
	}
	if (peer == device->id || peer >= device->peers || peer >= IVSHMEM_MAX_PEERS ||
	    device->id >= device->peers) {
		printk("link: device %u has %u peers, and this cell is peer %u; choose another than %u\n",
		       index, device->peers, device->id, peer);
		return false;
	}
	if (!device->output_size) {
		printk("link: device %u has no output sections; give each peer one\n", index);
		return false;
	}
	if (arms)
		ivshmem_arm(device);
	link->peer = peer;
	ring_attach(&link->ring, device->id, ivshmem_output(device, device->id), peer,
		    ivshmem_output(device, peer), device->output_size);
	ring_start(&link->ring, link_peer_is_there(link));
	ivshmem_set_state(device, OPEN_TO(peer));
	return true;
}

bool link_open(struct link *link, unsigned int index, unsigned int peer)
{
	return open_link(link, index, peer, true);
}

bool link_open_unarmed(struct link *link, unsigned int index, unsigned int peer)
{
	return open_link(link, index, peer, false);
}

void link_close(struct link *link)
{
	ivshmem_set_state(&link->device, 0);
}

bool link_send(struct link *link, const void *message, unsigned long size)
{
	bool sent = ring_send(&link->ring, message, size);

	if (link->ring.ring_bell)
		ivshmem_ring(&link->device, link->peer, 0);
	return sent;
}

long link_receive(struct link *link, void *buffer, unsigned long size)
{
	long length = ring_receive(&link->ring, buffer, size);

	if (link->ring.ring_bell)
		ivshmem_ring(&link->device, link->peer, 0);
	return length;
}
