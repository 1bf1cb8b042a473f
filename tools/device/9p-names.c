// SPDX-License-Identifier: GPL-2.0-only
/*
 * The requests that change a directory. Doing one twice would fail, so each first notes in the
 * state that the name was as it had to be.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "9p-calls.h"

#define P9_REMOVE_DIRECTORY 0x200

/* A name in a directory. */
struct place {
	int directory; /* a handle, or -errno */
	const char *name;
	char path[PATH_SIZE];
};

#define PLACE __attribute__((cleanup(leave_place))) struct place

static void leave_place(const struct place *place)
{
	close_if_open(&place->directory);
}

static struct place place_in(const struct fid *fid, const char *name)
{
	struct place place = { .name = name };
	int error = fid->record->is_gone ? -ENOENT : path_join(place.path, fid->record->path, name);

	place.directory = error ? error : share_find_directory(fid->record->path);
	return place;
}

static struct place place_of(const struct fid *fid)
{
	char directory[PATH_SIZE];
	struct place place = { .name = path_split(fid->record->path, directory) };
	int error = fid->record->is_gone ? -ENOENT : *place.name ? 0 : -EBUSY;

	strcpy(place.path, fid->record->path);
	place.directory = error ? error : share_find_directory(directory);
	return place;
}

static int look_at(const struct place *place, struct stat *status)
{
	return place->directory < 0 ? place->directory : share_stat(place->path, status);
}

/* Returns 1 if a former process has already made it for this request. */
static int check_free(const struct place *place)
{
	struct stat status;
	int error = look_at(place, &status);

	if (!error)
		return state_progress() == CHECKED ? 1 : -EEXIST;
	if (error != -ENOENT || place->directory < 0)
		return error;
	state_advance(CHECKED);
	return 0;
}

/* Where the file system has no owners, or this process no right to choose, it stays ours. */
static void give_away(const struct call *call, int handle, gid_t group)
{
	(void)!fchownat(handle, "", call->fids[0]->record->user, group, AT_EMPTY_PATH);
}

static int finish_making(struct call *call, const struct place *place, gid_t group)
{
	struct stat status;
	CLOSING int handle = share_find(place->path, &status);

	if (handle < 0)
		return handle;
	if (!is_device(status.st_mode))
		give_away(call, handle, group);
	reply_qid(call, &status);
	return 0;
}

static int open_existing(const struct place *place, int flags, struct stat *status)
{
	CLOSING int handle = share_find(place->path, status);

	if (handle < 0)
		return handle;
	return S_ISDIR(status->st_mode) ? -EISDIR : share_open(handle, status, flags);
}

static int open_new(const struct place *place, int flags, mode_t mode, struct stat *status)
{
	CLOSING int fd =
		checked(openat(place->directory, place->name, flags | O_CREAT | O_EXCL, mode));

	return fd < 0 ? fd : share_hold(fd, status);
}

int call_lcreate(struct call *call)
{
	struct record record = *call->fids[0]->record;
	PLACE place = place_in(call->fids[0], call->texts[0]);
	bool may_exist = !(call->numbers[0] & P9_EXCLUSIVE);
	int flags = open_flags(call->numbers[0]);
	int result = record.is_open ? -EBADF : check_free(&place), fd = result;
	struct stat status;

	if (!result)
		fd = open_new(&place, flags, safe_mode(S_IFREG, call->numbers[1]), &status);
	else if (result > 0)
		fd = open_existing(&place, flags, &status);
	if (fd >= 0)
		give_away(call, fd, call->numbers[2]);
	else if (fd == -EEXIST && may_exist)
		fd = open_existing(&place, flags, &status);
	if (fd < 0)
		return fd;
	strcpy(record.path, place.path);
	finish_open(call, &record, fd, &status, flags);
	return 0;
}

int call_mkdir(struct call *call)
{
	PLACE place = place_in(call->fids[0], call->texts[0]);
	mode_t mode = safe_mode(S_IFDIR, call->numbers[0]);
	int result = check_free(&place);

	if (!result)
		result = checked(mkdirat(place.directory, place.name, mode));
	return result < 0 ? result : finish_making(call, &place, call->numbers[1]);
}

