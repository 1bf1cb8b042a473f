// SPDX-License-Identifier: GPL-2.0-only
/* The logs and the debug console. */
#include <string.h>

#include "driver.h"

#define PL011_FR      0x18
#define PL011_FR_TXFF 0x20

static struct spec spec;

/* Its ID is the number of its CPU, if they are started in order. */
static void describe(const char *name, u32 cpu)
{
	if (!fake_is_booted())
		enable();
	spec_init(&spec, name, cpu);
	spec.desc.flags |= JAILHOUSE_CELL_VIRTUAL_CONSOLE_PERMITTED;
}

static void print(u32 cpu, const char *text)
{
	for (; *text; text++)
		EXPECT_EQ(fake_call(cpu, JAILHOUSE_HC_DEBUG_CONSOLE_PUTC, *text, 0), 0);
}

TEST(each_cell_has_its_own)
{
	describe("one", 1);
	must_run(&spec);
	describe("two", 2);
	must_run(&spec);
	print(1, "ab");
	print(2, "12");
	print(1, "c");
	EXPECT(!strcmp(log_of(1), "abc") && !strcmp(log_of(2), "12") && !*log_of(OWNER_ROOT));
	EXPECT(!strcmp(log_of(JAILHOUSE_LOG_HYPERVISOR), "ab12c") && !strcmp(uart_text, "ab12c"));
	EXPECT(fake_page(UART)->cached[0] == 'c' && fake_page(UART)->as_device);

	EXPECT_OK(destroy(2, 0));
	EXPECT(!*log_of(must_run(&spec)));
}

TEST(permissions)
{
	board.system.flags = 0;
	describe("mute", 1);
	spec.desc.flags = 0;
	must_run(&spec);
	EXPECT_EQ(fake_call(1, JAILHOUSE_HC_DEBUG_CONSOLE_PUTC, 'x', 0), -ERR_EPERM);
	EXPECT(!*log_of(1) && !*uart_text);
	EXPECT_REFUSED(manage_once(JAILHOUSE_REQ_LOG, JAILHOUSE_LOG_HYPERVISOR, 0), EPERM,
		       LOG_FORBIDDEN);
}

static u8 byte_at(u64 position)
{
	return position % 251;
}

#define STEP 0x4000 /* the most that one request reads */

static void write_more(u64 count)
{
	while (count--)
		log_putc(root_cell(), byte_at(root_cell()->log_written));
}

static void expect_read(u32 id, u64 from, u64 size, u64 expected_from, u64 expected_size)
{
	struct jailhouse_request read = { .op = JAILHOUSE_REQ_LOG,
					  .cell = id,
					  .buffer = BUFFER_AT,
					  .size = size,
					  .address = from };
	static u8 text[CELL_LOG_SIZE];

	EXPECT_OK(request(&read));
	EXPECT_EQ(read.address, expected_from);
	EXPECT_EQ(read.size, expected_size);
	fake_read(text, BUFFER_AT, read.size);
	for (u64 i = 0; i < read.size; i++)
		EXPECT_EQ(text[i], byte_at(read.address + i));
}

TEST_EACH(a_ring_wraps, 2)
{
	u32 id = variant ? JAILHOUSE_LOG_HYPERVISOR : OWNER_ROOT;
	u64 ring = variant ? JAILHOUSE_LOG_SIZE : CELL_LOG_SIZE;

	enable();
	write_more(ring);
	expect_read(id, 0, ~0ULL, 0, MIN(ring, STEP));
	expect_read(id, 5, 300, 5, 300);
	write_more(700);
	expect_read(id, 0, ~0ULL, 700, MIN(ring, STEP));
	expect_read(id, 699, 1, 700, 1);
	expect_read(id, ring - 10, ring, ring - 10, 710);
	expect_read(id, ring + 700, 10, ring + 700, 0);
	expect_read(id, ~0ULL, 10, ring + 700, 0);
	EXPECT_EQ(request(&(struct jailhouse_request){
			  .op = JAILHOUSE_REQ_LOG, .cell = id, .buffer = HYPERVISOR, .size = 1 }),
		  -ERR_EINVAL);
}

static u64 written_meanwhile;

static void write_meanwhile(pa_t address)
{
	if (address.raw - BUFFER_AT < CELL_LOG_SIZE)
		write_more(written_meanwhile);
}

TEST(the_writer_overtakes_the_reader)
{
	board.system.debug_console.type = JAILHOUSE_CON_TYPE_NONE;
	enable();
	write_more(1000);
	fake_before_window = write_meanwhile;
	written_meanwhile = CELL_LOG_SIZE;
	expect_read(OWNER_ROOT, 0, 1000, 0, 256);
}

TEST(reading_ends_though_the_writer_keeps_up)
{
	board.system.debug_console.type = JAILHOUSE_CON_TYPE_NONE;
	enable();
	write_more(1000);
	fake_before_window = write_meanwhile;
	written_meanwhile = 256;
	expect_read(OWNER_ROOT, 0, ~0ULL, 0, STEP);
}

TEST(a_name_cannot_drive_the_terminal)
{
	describe("a\x1b[2J\n\x7f\xc2\x9b%s\xc3\xa4\xc2\xb5\xc2", 1);
	add_identity(&spec, DEVICES, 8, DEVICE);
	must_create(&spec);

#define LINE \
	"Cell \"a?[2J???\x9b%s\xc3\xa4\xc2\xb5?\": warning: sub-page mem_regions[0] has no access width"
	EXPECT(!strcmp(log_of(1), LINE "\n") && !strcmp(uart_text, LINE "\r\n"));
}

TEST(a_long_line_is_cut)
{
	char text[400] = { 0 };

	enable();
	log_event(root_cell(), "%s %u", (char *)memset(text, 'x', sizeof(text) - 1), 1);
	EXPECT(strlen(log_of(OWNER_ROOT)) == 161 && !strcmp(uart_text + 159, "x\r\n"));
}

TEST(a_panic_is_logged)
{
	enable();
	log_panic("%u, %#llx.", ~0U, ~0ULL);
	EXPECT(!strcmp(log_of(JAILHOUSE_LOG_HYPERVISOR),
		       "Hypervisor panic: 4294967295, 0xffffffffffffffff.\n"));
	EXPECT(strstr(uart_text, "fff.\r\n"));
}

TEST_EACH(a_cell_that_owns_the_uart_has_it_to_itself, 2)
{
	if (variant)
		board.root.regions[0].size = MIB;
	describe("other", 1);
	must_run(&spec);
	describe("owner", 2);
	add_identity(&spec, UART, 4 * KIB, DEVICE);
	must_run(&spec);

	print(1, "a");
	print(2, "b");
	EXPECT_OK(destroy(2, 0));
	print(1, "c");
	EXPECT(!strcmp(uart_text, "bc") && !strcmp(log_of(1), "ac"));
}

TEST(a_blocked_uart_costs_one_deadline)
{
	enable();
	fake_page(UART)->cached[PL011_FR] = PL011_FR_TXFF;
	fake_load(0, HYPERVISOR, 1);
	EXPECT(fake_clock > 2000 && fake_clock < 3000 && !fake_page(UART)->cached[0]);
	EXPECT(strstr(log_of(OWNER_ROOT), "outside the cell"));
}
