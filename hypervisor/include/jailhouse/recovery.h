/* SPDX-License-Identifier: BSD-2-Clause */
/* What happens to cells, and what a cell is told about its restarts and its partner. */
#ifndef JAILHOUSE_RECOVERY_H
#define JAILHOUSE_RECOVERY_H

#include <jailhouse/request.h>

enum jailhouse_event_kind {
	JAILHOUSE_EV_NONE,
	/* The four ways in which a run ends by itself. */
	JAILHOUSE_EV_FAILED,
	JAILHOUSE_EV_WATCHDOG,
	JAILHOUSE_EV_RESET,
	JAILHOUSE_EV_POWER_OFF,
	JAILHOUSE_EV_FAULT,	  /* fault says which */
	JAILHOUSE_EV_RESTARTED,	  /* value: how many times in a row */
	JAILHOUSE_EV_GAVE_UP,	  /* value: after how many restarts in a row */
	JAILHOUSE_EV_HANDED_OVER, /* value: the partner's ID */
	JAILHOUSE_EV_TOOK_OVER,	  /* value: the partner's ID */
	JAILHOUSE_EV_NO_STANDBY,
	JAILHOUSE_EV_STARTED,
	JAILHOUSE_EV_STOPPED, /* by root */
	JAILHOUSE_EV_LOCKED,
	JAILHOUSE_EV_UNLOCKED,
	/* These come from the driver. */
	JAILHOUSE_EV_CREATED,
	JAILHOUSE_EV_DESTROYED,
	JAILHOUSE_EV_LOST, /* value: how many of the cell's events were overwritten unread */
};

#define JAILHOUSE_EVENTS_PER_CELL 16

struct jailhouse_event {
	__u64 sequence; /* orders the events of all cells */
	__u64 age_us;	/* when it was read */
	__u32 kind;
	__u32 value;
	struct jailhouse_fault fault;
};

/* As the driver keeps it. */
struct jailhouse_cell_event {
	__u64 time_us; /* since 1970 */
	__u32 cell;
	__u32 reserved;
	__u64 instance;
	char name[32];
	struct jailhouse_event event;
};

/* What JAILHOUSE_REQ_REGISTERS has for each CPU. */
struct jailhouse_registers {
	__u32 cpu;
	__u32 is_valid; /* not for a CPU that has never run in this cell */
	union {
		struct { /* arm64 */
			__u64 x[31], sp, pc, pstate;
			__u64 sctlr, tcr, ttbr0, ttbr1, esr, far, elr;
		};
		struct { /* x86; gpr is in the order of the instruction set, from RAX and RCX on */
			__u64 gpr[16], rip, rflags, cs, ss, cs_base, fs_base, gs_base;
			__u64 cr0, cr2, cr3, cr4, efer;
		};
		struct { /* the registers of S-mode are the cell's own */
			__u64 x[32], pc, is_user;
			__u64 sstatus, satp, scause, sepc, stval, stvec;
		} riscv;
		__u64 words[63];
	};
};

/* This lies in the page of the comm region. */
#define JAILHOUSE_COMM_RECOVERY_OFFSET 0x140

struct jailhouse_comm_recovery {
	__u32 restarts;		  /* since root last started it */
	__u32 cause;		  /* of the last one: JAILHOUSE_EV_FAILED to _POWER_OFF */
	__u32 watchdog_ms;	  /* 0 unless it has to be fed from the start */
	__u32 takeover_irq;	  /* raised when is_active becomes 1; or 0 */
	volatile __u32 is_active; /* 0 while its partner has the devices that both list */
};

#endif
