// SPDX-License-Identifier: BSD-2-Clause
/* The formats of printk() and snprintf(). */
#include "internal.h"

struct field {
	format_sink_t sink;
	void *context;
	bool left;
	bool zeros;
	int width;
	int precision; /* negative if there is none */
	unsigned int bits;
};

static void put_text(const struct field *field, const char *text, int length)
{
	for (int i = 0; i < length; i++)
		field->sink(text[i], field->context);
}

static void put_padding(const struct field *field, char c, int count)
{
	while (count-- > 0)
		field->sink(c, field->context);
}

static void put_field(const struct field *field, const char *prefix, const char *text, int length)
{
	int prefix_length = strlen(prefix);
	int padding = field->width - prefix_length - length;

	if (!field->left && !field->zeros)
		put_padding(field, ' ', padding);
	put_text(field, prefix, prefix_length);
	if (!field->left && field->zeros)
		put_padding(field, '0', padding);
	put_text(field, text, length);
	if (field->left)
		put_padding(field, ' ', padding);
}

static void put_number(const struct field *field, const char *prefix, u64 value, const char *digits)
{
	char text[20], *end = text + sizeof(text), *start = end;
	unsigned int base = strlen(digits);

	do {
		*--start = digits[value % base];
		value /= base;
	} while (value);
	put_field(field, prefix, start, end - start);
}

static void put_string(const struct field *field, const char *text)
{
	int length = 0;

	if (!text)
		text = "(null)";
	while (length != field->precision && text[length])
		length++;
	put_field(field, "", text, length);
}

static bool take(const char **fmt, char c)
{
	if (**fmt != c)
		return false;
	++*fmt;
	return true;
}

static int take_count(const char **fmt, va_list *args)
{
	int count = 0;

	if (take(fmt, '*'))
		return va_arg(*args, int);
	for (; **fmt >= '0' && **fmt <= '9'; ++*fmt)
		count = count * 10 + **fmt - '0';
	return count;
}

static void take_modifiers(struct field *field, const char **fmt, va_list *args)
{
	for (; **fmt == '-' || **fmt == '0'; ++*fmt) {
		field->left |= **fmt == '-';
		field->zeros |= **fmt == '0';
	}
	field->width = take_count(fmt, args);
	if (field->width < 0) {
		field->left = true;
		field->width = -field->width;
	}
	field->precision = take(fmt, '.') ? take_count(fmt, args) : -1;

	if (take(fmt, 'l'))
		field->bits = take(fmt, 'l') ? 64 : BITS_PER_LONG;
	else if (take(fmt, 'z'))
		field->bits = BITS_PER_LONG;
	else if (take(fmt, 'h'))
		field->bits = take(fmt, 'h') ? 8 : 16;
	else
		field->bits = 32;
}

static u64 next_unsigned(const struct field *field, va_list *args)
{
	if (field->bits == 64)
		return va_arg(*args, u64);
	return va_arg(*args, unsigned int) & ((1ULL << field->bits) - 1);
}

static s64 next_signed(const struct field *field, va_list *args)
{
	u64 sign = 1ULL << (field->bits - 1);

	return (next_unsigned(field, args) ^ sign) - sign;
}

static bool convert(const struct field *field, char conversion, va_list *args)
{
	static const char decimal[] = "0123456789", hex[] = "0123456789abcdef";
	s64 number;
	char c;

	switch (conversion) {
	case 'd':
	case 'i':
		number = next_signed(field, args);
		put_number(field, number < 0 ? "-" : "", number < 0 ? -(u64)number : (u64)number,
			   decimal);
		return true;
	case 'u':
		put_number(field, "", next_unsigned(field, args), decimal);
		return true;
	case 'x':
		put_number(field, "", next_unsigned(field, args), hex);
		return true;
	case 'X':
		put_number(field, "", next_unsigned(field, args), "0123456789ABCDEF");
		return true;
	case 'p':
		put_number(field, "0x", (unsigned long)va_arg(*args, void *), hex);
		return true;
	case 's':
		put_string(field, va_arg(*args, const char *));
		return true;
	case 'c':
		c = va_arg(*args, int);
		put_field(field, "", &c, 1);
		return true;
	case '%':
		put_text(field, "%", 1);
		return true;
	default:
		return false;
	}
}

void format_to_sink(format_sink_t sink, void *context, const char *fmt, va_list args)
{
	va_list rest;

	va_copy(rest, args);
	while (*fmt) {
		struct field field = { .sink = sink, .context = context };
		const char *start = fmt;

		if (take(&fmt, '%')) {
			take_modifiers(&field, &fmt, &rest);
			if (convert(&field, *fmt, &rest))
				fmt++;
			else
				put_text(&field, start, fmt - start);
		} else {
			sink(*fmt++, context);
		}
	}
	va_end(rest);
}

struct buffer {
	char *text;
	size_t size;
	size_t length;
};

static void append(char c, void *context)
{
	struct buffer *buffer = context;

	if (buffer->length < buffer->size)
		buffer->text[buffer->length] = c;
	buffer->length++;
}

int vsnprintf(char *text, size_t size, const char *fmt, va_list args)
{
	struct buffer buffer = { text, size, 0 };

	format_to_sink(append, &buffer, fmt, args);
	if (size)
		text[buffer.length < size ? buffer.length : size - 1] = '\0';
	return buffer.length;
}

int snprintf(char *text, size_t size, const char *fmt, ...)
{
	va_list args;
	int length;

	va_start(args, fmt);
	length = vsnprintf(text, size, fmt, args);
	va_end(args);
	return length;
}
