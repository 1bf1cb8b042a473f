/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef JAILHOUSE_DRIVER_RISCV_IRQ_H
#define JAILHOUSE_DRIVER_RISCV_IRQ_H

#include <jailhouse/boot.h>

/* Fills in what boot has about interrupts. A config without a signature is not compared. */
int jh_describe_irqchip(const struct jailhouse_system *config, struct jailhouse_boot *boot,
			struct jailhouse_diag *why);
/* On the calling hart: empties the first guest interrupt file, or returns false if it has none. */
bool jh_clear_guest_file(u32 num_ids);

#endif
