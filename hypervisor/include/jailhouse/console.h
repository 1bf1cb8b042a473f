/* SPDX-License-Identifier: BSD-2-Clause */
/* How a config describes a UART. */
#ifndef JAILHOUSE_CONSOLE_H
#define JAILHOUSE_CONSOLE_H

#include <jailhouse/types.h>

#define JAILHOUSE_CON_TYPE_NONE	      0
#define JAILHOUSE_CON_TYPE_EFIFB      1
#define JAILHOUSE_CON_TYPE_8250	      2
#define JAILHOUSE_CON_TYPE_PL011      3
#define JAILHOUSE_CON_TYPE_XUARTPS    4
#define JAILHOUSE_CON_TYPE_MVEBU      5
#define JAILHOUSE_CON_TYPE_HSCIF      6
#define JAILHOUSE_CON_TYPE_SCIFA      7
#define JAILHOUSE_CON_TYPE_IMX	      8
#define JAILHOUSE_CON_TYPE_IMX_LPUART 9
#define JAILHOUSE_CON_TYPE_SCIF	      10

#define JAILHOUSE_CON_ACCESS_PIO    0x0000
#define JAILHOUSE_CON_ACCESS_MMIO   0x0001
#define JAILHOUSE_CON_REGDIST_1	    0x0000
#define JAILHOUSE_CON_REGDIST_4	    0x0002
#define JAILHOUSE_CON_FB_1024x768   0x0000
#define JAILHOUSE_CON_FB_1920x1080  0x0004
#define JAILHOUSE_CON_INVERTED_GATE 0x1000
#define JAILHOUSE_CON_MDR_QUIRK	    0x2000

#define CON_IS_MMIO(flags)	     (((flags) & JAILHOUSE_CON_ACCESS_MMIO) != 0)
#define CON_USES_REGDIST_1(flags)    (((flags) & JAILHOUSE_CON_REGDIST_4) == 0)
#define CON_HAS_INVERTED_GATE(flags) (((flags) & JAILHOUSE_CON_INVERTED_GATE) != 0)
#define CON_HAS_MDR_QUIRK(flags)     (((flags) & JAILHOUSE_CON_MDR_QUIRK) != 0)
#define FB_IS_1920x1080(flags)	     (((flags) & JAILHOUSE_CON_FB_1920x1080) != 0)

struct jailhouse_console {
	__u64 address;
	__u32 size;
	__u16 type;
	__u16 flags;
	__u32 divider;	 /* 0 keeps the line settings */
	__u32 gate_nr;	 /* bit in clock_reg */
	__u64 clock_reg; /* 0 if the clock has no gate */
} __attribute__((packed));

#endif
