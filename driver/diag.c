// SPDX-License-Identifier: GPL-2.0-only
/* Diagnostics: filling them in, and their text for callers that only get an errno. */
#include <linux/ctype.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "internal.h"

#define TEXT_SIZE 768

struct diag_entry {
	u32 code;
	int error;
	const char *message;
	const char *fix;
};

static const struct diag_entry entries[] = {
#define JAILHOUSE_DIAG(number, name, error, message, fix) { number, error, message, fix },
#include <jailhouse/diag-codes.h>
#undef JAILHOUSE_DIAG
};

static const struct diag_entry *find_entry(u32 code)
{
	for (size_t n = 0; n < ARRAY_SIZE(entries); n++)
		if (entries[n].code == code)
			return &entries[n];
	return NULL;
}

int jh_diag_fill(struct jailhouse_diag *why, u32 code, u32 cell, const char *name,
		 const u64 values[4])
{
	if (why) {
		*why = (struct jailhouse_diag){ .code = code, .other_cell = cell };
		memcpy(why->values, values, sizeof(why->values));
		memcpy(why->other_name, name, strnlen(name, sizeof(why->other_name) - 1));
	}
	return -find_entry(code)->error;
}

/* Too long a text is cut short. */
struct text {
	size_t length;
	char bytes[TEXT_SIZE];
};

static __printf(2, 3) void append(struct text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text->length +=
		vscnprintf(text->bytes + text->length, TEXT_SIZE - text->length, format, args);
	va_end(args);
}

/* A name comes from a descriptor, and must not forge a log line or drive a terminal. */
static void append_name(struct text *text, const char *name, size_t size)
{
	for (size_t n = 0; n < size && name[n]; n++) {
		u8 c = name[n];

		if (isascii(c) && isprint(c) && c != '"' && c != '\\')
			append(text, "%c", c);
		else
			append(text, "\\x%02x", c);
	}
}

static void append_value(struct text *text, u64 value, const char *style)
{
	static const char *const architectures[] = {
		[JAILHOUSE_X86] = "x86",
		[JAILHOUSE_ARM] = "arm",
		[JAILHOUSE_ARM64] = "arm64",
		[JAILHOUSE_RISCV] = "riscv",
	};

	if (strstarts(style, ":#x"))
		append(text, "0x%llx", value);
	else if (strstarts(style, ":arch") && value < ARRAY_SIZE(architectures))
		append(text, "%s", architectures[value]);
	else if (strstarts(style, ":pci"))
		append(text, "%04llx:%02x:%02x.%x", value >> 16, (u8)(value >> 8), (u8)value / 8,
		       (u8)value % 8);
	else if (strstarts(style, ":errno") && value && value <= MAX_ERRNO)
		append(text, "%pe", ERR_PTR(-value));
	else
		append(text, "%llu", value);
}

static void append_template(struct text *text, const char *template,
			    const struct jailhouse_diag *why)
{
	for (const char *at = template; *at; at++) {
		const char *end = *at == '{' ? strchr(at, '}') : NULL;

		if (!end) {
			append(text, "%c", *at);
			continue;
		}
		if (strstarts(at, "{item}"))
			append(text, "%u", why->item);
		else if (strstarts(at, "{cell}"))
			append_name(text, why->other_name, sizeof(why->other_name));
		else if (at[1] >= '0' && at[1] <= '3')
			append_value(text, why->values[at[1] - '0'], at + 2);
		at = end;
	}
}

void jh_diag_log(const char *operation, const struct jailhouse_diag *why)
{
	const struct diag_entry *entry = find_entry(why->code);
	struct text *text;

	if (why->code == JAILHOUSE_DIAG_NONE)
		return;
	text = entry ? kzalloc(sizeof(*text), GFP_KERNEL) : NULL;
	if (!text) {
		pr_err("%s: refused with diagnostic %u\n", operation, why->code);
		return;
	}
	append_template(text, entry->message, why);
	append(text, "; ");
	append_template(text, entry->fix, why);
	pr_err("%s: %s\n", operation, text->bytes);
	kfree(text);
}
