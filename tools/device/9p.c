// SPDX-License-Identifier: GPL-2.0-only
/* virtio-9p: a directory of root's, in the dialect 9P2000.L. */
#include <errno.h>
#include <string.h>

#include "9p-calls.h"
#include "confine.h"
#include "device.h"
#include "process.h"

#define RLERROR	 7
#define TVERSION 100

struct __attribute__((packed)) header {
	uint32_t size;
	uint8_t type;
	uint16_t tag;
};

/* By type; a reply's is one more. There are no extended attributes, and no authentication. */
static const struct operation {
	int (*run)(struct call *call);
	const char *format;
	bool writes;
} operations[UINT8_MAX + 1] = {
	[8] = { call_statfs, "f", false },
	[12] = { call_lopen, "f4", false },	/* flags */
	[14] = { call_lcreate, "fn444", true }, /* flags, mode, group */
	[16] = { call_symlink, "fns4", true },	/* target, group */
	[18] = { call_mknod, "fn4444", true },	/* mode, major, minor, group */
	[20] = { call_rename, "ffn", true },	/* file, new directory */
	[22] = { call_readlink, "f", false },
	[24] = { call_getattr, "f8", false },	     /* which */
	[26] = { call_setattr, "f444488888", true }, /* which, mode, user, group, size, times */
	[40] = { call_readdir, "f84", false },	     /* offset, count */
	[50] = { call_fsync, "f", false },
	[52] = { call_lock, "f", false },
	[54] = { call_getlock, "f1884", false },    /* type, start, length, process */
	[70] = { call_link, "ffn", true },	    /* directory, file */
	[72] = { call_mkdir, "fn44", true },	    /* mode, group */
	[74] = { call_renameat, "fnfn", true },	    /* old, new */
	[76] = { call_unlinkat, "fn4", true },	    /* flags */
	[TVERSION] = { call_version, "4s", false }, /* message size */
	[104] = { call_attach, "44ss4", false },    /* fid, auth fid, user's name, tree, user */
	[108] = { call_flush, "2", false },	    /* tag */
	[110] = { call_walk, "f4w", false },	    /* new fid */
	[116] = { call_read, "f84", false },	    /* offset, count */
	[118] = { call_write, "f84", true },	    /* offset, count */
	[120] = { call_clunk, "f", false },
	[122] = { call_remove, "f", false }, /* it ends the fid even if it cannot write */
};

static const struct queue *queue;
static struct call call;

static int execute(const struct header *header)
{
	const struct operation *operation = &operations[header->type];
	int error;

	if (!operation->run)
		return -EOPNOTSUPP;
	if (header->type != TVERSION && header->size > state_message_size())
		return state_message_size() ? -EMSGSIZE : -EPROTO;
	if (operation->writes && call.is_read_only)
		return -EROFS;
	error = call_parse(&call, operation->format);
	return error ? error : operation->run(&call);
}

static void answer(struct header header, const struct buffers *writable)
{
	static struct iovec parts[MAX_PARTS];
	int error;

	call.room = *writable;
	call.room.parts = memcpy(parts, writable->parts, writable->count * sizeof(parts[0]));
	buffers_limit(&call.room, state_message_size());
	buffers_skip(&call.room, DATA_OFFSET);
	call.reply_size = HEADER_SIZE;
	error = execute(&header);
	if (error) {
		call.reply_size = HEADER_SIZE;
		reply_number(&call, -error, 4);
	}
	header.type = error ? RLERROR : header.type + 1;
	header.size = call.reply_size + call.data_size;
	memcpy(call.reply, &header, sizeof(header));
	state_answer(call.reply, call.reply_size);
}

static uint32_t handle(struct request *request)
{
	struct header header;

	call.data = request->readable;
	if (buffers_get(&call.data, &header, sizeof(header)) < sizeof(header) ||
	    header.size < sizeof(header) || header.size > request->readable.size)
		bad_driver("a request does not hold a whole message");
	if (request->writable.size < DATA_OFFSET)
		bad_driver("a request has no room for an error");
	buffers_limit(&call.data, header.size - sizeof(header));
	call.data_size = 0;

	state_begin(queue->next);
	/* After a reset, the positions in the queue start over, with a Tversion. */
	if (header.type == TVERSION)
		state_advance(BEGUN);
	if (state_progress() == ANSWERED)
		call.reply_size = state_saved_reply(call.reply);
	else
		answer(header, &request->writable);
	if (buffers_put(&request->writable, call.reply, call.reply_size) < call.reply_size)
		bad_driver("a request has no room for its reply");
	return call.reply_size + call.data_size;
}

static void prepare(struct device *device)
{
	queue = &device->queues[0];
	call.is_read_only = device->is_read_only;
	share_init(device->fds[FD_DIRECTORY]);
	state_init(device->fds[FD_STATE]);
	fids_init();
}

static void run(struct device *device)
{
	queue_serve(&device->queues[0], handle);
}

const struct kind share_kind = {
	.name = "9p",
	.num_queues = 1,
	.fds = 1 << FD_DIRECTORY | 1 << FD_STATE,
	.needs = NEEDS_FILE | NEEDS_DIRECTORY,
	.prepare = prepare,
	.run = run,
};
