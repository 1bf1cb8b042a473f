/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A fid is the client's number for a path. It is looked up anew at each use, so what root moves out
 * of the share is out of reach, unless it is open. Functions return -errno.
 */
#ifndef DEVICE_9P_FIDS_H
#define DEVICE_9P_FIDS_H

#include "9p-state.h"

struct fid {
	const struct record *record;
	int fd;
	struct fid *next; /* with the same hash, or free */
};

/* Takes up the fids that the state has. */
void fids_init(void);
void fids_reset(uint32_t message_size);
struct fid *fid_find(uint32_t number);

/* A request may end with one of these. */
int fid_add(const struct record *record);
void fid_change(struct fid *fid, const struct record *record);
void fid_remove(struct fid *fid);

/* The file descriptor of an open fid, which keeps it. */
int fid_file(struct fid *fid);
/* A handle for the caller to close. */
int fid_hold(struct fid *fid, struct stat *status);

/* For what is at or below a path. Each can be done again, and leaves out `except`. */
void fids_mark_gone(const char *path, const struct fid *except);
bool fids_can_move(const char *from, const char *to);
void fids_move(const char *from, const char *to, const struct fid *except);

#endif
