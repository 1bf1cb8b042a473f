// SPDX-License-Identifier: GPL-2.0-only
/* The requests that make and end fids. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "9p-calls.h"

#define VERSION		 "9P2000.L"
#define SMALLEST_MESSAGE 256
#define LARGEST_MESSAGE	 (512 * 1024)

int call_version(struct call *call)
{
	uint32_t size = MIN(call->numbers[0], LARGEST_MESSAGE);
	bool is_known = !strcmp(call->texts[0], VERSION);

	if (size < SMALLEST_MESSAGE)
		return -EMSGSIZE;
	fids_reset(is_known ? size : 0);
	reply_number(call, size, 4);
	reply_text(call, is_known ? VERSION : "unknown");
	return 0;
}

int call_attach(struct call *call)
{
	struct record record = {
		.is_used = true,
		.number = call->numbers[0],
		.user = call->numbers[2],
	};
	struct stat status;
	int error = share_stat("", &status);

	if (error)
		return error;
	reply_qid(call, &status);
	return fid_add(&record);
}

/* Whatever it is about has been answered. */
int call_flush(struct call *call)
{
	(void)call;
	return 0;
}

static int step(struct record *record, const char *name, struct stat *status)
{
	char path[PATH_SIZE];
	int error = 0;

	if (record->is_gone)
		return -ENOENT;
	if (strcmp(name, ".") && strcmp(name, "..")) {
		error = path_join(path, record->path, name);
	} else {
		CLOSING int directory = share_find_directory(record->path);

		if (directory < 0)
			return directory;
		if (name[1])
			path_split(record->path, path);
		else
			strcpy(path, record->path);
	}
	if (!error)
		error = share_stat(path, status);
	if (error)
		return error;
	strcpy(record->path, path);
	record->device = status->st_dev;
	record->inode = status->st_ino;
	return 0;
}

int call_walk(struct call *call)
{
	struct fid *fid = call->fids[0];
	struct record record = *fid->record;
	bool is_in_place = call->numbers[0] == record.number;
	struct stat found[MAX_WALK];
	unsigned int count = 0;
	int error = 0;

	if (is_in_place && record.is_open)
		return -EBADF;
	record.number = call->numbers[0];
	record.is_open = false;
	while (count < call->num_texts &&
	       !(error = step(&record, call->texts[count], &found[count])))
		count++;
	if (error && !count)
		return error;
	reply_number(call, count, 2);
	for (unsigned int n = 0; n < count; n++)
		reply_qid(call, &found[n]);
	/* A walk that gets part of the way says how far, and makes no fid. */
	if (error)
		return 0;
	if (!is_in_place)
		return fid_add(&record);
	fid_change(fid, &record);
	return 0;
}

int call_clunk(struct call *call)
{
	fid_remove(call->fids[0]);
	return 0;
}
