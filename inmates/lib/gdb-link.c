// SPDX-License-Identifier: BSD-2-Clause
/* The packets of gdb's remote protocol, on a vsock stream. That loses nothing, so none is resent.
 */
#include "gdb-stub.h"

#define INTERRUPT 0x03
#define POLL_US	  1000000

static u32 port_number;
static int listener = -1, peer = -1;
static unsigned long patience;
static bool has_spoken;

static struct {
	char bytes[256];
	long size, next;
} input;

/* With room for the frame and a NUL. */
static char packet[GDB_PACKET_SIZE + 5];

int gdb_link_open(u32 port, unsigned long timeout)
{
	if (listener >= 0)
		return -EADDRINUSE;
	port_number = port;
	listener = vsock_listen(port, timeout);
	return listener < 0 ? listener : 0;
}

bool gdb_link_is_up(void)
{
	return peer >= 0;
}

bool gdb_link_has_resumed(void)
{
	return has_spoken;
}

void gdb_link_close(void)
{
	has_spoken = false;
	vsock_close(peer);
	peer = -1;
	input.size = input.next = 0;
}

bool gdb_link_is_free(void)
{
	return vsock_poll(listener < 0 ? 0 : 1U << listener, 0) != -EBUSY;
}

static bool is_passing(long error)
{
	return error == -ETIMEDOUT || error == -EBUSY;
}

/* A reset of the device ends the listener. */
static bool accept(unsigned long timeout)
{
	if (listener < 0 && gdb_link_open(port_number, timeout))
		return false;
	peer = vsock_accept(listener, timeout);
	if (peer < 0 && !is_passing(peer)) {
		vsock_close(listener);
		listener = -1;
	}
	return peer >= 0;
}

/* Returns a byte or an error. */
static int take(unsigned long timeout)
{
	if (input.next == input.size) {
		long size = vsock_recv(peer, input.bytes, sizeof(input.bytes), timeout);

		if (size <= 0)
			return size ? size : -EPIPE;
		input.size = size;
		input.next = 0;
	}
	return (u8)input.bytes[input.next++];
}

bool gdb_link_wants_stop(void)
{
	if (!gdb_link_is_up())
		return accept(0);

	int byte = take(0);

	if (byte < 0 && !is_passing(byte))
		gdb_link_close();
	return byte == INTERRUPT;
}

static void put(const char *bytes, long size)
{
	while (size > 0 && gdb_link_is_up()) {
		long sent = vsock_send(peer, bytes, size, patience);

		if (sent > 0) {
			bytes += sent;
			size -= sent;
		} else if (!is_passing(sent)) {
			gdb_link_close();
		}
	}
}

char *gdb_receive(bool may_sleep)
{
	/* Before the packet, in it, or in its checksum, of which so many digits are to come. */
	enum {
		OUTSIDE = -1,
		INSIDE = 3
	};
	int place = OUTSIDE;
	size_t size = 0;

	/* While the stub has the timer, a call with a deadline polls. */
	patience = may_sleep ? VIRTIO_FOREVER : POLL_US;
	while (!gdb_link_is_up())
		accept(patience);
	while (place) {
		int byte = take(patience);

		if (byte < 0 && !is_passing(byte)) {
			gdb_link_close();
			return NULL;
		} else if (byte == '$') {
			place = INSIDE;
			size = 0;
		} else if (byte < 0 || place == OUTSIDE) {
			continue;
		} else if (place != INSIDE || byte == '#') {
			place--;
		} else if (size <= GDB_PACKET_SIZE) {
			packet[size++] = byte;
		}
	}
	/* One that is too long is taken as the empty one, which means nothing. */
	packet[size <= GDB_PACKET_SIZE ? size : 0] = 0;
	has_spoken = true;
	put("+", 1);
	return gdb_link_is_up() ? packet : NULL;
}

void gdb_send(const char *text)
{
	u8 sum = 0;

	for (const char *at = text; *at; at++)
		sum += *at;
	put(packet, snprintf(packet, sizeof(packet), "$%s#%02x", text, sum));
}
