// SPDX-License-Identifier: BSD-2-Clause
#include "timeline.h"

#define MOST 16

static struct rt_switch switches[600];
static size_t num_switches;

static struct note {
	u64 key;
	const char *text;
} names[MOST], marks[MOST];
static unsigned int num_names, num_marks;

static void add(struct note *notes, unsigned int *count, u64 key, const char *text)
{
	unsigned int n = __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);

	if (n >= MOST)
		panic("The timeline has no room for \"%s\"\n", text);
	notes[n] = (struct note){ key, text };
}

rt_handle timeline_name(rt_handle vcpu, const char *name)
{
	add(names, &num_names, rt_must(vcpu), name);
	return vcpu;
}

void timeline_mark(const char *what)
{
	add(marks, &num_marks, rt_now(), what);
}

void timeline_start(void)
{
	rt_trace(switches, ARRAY_SIZE(switches));
}

void timeline_stop(void)
{
	num_switches = rt_trace(NULL, 0);
}

void timeline_print(void)
{
	for (const struct rt_switch *at = switches; at + 1 < switches + num_switches; at++)
		for (unsigned int n = 0; n < num_names; n++)
			if (names[n].key == (u64)at->vcpu)
				printk("span: %llu %llu %c %s\n", at->time, at[1].time,
				       at->is_background ? 'b' : 'f', names[n].text);
	for (unsigned int n = 0; n < num_marks; n++)
		printk("mark: %llu %s\n", marks[n].key, marks[n].text);
	num_switches = num_marks = 0;
}
