/* SPDX-License-Identifier: BSD-2-Clause */
/* The page through which a cell learns about its platform and answers management messages. */
#ifndef JAILHOUSE_COMM_REGION_H
#define JAILHOUSE_COMM_REGION_H

#include <jailhouse/console.h>

#define COMM_REGION_MAGIC	 "JHCOMM"
#define COMM_REGION_ABI_REVISION 2

#define JAILHOUSE_CELL_RUNNING	       0
#define JAILHOUSE_CELL_RUNNING_LOCKED  1
#define JAILHOUSE_CELL_SHUT_DOWN       2
#define JAILHOUSE_CELL_FAILED	       3
#define JAILHOUSE_CELL_FAILED_COMM_REV 4

#define JAILHOUSE_MSG_NONE 0

/* To the cell. */
#define JAILHOUSE_MSG_SHUTDOWN_REQUEST	 1
#define JAILHOUSE_MSG_RECONFIG_COMPLETED 2
#define JAILHOUSE_MSG_UNLOCK_REQUEST	 0x100

/* From the cell. */
#define JAILHOUSE_MSG_UNKNOWN	       1
#define JAILHOUSE_MSG_REQUEST_DENIED   2
#define JAILHOUSE_MSG_REQUEST_APPROVED 3
#define JAILHOUSE_MSG_RECEIVED	       4

#define JAILHOUSE_COMM_FLAG_DBG_PUTC_PERMITTED 0x0001
#define JAILHOUSE_COMM_FLAG_DBG_PUTC_ACTIVE    0x0002
#define JAILHOUSE_COMM_FLAG_SPLIT_EOI	       0x0004 /* Arm: the cell must use EOImode 1 */
#define JAILHOUSE_COMM_FLAG_UNFILTERED_SGI     0x0008 /* Arm: a broadcast would reach other cells */
#define JAILHOUSE_COMM_FLAG_SSTC	       0x0010 /* RISC-V: the harts have stimecmp */

/* Aligned, so that each word is read and written in one access. */
struct jailhouse_comm_region {
	char signature[6] JAILHOUSE_NONSTRING;
	__u16 revision;
	volatile __u32 cell_state;
	volatile __u32 msg_to_cell;
	volatile __u32 reply_from_cell;
	__u32 flags;
	struct jailhouse_console console;
	__u64 pci_mmconfig_base;
	union {
		struct { /* Arm */
			__u8 gic_version;
			__u8 padding[7];
			__u64 gicd_base;
			__u64 gicc_base;
			__u64 gicr_base;
			__u32 vpci_irq_base;
		} __attribute__((packed));
		struct { /* x86 */
			__u16 pm_timer_address;
			__u16 num_cpus;
			__u32 tsc_khz;
			__u32 apic_khz;
		} __attribute__((packed));
		struct { /* vpci_irq_base follows as on Arm */
			__u16 num_harts;
			__u16 num_sources; /* the highest */
			__u16 num_ids;	   /* the highest of an interrupt file; 0 beside a PLIC */
			__u16 cache_block; /* in bytes; 0 without Zicbom */
			__u64 irqchip_base;
			__u64 imsic_base;
			__u64 ticks_per_s;
		} __attribute__((packed)) riscv;
	};
} __attribute__((packed, aligned(4)));

/* This lies in the same page. All is 0 unless the cell's PCI devices can send messages. */
#define JAILHOUSE_COMM_MSI_OFFSET 0x160

struct jailhouse_comm_msi {
	__u64 address;
	__u32 first_irq; /* the data of a message is one of these */
	__u32 num_irqs;
};

/* RISC-V: and so does one of these for each of the cell's harts, spare ones included. */
#define JAILHOUSE_COMM_HARTS_OFFSET 0x200

struct jailhouse_comm_hart {
	__u32 id;
	__u32 cpu;   /* its number in configs */
	__u16 index; /* its context at the PLIC, or its hart index at the APLIC */
	__u16 page;  /* of its interrupt file, from imsic_base */
};

static inline void jailhouse_send_reply_from_cell(struct jailhouse_comm_region *region, __u32 reply)
{
	region->msg_to_cell = JAILHOUSE_MSG_NONE;
	/* The hypervisor may post the next message as soon as it sees the reply. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	region->reply_from_cell = reply;
}

#endif
