// SPDX-License-Identifier: BSD-2-Clause
/*
 * Stream sockets (Virtio 1.2, section 5.10). What arrives is copied to its socket's ring at once,
 * so a socket that is not read holds up no other. A packet that we owe is a flag until there is
 * room.
 */
#include "virtio-device.h"

#define STREAM		1
#define PEER_RECEIVES	1
#define PEER_SENDS	2
#define FIRST_OWN_PORT	0x80000000
#define MOST_BUFFERS	32
#define MOST_PER_SOCKET (64 * 1024)

enum operation {
	NONE,
	REQUEST,
	RESPONSE,
	RESET,
	SHUTDOWN,
	DATA,
	CREDIT_UPDATE,
	CREDIT_REQUEST
};

struct packet {
	u64 from, to;
	u32 from_port, to_port;
	u32 size;
	u16 type, operation;
	u32 flags;
	u32 capacity, consumed;
} __attribute__((packed, aligned(4)));

struct socket {
	enum {
		FREE,
		LISTENING,
		CONNECTING,
		CONNECTED,
		ENDED
	} state;
	bool is_held;	 /* the program has its number */
	bool is_ours;	 /* we have asked for the connection */
	bool is_awaited; /* by a call of vsock_connect() */
	u8 ended;	 /* PEER_RECEIVES and PEER_SENDS, once it no longer does */
	enum operation owed;
	u32 port, peer_port;
	u64 peer;
	u64 arrival;
	/* Bytes since the beginning */
	u64 received, consumed, reported;
	u32 sent, peer_consumed, peer_capacity;
};

static struct virtio_device vsock;
static struct socket sockets[VSOCK_MAX_SOCKETS];
static u64 own_address, arrivals;
static u32 ring_size, last_port;

#define for_each_socket(each) \
	for (struct socket *each = sockets; each < sockets + VSOCK_MAX_SOCKETS; each++)

/* What has been received can still be read. */
static void end(struct socket *socket)
{
	socket->owed = NONE;
	socket->state = socket->is_held || socket->is_ours || socket->received ? ENDED : FREE;
}

static void start(struct virtio_device *device)
{
	size_t quarter = device->place.area_size / 4;
	u32 size = sizeof(struct packet) + (quarter >= 40 * 1024 ? 3584 : 1536);

	for (unsigned int n = 0; n < NUM_QUEUES; n++)
		virtq_init(&device->queues[n], quarter, MOST_BUFFERS, size, sizeof(struct packet));
	virtq_lend_all(&device->queues[RX]);
	ring_size = smaller((device->place.area_size - device->area_used) / VSOCK_MAX_SOCKETS & ~63,
			    MOST_PER_SOCKET);
	own_address = read_once(*(u64 *)device->place.header->config);
	/* Root may remember the ports of the cell's last life. */
	last_port = time_ns() / NS_PER_USEC;

	for_each_socket(socket)
		if (!socket->is_held)
			socket->state = FREE;
		else if (socket->state != LISTENING)
			*socket = (struct socket){ .state = ENDED, .is_held = true };
}

static const struct virtio_driver driver = { .type = 19, .streams = true, .start = start };

static u8 *ring_of(const struct socket *socket)
{
	return vsock.place.area + vsock.area_used + (socket - sockets) * ring_size;
}

static bool transmit(struct socket *socket, enum operation operation, const void *data, u32 size)
{
	struct virtq *queue = &vsock.queues[TX];
	int number = virtq_find_free(queue);

	if (number < 0)
		return false;
	*(struct packet *)virtq_buffer(queue, number) = (struct packet){
		.from = own_address,
		.to = socket->peer,
		.from_port = socket->port,
		.to_port = socket->peer_port,
		.size = size,
		.type = STREAM,
		.operation = operation,
		.flags = operation == SHUTDOWN ? PEER_RECEIVES | PEER_SENDS : 0,
		.capacity = ring_size,
		.consumed = socket->consumed,
	};
	memcpy(virtq_buffer(queue, number) + sizeof(struct packet), data, size);
	virtq_lend(queue, number, sizeof(struct packet) + size, 0);
	virtq_kick(queue);
	socket->reported = socket->consumed;
	return true;
}

