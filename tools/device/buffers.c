// SPDX-License-Identifier: GPL-2.0-only
#include "buffers.h"

#include <sys/param.h>
#include <unistd.h>

#include "memory.h"

static inline size_t use(struct buffers *buffers, char *to, const char *from, size_t size)
{
	size_t done = 0;

	size = MIN(size, buffers->size);
	buffers->size -= size;
	while (done < size) {
		struct iovec *part = buffers->parts;
		size_t step = MIN(size - done, part->iov_len);

		if (to)
			copy_once(to + done, part->iov_base, step);
		if (from)
			memcpy(part->iov_base, from + done, step);
		done += step;
		part->iov_base = (char *)part->iov_base + step;
		part->iov_len -= step;
		if (!part->iov_len) {
			buffers->parts++;
			buffers->count--;
		}
	}
	return size;
}

size_t buffers_get(struct buffers *buffers, void *to, size_t size)
{
	return use(buffers, to, NULL, size);
}

size_t buffers_put(struct buffers *buffers, const void *from, size_t size)
{
	return use(buffers, NULL, from, size);
}

size_t buffers_skip(struct buffers *buffers, size_t size)
{
	return use(buffers, NULL, NULL, size);
}

size_t buffers_limit(struct buffers *buffers, size_t size)
{
	while (buffers->size > size) {
		struct iovec *last = &buffers->parts[buffers->count - 1];
		size_t step = MIN(buffers->size - size, last->iov_len);

		buffers->size -= step;
		last->iov_len -= step;
		if (!last->iov_len)
			buffers->count--;
	}
	return buffers->size;
}

ssize_t buffers_pread(struct buffers *buffers, int fd, off_t offset)
{
	ssize_t done = buffers->count == 1
			       ? pread(fd, buffers->parts->iov_base, buffers->size, offset)
			       : preadv(fd, buffers->parts, buffers->count, offset);

	if (done > 0)
		buffers_skip(buffers, done);
	return done;
}

ssize_t buffers_pwrite(struct buffers *buffers, int fd, off_t offset)
{
	ssize_t done = buffers->count == 1
			       ? pwrite(fd, buffers->parts->iov_base, buffers->size, offset)
			       : pwritev(fd, buffers->parts, buffers->count, offset);

	if (done > 0)
		buffers_skip(buffers, done);
	return done;
}
