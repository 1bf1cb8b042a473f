/* SPDX-License-Identifier: GPL-2.0-only */
/* 9P's messages: taking a request apart, and putting a reply together. */
#ifndef DEVICE_9P_MESSAGE_H
#define DEVICE_9P_MESSAGE_H

#include "9p-fids.h"
#include "buffers.h"

#define HEADER_SIZE 7 /* size[4] type[1] tag[2] */
#define DATA_OFFSET                                                                  \
	11 /* in a reply with data, which follow count[4]; also the size of an error \
	    */
#define MAX_WALK 16

/* The fields of a request, in their order within each type. */
struct call {
	struct fid *fids[2];
	uint64_t numbers[9];
	const char *texts[MAX_WALK];
	unsigned int num_texts;
	bool is_read_only;

	struct buffers data; /* what follows the fields, still in the cell's memory */
	struct buffers room; /* where a reply's data go, likewise */
	size_t data_size;    /* how much has gone there */

	size_t reply_size;
	char reply[HEADER_SIZE + 2 + 4096];
};

/*
 * Takes the fields from call->data; returns -errno. The format has a letter for each:
 *   1 2 4 8  a number of that many bytes
 *   f        a fid that exists
 *   s        a string without a NUL
 *   n        a name in a directory: not empty, "." or "..", and without a "/"
 *   w        a count, and that many names, which may be "." or ".."
 */
int call_parse(struct call *call, const char *format);

void reply_number(struct call *call, uint64_t number, size_t size);
void reply_text(struct call *call, const char *text);
void reply_qid(struct call *call, const struct stat *status);
uint8_t qid_type(mode_t mode);

#endif
