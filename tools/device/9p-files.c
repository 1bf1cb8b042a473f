// SPDX-License-Identifier: GPL-2.0-only
/* The requests that open files and use open ones. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "9p-calls.h"

#define LOCK_SUCCESS 0
#define UNLOCKED     2

struct kernel_entry {
	uint64_t inode, next;
	uint16_t size;
	uint8_t type;
	char name[];
};

struct __attribute__((packed)) wire_entry {
	uint8_t qid_type;
	uint32_t qid_version;
	uint64_t inode, next;
	uint8_t type;
	uint16_t name_size;
};

/* Without O_APPEND: a write goes where the client says, so that it can be done again. */
int open_flags(uint32_t flags)
{
	return (flags & P9_ACCESS) | (flags & P9_TRUNCATE ? O_TRUNC : 0) |
	       (flags & P9_DATA_SYNC ? O_DSYNC : 0) | (flags & P9_SYNC ? O_SYNC : 0);
}

void finish_open(struct call *call, struct record *record, int fd, const struct stat *status,
		 int flags)
{
	record->is_open = true;
	record->open_flags = flags & ~O_TRUNC;
	record->device = status->st_dev;
	record->inode = status->st_ino;
	call->fids[0]->fd = fd;
	fid_change(call->fids[0], record);
	reply_qid(call, status);
	reply_number(call, 0, 4); /* no limit on a transfer but the message's size */
}

int call_lopen(struct call *call)
{
	struct record record = *call->fids[0]->record;
	int fd, flags = open_flags(call->numbers[0]);
	struct stat status;
	CLOSING int handle = record.is_open ? -EBADF : fid_hold(call->fids[0], &status);

	if (handle < 0)
		return handle;
	if (call->is_read_only && (flags & (O_ACCMODE | O_TRUNC)))
		return -EROFS;
	if ((call->numbers[0] & P9_DIRECTORY) && !S_ISDIR(status.st_mode))
		return -ENOTDIR;
	fd = share_open(handle, &status, flags);
	if (fd < 0)
		return fd;
	finish_open(call, &record, fd, &status, flags);
	return 0;
}

int call_read(struct call *call)
{
	int fd = fid_file(call->fids[0]);
	ssize_t size;

	if (fd < 0)
		return fd;
	buffers_limit(&call->room, call->numbers[1]);
	size = checked(buffers_pread(&call->room, fd, call->numbers[0]));
	if (size < 0)
		return size;
	call->data_size = size;
	reply_number(call, size, 4);
	return 0;
}

int call_write(struct call *call)
{
	int fd = fid_file(call->fids[0]);
	ssize_t size;

	if (fd < 0)
		return fd;
	if (buffers_limit(&call->data, call->numbers[1]) != call->numbers[1])
		return -EPROTO;
	size = checked(buffers_pwrite(&call->data, fd, call->numbers[0]));
	if (size < 0)
		return size;
	reply_number(call, size, 4);
	return 0;
}

static bool put_entry(struct call *call, const struct kernel_entry *entry)
{
	const struct record *record = call->fids[0]->record;
	bool is_outside = !*record->path && !strcmp(entry->name, "..");
	struct wire_entry wire = {
		.qid_type = qid_type(DTTOIF(entry->type)),
		.inode = is_outside ? record->inode : entry->inode,
		.next = entry->next,
		.type = entry->type,
		.name_size = strlen(entry->name),
	};

	if (sizeof(wire) + wire.name_size > call->room.size)
		return false;
	call->data_size += buffers_put(&call->room, &wire, sizeof(wire));
	call->data_size += buffers_put(&call->room, entry->name, wire.name_size);
	return true;
}

/* The offsets are the file system's own, so the next process knows them too. */
int call_readdir(struct call *call)
{
	static char entries[32768] __attribute__((aligned(8)));
	size_t room = buffers_limit(&call->room, call->numbers[1]);
	int fd = fid_file(call->fids[0]);
	ssize_t size;

	if (fd < 0)
		return fd;
	if (lseek(fd, call->numbers[0], SEEK_SET) < 0)
		return -errno;
	size = syscall(SYS_getdents64, fd, entries, MIN(sizeof(entries), room + 2 * NAME_MAX));
	if (size < 0)
		return -errno;
	for (ssize_t at = 0; at < size;) {
		const struct kernel_entry *entry = (const struct kernel_entry *)(entries + at);

		if (!put_entry(call, entry))
			break;
		at += entry->size;
	}
	/* No data would mean the end of the directory. */
	if (size && !call->data_size)
		return -EINVAL;
	reply_number(call, call->data_size, 4);
	return 0;
}

int call_fsync(struct call *call)
{
	int fd = fid_file(call->fids[0]);

	return fd < 0 ? fd : checked(fsync(fd));
}

/* The cell's kernel keeps its own programs apart. A lock in root would let a cell stall root. */
int call_lock(struct call *call)
{
	reply_number(call, LOCK_SUCCESS, 1);
	return 0;
}

int call_getlock(struct call *call)
{
	reply_number(call, UNLOCKED, 1);
	reply_number(call, call->numbers[1], 8);
	reply_number(call, call->numbers[2], 8);
	reply_number(call, call->numbers[3], 4);
	reply_text(call, "");
	return 0;
}
