/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A chain of interrupts, for the library and for FreeRTOS: the physical timer's handler raises the
 * line of QEMU's first UART, whose handler has the timer fire again. ci/soak/storm.py reads the
 * report.
 */
#ifndef STORM_H
#define STORM_H

#include <inmate.h>

#define STORM_UART	((void *)0x09000000)
#define STORM_UART_IRQ	33
#define STORM_UART_IMSC 0x38
#define STORM_UART_TX	0x20

struct storm {
	volatile unsigned long timer, device;
	unsigned long wanted;
	long exits[JAILHOUSE_NUM_CPU_STATS];
};

/* On this board a CPU's number is its affinity. */
static inline long storm_exits(unsigned int counter)
{
	return jailhouse_call_arg2(JAILHOUSE_HC_CPU_GET_INFO, cpu_id(),
				   JAILHOUSE_CPU_INFO_STAT_BASE + counter);
}

static inline void storm_fire_timer(void)
{
	write_sysreg(CNTP_CVAL_EL0, 0);
	write_sysreg(CNTP_CTL_EL0, CNT_CTL_ENABLE);
	instruction_barrier();
}

static inline void storm_on_timer(struct storm *storm)
{
	write_sysreg(CNTP_CTL_EL0, 0);
	instruction_barrier();
	storm->timer++;
	mmio_write32(STORM_UART + STORM_UART_IMSC, STORM_UART_TX);
}

static inline void storm_on_device(struct storm *storm)
{
	mmio_write32(STORM_UART + STORM_UART_IMSC, 0);
	storm->device++;
}

static inline bool storm_is_over(const struct storm *storm)
{
	return storm->timer + storm->device >= storm->wanted;
}

/* The UART wants to transmit once it has done so. */
static inline void storm_begin(struct storm *storm)
{
	map_range(STORM_UART, PAGE_SIZE, MAP_UNCACHED);
	mmio_write32(STORM_UART, '\n');
	storm->wanted = cmdline_parse_int("interrupts", 1000);
	for (unsigned int n = 0; n < JAILHOUSE_NUM_CPU_STATS; n++)
		storm->exits[n] = storm_exits(n);
}

static inline void storm_report(struct storm *storm)
{
	for (unsigned int n = 0; n < JAILHOUSE_NUM_CPU_STATS; n++)
		storm->exits[n] = storm_exits(n) - storm->exits[n];
	printk("storm: %lu %lu", storm->timer, storm->device);
	for (unsigned int n = 0; n < JAILHOUSE_NUM_CPU_STATS; n++)
		printk(" %ld", storm->exits[n]);
	printk("\n");
}

#endif
