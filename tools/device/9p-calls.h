/* SPDX-License-Identifier: GPL-2.0-only */
/* What each request of 9P2000.L does. It adds the fields of its reply, or returns -errno. */
#ifndef DEVICE_9P_CALLS_H
#define DEVICE_9P_CALLS_H

#include "9p-message.h"

/* The protocol's flags for opening, whatever this machine's are. */
#define P9_ACCESS    03
#define P9_EXCLUSIVE 0200
#define P9_TRUNCATE  01000
#define P9_DATA_SYNC 010000
#define P9_DIRECTORY 0200000
#define P9_SYNC	     04000000

/* 9p-session.c */
int call_version(struct call *call);
int call_attach(struct call *call);
int call_flush(struct call *call);
int call_walk(struct call *call);
int call_clunk(struct call *call);

/* 9p-files.c */
int call_lopen(struct call *call);
int call_read(struct call *call);
int call_write(struct call *call);
int call_readdir(struct call *call);
int call_fsync(struct call *call);
int call_lock(struct call *call);
int call_getlock(struct call *call);
/* This machine's flags for the protocol's. */
int open_flags(uint32_t flags);
/* Makes the call's fid, from `record`, that of an open file, which it takes over. Replies. */
void finish_open(struct call *call, struct record *record, int fd, const struct stat *status,
		 int flags);

/* 9p-attributes.c */
int call_statfs(struct call *call);
int call_getattr(struct call *call);
int call_setattr(struct call *call);
int call_readlink(struct call *call);
/* What a file of that type may have of the permissions that the client asks for. */
mode_t safe_mode(mode_t type, uint32_t mode);
bool is_device(mode_t mode);

/* 9p-names.c */
int call_lcreate(struct call *call);
int call_mkdir(struct call *call);
int call_mknod(struct call *call);
int call_symlink(struct call *call);
int call_link(struct call *call);
int call_rename(struct call *call);
int call_renameat(struct call *call);
int call_remove(struct call *call);
int call_unlinkat(struct call *call);

#endif
