// SPDX-License-Identifier: BSD-2-Clause
/* Latency samples, summed up. Buckets grow with their values, so they suit any time scale. */
#include "latency-stats.h"

#define STEP_BITS 2
#define STEPS	  (1U << STEP_BITS) /* buckets to each power of two */
#define MAX_ROWS  16

static unsigned int bucket_of(u64 ns)
{
	unsigned int shift, bucket;

	if (ns < STEPS)
		return ns;
	shift = 63 - __builtin_clzll(ns) - STEP_BITS;
	bucket = shift * STEPS + (ns >> shift);
	return bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1;
}

static u64 bucket_start(unsigned int bucket)
{
	return bucket < STEPS ? bucket : (u64)(STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

void latency_record(struct latency_stats *stats, u64 ns)
{
	if (!stats->samples || ns < stats->min_ns)
		stats->min_ns = ns;
	if (ns > stats->max_ns)
		stats->max_ns = ns;
	stats->sum_ns += ns;
	stats->samples++;
	stats->buckets[bucket_of(ns)]++;
}

static u64 row_samples(const struct latency_stats *stats, unsigned int first, unsigned int buckets)
{
	u64 samples = 0;

	for (unsigned int i = first; i < first + buckets && i < LATENCY_BUCKETS; i++)
		samples += stats->buckets[i];
	return samples;
}

static void print_histogram(const struct latency_stats *stats)
{
	static const char bar[] = "########################################";
	unsigned int first = bucket_of(stats->min_ns), last = bucket_of(stats->max_ns);
	unsigned int per_row = (last - first) / MAX_ROWS + 1;
	u64 fullest = 0;

	for (unsigned int i = first; i <= last; i += per_row)
		if (row_samples(stats, i, per_row) > fullest)
			fullest = row_samples(stats, i, per_row);

	printk("%11s %11s %10s\n", "from ns", "to ns", "samples");
	for (unsigned int i = first; i <= last; i += per_row) {
		u64 samples = row_samples(stats, i, per_row);
		u64 from = i == first ? stats->min_ns : bucket_start(i);
		u64 to = i + per_row > last ? stats->max_ns : bucket_start(i + per_row) - 1;
		/* Rounded up: a single outlier is what the reader looks for. */
		int length = (samples * (sizeof(bar) - 1) + fullest - 1) / fullest;

		printk("%11llu %11llu %10llu%s%.*s\n", from, to, samples, samples ? " " : "",
		       length, bar);
	}
}

void latency_print_details(const struct latency_stats *stats)
{
	if (stats->samples)
		print_histogram(stats);
	printk("missed periods: %llu\n", stats->missed_periods);
}

void latency_print_summary(const struct latency_stats *stats)
{
	u64 average = stats->samples ? (stats->sum_ns + stats->samples / 2) / stats->samples : 0;

	printk("latency: samples %llu, min %llu ns, avg %llu ns, max %llu ns\n", stats->samples,
	       stats->min_ns, average, stats->max_ns);
}
