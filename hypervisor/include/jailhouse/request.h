/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * JAILHOUSE_HC_REQUEST: management with options, results and a diagnostic. Root only.
 *
 * Its argument is the physical address of a struct jailhouse_request, which is copied in once and
 * written back. That struct and its buffer must each be physically contiguous RAM.
 *
 * No call stays in the hypervisor for long. One that returns -EAGAIN has more to do, or met
 * another: repeat it, on any CPU. It then leaves every field as it was, except that diag.values[0]
 * says for how many microseconds to sleep first, which may be 0. Every series of repeats ends.
 */
#ifndef JAILHOUSE_REQUEST_H
#define JAILHOUSE_REQUEST_H

#include <jailhouse/diag.h>

#define JAILHOUSE_MAX_CPUS  256
#define JAILHOUSE_MAX_CELLS 64
#define JAILHOUSE_ROOT_CELL 0

enum jailhouse_request_op {
	/* buffer, size: a cell descriptor. Returns its ID in cell. Takes its CPUs as they are. */
	JAILHOUSE_REQ_CREATE,
	/* Stops the cell and lends its loadable regions to root. */
	JAILHOUSE_REQ_SET_LOADABLE,
	/* Takes the loan back, cleans the cell's RAM out of the caches, and starts it afresh. */
	JAILHOUSE_REQ_START,
	/* Its CPUs return to root powered off. */
	JAILHOUSE_REQ_DESTROY,
	/*
	 * address, size: where an image should go in the cell. Checks that all of it can be
	 * loaded, and returns in the same fields the physical address and the length of its first
	 * contiguous piece. Changes nothing, and works in any state. For a coloured or pooled
	 * region, which is not lent, the address is JAILHOUSE_ADDRESS_BY_WRITE.
	 */
	JAILHOUSE_REQ_LOCATE,
	/*
	 * Queries. Each fills buffer with at most size bytes, and returns in size the length of the
	 * whole answer: a struct jailhouse_cell_info; the cell's struct jailhouse_cell_desc and all
	 * that follows it; an array of struct jailhouse_holding.
	 */
	JAILHOUSE_REQ_INFO,
	JAILHOUSE_REQ_CONFIG,
	JAILHOUSE_REQ_HOLDINGS,
	/*
	 * Reads the log of the cell, or of JAILHOUSE_LOG_HYPERVISOR, from the byte position in
	 * address. Returns in size how much was read, and in address the position of the first
	 * byte, which is larger than the one asked for if bytes were overwritten unread.
	 */
	JAILHOUSE_REQ_LOG,
	/* buffer, size: bytes for the cell's emulated UART. Returns in size how many it took. */
	JAILHOUSE_REQ_INPUT,
	/* A query: a struct jailhouse_holding for each run that JAILHOUSE_SYS_LEARN gave to root.
	 */
	JAILHOUSE_REQ_LEARNED,
	/*
	 * buffer, size, address: part of an image, after SET_LOADABLE. Returns in size how much of
	 * it was copied into the cell.
	 */
	JAILHOUSE_REQ_WRITE,
	/* Queries: a struct jailhouse_virtio_info; a struct jailhouse_elastic_info. */
	JAILHOUSE_REQ_VIRTIO,
	JAILHOUSE_REQ_ELASTIC,
	/*
	 * address: in a region that has JAILHOUSE_MEM_VIRTIO. Returns the physical address, and in
	 * size for how long that goes on; or size 0 for a page that the cell has given up.
	 */
	JAILHOUSE_REQ_RESOLVE,
	/* size: how many bytes of its pool the cell is to have; how many spare CPUs it may have. */
	JAILHOUSE_REQ_SET_MEMORY,
	JAILHOUSE_REQ_SET_SPARES,
	/*
	 * buffer, size: the cell's addresses of pages in its pooled region, 8 bytes each. Returns
	 * in size how much of that list is done. A page that is taken is unmapped and zeroed.
	 */
	JAILHOUSE_REQ_TAKE_PAGES,
	JAILHOUSE_REQ_GIVE_PAGES,
	/* buffer, size: bytes for the cell's log. Returns in size how many it took. */
	JAILHOUSE_REQ_OUTPUT,
	/* As LOG, for an array of struct jailhouse_event. The position counts events. */
	JAILHOUSE_REQ_EVENTS,
	/* address, size: root has loaded an image there, which a restart must bring back. */
	JAILHOUSE_REQ_LOADED,
	/* address, size: RAM of root's for the snapshot, until the cell is destroyed. */
	JAILHOUSE_REQ_DONATE,
	/*
	 * Copies from address in the cell's own RAM to buffer, up to the end of that page. Returns
	 * in size how much; 0 if the cell has no such RAM there.
	 */
	JAILHOUSE_REQ_READ,
	/* Fills buffer with a struct jailhouse_registers for each CPU, as far as they fit. */
	JAILHOUSE_REQ_REGISTERS,
	/* Seals every cell but root; asks one to lift its seal. */
	JAILHOUSE_REQ_LOCK,
	JAILHOUSE_REQ_UNLOCK,
};

