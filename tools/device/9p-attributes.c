// SPDX-License-Identifier: GPL-2.0-only
/* The requests that read and set what is known about a file. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "9p-calls.h"

#define GET_BASIC 0x7ff

#define SET_MODE       0x1
#define SET_USER       0x2
#define SET_GROUP      0x4
#define SET_SIZE       0x8
#define SET_ATIME      0x10
#define SET_MTIME      0x20
#define ATIME_IS_GIVEN 0x80
#define MTIME_IS_GIVEN 0x100

#define NANOSECONDS 1000000000

enum {
	WHICH,
	MODE,
	USER,
	GROUP,
	SIZE,
	ATIME,
	MTIME = ATIME + 2
};

mode_t safe_mode(mode_t type, uint32_t mode)
{
	return mode & (ACCESSPERMS | S_ISVTX | (S_ISDIR(type) ? S_ISGID : 0));
}

bool is_device(mode_t mode)
{
	return S_ISCHR(mode) || S_ISBLK(mode);
}

int call_statfs(struct call *call)
{
	CLOSING int top = share_find_directory("");
	struct statfs status;

	if (top < 0)
		return top;
	if (fstatfs(top, &status))
		return -errno;
	reply_number(call, status.f_type, 4);
	reply_number(call, status.f_frsize, 4);
	reply_number(call, status.f_blocks, 8);
	reply_number(call, status.f_bfree, 8);
	reply_number(call, status.f_bavail, 8);
	reply_number(call, status.f_files, 8);
	reply_number(call, status.f_ffree, 8);
	reply_number(call, 0, 8); /* the file system's ID */
	reply_number(call, status.f_namelen, 4);
	return 0;
}

static void reply_time(struct call *call, struct timespec time)
{
	reply_number(call, time.tv_sec, 8);
	reply_number(call, time.tv_nsec, 8);
}

int call_getattr(struct call *call)
{
	struct stat status;
	CLOSING int handle = fid_hold(call->fids[0], &status);

	if (handle < 0)
		return handle;
	reply_number(call, GET_BASIC, 8);
	reply_qid(call, &status);
	reply_number(call, status.st_mode, 4);
	reply_number(call, status.st_uid, 4);
	reply_number(call, status.st_gid, 4);
	reply_number(call, status.st_nlink, 8);
	reply_number(call, status.st_rdev, 8);
	reply_number(call, status.st_size, 8);
	reply_number(call, status.st_blksize, 8);
	reply_number(call, status.st_blocks, 8);
	reply_time(call, status.st_atim);
	reply_time(call, status.st_mtim);
	reply_time(call, status.st_ctim);
	reply_time(call, (struct timespec){}); /* of birth */
	reply_number(call, 0, 8);	       /* the generation */
	reply_number(call, 0, 8);	       /* the data's version */
	return 0;
}

static int resize(const struct fid *fid, int handle, const struct stat *status, off_t size)
{
	bool is_writable = fid->record->is_open && (fid->record->open_flags & O_ACCMODE);
	CLOSING int fd = is_writable ? checked(dup(handle)) : share_open(handle, status, O_WRONLY);

	return fd < 0 ? fd : checked(ftruncate(fd, size));
}

static bool get_time(struct timespec *time, const uint64_t *fields, bool is_set, bool is_given)
{
	if (!is_set || !is_given) {
		*time = (struct timespec){ .tv_nsec = is_set ? UTIME_NOW : UTIME_OMIT };
		return true;
	}
	*time = (struct timespec){ .tv_sec = fields[0], .tv_nsec = fields[1] };
	return fields[1] < NANOSECONDS;
}

int call_setattr(struct call *call)
{
	const uint64_t *fields = call->numbers;
	uint32_t which = fields[WHICH];
	struct timespec times[2];
	struct stat status;
	CLOSING int handle = fid_hold(call->fids[0], &status);
	int error = 0;

	if (handle < 0)
		return handle;
	if (is_device(status.st_mode))
		return -EPERM;
	if ((which & SET_MODE) && S_ISLNK(status.st_mode))
		return -EOPNOTSUPP;
	if (!get_time(&times[0], fields + ATIME, which & SET_ATIME, which & ATIME_IS_GIVEN) ||
	    !get_time(&times[1], fields + MTIME, which & SET_MTIME, which & MTIME_IS_GIVEN))
		return -EINVAL;

	if (which & SET_SIZE)
		error = resize(call->fids[0], handle, &status, fields[SIZE]);
	if (!error && (which & (SET_USER | SET_GROUP)))
		error = checked(fchownat(handle, "", which & SET_USER ? fields[USER] : (uid_t)-1,
					 which & SET_GROUP ? fields[GROUP] : (gid_t)-1,
					 AT_EMPTY_PATH));
	if (!error && (which & SET_MODE))
		error = share_chmod(handle, safe_mode(status.st_mode, fields[MODE]));
	if (!error && (which & (SET_ATIME | SET_MTIME)))
		error = share_set_times(handle, times);
	return error;
}

int call_readlink(struct call *call)
{
	char target[PATH_MAX];
	struct stat status;
	CLOSING int handle = fid_hold(call->fids[0], &status);
	ssize_t size;

	if (handle < 0)
		return handle;
	if (!S_ISLNK(status.st_mode))
		return -EINVAL;
	size = readlinkat(handle, "", target, sizeof(target) - 1);
	if (size < 0)
		return -errno;
	if (HEADER_SIZE + 2 + (size_t)size > DATA_OFFSET + call->room.size)
		return -ENAMETOOLONG;
	target[size] = '\0';
	reply_text(call, target);
	return 0;
}
