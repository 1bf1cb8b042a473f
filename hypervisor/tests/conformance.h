/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TESTS_CONFORMANCE_H
#define TESTS_CONFORMANCE_H

#include "reference.h"

/* The ledger, what it reports, and every cell's page tables are what the reference says. */
void expect_conformance(void);

#endif
