// SPDX-License-Identifier: BSD-2-Clause
/* The command line. Of a key that occurs twice, the first counts. */
#include <inmate.h>

struct text {
	const char *start;
	size_t length;
};

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

/* A bare key has an empty value. */
static bool find_value(const char *key, struct text *value)
{
	size_t key_length = strlen(key);

	for (const char *word = cmdline, *end; *word; word = *end ? end + 1 : end) {
		for (end = word; *end && !is_space(*end); end++)
			;
		if (strncmp(word, key, key_length))
			continue;
		word += key_length;
		if (word == end || *word++ == '=') {
			*value = (struct text){ word, end - word };
			return true;
		}
	}
	return false;
}

static bool skip_prefix(struct text *text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (text->length < length || strncasecmp(text->start, prefix, length))
		return false;
	text->start += length;
	text->length -= length;
	return true;
}

static bool is_word(struct text text, const char *word)
{
	return skip_prefix(&text, word) && !text.length;
}

static unsigned int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	if (c >= 'a' && c <= 'f')
		return c - 'a' + 10;
	if (c >= 'A' && c <= 'F')
		return c - 'A' + 10;
	return ~0U;
}

/* A hexadecimal number is a pattern of bits, and may fill all 64. */
static bool parse_number(struct text text, long long *result)
{
	bool negative = skip_prefix(&text, "-");
	unsigned int base = skip_prefix(&text, "0x") ? 16 : 10;
	u64 limit = negative ? 1ULL << 63 : base == 16 ? ~0ULL : ~0ULL >> 1;
	u64 number = 0;

	if (!text.length)
		return false;
	for (size_t i = 0; i < text.length; i++) {
		unsigned int digit = digit_value(text.start[i]);

		if (digit >= base || number > (limit - digit) / base)
			return false;
		number = number * base + digit;
	}
	*result = negative ? -number : number;
	return true;
}

const char *cmdline_parse_str(const char *key, char *buffer, unsigned long size,
			      const char *fallback)
{
	struct text value;

	if (!size || !find_value(key, &value))
		return fallback;
	if (value.length >= size)
		value.length = size - 1;
	memcpy(buffer, value.start, value.length);
	buffer[value.length] = '\0';
	return buffer;
}

long long cmdline_parse_int(const char *key, long long fallback)
{
	struct text value;
	long long number;

	return find_value(key, &value) && parse_number(value, &number) ? number : fallback;
}

bool cmdline_parse_bool(const char *key, bool fallback)
{
	struct text value;

	if (!find_value(key, &value))
		return fallback;
	if (!value.length || is_word(value, "true") || is_word(value, "1"))
		return true;
	if (is_word(value, "false") || is_word(value, "0"))
		return false;
	return fallback;
}

bool cmdline_parse_range(const char *key, long long min, long long max, long long *value)
{
	struct text text;
	long long number;

	if (!find_value(key, &text))
		return true;
	if (!parse_number(text, &number) || number < min || number > max) {
		printk("%s=%.*s: expected a whole number from %lld to %lld\n", key,
		       (int)text.length, text.start, min, max);
		return false;
	}
	*value = number;
	return true;
}
