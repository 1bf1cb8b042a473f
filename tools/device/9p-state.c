// SPDX-License-Identifier: GPL-2.0-only
#include "9p-state.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process.h"

#define LAYOUT	0x31646966 /* change it with the structures */
#define NO_SLOT UINT32_MAX
#define GROWTH	64

static struct state {
	uint32_t layout, message_size;
	uint32_t position, progress;
	uint32_t slot;	    /* where `record` goes, once the request is answered... */
	uint32_t is_urgent; /* ...or this is set */
	uint32_t reply_size;
	char reply[SAVED_REPLY_SIZE];
	struct record record;
	struct record records[]; /* as many as the file has room for */
} *state;

static int state_fd;
static unsigned int num_slots;

/* A signal is all that can come between two stores, so only the compiler needs to keep order. */
static void publish(uint32_t *place, uint32_t value)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(place, value, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static off_t size_with(unsigned int slots)
{
	return sizeof(*state) + slots * sizeof(struct record);
}

static void apply(void)
{
	if (state->slot < num_slots)
		state->records[state->slot] = state->record;
	publish(&state->slot, NO_SLOT);
	publish(&state->is_urgent, false);
}

void state_init(int fd)
{
	static const struct state fresh = { .layout = LAYOUT, .slot = NO_SLOT };
	off_t size = lseek(fd, 0, SEEK_END);

	state_fd = fd;
	state = mmap(NULL, size_with(MAX_FIDS), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (size < 0 || state == MAP_FAILED)
		fail("cannot map its state: %s", strerror(errno));
	if (size < size_with(0) || size > size_with(MAX_FIDS) || state->layout != LAYOUT) {
		size = size_with(0);
		if (ftruncate(fd, 0) || pwrite(fd, &fresh, size, 0) != size)
			fail("cannot write its state: %s", strerror(errno));
	}
	num_slots = (size - size_with(0)) / sizeof(struct record);
	if (state->is_urgent || state->progress == ANSWERED)
		apply();
}

void state_reset(uint32_t message_size)
{
	if (ftruncate(state_fd, size_with(0)))
		fail("cannot write its state: %s", strerror(errno));
	num_slots = 0;
	publish(&state->message_size, message_size);
}

uint32_t state_message_size(void)
{
	return state->message_size;
}

unsigned int state_slots(void)
{
	return num_slots;
}

/* By writing: on a full file system, a store to a hole would be fatal. */
int state_grow(void)
{
	static struct record unused[GROWTH];

	if (num_slots + GROWTH > MAX_FIDS ||
	    pwrite(state_fd, unused, sizeof(unused), size_with(num_slots)) != sizeof(unused))
		return -ENFILE;
	num_slots += GROWTH;
	return 0;
}

const struct record *state_record(unsigned int slot)
{
	return &state->records[slot];
}

void state_stage(unsigned int slot, const struct record *record)
{
	state->record = *record;
	publish(&state->slot, slot);
}

void state_write(unsigned int slot, const struct record *record)
{
	state_stage(slot, record);
	publish(&state->is_urgent, true);
	apply();
}

void state_begin(uint16_t position)
{
	static bool has_begun;

	if (has_begun || state->position != position)
		publish(&state->progress, BEGUN);
	has_begun = true;
	publish(&state->slot, NO_SLOT);
	publish(&state->position, position);
}

enum progress state_progress(void)
{
	return state->progress;
}

void state_advance(enum progress progress)
{
	publish(&state->progress, progress);
}

void state_answer(const void *reply, size_t size)
{
	if (state->progress == BEGUN && state->slot == NO_SLOT)
		return;
	if (size > sizeof(state->reply))
		fail("a reply is too long to keep");
	memcpy(state->reply, reply, size);
	state->reply_size = size;
	publish(&state->progress, ANSWERED);
	apply();
}

size_t state_saved_reply(void *reply)
{
	memcpy(reply, state->reply, state->reply_size);
	return state->reply_size;
}