/* Returns false if the queue is full. */
static bool pay(struct socket *socket)
{
	if (socket->state == FREE || socket->owed == NONE)
		return true;
	if (!transmit(socket, socket->owed, NULL, 0))
		return false;
	if (socket->owed == SHUTDOWN)
		socket->state = FREE;
	socket->owed = NONE;
	return true;
}

/* Any packet reports the credit. */
static void owe_credit(struct socket *socket)
{
	if (socket->state == CONNECTED && socket->owed == NONE)
		socket->owed = CREDIT_UPDATE;
}

static struct socket *new_socket(void)
{
	for_each_socket(socket)
		if (socket->state == FREE) {
			*socket = (struct socket){ .arrival = arrivals++ };
			return socket;
		}
	return NULL;
}

static struct socket *listener_on(u32 port)
{
	for_each_socket(socket)
		if (socket->state == LISTENING && socket->port == port)
			return socket;
	return NULL;
}

static struct socket *addressee(const struct packet *packet)
{
	for_each_socket(socket)
		if ((socket->state == CONNECTING || socket->state == CONNECTED) &&
		    socket->port == packet->to_port && socket->peer == packet->from &&
		    socket->peer_port == packet->from_port)
			return socket;
	return NULL;
}

static void address_to_sender(struct socket *socket, const struct packet *packet)
{
	socket->port = packet->to_port;
	socket->peer = packet->from;
	socket->peer_port = packet->from_port;
	socket->peer_capacity = packet->capacity;
}

static bool admit(const struct packet *packet)
{
	struct socket *socket;

	/* A back end that has died took its connections with it, and the new one says so. */
	for_each_socket(other)
		owe_credit(other);
	if (!listener_on(packet->to_port) || !(socket = new_socket()))
		return false;
	address_to_sender(socket, packet);
	socket->state = CONNECTED;
	socket->owed = RESPONSE;
	return true;
}

static bool store(struct socket *socket, const u8 *data, u32 size)
{
	u32 at = socket->received % ring_size, first = smaller(size, ring_size - at);

	if (size > ring_size - (socket->received - socket->consumed))
		return false;
	memcpy(ring_of(socket) + at, data, first);
	memcpy(ring_of(socket), data + first, size - first);
	socket->received += size;
	return true;
}

/* Returns false if the connection ends with that packet. */
static bool deliver(struct socket *socket, const struct packet *packet, const u8 *data)
{
	socket->peer_capacity = packet->capacity;
	socket->peer_consumed = packet->consumed;
	if (socket->state == CONNECTING) {
		if (packet->operation == RESPONSE)
			socket->state = CONNECTED;
		return socket->state == CONNECTED;
	}
	switch (packet->operation) {
	case DATA:
		return store(socket, data, packet->size);
	case SHUTDOWN:
		socket->ended |= packet->flags & (PEER_RECEIVES | PEER_SENDS);
		return socket->ended != (PEER_RECEIVES | PEER_SENDS);
	case CREDIT_REQUEST:
		owe_credit(socket);
		return true;
	default:
		return packet->operation == CREDIT_UPDATE;
	}
}

static void receive(const struct packet *packet, const u8 *data)
{
	struct socket *socket = packet->type == STREAM ? addressee(packet) : NULL;

	if (socket) {
		if (deliver(socket, packet, data))
			return;
		if (socket->owed == SHUTDOWN)
			socket->state = FREE;
		else
			end(socket);
	} else if (packet->type == STREAM && packet->operation == REQUEST && admit(packet)) {
		return;
	}
	/* If there is no room for this, the peer's next packet gets it. */
	if (packet->operation != RESET) {
		struct socket stranger = { 0 };

		address_to_sender(&stranger, packet);
		transmit(&stranger, RESET, NULL, 0);
	}
}

