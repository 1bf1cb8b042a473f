// SPDX-License-Identifier: BSD-2-Clause
/* Files over the 9P transport, in the dialect 9P2000.L. A file's fid is its descriptor. */
#include "virtio-device.h"

#define DIALECT		"9P2000.L"
#define HEADER_SIZE	7
#define IO_OVERHEAD	24
#define MOST_MESSAGE	(48 * 1024 + IO_OVERHEAD)
#define SMALL_ANSWER	512
#define MAX_PARTS	16
#define MAX_PATH	1024
#define NO_TAG		0xffff
#define NO_FID		0xffffffff
#define ROOT_FID	0
#define FIRST_FD	3
#define GETATTR_SIZE	0x200
#define AT_FILE_SIZE	49
#define MAX_ERRNO	4095
#define ACCESS_MODE	03
#define MAX_OFFSET	(~0UL >> 1)
#define DEFAULT_TIMEOUT 10000000

enum type {
	RLERROR = 7,
	TLOPEN = 12,
	TLCREATE = 14,
	TGETATTR = 24,
	TFSYNC = 50,
	TVERSION = 100,
	TATTACH = 104,
	TWALK = 110,
	TREAD = 116,
	TWRITE = 118,
	TCLUNK = 120,
};

struct file {
	bool is_open;
	bool may_have_fid; /* in root, even if the file is not open */
	u32 life;	   /* the device's, when it was opened */
	u64 offset;
	unsigned long timeout;
};

struct path {
	unsigned int count;
	struct {
		const char *text;
		u16 length;
	} parts[MAX_PARTS];
};

/* The device's lock guards all of these but the timeout. */
static struct virtio_device share;
static struct file files[MAX_FILES];
static u32 most_data; /* 0 until the version is agreed */
static bool is_attached, has_timeout;
static unsigned long chosen_timeout;

static struct {
	u8 bytes[MAX_PATH + 4 * MAX_PARTS];
	u32 size;
	const u8 *answer; /* what follows its header, in the window */
	u32 answer_size;
} message;

static void start(struct virtio_device *device)
{
	virtq_init(&device->queues[REQUESTS], VIRTIO_LEAST_AREA, 1, MOST_MESSAGE + SMALL_ANSWER, 0);
	most_data = 0;
	is_attached = false;
	for (unsigned int n = 0; n < MAX_FILES; n++)
		files[n].may_have_fid = false;
}

static const struct virtio_driver driver = { .type = 9, .start = start };

static void store(u8 *to, u64 value, unsigned int size)
{
	for (; size--; value >>= 8)
		*to++ = value;
}

static u64 load(const u8 *from, unsigned int size)
{
	u64 value = 0;

	while (size--)
		value = value << 8 | read_once(from[size]);
	return value;
}

static void put(u64 value, unsigned int size)
{
	store(message.bytes + message.size, value, size);
	message.size += size;
}

static void put_text(const char *text, u16 length)
{
	put(length, 2);
	memcpy(message.bytes + message.size, text, length);
	message.size += length;
}

/* Every request begins with a word, which is a fid but for the version's. */
static void compose(enum type type, u32 first)
{
	message.size = 4;
	put(type, 1);
	put(type == TVERSION ? NO_TAG : 0, 2);
	put(first, 4);
}

/* The answer has at least `least` bytes after its header, and `incoming` bytes of data fit. */
static int exchange_data(struct virtio_call *call, const void *data, u32 size, u32 incoming,
			 u32 least)
{
	struct virtio_request request = { message.bytes, data, message.size, size,
					  SMALL_ANSWER / 2 + incoming };
	const u8 *answer;

	store(message.bytes, message.size + size, 4);

	long written = virtio_request(call, &request, &answer);

	if (written < 0)
		return written;
	if (written < HEADER_SIZE)
		return virtio_broken(&share);
	message.answer = answer + HEADER_SIZE;
	message.answer_size = written - HEADER_SIZE;

	u8 type = load(answer + 4, 1);

	if (type == RLERROR && message.answer_size >= 4) {
		u32 error = load(message.answer, 4);

		return error && error <= MAX_ERRNO && error != ETIMEDOUT ? -(int)error : -EIO;
	}
	if (type != message.bytes[4] + 1 || message.answer_size < least)
		return virtio_broken(&share);
	return 0;
}

