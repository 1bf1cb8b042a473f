// SPDX-License-Identifier: GPL-2.0-only
#include "share.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process.h"

static int top_fd, own_fds;

/* Some calls take no handle, and reach its very file through its name in /proc/self/fd. */
struct fd_name {
	char text[12];
};

static struct fd_name name_of(int fd)
{
	struct fd_name name;

	snprintf(name.text, sizeof(name.text), "%d", fd);
	return name;
}

void close_if_open(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

long checked(long result)
{
	return result < 0 ? -errno : result;
}

void share_init(int directory_fd)
{
	top_fd = directory_fd;
	own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY);
	if (own_fds < 0)
		fail("a share needs /proc in the root cell; mount it");
	umask(0);
}

int path_join(char joined[PATH_SIZE], const char *directory, const char *name)
{
	int length = snprintf(joined, PATH_SIZE, "%s%s%s", directory, *directory ? "/" : "", name);

	return length < PATH_SIZE ? 0 : -ENAMETOOLONG;
}

const char *path_split(const char *path, char directory[PATH_SIZE])
{
	const char *slash = strrchr(path, '/');
	size_t length = slash ? slash - path : 0;

	memcpy(directory, path, length);
	directory[length] = '\0';
	return slash ? slash + 1 : path;
}

const char *path_below(const char *path, const char *top)
{
	size_t length = strlen(top);

	if (strncmp(path, top, length) || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

static int resolve(const char *path, int flags)
{
	/* Beyond a mount point there could be /proc, and in it this process's memory. */
	struct open_how how = {
		.flags = O_PATH | O_NOFOLLOW | flags,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV,
	};

	return checked(syscall(SYS_openat2, top_fd, *path ? path : ".", &how, sizeof(how)));
}

static int with_status(int handle, struct stat *status)
{
	int error = handle < 0 ? handle : checked(fstat(handle, status));

	if (error)
		close_if_open(&handle);
	return error ? error : handle;
}

int share_find(const char *path, struct stat *status)
{
	return with_status(resolve(path, 0), status);
}

int share_find_directory(const char *path)
{
	return resolve(path, O_DIRECTORY);
}

int share_hold(int fd, struct stat *status)
{
	return with_status(checked(dup(fd)), status);
}

int share_stat(const char *path, struct stat *status)
{
	CLOSING int handle = share_find(path, status);

	return handle < 0 ? handle : 0;
}

int share_open(int handle, const struct stat *status, int flags)
{
	if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))
		return S_ISLNK(status->st_mode) ? -ELOOP : -EPERM;
	/* Do not wait for another program to give up a lease. */
	return checked(openat(own_fds, name_of(handle).text, flags | O_NONBLOCK));
}

int share_chmod(int handle, mode_t mode)
{
	return checked(fchmodat(own_fds, name_of(handle).text, mode, 0));
}

int share_set_times(int handle, const struct timespec times[2])
{
	return checked(utimensat(own_fds, name_of(handle).text, times, 0));
}

int share_link(int handle, int directory, const char *name)
{
	return checked(linkat(own_fds, name_of(handle).text, directory, name, AT_SYMLINK_FOLLOW));
}
