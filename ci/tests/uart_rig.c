// SPDX-License-Identifier: GPL-2.0-only
/*
 * The firmware's or the inmate library's UART code as a library for the host. Its registers and its
 * clock are test_uarts.py's. The headers that it would use for them are kept out by their guards.
 */
#include <jailhouse/hypercall.h>

u32 (*bus_read)(const void *address, u32 size);
void (*bus_write)(void *address, u32 size, u32 value);
u64 (*pass_time)(u64 microseconds);

/* Returns false if the console is refused. */
bool rig_print(const struct jailhouse_console *console, const char *text, u64 size);

#ifdef FIRMWARE

#include "model/base.h"

#define DRIVERS_IO_H
#define io_read	 bus_read
#define io_write bus_write

#define CORE_SYNC_H
#define deadline_t			  u64
#define deadline_in_ms(ms)		  (pass_time(0) + (ms) * 1000)
#define deadline_passed(deadline)	  (pass_time(0) > (deadline))
#define arch_relax()			  pass_time(10)
#define arch_window_open(address, device) ((void *)(address).raw)
#define arch_window_close()		  ({ true; })

#include "drivers/uart.c"

bool rig_print(const struct jailhouse_console *console, const char *text, u64 size)
{
	if (!uart_is_supported(console) || !uart_answers(console))
		return false;
	uart_write(console, text, size);
	return true;
}

#else

#define INMATE_ASM_INMATE_H
#define mmio_read8(address)	     bus_read(address, 1)
#define mmio_read16(address)	     bus_read(address, 2)
#define mmio_read32(address)	     bus_read(address, 4)
#define mmio_write8(address, value)  bus_write(address, 1, (u8)(value))
#define mmio_write16(address, value) bus_write(address, 2, (u16)(value))
#define mmio_write32(address, value) bus_write(address, 4, value)
#define cpu_relax()		     pass_time(50)
#define cpu_id()		     0
#define jailhouse_call_arg1(...)     __builtin_trap()

#include "cmdline.c"
#include "console.c"
#include "format.c"
#include "uart-init.c"

static struct jailhouse_comm_region region;
struct jailhouse_comm_region *const comm_region = &region;

void map_range(void *start, unsigned long size, enum map_type type)
{
}

u64 time_ns(void)
{
	return pass_time(0) * NS_PER_USEC;
}

void delay_us(unsigned long microseconds)
{
	pass_time(microseconds);
}

bool rig_print(const struct jailhouse_console *console, const char *text, u64 size)
{
	region.console = *console;
	uart_is_stuck = false;
	console_init();
	printk("%.*s", (int)size, text);
	return uart.layout;
}

#endif
