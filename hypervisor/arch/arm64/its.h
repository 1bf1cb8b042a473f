/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The GICv3's ITS (IHI0069, chapter 5), shared between Linux and the cells:
 *
 *   its.c       finding its tables, and giving it commands
 *   its-root.c  Linux's commands, and its LPIs
 *   its-cells.c the messages of other cells' devices
 *
 * Turning it off would lose messages, so it keeps running on the tables that Linux has given it.
 * Root can only read those any more. Its writes to the command queue go to a shadow, from where we
 * copy what concerns only its own devices, LPIs and CPUs.
 *
 * Other cells see no ITS. Their devices send the INTID of an SPI as the event, which we map to an
 * LPI of the last page of the property table; and when that comes, we raise the SPI.
 */
#ifndef ARM64_ITS_H
#define ARM64_ITS_H

#include "core/hypervisor.h"

#ifdef CONFIG_NO_ITS
#define HAS_ITS false
#else
#define HAS_ITS true
#endif

#define GITS_CWRITER	  0x88
#define GITS_CREADR	  0x90
#define GITS_CONTROL_SIZE 0x10000
#define GITS_TRANSLATER	  0x10040

#define NUM_OWN_LPIS PAGE_SIZE

enum its_opcode {
	ITS_MOVI = 0x01,
	ITS_INT = 0x03,
	ITS_CLEAR,
	ITS_SYNC,
	ITS_MAPD = 0x08,
	ITS_MAPC,
	ITS_MAPTI,
	ITS_MAPI,
	ITS_INV,
	ITS_INVALL,
	ITS_MOVALL,
	ITS_DISCARD,
};

#define ITS_VALID  BIT(63)
#define ITS_TARGET (BIT(52) - BIT(16))

struct its_command {
	u8 opcode;
	u8 reserved[3];
	u32 device;
	u32 event; /* MAPD: the number of its bits, less one */
	u32 lpi;
	u64 third; /* a collection, a target, ITS_VALID; or the address of a device's table */
	u64 second_target;
};

struct its {
	u8 *registers;
	u64 queue;
	u32 queue_size;
	u32 next;	/* offset in the queue */
	u32 roots_next; /* in the shadow */
	bool is_stuck;

	u64 num_devices;
	u32 event_bits;
	u32 entry_size; /* in a device's table */
	bool targets_by_address;

	u64 properties;
	u8 priority; /* that Linux gives to all */
	u32 lpi_end;
	u32 first_own_lpi; /* 0 if there is no room for other cells */
	/* Linux numbers its collections as its CPUs. Ours follow, in the same order. */
	u32 first_own_collection;

	bool has_aside;
};

extern struct its its;

static inline bool has_its(void)
{
	return HAS_ITS && its.registers;
}

static inline bool its_is_of_cell(u32 lpi)
{
	return its.first_own_lpi && lpi >= its.first_own_lpi;
}

static inline bool its_has_aside(void)
{
	return HAS_ITS && __atomic_load_n(&its.has_aside, __ATOMIC_RELAXED);
}

/* its.c */
bool its_setup(struct platform *platform, struct jailhouse_diag *why);
void its_join(void);
/* On each CPU. Brings the queue to where Linux believes it to be. */
void its_leave(void);

/* The rest of these need hypervisor.lock. */
u64 its_target(const struct cpu *cpu);
void its_send(struct its_command command);
/* Returns when all commands have taken effect at that CPU. */
void its_complete(const struct cpu *cpu);

/* its-root.c */
int its_access(struct cpu *self, struct mmio *access, u64 offset);
int its_redistributor_access(u8 *frame, struct mmio *access, u32 offset);
/* Turns root's collections away from the CPUs that it has lost. */
void its_follow_root(struct cell *root);

/* Root's LPIs that no CPU has room for. These need no lock. */
void its_put_aside(u32 lpi);
u32 its_take_aside(void); /* or 0 */
/* Has another of root's CPUs look at them. */
void its_call_for_help(const struct cpu *cpu);
void its_report_aside(void);

/* its-cells.c */
struct msi_route *its_prepare(struct cell *cell, u32 device, struct jailhouse_diag *why);
void its_connect(struct msi_route *route, bool is_connected);
void its_free(struct msi_route *route);
bool its_device_is_taken(u32 device);
/* Needs no lock. */
void its_forward(struct cpu *self, u32 lpi);

#endif
