// SPDX-License-Identifier: BSD-2-Clause
/* The portable parts of the inmate library. */
#include <test.h>

CMDLINE_BUFFER(2048);

#define check_format(expected, ...)                                               \
	do {                                                                      \
		char text[80];                                                    \
		int length = snprintf(text, sizeof(text), __VA_ARGS__);           \
                                                                                  \
		check(!strcmp(text, expected) && length == (int)strlen(expected), \
		      "%s gives \"%s\"", #__VA_ARGS__, text);                     \
	} while (0)

static void test_format(void)
{
	const char *volatile unknown = "%q %5";
	const char *volatile absent = NULL;
	char small[4];

	check_format("0 -1 2147483647 -2147483648", "%d %i %d %d", 0, -1, 0x7fffffff, ~0x7fffffff);
	check_format("4294967295 ffffffff ABC", "%u %x %X", ~0U, ~0U, 0xabc);
	check_format("-9223372036854775808", "%lld", ~0x7fffffffffffffffLL);
	check_format("18446744073709551615 123456789ab", "%llu %lx", ~0ULL, 0x123456789abUL);
	check_format("-1 ff 8", "%hd %hhx %zu", 0xffff, 0x1ff, sizeof(u64));
	check_format("[   42][42   ][00042][-0042][  -42]", "[%5d][%-5d][%05d][%05d][%5d]", 42, 42,
		     42, -42, -42);
	check_format("[123456][  7][7  ]", "[%3d][%*d][%*d]", 123456, 3, 7, -3, 7);
	check_format("[  ab][ab  ][a][]", "[%4s][%-4s][%.1s][%.*s]", "ab", "ab", "ab", 0, "ab");
	check_format("x 100% 0x1000 (null)", "%c 100%% %p %s", 'x', (void *)0x1000, absent);
	check_format("%q %5", unknown, 0);

	check(snprintf(small, sizeof(small), "%d", 123456) == 6 && !strcmp(small, "123"),
	      "snprintf cuts what does not fit");
	check(snprintf(NULL, 0, "%d", 123456) == 6, "snprintf measures");
}

static void test_string(void)
{
	char text[32] __attribute__((aligned(8)));

	check(strlen("") == 0 && strlen("cell") == 4, "strlen");
	check(!strcmp("ab", "ab") && strcmp("a", "ab") < 0 && strcmp("\x80", "a") > 0, "strcmp");
	check(!strncmp("abc", "abd", 2) && strncmp("abc", "abd", 3) < 0 && !strncmp("a", "a", 9) &&
		      !strncmp("a", "b", 0),
	      "strncmp");
	check(!strncasecmp("Cell", "cELL", 9) && strncasecmp("a", "B", 1) < 0 &&
		      strncasecmp("[", "{", 1),
	      "strncasecmp");
	check(!memcmp("a\0b", "a\0b", 3) && memcmp("a\0b", "a\0c", 3) < 0 &&
		      memcmp("\xff", "\1", 1) > 0,
	      "memcmp");

	memset(text, 0, sizeof(text));
	check(memset(text, 0x100 | 'a', 19) == text && memset(text + 1, 'b', 9) == text + 1 &&
		      !strcmp(text, "abbbbbbbbbaaaaaaaaa"),
	      "memset");
	check(memcpy(text, "0123456789abcdefghij", 21) == text && memcpy(text + 16, text, 11) &&
		      !strcmp(text, "0123456789abcdef0123456789a"),
	      "memcpy");
	memmove(text + 2, text, 10);
	check(!strncmp(text, "010123456789cdef", 16), "memmove upwards");
	memmove(text, text + 8, 17);
	check(!strncmp(text, "6789cdef012345678", 17), "memmove downwards");
}

static void test_alloc(void)
{
	char *first = alloc(3, 1), *second = alloc(5, 0), *aligned = alloc(1, 256), *zeroed;

	check(first >= stack_top && second == first + 3,
	      "pieces follow each other, above the stack");
	check((unsigned long)aligned % 256 == 0 && aligned >= second + 5, "alignment");
	check_equal(heap_pos, (unsigned long)aligned + 1, "heap_pos follows");

	memset((void *)heap_pos, 0xff, 64);
	zeroed = zalloc(16, 8);
	check(!memcmp(zeroed, (char[16]){ 0 }, 16) && zeroed[16], "zalloc clears its piece alone");
}

static void test_bss(void)
{
	static volatile u64 words[8];

	check(!words[0] && !words[7], "zero at the start");
	words[0] = words[7] = ~0ULL; /* for a restart without reloading */
}

/* Shows how each parser reads the key x. */
static void show_cmdline(void)
{
	char buffer[8];
	long long ranged = 5;
	bool valid = cmdline_parse_range("x", 0, 100, &ranged);

	printk("str [%s] int %lld bool %d %d range %d %lld length %zu\n",
	       cmdline_parse_str("x", buffer, sizeof(buffer), "none"), cmdline_parse_int("x", -7),
	       cmdline_parse_bool("x", false), cmdline_parse_bool("x", true), valid, ranged,
	       strlen(cmdline));
}

static void fail_twice(void)
{
	check(false, "number %d", 1);
	check_equal(2, 3, "number %d", 2);
}

static void exhaust_heap(void)
{
	alloc(~0UL, 1);
}

static void answer_messages(void)
{
	unsigned int refusals = cmdline_parse_int("refusals", 0);

	printk("listening\n");
	for (;; delay_us(100))
		if (comm_answer_message(!refusals) == JAILHOUSE_MSG_SHUTDOWN_REQUEST && refusals)
			refusals--;
}

TEST_MAIN(TEST("format", test_format), TEST("string", test_string), TEST("alloc", test_alloc),
	  TEST("bss", test_bss), TEST_ON_REQUEST("cmdline", show_cmdline),
	  TEST_ON_REQUEST("fail", fail_twice), TEST_ON_REQUEST("exhaust", exhaust_heap),
	  TEST_ON_REQUEST("messages", answer_messages))
