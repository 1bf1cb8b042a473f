// SPDX-License-Identifier: BSD-2-Clause
/* What gdb can ask of a stopped CPU. Unknown commands get the empty reply, as the protocol says. */
#include "gdb-stub.h"
#include "internal.h"

#define MAX_BREAKPOINTS 32
#define FAILED		"E01"

static struct range {
	unsigned long start, size;
} ranges[GDB_MAX_RANGES];

static struct breakpoint {
	unsigned long address;
	u32 instruction;
	bool is_used, is_set;
} breakpoints[MAX_BREAKPOINTS];

static char reply[GDB_PACKET_SIZE + 1];
static u8 data[GDB_PACKET_SIZE / 2] __attribute__((aligned(4)));

int gdb_allow(void *start, size_t size)
{
	for (struct range *range = ranges; range < ranges + GDB_MAX_RANGES; range++)
		if (!range->size) {
			*range = (struct range){ (unsigned long)start, size };
			return 0;
		}
	return -EMFILE;
}

static unsigned long room_in(struct range range, unsigned long address)
{
	return address - range.start < range.size ? range.size - (address - range.start) : 0;
}

/* How much gdb may access from there on. */
static unsigned long room_at(unsigned long address)
{
	unsigned long first = (unsigned long)image_start;
	unsigned long room = room_in((struct range){ first, heap_pos - first }, address);

	for (unsigned int n = 0; !room && n < GDB_MAX_RANGES; n++)
		room = room_in(ranges[n], address);
	return room;
}

/* By words where it can, as a device's registers need. */
static void copy(void *to, const void *from, size_t size)
{
	bool by_words = !(((unsigned long)to | (unsigned long)from | size) % sizeof(u32));

	for (size_t n = 0; n < size; n += by_words ? sizeof(u32) : 1)
		if (by_words)
			mmio_write32(to + n, mmio_read32((void *)from + n));
		else
			mmio_write8(to + n, mmio_read8((void *)from + n));
}

void gdb_set_breakpoints(bool are_set)
{
	are_set = are_set && gdb_link_has_resumed();
	for (struct breakpoint *at = breakpoints; at < breakpoints + MAX_BREAKPOINTS; at++) {
		if (at->is_set == (are_set && at->is_used))
			continue;
		at->is_set = are_set;
		if (are_set)
			copy(&at->instruction, (void *)at->address, gdb_trap_size);
		copy((void *)at->address, are_set ? &gdb_trap_instruction : &at->instruction,
		     gdb_trap_size);
		gdb_sync_code(at->address, gdb_trap_size);
	}
}

static struct breakpoint *find_breakpoint(bool is_used, unsigned long address)
{
	for (struct breakpoint *at = breakpoints; at < breakpoints + MAX_BREAKPOINTS; at++)
		if (at->is_used == is_used && (!is_used || at->address == address))
			return at;
	return NULL;
}

bool gdb_has_breakpoint(unsigned long address)
{
	return find_breakpoint(true, address);
}