static int exchange(struct virtio_call *call, u32 least)
{
	return exchange_data(call, NULL, 0, 0, least);
}

static int agree_on_version(struct virtio_call *call)
{
	const u16 length = sizeof(DIALECT) - 1;

	compose(TVERSION, MOST_MESSAGE);
	put_text(DIALECT, length);

	int error = exchange(call, 4 + 2 + length);

	if (error)
		return error;

	u32 most = load(message.answer, 4);

	if (most < sizeof(message.bytes) || most > MOST_MESSAGE ||
	    memcmp(message.answer + 4, message.bytes + HEADER_SIZE + 4, 2 + length))
		return virtio_broken(&share);
	most_data = most - IO_OVERHEAD;
	return 0;
}

static int attach(struct virtio_call *call)
{
	int error = most_data ? 0 : agree_on_version(call);

	if (error || is_attached)
		return error;
	compose(TATTACH, ROOT_FID);
	put(NO_FID, 4);
	put_text("", 0); /* the user's name */
	put_text("", 0); /* the tree's */
	put(0, 4);	 /* the user's number */
	error = exchange(call, 0);
	is_attached = !error;
	return error;
}

static u32 fid_of(const struct file *file)
{
	return FIRST_FD + (file - files);
}

static int clunk(struct virtio_call *call, struct file *file)
{
	if (!file->may_have_fid)
		return 0;
	compose(TCLUNK, fid_of(file));

	int error = exchange(call, 0);

	file->may_have_fid = error == -ETIMEDOUT;
	return error;
}

static int split(const char *text, struct path *path)
{
	path->count = 0;
	if (strlen(text) >= MAX_PATH)
		return -ENAMETOOLONG;
	while (*text) {
		u16 length = 0;

		while (text[length] && text[length] != '/')
			length++;
		if (length > 1 || (length == 1 && *text != '.')) {
			if (path->count == MAX_PARTS)
				return -ENAMETOOLONG;
			path->parts[path->count].text = text;
			path->parts[path->count++].length = length;
		}
		text += length ?: 1;
	}
	return path->count ? 0 : -ENOENT;
}

static int walk(struct virtio_call *call, struct file *file, const struct path *path,
		unsigned int count)
{
	/* Root may never have heard of the fid, so its refusal means nothing. */
	if (clunk(call, file) == -ETIMEDOUT)
		return -ETIMEDOUT;
	if (share.state != VIRTIO_RUNNING)
		return -EIO;
	compose(TWALK, ROOT_FID);
	put(fid_of(file), 4);
	put(count, 2);
	for (unsigned int n = 0; n < count; n++)
		put_text(path->parts[n].text, path->parts[n].length);

	int error = exchange(call, 2);

	if (!error && load(message.answer, 2) != count)
		error = -ENOENT;
	file->may_have_fid = !error || error == -ETIMEDOUT;
	return error;
}

static int open_file(struct virtio_call *call, struct file *file, const struct path *path,
		     int flags, u32 mode)
{
	int error = walk(call, file, path, path->count);

	if (!error && flags & O_CREAT && flags & O_EXCL)
		return -EEXIST;
	if (!error) {
		compose(TLOPEN, fid_of(file));
		put(flags & ~(O_CREAT | O_EXCL), 4);
		return exchange(call, 0);
	}
	if (error != -ENOENT || !(flags & O_CREAT))
		return error;
	if ((error = walk(call, file, path, path->count - 1)))
		return error;
	compose(TLCREATE, fid_of(file));
	put_text(path->parts[path->count - 1].text, path->parts[path->count - 1].length);
	put(flags, 4);
	put(mode, 4);
	put(0, 4); /* the group */
	return exchange(call, 0);
}

