/* SPDX-License-Identifier: GPL-2.0-only */
/* Bytes in the cell's memory, cut up in whatever way its driver liked, and used up from the front.
 */
#ifndef DEVICE_BUFFERS_H
#define DEVICE_BUFFERS_H

#include <stddef.h>
#include <sys/uio.h>

struct buffers {
	struct iovec *parts; /* none is empty */
	unsigned int count;
	size_t size;
};

/* Each does as much of `size` as there is, and returns that. */
size_t buffers_get(struct buffers *buffers, void *to, size_t size);
size_t buffers_put(struct buffers *buffers, const void *from, size_t size);
size_t buffers_skip(struct buffers *buffers, size_t size);
size_t buffers_limit(struct buffers *buffers, size_t size);

/* One system call between the buffers and a file. They are used up by what it returns. */
ssize_t buffers_pread(struct buffers *buffers, int fd, off_t offset);
ssize_t buffers_pwrite(struct buffers *buffers, int fd, off_t offset);

#endif