/* Handles what has arrived, and sends what is owed. Returns the queues that are worth a wait. */
static unsigned int serve(void)
{
	static unsigned int unannounced;
	struct virtq *queue = &vsock.queues[RX];
	unsigned int taken, queues = 1 << RX;
	u32 written;
	int number;

	for (taken = 0; taken < queue->count && (number = virtq_take(queue, &written)) >= 0;
	     taken++) {
		const u8 *buffer = virtq_buffer(queue, number);
		struct packet packet;

		memcpy(&packet, buffer, sizeof(packet));
		if (written < sizeof(packet) || packet.size > written - sizeof(packet)) {
			virtio_broken(&vsock);
			return queues;
		}
		receive(&packet, buffer + sizeof(packet));
		virtq_lend(queue, number, 0, queue->size);
	}
	/* Root misses no buffer until it has filled all the others. */
	if ((unannounced += taken) > queue->count / 2) {
		virtq_kick(queue);
		unannounced = 0;
	}
	for_each_socket(socket)
		if (!pay(socket))
			queues |= 1 << TX;
	return queues;
}

static int begin(struct virtio_call *call, unsigned long timeout)
{
	return virtio_begin(call, &vsock, &driver, 0, timeout);
}

static struct socket *held(int number)
{
	return number >= 0 && number < VSOCK_MAX_SOCKETS && sockets[number].is_held
		       ? &sockets[number]
		       : NULL;
}

static int hand_over(struct socket *socket)
{
	socket->is_held = true;
	return socket - sockets;
}

int vsock_listen(u32 port, unsigned long timeout)
{
	struct virtio_call call;
	struct socket *socket;
	int error = begin(&call, timeout);

	if (error)
		return error;
	if (listener_on(port))
		return virtio_end(&call, -EADDRINUSE);
	if (!(socket = new_socket()))
		return virtio_end(&call, -EMFILE);
	socket->state = LISTENING;
	socket->port = port;
	return virtio_end(&call, hand_over(socket));
}

static bool waits_at(const struct socket *socket, const struct socket *listener)
{
	return socket->state != FREE && !socket->is_held && !socket->is_ours &&
	       socket->owed != SHUTDOWN && socket->port == listener->port;
}

static struct socket *first_in_line(const struct socket *listener)
{
	struct socket *first = NULL;

	for_each_socket(socket)
		if (waits_at(socket, listener) && (!first || socket->arrival < first->arrival))
			first = socket;
	return first;
}

int vsock_accept(int number, unsigned long timeout)
{
	struct virtio_call call;
	int error = begin(&call, timeout);

	if (error)
		return error;
	while (!error) {
		unsigned int queues = serve();
		struct socket *listener = held(number), *socket;

		if (!listener || listener->state != LISTENING)
			return virtio_end(&call, -EBADF);
		if ((socket = first_in_line(listener)))
			return virtio_end(&call, hand_over(socket));
		error = virtio_wait(&call, queues);
	}
	return virtio_end(&call, error);
}

static struct socket *attempt(u32 address, u32 port)
{
	struct socket *socket;

	for_each_socket(earlier)
		if (earlier->state != FREE && earlier->is_ours && !earlier->is_held &&
		    !earlier->is_awaited && earlier->owed != SHUTDOWN && earlier->peer == address &&
		    earlier->peer_port == port)
			return earlier;
	if ((socket = new_socket())) {
		socket->state = CONNECTING;
		socket->is_ours = true;
		socket->owed = REQUEST;
		socket->port = FIRST_OWN_PORT | ++last_port % (FIRST_OWN_PORT - 1);
		socket->peer = address;
		socket->peer_port = port;
	}
	return socket;
}

int vsock_connect(u32 address, u32 port, unsigned long timeout)
{
	struct virtio_call call;
	struct socket *socket;
	int error = begin(&call, timeout);

	if (error)
		return error;
	if (!(socket = attempt(address, port)))
		return virtio_end(&call, -EMFILE);
	socket->is_awaited = true;
	while (!error) {
		unsigned int queues = serve();

		if (socket->state == CONNECTING) {
			error = virtio_wait(&call, queues);
		} else if (socket->state == CONNECTED || socket->ended || socket->received) {
			return virtio_end(&call, hand_over(socket));
		} else {
			socket->state = FREE;
			error = -ECONNREFUSED;
		}
	}
	/* After a reset, the socket may be another call's. */
	if (error != -EIO)
		socket->is_awaited = false;
	return virtio_end(&call, error);
}

