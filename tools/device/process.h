/* SPDX-License-Identifier: GPL-2.0-only */
/* How the process speaks, sleeps and ends. */
#ifndef DEVICE_PROCESS_H
#define DEVICE_PROCESS_H

#include <poll.h>
#include <sys/types.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTS		  __attribute__((format(printf, 1, 2)))

void process_init(const char *name);
/* A change of credentials undoes this. */
void die_with(pid_t parent);

/* To the cell's log, which the cell may be able to read: name nothing of root's. */
void PRINTS say(const char *format, ...);
/* The server starts the device again. */
_Noreturn void PRINTS fail(const char *format, ...);
/* The server waits for the driver to reset the device. */
_Noreturn void PRINTS bad_driver(const char *format, ...);

/* SIGTERM takes effect in these three only. */
void exit_if_told(void);
void sleep_on_eventfd(int blocking_fd);
void sleep_on(struct pollfd *fds, unsigned int count, int milliseconds);

#endif
