// SPDX-License-Identifier: GPL-2.0-only
/* Linked into jailhouse-device with --wrap, to let a test see and steer what it could not. */
#include <errno.h>
#include <fcntl.h>
#include <linux/types.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <jailhouse/virtio-server.h>

#include "queue.h"

int __real_fdatasync(int fd);
long __real_syscall(long number, long a, long b, long c, long d, long e);
_Noreturn void __real_queue_serve(struct queue *queue, uint32_t (*handle)(struct request *));

/* The test is the hypervisor, at the other end of a socket. */
int __wrap_ioctl(int fd, unsigned long command, struct jailhouse_virtio_pages *pages)
{
	pages->reserved = command == JAILHOUSE_VIRTIO_GIVE_PAGES;
	if (write(fd, pages, sizeof(*pages)) < 0 || read(fd, &pages->count, 4) != 4)
		return -1;
	return 0;
}

int __wrap_fdatasync(int fd)
{
	return write(STDOUT_FILENO, "s", 1) == 1 ? __real_fdatasync(fd) : -1;
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e)
{
	if (number == SYS_landlock_create_ruleset && getenv("NO_LANDLOCK"))
		return -1;
	return __real_syscall(number, a, b, c, d, e);
}

static void report(const char *name, long result)
{
	char line[64];
	int size = snprintf(line, sizeof(line), "%s %d\n", name, result < 0 ? errno : 0);

	(void)!write(STDOUT_FILENO, line, size);
}

/* With PROBE, it tries what a device should no longer be able to. */
void __wrap_queue_serve(struct queue *queue, uint32_t (*handle)(struct request *))
{
	if (getenv("PROBE")) {
		report("open", open(getenv("PROBE"), O_RDONLY));
		report("socket", socket(AF_UNIX, SOCK_STREAM, 0));
		report("execute", execl("/nothing", "nothing", NULL));
	}
	__real_queue_serve(queue, handle);
}

#ifdef COUNT_STEPS
/* The compiler calls this in each basic block. The test sets a fuse in its standard input. */
static volatile int *fuse;

__attribute__((constructor, no_sanitize_coverage)) static void map_fuse(void)
{
	fuse = mmap(NULL, sizeof(*fuse), PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
}

__attribute__((no_sanitize_coverage)) void __sanitizer_cov_trace_pc(void)
{
	if (*fuse && !--*fuse)
		_exit(9);
}
#endif
