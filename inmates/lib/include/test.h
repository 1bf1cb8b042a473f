/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The frame of a test inmate:
 *
 *	static void test_sums(void)
 *	{
 *		check(1 + 1 == 2, "one and one");
 *	}
 *
 *	TEST_MAIN(TEST("sums", test_sums), TEST_ON_REQUEST("hang", stop))
 *
 * prints "PASS: sums: one and one" and then "SUMMARY: 1 passed, 0 failed". With test=A,B on the
 * command line it runs those cases in that order; without, all but the ones on request.
 */
#ifndef INMATE_TEST_H
#define INMATE_TEST_H

#include <inmate.h>

struct test_case {
	const char *name;
	void (*run)(void);
	bool on_request;
};

#define TEST(name, function)		{ name, function, false }
#define TEST_ON_REQUEST(name, function) { name, function, true }

#define TEST_MAIN(...)                                                   \
	void inmate_main(void)                                           \
	{                                                                \
		static const struct test_case cases[] = { __VA_ARGS__ }; \
                                                                         \
		run_tests(cases, ARRAY_SIZE(cases));                     \
	}

/* These print one line and return the outcome. Any CPU, and any handler, may call them. */
PRINTF_LIKE(2) bool check(bool passed, const char *fmt, ...);
PRINTF_LIKE(3) bool check_equal(u64 found, u64 expected, const char *fmt, ...);

/* Runs the chosen cases, then test_summary(). An unknown name is a failure. */
void run_tests(const struct test_case *cases, unsigned int count);

/* For a case that ends by stopping its CPU, and for a program without run_tests(). */
void test_summary(void);

#endif
