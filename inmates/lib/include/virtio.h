/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Devices that root serves in the cell's window: a console, files, sockets, Ethernet, disks and
 * random numbers. The first call on a device sets it up.
 *
 * A call that fails returns a negative error. Timeouts are in microseconds, and with 0 a call never
 * waits. Any CPU or task may call.
 */
#ifndef INMATE_VIRTIO_H
#define INMATE_VIRTIO_H

#include <inmate.h>

#define VIRTIO_FOREVER (~0UL)

/* Linux's numbers. A share may also answer with others of them. */
#ifndef ENOENT
#define ENOENT	     2
#define EIO	     5 /* root has broken the protocol, or wants a reset; the next call resets */
#define EBADF	     9
#define EBUSY	     16 /* the caller has interrupted another call on that device */
#define EEXIST	     17
#define ENODEV	     19 /* the cell has no window, or root serves no such device there */
#define EINVAL	     22
#define EMFILE	     24
#define EROFS	     30
#define EPIPE	     32
#define ENAMETOOLONG 36
#define EMSGSIZE     90
#define EADDRINUSE   98
#define ECONNRESET   104
#define ETIMEDOUT    110 /* nothing is lost; try again */
#define ECONNREFUSED 111
#endif

/* Describes what a call has returned. */
const char *virtio_error_text(long error);

/* Console */

/*
 * As printk(), which it falls back to if there is no such device. If root takes nothing for a
 * second, or for the time set here, text is dropped until there is room again.
 */
PRINTF_LIKE(1) int printf(const char *fmt, ...);
int vprintf(const char *fmt, va_list args);
void printf_set_timeout(unsigned long timeout);

/*
 * These, and their like below, return a count. Reading waits for the first byte. Writing waits for
 * room for all, and at the timeout returns what it has written, if anything.
 */
long console_read(void *buffer, size_t size, unsigned long timeout);
long console_write(const void *data, size_t size, unsigned long timeout);

/*
 * Files of the first share, as in POSIX
 *
 * A request that has timed out goes on in root, and repeating the call picks its result up. So
 * read() and write() make progress even with a timeout of 0. open() has to wait.
 */

#define MAX_FILES 16

#ifndef O_RDONLY
#define O_RDONLY 0
#define O_WRONLY 01
#define O_RDWR	 02
#define O_CREAT	 0100
#define O_EXCL	 0200
#define O_TRUNC	 01000
#endif

#ifndef SEEK_SET
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#endif

/* A path has at most 16 parts and 1023 bytes. With O_CREAT, the mode follows. */
int open(const char *path, int flags, ...);
long read(int fd, void *buffer, size_t size);
long write(int fd, const void *data, size_t size);
long lseek(int fd, long offset, int whence);
int fsync(int fd);
/* The descriptor is free afterwards, even if this fails. */
int close(int fd);

/* For all later calls of open(), and the files that they return. It starts as 10 seconds. */
void open_set_timeout(unsigned long timeout);
int file_set_timeout(int fd, unsigned long timeout);

/* Stream sockets, which are numbers below VSOCK_MAX_SOCKETS. The calls answer all peers. */

#define VSOCK_MAX_SOCKETS 16
#define VSOCK_ROOT	  2 /* its address */

/* The timeout is for setting the device up. */
int vsock_listen(u32 port, unsigned long timeout);
int vsock_accept(int listener, unsigned long timeout);

/* After a timeout the attempt goes on, and repeating the call picks it up. */
int vsock_connect(u32 address, u32 port, unsigned long timeout);

long vsock_send(int socket, const void *data, size_t size, unsigned long timeout);
/* Returns 0 once the peer has sent its last byte. */
long vsock_recv(int socket, void *buffer, size_t size, unsigned long timeout);

/* Takes a bit for each socket, and returns those on which to accept or receive would not wait. */
long vsock_poll(u32 sockets, unsigned long timeout);

/* What was sent still arrives. If the queue is full, the peer is told during a later call. */
int vsock_close(int socket);

/* Ethernet frames without their checksum. `nic` and `disk` count the devices of a kind from 0. */

#define VIRTIO_MAX_OF_KIND 4
#define NET_MAX_FRAME	   1518

int net_get_mac(unsigned int nic, u8 mac[6], unsigned long timeout);
int net_send(unsigned int nic, const void *frame, size_t size, unsigned long timeout);
/* Returns the frame's size. What does not fit the buffer is lost. */
long net_receive(unsigned int nic, void *buffer, size_t size, unsigned long timeout);

/* Disks count in sectors. As with files, repeating a call picks up one that has timed out. */

#define DISK_SECTOR 512

long disk_sectors(unsigned int disk, unsigned long timeout);
long disk_read(unsigned int disk, u64 sector, void *buffer, size_t count, unsigned long timeout);
long disk_write(unsigned int disk, u64 sector, const void *data, size_t count,
		unsigned long timeout);
int disk_flush(unsigned int disk, unsigned long timeout);

/* Root's random numbers. It returns less than `size` only at the timeout. */
long rng_read(void *buffer, size_t size, unsigned long timeout);

#endif
