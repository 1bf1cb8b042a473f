// SPDX-License-Identifier: GPL-2.0-only
/* jailhouse-device: the data path of one virtio device. "jailhouse cell serve" starts it. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "confine.h"
#include "device.h"
#include "memory.h"
#include "process.h"

static const struct kind *const kinds[] = {
	&balloon_kind, &block_kind, &console_kind, &rng_kind, &share_kind,
};

static const char *const fd_options[NUM_FD_ROLES] = {
	[FD_MEMORY] = "--memory-fd", [FD_CALL] = "--call-fd",		[FD_SLOT] = "--slot-fd",
	[FD_FILE] = "--file-fd",     [FD_DIRECTORY] = "--directory-fd", [FD_STATE] = "--state-fd",
	[FD_INPUT] = "--input-fd",   [FD_OUTPUT] = "--output-fd",
};

static const struct kind *find_kind(const char *name)
{
	for (size_t n = 0; name && n < ARRAY_SIZE(kinds); n++)
		if (!strcmp(name, kinds[n]->name))
			return kinds[n];
	fail("this program is for \"jailhouse cell serve\" to start; run that instead");
}

static const char *value_of(const char *word, const char *option)
{
	size_t length = strlen(option);

	return !strncmp(word, option, length) && word[length] == '=' ? word + length + 1 : NULL;
}

/* Whether the word is that option, which takes `count` numbers with colons between them. */
static bool has_numbers(const char *word, const char *option, uint64_t *numbers, unsigned int count)
{
	const char *text = value_of(word, option);

	for (unsigned int n = 0; text && n < count; n++) {
		char *end;

		errno = 0;
		numbers[n] = strtoull(text, &end, 0);
		if (errno || !isdigit((unsigned char)*text) || *end != (n + 1 < count ? ':' : '\0'))
			fail("%s takes %u number%s", option, count, count > 1 ? "s" : "");
		text = end + 1;
	}
	return text;
}

static int as_int(uint64_t number)
{
	if (number > INT_MAX)
		fail("an option's number is too large");
	return number;
}

static bool take_fd(struct device *device, const char *word)
{
	uint64_t fd;

	for (unsigned int role = 0; role < NUM_FD_ROLES; role++)
		if (has_numbers(word, fd_options[role], &fd, 1)) {
			device->fds[role] = as_int(fd);
			return true;
		}
	return false;
}

int main(int argc, char **argv)
{
	const struct kind *kind = find_kind(argc > 1 ? argv[1] : NULL);
	struct queue_place places[MAX_QUEUES] = {};
	struct device device = { .serial = "" };
	pid_t parent = getppid();
	uint64_t n[6];

	process_init(kind->name);
	memset(device.fds, -1, sizeof(device.fds));
	for (char **word = argv + 2; *word; word++) {
		if (!strcmp(*word, "--read-only"))
			device.is_read_only = true;
		else if (value_of(*word, "--serial"))
			device.serial = value_of(*word, "--serial");
		else if (has_numbers(*word, "--features", n, 1))
			device.features = n[0];
		else if (has_numbers(*word, "--parent", n, 1))
			parent = as_int(n[0]);
		else if (has_numbers(*word, "--queue", n, 6) && n[0] < kind->num_queues)
			places[n[0]] = (struct queue_place){ n[1], n[2], n[3], n[4], as_int(n[5]) };
		else if (!has_numbers(*word, "--region", n, 2) && !take_fd(&device, *word))
			fail("cannot use \"%s\"; install the command and this program together",
			     *word);
	}
	for (unsigned int role = 0; role < NUM_FD_ROLES; role++)
		if (device.fds[role] < 0 && (kind->fds | 1 << FD_MEMORY | 1 << FD_CALL) & 1 << role)
			fail("%s is missing", fd_options[role]);
	die_with(parent);

	for (char **word = argv + 2; *word; word++)
		if (has_numbers(*word, "--region", n, 2))
			memory_map(device.fds[FD_MEMORY], n[0], n[1]);
	for (unsigned int number = 0; number < MAX_QUEUES; number++)
		queue_init(&device.queues[number], &places[number], device.features,
			   device.fds[FD_CALL]);
	if (kind->num_queues == 1)
		queue_stand_alone(&device.queues[0]);
	if (kind->prepare)
		kind->prepare(&device);
	confine(kind->needs, device.fds[FD_DIRECTORY], device.is_read_only, parent);
	kind->run(&device);
}
