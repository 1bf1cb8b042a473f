// SPDX-License-Identifier: GPL-2.0-only
#include "process.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	TOLD_TO_END,
	FAILED,
	BAD_DRIVER
};

static const char *device_name = "device";
static volatile sig_atomic_t is_told, is_asleep;

static void on_sigterm(int number)
{
	(void)number;
	if (is_asleep)
		_exit(TOLD_TO_END);
	is_told = 1;
}

void process_init(const char *name)
{
	struct sigaction action = { .sa_handler = on_sigterm, .sa_flags = SA_RESTART };
	sigset_t none;

	device_name = name;
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Ctrl-C is for the server, which then ends its workers in order. */
	signal(SIGINT, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void die_with(pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL))
		fail("cannot watch the server: %s", strerror(errno));
	if (getppid() != parent)
		_exit(FAILED);
}

static void __attribute__((format(printf, 1, 0))) say_list(const char *format, va_list values)
{
	char line[256];
	size_t size, done = 0;

	snprintf(line, sizeof(line) / 2, "virtio: %s: ", device_name);
	size = strlen(line);
	vsnprintf(line + size, sizeof(line) - size, format, values);
	size = strlen(line);
	line[size++] = '\n';
	while (done < size) {
		ssize_t written = write(STDERR_FILENO, line + done, size - done);

		if (written <= 0)
			break;
		done += written;
	}
}

#define SAY(format)                       \
	do {                              \
		va_list values;           \
		va_start(values, format); \
		say_list(format, values); \
		va_end(values);           \
	} while (0)

void say(const char *format, ...)
{
	SAY(format);
}

void fail(const char *format, ...)
{
	SAY(format);
	_exit(FAILED);
}

void bad_driver(const char *format, ...)
{
	SAY(format);
	_exit(BAD_DRIVER);
}

void exit_if_told(void)
{
	if (is_told)
		_exit(TOLD_TO_END);
}

void sleep_on_eventfd(int blocking_fd)
{
	uint64_t count;

	is_asleep = 1;
	exit_if_told();
	if (read(blocking_fd, &count, sizeof(count)) < 0 && errno != EINTR)
		fail("cannot wait for the driver: %s", strerror(errno));
	is_asleep = 0;
}

void sleep_on(struct pollfd *fds, unsigned int count, int milliseconds)
{
	is_asleep = 1;
	exit_if_told();
	if (poll(fds, count, milliseconds) < 0 && errno != EINTR)
		fail("cannot wait for the driver: %s", strerror(errno));
	is_asleep = 0;
}
