// SPDX-License-Identifier: BSD-2-Clause
/*
 * The platform of a program that has QEMU's virt board to itself, above OpenSBI. Linked ahead of
 * the library, it takes the place of cell.c, and does what the hypervisor would have done.
 */
#include <sbi.h>

#include "port.h"

#define MOST_HARTS  64
#define FILE_STRIDE 2 /* in pages, with aia-guests=1 */

static union {
	struct jailhouse_comm_region region;
	u8 page[PAGE_SIZE];
} board = { .region = {
	.signature = COMM_REGION_MAGIC,
	.revision = COMM_REGION_ABI_REVISION,
	.console = {
		.address = 0x10000000,
		.size = 0x1000,
		.type = JAILHOUSE_CON_TYPE_8250,
		.flags = JAILHOUSE_CON_ACCESS_MMIO | JAILHOUSE_CON_REGDIST_1,
	},
	.pci_mmconfig_base = 0x30000000,
	.riscv = { .num_sources = 95, .irqchip_base = 0x0c000000, .ticks_per_s = 10000000 },
} };

const bool hypervisor_present = false;
struct jailhouse_comm_region *const comm_region = &board.region;

static volatile unsigned int traps;

static bool count_trap(struct exception_frame *frame)
{
	traps++;
	exception_skip(frame);
	return true;
}

#define HAS_CSR(csr) (traps = 0, csr_read(csr), !traps)

void platform_find(void *given)
{
	struct jailhouse_comm_hart *harts = (void *)&board.page[JAILHOUSE_COMM_HARTS_OFFSET];

	(void)given;
	exception_set_handler(count_trap);
	if (HAS_CSR(STIMECMP))
		board.region.flags |= JAILHOUSE_COMM_FLAG_SSTC;
	if (HAS_CSR(STOPEI)) {
		board.region.riscv.num_ids = 255;
		board.region.riscv.irqchip_base = 0x0d000000;
		board.region.riscv.imsic_base = 0x28000000;
	}
	exception_set_handler(NULL);
	for (u32 id = 0; id < MOST_HARTS && sbi_hart_status(id) >= 0; id++)
		harts[board.region.riscv.num_harts++] =
			(struct jailhouse_comm_hart){ id, id, has_aia() ? id : 2 * id + 1,
						      id * FILE_STRIDE };
}

void platform_init(void)
{
}

void platform_exit(void)
{
	system_off();
}
