/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives up all that a device does not need, in case a cell finds a flaw in this program. */
#ifndef DEVICE_CONFINE_H
#define DEVICE_CONFINE_H

#include <stdbool.h>
#include <sys/types.h>

/* Every device may read, write and poll the file descriptors that it has. */
#define NEEDS_FILE	0x1 /* to use them at an offset, and to flush them */
#define NEEDS_DIRECTORY 0x2 /* to do as root does below `directory_fd` */
#define NEEDS_RANDOM	0x4
#define NEEDS_IOCTL	0x8

/* A kernel without seccomp or Landlock confines less. The process also dies with `parent`. */
void confine(unsigned int needs, int directory_fd, bool is_read_only, pid_t parent);

#endif
