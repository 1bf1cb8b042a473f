/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of recovery share: cells that fail, and what is said of them. */
#ifndef TESTS_FAILING_H
#define TESTS_FAILING_H

#include "audit.h"
#include "inmate.h"

#define CELL_SIZE   (512 * KIB)
#define IMAGE_AT    0x1800
#define IMAGE_SIZE  (300 * KIB) /* more than one step */
#define SNAPSHOT_AT (FREE_RAM + 32 * MIB)
#define MS	    1000

#define RESTART	  JAILHOUSE_DO_RESTART
#define FAIL_OVER JAILHOUSE_DO_FAIL_OVER
#define EV(name)  JAILHOUSE_EV_##name

#define ADD_RECORD(spec, kind, ...)                                                  \
	add_whole_record(spec, &(const struct jailhouse_##kind##_record)__VA_ARGS__, \
			 sizeof(struct jailhouse_##kind##_record))

static inline u64 ram_of(u32 cpu)
{
	return FREE_RAM + cpu * MIB;
}

/* Named by a letter for its CPU, from "b" for 1, with RAM at 0 and a comm region. */
void describe_failing(struct spec *spec, u32 cpu);
void add_snapshot(struct spec *spec, u32 cpu);

/* Loads a pattern, as the driver would. */
void load_pattern(u32 id, u64 address, u64 size);
/* As the cell sees it, with its caches off. */
bool has_pattern(u32 id, u64 address, u64 size);
void damage(u32 id, u64 address, u64 size);
u32 run_loaded(const struct spec *spec);

/* Posts a job that ends the run so. A watchdog is left to run out. */
void post_end(u32 cpu, enum jailhouse_event_kind how);
void end_run(u32 cpu, enum jailhouse_event_kind how);
void pass_time(u64 microseconds);

const struct jailhouse_comm_recovery *status_of(u32 id);

/* Those since the last call for that cell, in order. */
#define EXPECT_EVENTS(id, ...) \
	expect_events(__FILE__, __LINE__, id, (const u32[]){ __VA_ARGS__, 0 })
void expect_events(const char *file, int line, u32 id, const u32 *kinds);

#endif
