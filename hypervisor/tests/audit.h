/* SPDX-License-Identifier: GPL-2.0-only */
/* What must hold between any two requests, whatever came before. */
#ifndef TESTS_AUDIT_H
#define TESTS_AUDIT_H

#include "driver.h"

/* The ledger is well-formed, and page tables, CPUs, interrupts and the pool agree with it. */
void audit(void);

/* Digests of all that a refusal must leave alone. They do not depend on where pages lie. */
struct snapshot {
	u64 ledger;
	u64 tables;
	u64 pool_used;
	u64 cells;
	u64 cpus;
	u64 irqs;
	u64 runs; /* the states of cells and CPUs, and how often those were stopped and started */
};

/* Also audits. */
struct snapshot snapshot(void);
void expect_unchanged(const struct snapshot *before);
/* For when cells have come and gone, which leaves their CPUs off. */
void expect_restored(const struct snapshot *before);

#endif