#define JAILHOUSE_PAGES_PER_REQUEST 64	/* at most */
#define JAILHOUSE_MAX_DONATIONS	    128 /* for one cell */

#define JAILHOUSE_ADDRESS_BY_WRITE 0xffffffffffffffffULL

#define JAILHOUSE_REQ_DRY_RUN	  0x1 /* CREATE: only tell whether it would succeed */
#define JAILHOUSE_REQ_FORCE	  0x2 /* override vetoes and locks, where configs allow it */
#define JAILHOUSE_REQ_KEEP_MEMORY 0x4 /* DESTROY: do not zero the cell's RAM */
/*
 * START, DESTROY: return once it has stopped, to go on later. SET_LOADABLE: no image follows, so a
 * pooled cell keeps its size.
 */
#define JAILHOUSE_REQ_STOP_ONLY 0x8
#define JAILHOUSE_REQ_STANDBY	0x10 /* START: only when its partner fails over */

#define JAILHOUSE_LOG_HYPERVISOR 0xffffffff

struct jailhouse_request {
	__u32 op;
	__u32 flags;
	__u32 cell;
	__u32 reserved;
	__u64 buffer;
	__u64 size;
	__u64 address;
	struct jailhouse_diag diag;
};

enum jailhouse_fault_cause {
	JAILHOUSE_FAULT_NONE,
	JAILHOUSE_FAULT_UNMAPPED,    /* address is in none of the cell's regions */
	JAILHOUSE_FAULT_PERMISSION,  /* the region does not allow this kind of access */
	JAILHOUSE_FAULT_WIDTH,	     /* the width or alignment is not allowed there */
	JAILHOUSE_FAULT_UNDECODABLE, /* the instruction cannot be used on emulated registers */
	JAILHOUSE_FAULT_BUS,	     /* the hardware refused the access */
	JAILHOUSE_FAULT_IRQ_ROUTE,   /* an interrupt was aimed at a CPU outside the cell */
	JAILHOUSE_FAULT_INSTRUCTION, /* a forbidden instruction or system register */
	JAILHOUSE_FAULT_NO_REPLY,    /* a message was not answered in time; no CPU, PC or address */
	JAILHOUSE_FAULT_OWN,	     /* the cell's word, with JAILHOUSE_HC_NOTE_FAULT */
	JAILHOUSE_FAULT_UNSPLIT_EOI, /* a direct interrupt was acknowledged in EOImode 0 */
	JAILHOUSE_FAULT_WATCHDOG,    /* it was not fed in time; the PC is where it was stopped */
	JAILHOUSE_FAULT_DMA,  /* a device was blocked; no CPU or PC, and the syndrome is its stream
			       */
	JAILHOUSE_FAULT_PORT, /* the address is an I/O port that the cell may not use so */
	JAILHOUSE_FAULT_MSR,  /* the address is an MSR, and the syndrome what was written */
	JAILHOUSE_FAULT_TRIPLE, /* an exception that the cell had no way to handle */
};