int open(const char *name, int flags, ...)
{
	unsigned long timeout = has_timeout ? chosen_timeout : DEFAULT_TIMEOUT;
	struct file *file = files;
	struct virtio_call call;
	struct path path;
	va_list args;

	va_start(args, flags);
	u32 mode = flags & O_CREAT ? va_arg(args, int) : 0;
	va_end(args);

	if (flags & ~(ACCESS_MODE | O_CREAT | O_EXCL | O_TRUNC) || (flags & ACCESS_MODE) > O_RDWR)
		return -EINVAL;

	int error = split(name, &path) ?: virtio_begin(&call, &share, &driver, 0, timeout);

	if (error)
		return error;
	while (read_acquire(file->is_open))
		if (++file == files + MAX_FILES)
			return virtio_end(&call, -EMFILE);
	if ((error = attach(&call) ?: open_file(&call, file, &path, flags, mode)))
		return virtio_end(&call, error);
	file->life = share.life;
	file->offset = 0;
	file->timeout = timeout;
	file->is_open = true;
	return virtio_end(&call, fid_of(file));
}

static struct file *file_of(int fd)
{
	unsigned int index = (unsigned int)fd - FIRST_FD;

	return index < MAX_FILES && files[index].is_open ? &files[index] : NULL;
}

static int begin(struct virtio_call *call, const struct file *file)
{
	int error = file ? virtio_begin(call, &share, &driver, 0, file->timeout) : -EBADF;

	return !error && file->life != share.life ? virtio_end(call, -EIO) : error;
}

static long transfer_once(struct virtio_call *call, struct file *file, enum type type, u8 *data,
			  u32 size)
{
	u32 incoming = type == TREAD ? size : 0;

	compose(type, fid_of(file));
	put(file->offset, 8);
	put(size, 4);

	int error = exchange_data(call, data, size - incoming, incoming, 4);

	if (error)
		return error;

	u32 count = load(message.answer, 4);

	if (count > size || (incoming && count > message.answer_size - 4))
		return virtio_broken(&share);
	if (incoming)
		memcpy(data, message.answer + 4, count);
	file->offset += count;
	return count;
}

static long transfer(int fd, enum type type, u8 *data, size_t size)
{
	struct file *file = file_of(fd);
	struct virtio_call call;
	long result = begin(&call, file);
	size_t done = 0;

	if (result)
		return result;
	while (done < size) {
		long step = smaller(size - done, most_data);

		result = transfer_once(&call, file, type, data + done, step);
		done += result > 0 ? result : 0;
		if (result < step)
			break;
	}
	return virtio_end(&call, done_or(done, result));
}

long read(int fd, void *buffer, size_t size)
{
	return transfer(fd, TREAD, buffer, size);
}

long write(int fd, const void *data, size_t size)
{
	return transfer(fd, TWRITE, (u8 *)data, size);
}

static long size_of(struct file *file)
{
	struct virtio_call call;
	int error = begin(&call, file);

	if (error)
		return error;
	compose(TGETATTR, fid_of(file));
	put(GETATTR_SIZE, 8);
	if ((error = exchange(&call, AT_FILE_SIZE + 8)))
		return virtio_end(&call, error);
	return virtio_end(&call, load(message.answer + AT_FILE_SIZE, 8) & MAX_OFFSET);
}

long lseek(int fd, long offset, int whence)
{
	struct file *file = file_of(fd);
	long base = 0;

	if (!file)
		return -EBADF;
	if (whence == SEEK_CUR)
		base = file->offset & MAX_OFFSET;
	else if (whence != SEEK_SET)
		base = whence == SEEK_END ? size_of(file) : -EINVAL;
	if (base < 0)
		return base;
	if (__builtin_add_overflow(base, offset, &offset) || offset < 0)
		return -EINVAL;
	return file->offset = offset;
}

int fsync(int fd)
{
	struct virtio_call call;
	int error = begin(&call, file_of(fd));

	if (error)
		return error;
	compose(TFSYNC, fd);
	put(0, 4); /* not only the data */
	return virtio_end(&call, exchange(&call, 0));
}

int close(int fd)
{
	struct file *file = file_of(fd);
	struct virtio_call call;
	int error = begin(&call, file) ?: virtio_end(&call, clunk(&call, file));

	if (file)
		write_release(file->is_open, false);
	return error;
}

void open_set_timeout(unsigned long timeout)
{
	chosen_timeout = timeout;
	has_timeout = true;
}

int file_set_timeout(int fd, unsigned long timeout)
{
	struct file *file = file_of(fd);

	if (!file)
		return -EBADF;
	file->timeout = timeout;
	return 0;
}
