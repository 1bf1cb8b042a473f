/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a share keeps in a file that outlasts the process: the fids, and how far the request in
 * flight has got. Wherever the process dies, the next one gives that request the same answer.
 */
#ifndef DEVICE_9P_STATE_H
#define DEVICE_9P_STATE_H

#include <stddef.h>

#include "share.h"

#define MAX_FIDS	 32768
#define SAVED_REPLY_SIZE 256

struct record {
	bool is_used, is_open;
	bool is_gone; /* the path is another file's by now, or nobody's */
	uint32_t number, user;
	int open_flags;
	uint64_t device, inode;
	char path[PATH_SIZE];
};

enum progress {
	BEGUN,
	/* The name was as it had to be. If it no longer is, that is this request's doing. */
	CHECKED,
	/* The fids of the file that a rename has replaced are marked. */
	REPLACED,
	ANSWERED
};

void state_init(int fd);
/* Frees all slots. A message size of 0 means that there is no session. */
void state_reset(uint32_t message_size);
uint32_t state_message_size(void);

unsigned int state_slots(void);
int state_grow(void);
const struct record *state_record(unsigned int slot);
/* At once, and all or nothing. */
void state_write(unsigned int slot, const struct record *record);
/* Together with the answer. A request can do that to one slot. */
void state_stage(unsigned int slot, const struct record *record);

/* If that is the request in flight at the last process's death, its progress is kept. */
void state_begin(uint16_t position);
enum progress state_progress(void);
void state_advance(enum progress progress);
/* Keeps the reply, unless the request can simply be done again. */
void state_answer(const void *reply, size_t size);
size_t state_saved_reply(void *reply);

#endif
