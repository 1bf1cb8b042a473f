// SPDX-License-Identifier: GPL-2.0-only
#include "failing.h"

void describe_failing(struct spec *spec, u32 cpu)
{
	if (!fake_is_booted())
		enable();
	spec_init(spec, (const char[]){ 'a' + cpu, 0 }, cpu);
	add_region(spec, ram_of(cpu), 0, CELL_SIZE, IMAGE);
	add_region(spec, 0, GIB, PAGE_SIZE, COMM);
}

void add_snapshot(struct spec *spec, u32 cpu)
{
	ADD_RECORD(spec, snapshot, JAILHOUSE_SNAPSHOT(SNAPSHOT_AT + cpu * MIB, CELL_SIZE));
}

static struct fake_page *page_at(u32 id, u64 address)
{
	struct fake_leaf leaf;

	EXPECT(fake_translate(hypervisor.cells[id], address, &leaf));
	return fake_page(leaf.pa + address - leaf.address);
}

static u8 pattern(u64 address)
{
	return address % 251;
}

/* A word in each line is enough, and keeps the tests quick. */
#define for_each_sample(at, address, size) for (u64 at = address; at < address + size; at += 64)

void load_pattern(u32 id, u64 address, u64 size)
{
	EXPECT_OK(load(id, 0));
	for_each_sample(at, address, size) page_at(id, at)->cached[page_offset(at)] = pattern(at);
	EXPECT_OK(request(&(struct jailhouse_request){
		.op = JAILHOUSE_REQ_LOADED, .cell = id, .address = address, .size = size }));
}

bool has_pattern(u32 id, u64 address, u64 size)
{
	for_each_sample(at, address, size) if (page_at(id, at)->behind[page_offset(at)] !=
					       pattern(at)) return false;
	return true;
}

void damage(u32 id, u64 address, u64 size)
{
	for_each_sample(at, address, size)
	{
		struct fake_page *page = page_at(id, at);

		page->cached[page_offset(at)] = page->behind[page_offset(at)] = ~pattern(at);
	}
}

u32 run_loaded(const struct spec *spec)
{
	u32 id = must_create(spec);

	load_pattern(id, IMAGE_AT, IMAGE_SIZE);
	EXPECT_OK(start(id, 0));
	return id;
}

static bool job_end(struct cpu *self, void *how)
{
	if ((u64)how == EV(FAILED))
		cpu_fault(self, &(struct jailhouse_fault){ .cause = JAILHOUSE_FAULT_INSTRUCTION });
	else
		recovery_begin(self, (u64)how);
	return false;
}

void post_end(u32 cpu, enum jailhouse_event_kind how)
{
	if (how == EV(WATCHDOG))
		fake_clock += hypervisor.cpus[cpu]->cell->config.watchdog->timeout_ms * MS + 1;
	else
		fake_post(cpu, job_end, (void *)(u64)how);
}

void end_run(u32 cpu, enum jailhouse_event_kind how)
{
	post_end(cpu, how);
	fake_settle();
}

void pass_time(u64 microseconds)
{
	fake_clock += microseconds;
	fake_settle();
}

const struct jailhouse_comm_recovery *status_of(u32 id)
{
	return (void *)((u8 *)comm_of(id) + JAILHOUSE_COMM_RECOVERY_OFFSET);
}

void expect_events(const char *file, int line, u32 id, const u32 *kinds)
{
	static u64 positions[JAILHOUSE_MAX_CELLS];
	struct jailhouse_event events[JAILHOUSE_EVENTS_PER_CELL + 1] = { 0 };
	struct jailhouse_request read = { .op = JAILHOUSE_REQ_EVENTS,
					  .cell = id,
					  .buffer = BUFFER_AT,
					  .size = sizeof(events),
					  .address = positions[id] };

	EXPECT_OK(request(&read));
	fake_read(events, BUFFER_AT, read.size);
	positions[id] = read.address + read.size / sizeof(*events);
	for (u32 n = 0; kinds[n] || events[n].kind; n++)
		if (events[n].kind != kinds[n])
			fake_fail(file, line, "event %u is %u, not %u", n, events[n].kind,
				  kinds[n]);
}