static int digit(char c)
{
	return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* Takes a number and the character after it. */
static bool take_number(const char **text, unsigned long *value, char end)
{
	const char *first = *text;

	for (*value = 0; digit(**text) >= 0; ++*text)
		*value = *value << 4 | digit(**text);
	return *text > first && *text <= first + 2 * sizeof(*value) && *(*text)++ == end;
}

static bool take_data(const char *text, size_t size)
{
	if (size > sizeof(data) || strlen(text) != 2 * size)
		return false;
	for (size_t n = 0; n < size; n++, text += 2) {
		if (digit(text[0]) < 0 || digit(text[1]) < 0)
			return false;
		data[n] = digit(text[0]) << 4 | digit(text[1]);
	}
	return true;
}

static const char *in_hex(const u8 *bytes, size_t size)
{
	for (size_t n = 0; n < size; n++)
		snprintf(reply + 2 * n, 3, "%02x", bytes[n]);
	return reply;
}

static const char *read_memory(const char *text)
{
	unsigned long address, size;

	if (!take_number(&text, &address, ',') || !take_number(&text, &size, 0))
		return FAILED;
	size = size < room_at(address) ? size : room_at(address);
	size = size < sizeof(data) ? size : sizeof(data);
	copy(data, (void *)address, size);
	return size ? in_hex(data, size) : FAILED;
}

static const char *write_memory(const char *text)
{
	unsigned long address, size;

	if (!take_number(&text, &address, ',') || !take_number(&text, &size, ':') ||
	    !take_data(text, size) || size > room_at(address))
		return FAILED;
	copy((void *)address, data, size);
	/* An emulated device takes no cache maintenance. */
	if (address >= (unsigned long)image_start && address < heap_pos)
		gdb_sync_code(address, size);
	return "OK";
}

static const char *write_register(const char *text, u8 *registers)
{
	unsigned long number;

	if (!take_number(&text, &number, '='))
		return FAILED;

	struct gdb_register place = gdb_register(number);

	if (!place.size || !take_data(text, place.size) ||
	    (place.is_fixed && memcmp(registers + place.offset, data, place.size)))
		return FAILED;
	memcpy(registers + place.offset, data, place.size);
	return "OK";
}

static const char *change_breakpoint(const char *text, bool is_wanted)
{
	unsigned long type, address;

	if (!take_number(&text, &type, ',') || type)
		return "";
	if (!take_number(&text, &address, ',') || address % gdb_trap_size ||
	    room_at(address) < gdb_trap_size)
		return FAILED;

	struct breakpoint *at = find_breakpoint(true, address) ?: find_breakpoint(false, 0);

	if (at)
		*at = (struct breakpoint){ address, .is_used = is_wanted };
	return at || !is_wanted ? "OK" : FAILED;
}

static bool begins(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static const char *query(const char *text)
{
	if (begins(text, "Supported"))
		snprintf(reply, sizeof(reply), "PacketSize=%x;swbreak+;qXfer:features:read+",
			 GDB_PACKET_SIZE);
	else if (begins(text, "Xfer:features:read:target.xml:0,"))
		snprintf(reply, sizeof(reply),
			 "l<target><architecture>%s</architecture><osabi>none</osabi></target>",
			 gdb_architecture);
	else
		/* So gdb detaches when it quits. */
		return begins(text, "Attached") ? "1" : "";
	return reply;
}

static const char *stop_reply(unsigned int signal)
{
	snprintf(reply, sizeof(reply), "S%02x", signal);
	return reply;
}

static const char *answer(const char *command, unsigned int signal, u8 *registers)
{
	switch (*command) {
	case '?':
		return stop_reply(signal);
	case 'g':
		return in_hex(registers, gdb_registers_size);
	case 'P':
		return write_register(command + 1, registers);
	case 'm':
		return read_memory(command + 1);
	case 'M':
		return write_memory(command + 1);
	case 'Z':
	case 'z':
		return change_breakpoint(command + 1, *command == 'Z');
	case 'q':
		return query(command + 1);
	case 'H':
	case 'D':
		return "OK";
	default:
		return "";
	}
}

enum gdb_resume gdb_serve(unsigned int signal, u8 *registers, bool may_sleep)
{
	const char *command;

	if (gdb_link_has_resumed())
		gdb_send(stop_reply(signal));
	else
		memset(breakpoints, 0, sizeof(breakpoints)); /* an earlier gdb's */
	while ((command = gdb_receive(may_sleep)) && *command != 'k') {
		char letter = *command;

		if (letter == 'c' || letter == 's' || letter == 'C' || letter == 'S')
			return letter == 'c'   ? GDB_CONTINUE
			       : letter == 's' ? GDB_STEP
					       : GDB_PASS_SIGNAL;
		gdb_send(answer(command, signal, registers));
		if (letter == 'D')
			break;
	}
	gdb_link_close();
	return GDB_PASS_SIGNAL;
}
