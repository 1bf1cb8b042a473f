// SPDX-License-Identifier: GPL-2.0-only
#include "9p-message.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "process.h"

#define QID_DIRECTORY 0x80
#define QID_SYMLINK   0x02

static int get_number(struct call *call, uint64_t *number, size_t size)
{
	*number = 0;
	return buffers_get(&call->data, number, size) == size ? 0 : -EPROTO;
}

static int get_fid(struct call *call, struct fid **fid)
{
	uint64_t number;

	if (get_number(call, &number, 4))
		return -EPROTO;
	*fid = fid_find(number);
	return *fid ? 0 : -EBADF;
}

static int get_text(struct call *call, char letter)
{
	static char texts[MAX_WALK][PATH_MAX];
	char *text = texts[call->num_texts];
	uint64_t size;

	if (get_number(call, &size, 2) || size > call->data.size)
		return -EPROTO;
	if (size > (letter == 's' ? PATH_MAX - 1 : NAME_MAX))
		return -ENAMETOOLONG;
	text[buffers_get(&call->data, text, size)] = '\0';
	call->texts[call->num_texts++] = text;
	if (strlen(text) != size)
		return -EINVAL;
	if (letter != 's' && (!size || strchr(text, '/')))
		return -EINVAL;
	if (letter == 'n' && (!strcmp(text, ".") || !strcmp(text, "..")))
		return -EINVAL;
	return 0;
}

static int get_walk(struct call *call)
{
	uint64_t count;
	int error = get_number(call, &count, 2);

	if (count > MAX_WALK)
		return -E2BIG;
	while (!error && count--)
		error = get_text(call, 'w');
	return error;
}

int call_parse(struct call *call, const char *format)
{
	struct fid **fid = call->fids;
	uint64_t *number = call->numbers;
	int error = 0;

	call->num_texts = 0;
	for (; *format && !error; format++) {
		if (*format == 'f')
			error = get_fid(call, fid++);
		else if (*format == 's' || *format == 'n')
			error = get_text(call, *format);
		else if (*format == 'w')
			error = get_walk(call);
		else
			error = get_number(call, number++, *format - '0');
	}
	return error;
}

static void reply_bytes(struct call *call, const void *bytes, size_t size)
{
	if (size > sizeof(call->reply) - call->reply_size)
		fail("a reply is too long");
	memcpy(call->reply + call->reply_size, bytes, size);
	call->reply_size += size;
}

void reply_number(struct call *call, uint64_t number, size_t size)
{
	reply_bytes(call, &number, size);
}

void reply_text(struct call *call, const char *text)
{
	reply_number(call, strlen(text), 2);
	reply_bytes(call, text, strlen(text));
}

uint8_t qid_type(mode_t mode)
{
	return S_ISDIR(mode) ? QID_DIRECTORY : S_ISLNK(mode) ? QID_SYMLINK : 0;
}

void reply_qid(struct call *call, const struct stat *status)
{
	uint32_t version = status->st_mtim.tv_sec ^ status->st_mtim.tv_nsec ^ status->st_size;

	reply_number(call, qid_type(status->st_mode), 1);
	/* Linux does not cache a file whose version is 0. */
	reply_number(call, version ? version : 1, 4);
	reply_number(call, status->st_ino, 8);
}