int call_mknod(struct call *call)
{
	PLACE place = place_in(call->fids[0], call->texts[0]);
	mode_t type = call->numbers[0] & S_IFMT, mode = type | safe_mode(type, call->numbers[0]);
	int result =
		S_ISREG(type) || S_ISFIFO(type) || S_ISSOCK(type) ? check_free(&place) : -EPERM;

	if (!result)
		result = checked(mknodat(place.directory, place.name, mode, 0));
	return result < 0 ? result : finish_making(call, &place, call->numbers[3]);
}

int call_symlink(struct call *call)
{
	PLACE place = place_in(call->fids[0], call->texts[0]);
	int result = check_free(&place);

	if (!result)
		result = checked(symlinkat(call->texts[1], place.directory, place.name));
	return result < 0 ? result : finish_making(call, &place, call->numbers[0]);
}

int call_link(struct call *call)
{
	PLACE place = place_in(call->fids[0], call->texts[0]);
	const struct record *source = call->fids[1]->record;
	struct stat status;
	/* By its path: an open file may have left the share. */
	CLOSING int handle = source->is_gone ? -ENOENT : share_find(source->path, &status);
	int result;

	if (handle < 0)
		return handle;
	if (is_device(status.st_mode) || (status.st_mode & (S_ISUID | S_ISGID)))
		return -EPERM;
	result = check_free(&place);
	if (!result)
		result = share_link(handle, place.directory, place.name);
	return result < 0 ? result : 0;
}

/* `own` is a fid that the caller sees to. */
static int remove_name(const struct place *place, int flags, const struct fid *own)
{
	struct stat status;
	int error = look_at(place, &status);

	if (!error) {
		if (own && S_ISDIR(status.st_mode))
			flags = AT_REMOVEDIR;
		state_advance(CHECKED);
		error = checked(unlinkat(place->directory, place->name, flags));
	} else if (error == -ENOENT && state_progress() == CHECKED) {
		error = 0;
	}
	if (!error)
		fids_mark_gone(place->path, own);
	return error;
}

int call_unlinkat(struct call *call)
{
	PLACE place = place_in(call->fids[0], call->texts[0]);

	return remove_name(&place, call->numbers[0] & P9_REMOVE_DIRECTORY ? AT_REMOVEDIR : 0, NULL);
}

/* The fid ends even if the file stays. */
int call_remove(struct call *call)
{
	PLACE place = place_of(call->fids[0]);
	int error = call->is_read_only ? -EROFS : remove_name(&place, 0, call->fids[0]);

	fid_remove(call->fids[0]);
	return error;
}

/* Returns 1 if both are names of one file, which a rename leaves as they are. */
static int rename_in_share(const struct place *from, const struct place *to)
{
	struct stat source, target;
	int error = to->directory < 0 ? to->directory : look_at(from, &source);

	if (error)
		return error == -ENOENT && state_progress() == CHECKED ? 0 : error;
	if (!look_at(to, &target) && source.st_dev == target.st_dev &&
	    source.st_ino == target.st_ino)
		return 1;
	if (!fids_can_move(from->path, to->path))
		return -ENAMETOOLONG;
	state_advance(CHECKED);
	return checked(renameat(from->directory, from->name, to->directory, to->name));
}

static int move(const struct place *from, const struct place *to, struct fid *own)
{
	if (state_progress() != REPLACED) {
		int result = rename_in_share(from, to);

		if (result)
			return result < 0 ? result : 0;
		fids_mark_gone(to->path, NULL);
		state_advance(REPLACED);
	}
	fids_move(from->path, to->path, own);
	/* Last, since a second attempt would learn the old name from it. */
	if (own) {
		struct record record = *own->record;

		strcpy(record.path, to->path);
		fid_change(own, &record);
	}
	return 0;
}

int call_rename(struct call *call)
{
	PLACE from = place_of(call->fids[0]);
	PLACE to = place_in(call->fids[1], call->texts[0]);

	return move(&from, &to, call->fids[0]);
}

int call_renameat(struct call *call)
{
	PLACE from = place_in(call->fids[0], call->texts[0]);
	PLACE to = place_in(call->fids[1], call->texts[1]);

	return move(&from, &to, NULL);
}
