/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The messages of a move, each of which begins with a header:
 *
 *	OFFER  ->	the other cell runs admission, and makes a thread that does not run yet
 *	  <- ANSWER	with its time, which gives the skew
 *	STATE  ->	from here on, the thread stands still
 *	PAGE   ->	for all of its memory
 *	  <- ANSWER	it runs there
 *
 * A word in the link's common section decides. The source sets it to OPEN, and each side may change
 * that once: the destination to TAKEN, or the source to WITHDRAWN. So exactly one of them goes on.
 */
#ifndef RT_MIGRATION_H
#define RT_MIGRATION_H

#include "channel.h"
#include "process.h"

enum {
	OFFER = 0x4d470001,
	ANSWER,
	STATE,
	PAGE,
	CANCEL
};

enum verdict {
	OPEN = 1,
	TAKEN,
	WITHDRAWN
};

struct offer {
	char name[RT_MAX_NAME + 1];
	struct rt_program layout;
	u64 frequency, budget, period, flags, watchdog;
	s64 priority;
};

struct answer {
	s64 error;
	u64 time;
};

/* Times are the destination's. */
struct state {
	struct frame frame;
	struct fpu fpu;
	u64 wake_time, clock_offset, cpu_time, num_refills;
	struct refill refills[MAX_REFILLS];
};

struct message {
	u32 kind, move;
	u64 offset; /* of a page */
	union {
		struct offer offer;
		struct answer answer;
		struct state state;
		u8 page[PAGE_SIZE];
	};
};

#define SIZE_WITH(member) \
	(__builtin_offsetof(struct message, member) + sizeof(((struct message *)0)->member))

struct request {
	struct process *process;
	unsigned int flags;
	u64 deadline;
	int result;
	struct event done;
};

struct migrator {
	struct rt_migrator_config config;
	struct port *port;
	u64 patience;
	u64 page_cost; /* for both cells together */
	struct mutex callers;
	struct request *request;
	u32 moves;
	struct message in, out, reply;
	size_t heap_taken; /* for arrivals */

	/* What is arriving. */
	struct {
		rt_handle thread, vcpu;
		u32 move;
		bool has_state;
		u64 filled;
	} guest;
};

/* For moves away from that peer. */
static inline u64 *verdict_of(const struct migrator *migrator, unsigned int source)
{
	return (u64 *)migrator->port->link.device.common + source;
}

static inline u64 word_for(u32 move, enum verdict verdict)
{
	return (u64)move << 32 | verdict;
}

static inline bool conclude(u64 *word, u32 move, enum verdict verdict)
{
	u64 open = word_for(move, OPEN);

	return __atomic_compare_exchange_n(word, &open, word_for(move, verdict), false,
					   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* migrator.c: these use `out` and `in`, and wait only while the peer is there. */
int migrator_send(struct migrator *migrator, u32 kind, u32 move, size_t size);
long migrator_receive(struct migrator *migrator, u64 deadline);
void migrator_answer(struct migrator *migrator, u32 move, int error);

/* Acts on a part of an arrival. Returns false if there was none. */
bool migrator_serve(struct migrator *migrator);

/* leaving.c */
int send_away(struct migrator *migrator, const struct request *request);

/* arriving.c: acts on `in`. */
void receive_part(struct migrator *migrator, size_t size);
void dismiss_guest(struct migrator *migrator);

#endif
