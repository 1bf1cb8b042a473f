/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine that the tests run on, and its system config. */
#ifndef TESTS_BOARD_H
#define TESTS_BOARD_H

#include "spec.h"

/* Root lists these. */
#define DEVICES	     0x09000000ULL
#define DEVICES_SIZE (16 * MIB)
#define UART	     (DEVICES + 15 * MIB)
#define LINUX_RAM    0x40000000ULL
#define FREE_RAM     0x70000000ULL
#define HIGH_RAM     0x80000000ULL
#define LISTED_HOLE  0x0a000000ULL /* nothing answers */

#define HYPERVISOR	0x7fc00000ULL
#define HYPERVISOR_SIZE (4 * MIB)

/* Root does not list these. */
#define SPARE_RAM      0xc0000000ULL
#define SPARE_RAM_SIZE (16 * MIB)
#define SRAM	       0x0e000000ULL /* the driver does not know it */
#define SRAM_SIZE      (4 * MIB)
#define HOLE	       0x100000000ULL

#define NUM_CPUS      6
#define LAST_ROOT_IRQ 159

struct board {
	struct jailhouse_boot boot;
	struct jailhouse_system system;
	struct spec root;
};

/* A tidy config to begin with. A test may change it before it enables. */
extern struct board board;

/* The last refusal. */
extern struct jailhouse_diag why;

/* All that went to the debug console. */
extern char uart_text[];

void board_set_cpus(u32 count);
void board_color_hypervisor(u64 mask, u32 count);
bool try_enable(void);
void enable(void);

#endif