enum jailhouse_access {
	JAILHOUSE_ACCESS_NONE, /* so there is no address either */
	JAILHOUSE_ACCESS_READ,
	JAILHOUSE_ACCESS_WRITE,
	JAILHOUSE_ACCESS_EXECUTE,
};

struct jailhouse_fault {
	__u32 cause;
	__u32 cpu;
	__u32 access;
	__u32 size; /* of the access; 0 if the hardware does not tell */
	__u64 pc;
	__u64 address;	/* guest-physical */
	__u64 syndrome; /* arm64: ESR_EL2; x86: the reason for the exit; RISC-V: scause */
};

#define JAILHOUSE_STATUS_RESTARTING 0x1 /* between two runs, though its state is RUNNING */
#define JAILHOUSE_STATUS_STANDS_BY  0x2 /* its partner has the devices that both list */
#define JAILHOUSE_STATUS_READY	    0x4 /* it starts when its partner fails over */
#define JAILHOUSE_STATUS_SEALED	    0x8

struct jailhouse_cell_info {
	__u32 id;
	__u32 state;	/* JAILHOUSE_CELL_*, or any other value that a running cell wrote */
	__u64 instance; /* tells apart the cells that have had this ID; a later one's is larger */
	char name[32];
	__u64 cpus[JAILHOUSE_MAX_CPUS / 64];
	__u64 failed_cpus[JAILHOUSE_MAX_CPUS / 64];
	__u64 num_faults; /* since it was created */
	struct jailhouse_fault last_fault;
	__u64 log_written; /* bytes */
	__u64 log_dropped; /* of those, overwritten before anyone had read them */
	__u64 num_restarts;
	__u64 status;	       /* JAILHOUSE_STATUS_* */
	__u64 num_blocked_dma; /* accesses; in a storm, only some are counted */
};

/* What the cell's config does not ask for is 0. */
struct jailhouse_elastic_info {
	__u64 memory; /* bytes of its pooled region that it has now */
	__u64 target;
	__u64 room; /* what the other cells leave of the pool */
	__u64 spare_limit;
	__u64 free_cpus[JAILHOUSE_MAX_CPUS / 64]; /* the spares that no cell has now */
};

enum jailhouse_space {
	JAILHOUSE_SPACE_MEMORY,
	JAILHOUSE_SPACE_CPU,
	JAILHOUSE_SPACE_IRQ,
	JAILHOUSE_SPACE_STREAM,
	JAILHOUSE_SPACE_PORT,
	JAILHOUSE_SPACE_WAY,   /* of the last-level cache */
	JAILHOUSE_SPACE_CLASS, /* of service */
};

#define JAILHOUSE_HOLDING_SHARED   0x1	/* another cell has access too */
#define JAILHOUSE_HOLDING_LENT	   0x2	/* lent to root for loading */
#define JAILHOUSE_HOLDING_COLORED  0x4	/* only the pages of the cell's colours */
#define JAILHOUSE_HOLDING_POOLED   0x8	/* only some of it at a time, and others have the rest */
#define JAILHOUSE_HOLDING_SERVED   0x10 /* root has access, for virtio */
#define JAILHOUSE_HOLDING_SNAPSHOT 0x20 /* kept for it, and out of its reach */
#define JAILHOUSE_HOLDING_PAIRED   0x40 /* goes to its partner in a failover */
#define JAILHOUSE_HOLDING_FUNCTION 0x80 /* the configuration space of a PCI device */

/* A run of addresses, CPUs or the like that a cell owns or shares now. */
struct jailhouse_holding {
	__u32 space;
	__u32 flags;
	__u64 first;
	__u64 last;
};

#endif
