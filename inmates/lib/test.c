// SPDX-License-Identifier: BSD-2-Clause
/* The frame of a test inmate. */
#include <test.h>

#define MAX_NAME 160

static const char *current_case;
static unsigned int passes, failures;

static bool report(bool passed, const char *detail, const char *fmt, va_list args)
{
	char name[MAX_NAME];

	vsnprintf(name, sizeof(name), fmt, args);
	printk("%s: %s%s%s%s\n", passed ? "PASS" : "FAIL", current_case ? current_case : "",
	       current_case ? ": " : "", name, detail);
	__atomic_fetch_add(passed ? &passes : &failures, 1, __ATOMIC_RELAXED);
	return passed;
}

bool check(bool passed, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report(passed, "", fmt, args);
	va_end(args);
	return passed;
}

bool check_equal(u64 found, u64 expected, const char *fmt, ...)
{
	char detail[64] = "";
	va_list args;

	if (found != expected)
		snprintf(detail, sizeof(detail), " (found 0x%llx, expected 0x%llx)", found,
			 expected);
	va_start(args, fmt);
	report(found == expected, detail, fmt, args);
	va_end(args);
	return found == expected;
}

void test_summary(void)
{
	printk("SUMMARY: %u passed, %u failed\n", passes, failures);
}

static void run_case(const struct test_case *test)
{
	current_case = test->name;
	test->run();
	current_case = NULL;
}

static void run_named(const struct test_case *cases, unsigned int count, const char *name)
{
	for (unsigned int i = 0; i < count; i++) {
		if (!strcmp(cases[i].name, name)) {
			run_case(&cases[i]);
			return;
		}
	}
	check(false, "there is no test \"%s\"", name);
}

static void run_list(const struct test_case *cases, unsigned int count, char *list)
{
	const char *name = list;

	for (; *list; list++) {
		if (*list == ',') {
			*list = '\0';
			run_named(cases, count, name);
			name = list + 1;
		}
	}
	run_named(cases, count, name);
}

void run_tests(const struct test_case *cases, unsigned int count)
{
	static char list[1024];

	if (cmdline_parse_str("test", list, sizeof(list), NULL))
		run_list(cases, count, list);
	else
		for (unsigned int i = 0; i < count; i++)
			if (!cases[i].on_request)
				run_case(&cases[i]);
	test_summary();
}
