/* SPDX-License-Identifier: GPL-2.0-only */
/* Constants that C, assembly and the linker script share. */
#ifndef RISCV_LAYOUT_H
#define RISCV_LAYOUT_H

/* Not 0, since the linker would turn PC-relative addresses near that into absolute ones. */
#define FIRMWARE_BASE 0x40000000

#ifdef CONFIG_MONITOR
#define STACK_PAGES 3 /* OpenSBI runs on it too */
#else
#define STACK_PAGES 2
#endif

/* What other harts leave in a hart's mail before they interrupt it. */
#define MAIL_KICK     0x1
#define MAIL_EXTERNAL 0x2 /* the PLIC may have something else to say */
#define MAIL_IPI      0x4 /* where hvip has it */

#endif
