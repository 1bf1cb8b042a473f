/* SPDX-License-Identifier: GPL-2.0-only */
/* Defining tests. Each runs in a process of its own, with chance seeded from SEED and its name. */
#ifndef TESTS_TEST_H
#define TESTS_TEST_H

#include "fake.h"

struct test {
	const char *file;
	const char *name;
	void (*body)(u32 variant);
	u32 variants;
	struct test *next;
};

void test_register(struct test *test);

/* Runs once for each variant below count. */
#define TEST_EACH(title, count)                                                            \
	static void test_##title(u32 variant);                                             \
	static __attribute__((constructor)) void register_##title(void)                    \
	{                                                                                  \
		static struct test test = { __FILE__, #title, test_##title, count, NULL }; \
		test_register(&test);                                                      \
	}                                                                                  \
	static void test_##title(u32 variant __attribute__((unused)))

#define TEST(title) TEST_EACH(title, 1)

/* For a test that needs a fresh firmware several times. Returns the body's result. */
bool in_new_process(bool (*body)(u64 argument), u64 argument);

#define EXPECT_EQ(actual, expected) expect_equal(__FILE__, __LINE__, #actual, actual, expected)

void expect_equal(const char *file, int line, const char *text, u64 actual, u64 expected);

/* The fields that are not named must be 0. */
#define EXPECT_DIAG(actual, name, ...)          \
	expect_diag(__FILE__, __LINE__, actual, \
		    &(const struct jailhouse_diag){ .code = JAILHOUSE_DIAG_##name, __VA_ARGS__ })

void expect_diag(const char *file, int line, const struct jailhouse_diag *actual,
		 const struct jailhouse_diag *expected);
const char *diag_name(u32 code);

#define PICK(array) ((array)[random_below(ARRAY_SIZE(array))])

#endif
