// SPDX-License-Identifier: GPL-2.0-only
#include "9p-fids.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#define BUCKETS	  4096
#define OTHER_FDS 64

#define for_each_slot(each) for (struct fid *each = fids; each < fids + state_slots(); each++)

static struct fid fids[MAX_FIDS], *buckets[BUCKETS], *free_fids;

static void push(struct fid **list, struct fid *fid)
{
	fid->next = *list;
	*list = fid;
}

static void take_up(unsigned int first)
{
	for (unsigned int slot = state_slots(); slot-- > first;) {
		const struct record *record = state_record(slot);

		fids[slot] = (struct fid){ .record = record, .fd = -1 };
		push(record->is_used ? &buckets[record->number % BUCKETS] : &free_fids,
		     &fids[slot]);
	}
}

void fids_init(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = MIN(limit.rlim_max, MAX_FIDS + OTHER_FDS);
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	take_up(0);
	/* Now, while they still have their names. */
	for_each_slot(fid)
		fid_file(fid);
}

void fids_reset(uint32_t message_size)
{
	for_each_slot(fid)
		close_if_open(&fid->fd);
	memset(buckets, 0, sizeof(buckets));
	free_fids = NULL;
	state_reset(message_size);
}

static struct fid **link_to(uint32_t number)
{
	struct fid **link = &buckets[number % BUCKETS];

	while (*link && (*link)->record->number != number)
		link = &(*link)->next;
	return link;
}

struct fid *fid_find(uint32_t number)
{
	return *link_to(number);
}

int fid_add(const struct record *record)
{
	unsigned int slots = state_slots();
	struct fid *fid;

	if (fid_find(record->number))
		return -EBADF;
	if (!free_fids && !state_grow())
		take_up(slots);
	fid = free_fids;
	if (!fid)
		return -ENFILE;
	free_fids = fid->next;
	push(&buckets[record->number % BUCKETS], fid);
	fid_change(fid, record);
	return 0;
}

void fid_change(struct fid *fid, const struct record *record)
{
	state_stage(fid - fids, record);
}

void fid_remove(struct fid *fid)
{
	close_if_open(&fid->fd);
	fid->fd = -1;
	*link_to(fid->record->number) = fid->next;
	push(&free_fids, fid);
	fid_change(fid, &(struct record){ .is_used = false });
}

static int open_again(const struct record *record)
{
	struct stat status;
	CLOSING int handle = record->is_gone ? -ENOENT : share_find(record->path, &status);

	if (handle < 0)
		return handle == -ENOENT ? -ESTALE : handle;
	if (status.st_dev != record->device || status.st_ino != record->inode)
		return -ESTALE;
	return share_open(handle, &status, record->open_flags);
}

int fid_file(struct fid *fid)
{
	if (!fid->record->is_open)
		return -EBADF;
	if (fid->fd < 0)
		fid->fd = open_again(fid->record);
	return fid->fd;
}

int fid_hold(struct fid *fid, struct stat *status)
{
	const struct record *record = fid->record;

	if (record->is_open)
		return fid_file(fid) < 0 ? fid->fd : share_hold(fid->fd, status);
	if (!record->is_gone)
		return share_find(record->path, status);
	/* Linux asks about an open file that has lost its name through any of the file's fids. */
	for_each_slot(other)
		if (other->fd >= 0 && other->record->is_gone &&
		    other->record->device == record->device &&
		    other->record->inode == record->inode)
			return share_hold(other->fd, status);
	return -ENOENT;
}

static const char *below(const struct fid *fid, const char *top)
{
	const struct record *record = fid->record;

	return record->is_used && !record->is_gone ? path_below(record->path, top) : NULL;
}

void fids_mark_gone(const char *path, const struct fid *except)
{
	for_each_slot(fid)
		if (fid != except && below(fid, path)) {
			struct record record = *fid->record;

			record.is_gone = true;
			state_write(fid - fids, &record);
		}
}

bool fids_can_move(const char *from, const char *to)
{
	for_each_slot(fid) {
		const char *rest = below(fid, from);

		if (rest && strlen(to) + strlen(rest) >= PATH_SIZE)
			return false;
	}
	return true;
}

void fids_move(const char *from, const char *to, const struct fid *except)
{
	for_each_slot(fid) {
		const char *rest = below(fid, from);

		if (fid != except && rest && strlen(to) + strlen(rest) < PATH_SIZE) {
			struct record record = *fid->record;

			strcpy(stpcpy(record.path, to), rest);
			state_write(fid - fids, &record);
		}
	}
}