static struct socket *connection(int number)
{
	struct socket *socket = held(number);

	return socket && socket->state != LISTENING ? socket : NULL;
}

static u32 credit(const struct socket *socket)
{
	u32 under_way = socket->sent - socket->peer_consumed;

	return under_way < socket->peer_capacity ? socket->peer_capacity - under_way : 0;
}

long vsock_send(int number, const void *data, size_t size, unsigned long timeout)
{
	struct virtio_call call;
	int error = begin(&call, timeout);
	size_t done = 0;

	if (error)
		return error;
	while (!error) {
		unsigned int queues = serve();
		struct socket *socket = connection(number);
		u32 step;

		if (!socket)
			error = -EBADF;
		else if (socket->ended & PEER_RECEIVES)
			error = -EPIPE;
		else if (socket->state == ENDED)
			error = -ECONNRESET;
		if (error)
			break;
		while ((step = smaller(smaller(size - done, credit(socket)),
				       vsock.queues[TX].size - sizeof(struct packet)))) {
			if (!pay(socket) || !transmit(socket, DATA, data + done, step)) {
				queues |= 1 << TX;
				break;
			}
			socket->sent += step;
			done += step;
		}
		if (done == size)
			break;
		error = virtio_wait(&call, queues);
	}
	return virtio_end(&call, done_or(done, error));
}

static bool is_readable(const struct socket *socket)
{
	if (socket->state == LISTENING)
		return first_in_line(socket);
	return socket->received != socket->consumed || socket->ended & PEER_SENDS ||
	       socket->state == ENDED;
}

static long consume(struct socket *socket, u8 *buffer, size_t size)
{
	if (socket->received == socket->consumed)
		return socket->ended & PEER_SENDS ? 0 : -ECONNRESET;
	size = smaller(size, socket->received - socket->consumed);

	u32 at = socket->consumed % ring_size, first = smaller(size, ring_size - at);

	memcpy(buffer, ring_of(socket) + at, first);
	memcpy(buffer + first, ring_of(socket), size - first);
	socket->consumed += size;
	if (socket->consumed - socket->reported >= ring_size / 2) {
		owe_credit(socket);
		pay(socket);
	}
	return size;
}

long vsock_recv(int number, void *buffer, size_t size, unsigned long timeout)
{
	struct virtio_call call;
	int error = begin(&call, timeout);

	if (error)
		return error;
	while (!error) {
		unsigned int queues = serve();
		struct socket *socket = connection(number);

		if (!socket)
			return virtio_end(&call, -EBADF);
		if (is_readable(socket))
			return virtio_end(&call, consume(socket, buffer, size));
		error = virtio_wait(&call, queues);
	}
	return virtio_end(&call, error);
}

long vsock_poll(u32 wanted, unsigned long timeout)
{
	struct virtio_call call;
	long result = begin(&call, timeout);

	if (result)
		return result;
	while (!result) {
		unsigned int queues = serve();

		for (u32 rest = wanted; rest; rest &= rest - 1) {
			struct socket *socket = held(__builtin_ctz(rest));

			if (!socket)
				return virtio_end(&call, -EBADF);
			result |= is_readable(socket) ? rest & -rest : 0;
		}
		result = result ?: virtio_wait(&call, queues);
	}
	return virtio_end(&call, result);
}

static void release(struct socket *socket)
{
	socket->is_held = false;
	if (socket->state == CONNECTED && vsock.state == VIRTIO_RUNNING) {
		socket->owed = SHUTDOWN;
		pay(socket);
	} else {
		socket->state = FREE;
	}
}

/* This must work while the device does not. */
int vsock_close(int number)
{
	int error = virtio_lock(&vsock.lock, VIRTIO_NEVER);
	struct socket *socket = held(number);

	if (error)
		return error;
	if (socket && socket->state == LISTENING)
		for_each_socket(other)
			if (waits_at(other, socket))
				release(other);
	if (socket)
		release(socket);
	virtio_unlock(&vsock.lock);
	return socket ? 0 : -EBADF;
}
