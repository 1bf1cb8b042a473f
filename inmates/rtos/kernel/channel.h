/* SPDX-License-Identifier: BSD-2-Clause */
/* What the kinds of channel have in common. Deadlines are in ticks. */
#ifndef RT_CHANNEL_H
#define RT_CHANNEL_H

#include <link.h>

#include "kernel.h"

struct channel {
	/* Neither waits. They return -RT_ETIMEDOUT if it is worth trying again after a doorbell. */
	long (*try_send)(struct channel *channel, const void *message, size_t size);
	long (*try_receive)(struct channel *channel, void *buffer, size_t size);
	/* The links whose doorbells those are. The second may be NULL. */
	struct port *ports[2];
	struct mutex lock;
	unsigned int waiting[2]; /* threads, to receive and to send */
};

/* A plain channel. */
struct port {
	struct channel channel;
	struct link link;
	struct source *doorbell; /* NULL if it is polled */
	u64 poll;
	struct event polled;
	bool is_taken;
	bool is_left_out; /* its peer is a replica that has missed an input */
};

static inline long port_send(struct port *port, const void *message, size_t size)
{
	return port->channel.try_send(&port->channel, message, size);
}

/* For a plain one that the kernel then uses alone. Returns NULL, and has said why, if it is not. */
struct port *port_find(rt_handle handle);

long channel_send(struct channel *channel, const void *message, size_t size, u64 deadline);
long channel_receive(struct channel *channel, void *buffer, size_t size, u64 deadline);

/* Returns what channel_await() needs. Look for work between the two. */
u32 channel_listen(struct channel *channel);
int channel_await(struct channel *channel, u32 seen, u64 deadline);

/* Ends a wait for it, as its doorbell would. The first leaves it to reschedule. */
void channel_wake(struct channel *channel, u64 now);
void channel_poke(struct channel *channel);

#endif
