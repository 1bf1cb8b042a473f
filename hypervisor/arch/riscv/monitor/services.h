/* SPDX-License-Identifier: GPL-2.0-only */
/* What the extension in OpenSBI and the monitor's image, which it carries, know of each other. */
#ifndef MONITOR_SERVICES_H
#define MONITOR_SERVICES_H

/* OpenSBI's record of a trap is this many words: x0 to x31, mepc, mstatus, and these. */
#define CONTEXT_WORDS	   41
#define CONTEXT_FIRST_INFO 35 /* mcause, mtval, mtval2, mtinst, and whether mtval is a guest's */

#define MAX_FIRMWARE_RANGES 14

#define IMAGE_ENTRY_FIELD 16 /* where struct jailhouse_image has entry_offset */

struct monitor_services {
	unsigned long memory_size; /* from the image's start */
	unsigned long pmp_entries, pmp_address_bits;
	unsigned long has_sstc; /* OpenSBI turns it on, whatever the tree tells Linux */
	/* What S-mode must not touch, such as OpenSBI itself and the timer. */
	unsigned long num_ranges, ranges[MAX_FIRMWARE_RANGES][2];

	unsigned long (*ticks)(void);
	void (*set_timer)(unsigned long ticks);
	/* For harts whose htimedelta OpenSBI emulates. */
	void (*set_guests_time_offset)(unsigned long ticks);
	/* OpenSBI's number for a hart, or ~0. */
	unsigned long (*index_of)(unsigned long hart);
	void (*interrupt)(unsigned long index);
	/* Ends that interrupt, and does what OpenSBI may have sent it for. */
	void (*acknowledge)(void);
	/* Handles a trap as OpenSBI would have. */
	void (*pass_on)(unsigned long *context);
	/* Only gives it to the guest. */
	void (*redirect)(unsigned long *context);
	/* The hart will not return from its call to join. */
	void (*joined)(void);
};

/*
 * The image's entry. To set up, it takes the services and the address of hypervisor_memory; to
 * join, the record of the trap and the CPU's number.
 */
typedef long monitor_entry_t(const void *what, unsigned long argument, unsigned long step);

#endif
