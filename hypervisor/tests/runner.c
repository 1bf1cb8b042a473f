// SPDX-License-Identifier: GPL-2.0-only
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

#define DEFAULT_SEED 1
/* Of processor time, so that a busy host cannot fail a test. */
#define TIME_LIMIT_S 60

#define EXIT_TRUE  64
#define EXIT_FALSE 65

static struct test *tests, **last_test = &tests;

/* A test's process ends with its machine still running, and the pool's pages are counted anyway. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0:handle_abort=1:quarantine_size_mb=8";
}

const char *__ubsan_default_options(void);
const char *__ubsan_default_options(void)
{
	return "print_stacktrace=1";
}

void test_register(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

void expect_equal(const char *file, int line, const char *text, u64 actual, u64 expected)
{
	if (actual != expected)
		fake_fail(file, line, "%s is %lld (%#llx), not %lld (%#llx)", text, actual, actual,
			  expected, expected);
}

const char *diag_name(u32 code)
{
	static const char *const names[] = {
#define JAILHOUSE_DIAG(number, name, error, message, fix) [number] = #name,
#include <jailhouse/diag-codes.h>
#undef JAILHOUSE_DIAG
	};

	return code < ARRAY_SIZE(names) && names[code] ? names[code] : "no refusal";
}

static void print_diag(const char *label, const struct jailhouse_diag *diag)
{
	fprintf(stderr, "%s %s, item %u, cell %u, values %#llx %#llx %#llx %#llx\n", label,
		diag_name(diag->code), diag->item, diag->other_cell, diag->values[0],
		diag->values[1], diag->values[2], diag->values[3]);
}

void expect_diag(const char *file, int line, const struct jailhouse_diag *actual,
		 const struct jailhouse_diag *expected)
{
	if (!memcmp(actual, expected, __builtin_offsetof(struct jailhouse_diag, other_name)))
		return;
	print_diag("expected", expected);
	print_diag("got     ", actual);
	fake_fail(file, line, "wrong diagnostic");
}

static int run_child(bool (*body)(u64 argument), u64 argument)
{
	int status;

	fflush(stdout);
	pid_t child = fork();

	if (!child) {
		setrlimit(RLIMIT_CPU, &(struct rlimit){ TIME_LIMIT_S, TIME_LIMIT_S + 1 });
		exit(body(argument) ? EXIT_TRUE : EXIT_FALSE);
	}
	EXPECT(child > 0 && waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		fprintf(stderr, "%s\n", strsignal(WTERMSIG(status)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

bool in_new_process(bool (*body)(u64 argument), u64 argument)
{
	int status = run_child(body, argument);

	if (status != EXIT_TRUE && status != EXIT_FALSE)
		FAIL("the case for %llu failed", argument);
	return status == EXIT_TRUE;
}

static bool run_first_test(u64 variant)
{
	tests->body(variant);
	return true;
}

/* So that a test runs the same whichever others run. */
static void seed_for(u64 seed, const char *name)
{
	for (random_seed(seed); *name; name++)
		random_seed(random_bits() + (u8)*name);
}

int main(int argc, char **argv)
{
	const char *given = getenv("SEED"), *only = argc > 1 ? argv[1] : "";
	u64 seed = given && *given ? strtoull(given, NULL, 0) : DEFAULT_SEED;
	u32 passed = 0, failed = 0;

	for (; tests; tests = tests->next) {
		for (u32 variant = 0; variant < tests->variants; variant++) {
			char name[200];

			snprintf(name, sizeof(name), "%s:%s:%u:", strrchr(tests->file, '/') + 1,
				 tests->name, variant);
			if (!strstr(name, only))
				continue;
			seed_for(seed, name);
			if (run_child(run_first_test, variant) == EXIT_TRUE) {
				passed++;
			} else {
				printf("FAILED: SEED=%llu ONLY=%s\n", seed, name);
				failed++;
			}
		}
	}
	printf("%u passed, %u failed\n", passed, failed);
	return failed || !passed;
}
