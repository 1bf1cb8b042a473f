// SPDX-License-Identifier: GPL-2.0-only
#include "model/ledger.h"

#define KEY_SENTINEL (~0ULL)

void ledger_init(struct ledger *ledger)
{
	ledger->entries[0] = (struct holding){ .key = 0, .owner = OWNER_NOBODY };
	ledger->entries[1] = (struct holding){ .key = KEY_SENTINEL, .owner = OWNER_NOBODY };
	memset(ledger->colors, 0, sizeof(ledger->colors));
	ledger->count = 2;
	ledger->overflowed = false;
}

void ledger_copy(struct ledger *to, const struct ledger *from)
{
	memcpy(to->entries, from->entries, from->count * sizeof(from->entries[0]));
	memcpy(to->colors, from->colors, sizeof(to->colors));
	to->count = from->count;
	to->overflowed = false;
}

static u32 index_of(const struct ledger *ledger, u64 key)
{
	u32 low = 0, high = ledger->count - 1;

	while (high - low > 1) {
		u32 middle = (low + high) / 2;

		if (ledger->entries[middle].key <= key)
			low = middle;
		else
			high = middle;
	}
	return low;
}

const struct holding *ledger_find(const struct ledger *ledger, u64 key)
{
	return &ledger->entries[index_of(ledger, key)];
}

/* Makes an entry begin at key, and returns it. */
static struct holding *split(struct ledger *ledger, u64 key)
{
	u32 at = index_of(ledger, key);

	if (ledger->entries[at].key == key)
		return &ledger->entries[at];
	for (u32 i = ledger->count++; i > at; i--)
		ledger->entries[i] = ledger->entries[i - 1];
	ledger->entries[at + 1].key = key;
	return &ledger->entries[at + 1];
}

static bool has_room(const struct ledger *ledger)
{
	return ledger->count + 2 <= LEDGER_CAPACITY;
}

struct holding *ledger_cut(struct ledger *ledger, struct span span)
{
	if (!has_room(ledger))
		ledger_merge(ledger);
	if (!has_room(ledger)) {
		ledger->overflowed = true;
		return &ledger->entries[ledger->count - 1];
	}
	split(ledger, span.last + 1);
	return split(ledger, span.first);
}

bool holdings_agree(const struct holding *a, const struct holding *b)
{
	return a->owner == b->owner && a->sharers == b->sharers && a->marks == b->marks &&
	       a->root_flags == b->root_flags;
}

void ledger_merge(struct ledger *ledger)
{
	u32 kept = 1;

	for (u32 i = 1; i < ledger->count; i++) {
		const struct holding *entry = &ledger->entries[i];

		if (entry->key == KEY_SENTINEL ||
		    !holdings_agree(entry, &ledger->entries[kept - 1]))
			ledger->entries[kept++] = *entry;
	}
	ledger->count = kept;
}
