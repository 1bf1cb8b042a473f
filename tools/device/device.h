/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DEVICE_DEVICE_H
#define DEVICE_DEVICE_H

#include "queue.h"

#define MAX_QUEUES 2

/* Each has an option, --NAME-fd. */
enum fd_role {
	FD_MEMORY,
	FD_CALL,
	FD_SLOT,
	FD_FILE,
	FD_DIRECTORY,
	FD_STATE,
	FD_INPUT,
	FD_OUTPUT,
	NUM_FD_ROLES
};

struct device {
	uint64_t features;
	bool is_read_only;
	const char *serial;
	int fds[NUM_FD_ROLES];
	struct queue queues[MAX_QUEUES];
};

struct kind {
	const char *name;
	unsigned int num_queues;
	unsigned int fds;   /* a bit for each role that it needs, besides memory and call */
	unsigned int needs; /* see confine.h */
	void (*prepare)(struct device *device); /* if it has something to do while unconfined */
	void (*run)(struct device *device);	/* does not return */
};

extern const struct kind balloon_kind, block_kind, console_kind, rng_kind, share_kind;

#endif
