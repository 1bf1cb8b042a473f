/* SPDX-License-Identifier: BSD-2-Clause */
/* Latency samples, summed up. All zeros is an empty record. */
#ifndef LATENCY_STATS_H
#define LATENCY_STATS_H

#include <inmate.h>

/* Four buckets to each power of two, up to 18 minutes. */
#define LATENCY_BUCKETS 156

struct latency_stats {
	u64 samples;
	u64 missed_periods;
	u64 min_ns;
	u64 max_ns;
	u64 sum_ns;
	u64 buckets[LATENCY_BUCKETS];
};

void latency_record(struct latency_stats *stats, u64 ns);

/* The histogram and the missed periods. */
void latency_print_details(const struct latency_stats *stats);

/* One line: "latency: samples N, min X ns, avg Y ns, max Z ns". */
void latency_print_summary(const struct latency_stats *stats);

#endif
