/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The shared directory. A path is a list of checked names with "/" between them, "" for the top.
 * No path is followed through a symbolic link or a mount point. Functions return -errno.
 */
#ifndef DEVICE_SHARE_H
#define DEVICE_SHARE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define PATH_SIZE 992

/* For a variable whose file descriptor, unless it is negative, closes at the end of the block. */
#define CLOSING __attribute__((cleanup(close_if_open)))
void close_if_open(const int *fd);

/* The result of a system call, or -errno. */
long checked(long result);

void share_init(int directory_fd);

int path_join(char joined[PATH_SIZE], const char *directory, const char *name);
/* Gives the directory, and returns the last name. The top is its own directory, and has none. */
const char *path_split(const char *path, char directory[PATH_SIZE]);
/* What `path` has after `top`, or NULL if it is neither that nor below it. */
const char *path_below(const char *path, const char *top);

/* These give a handle, which holds on to a file of any type without opening it. */
int share_find(const char *path, struct stat *status);
int share_find_directory(const char *path);
int share_hold(int fd, struct stat *status);

int share_stat(const char *path, struct stat *status);
/* Opens nothing but a regular file or a directory. */
int share_open(int handle, const struct stat *status, int flags);
int share_chmod(int handle, mode_t mode);
int share_set_times(int handle, const struct timespec times[2]);
int share_link(int handle, int directory, const char *name);

#endif
