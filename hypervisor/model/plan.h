/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ownership rules. Each function turns a copy of the ledger into the next ledger, or says why
 * not; after a refusal the copy is of no use.
 */
#ifndef MODEL_PLAN_H
#define MODEL_PLAN_H

#include <jailhouse/boot.h>

#include "model/config.h"
#include "model/ledger.h"

#define MAX_IRQCHIP_RANGES (MAX_IRQCHIPS + 1)
#define PCI_BUS_SIZE	   BIT(20)

struct range {
	u64 start;
	u64 size; /* 0 if unused */
};

/* Ports that the hypervisor serves to every cell, or else that no cell but root may have. */
struct port_rule {
	struct jailhouse_pio ports;
	bool is_common;
};

/* What the port found, beyond what the driver and root's config say. */
struct platform {
	struct range irqchips[MAX_IRQCHIP_RANGES]; /* the hypervisor's own */
	struct range ecam; /* PCI configuration space, the same in every cell */
	bool ecam_is_real; /* then it is root's, though its config does not list it */
	struct range iommus[2 * JAILHOUSE_MAX_IOMMU_UNITS]; /* a unit may be a PCI function too */
	/* Linux's RAM by which the hardware directs interrupts. From now on, root only reads it. */
	const struct range *tables;
	u32 num_tables;
	const struct port_rule *port_rules;
	u32 num_port_rules;
	/* With a fence: what only the board's firmware may touch, and what root keeps access to. */
	const struct range *firmware;
	u32 num_firmware;
	struct range mailbox;
};

/* The first ledger. The hypervisor's memory and devices are carved out of root's regions. */
bool plan_boot(struct ledger *next, const struct config *root, const struct jailhouse_boot *boot,
	       const struct platform *platform, struct jailhouse_diag *why);

/* Bus 0 of the virtual PCI bus and the window for BARs behind it, if root has them. */
struct range plan_virtual_bus(const struct config *root, const struct platform *platform);

/* partner is the config of the cell that keeps what both list, or NULL. */
bool plan_create(struct ledger *next, const struct config *config, u32 id,
		 const struct config *partner, struct jailhouse_diag *why);

/* The steps of those two for PCI devices and streams. */
void plan_boot_dma(struct ledger *next, const struct config *root);
bool plan_check_dma(const struct ledger *ledger, const struct config *config,
		    const struct config *partner, struct jailhouse_diag *why);
void plan_take_dma(struct ledger *next, const struct config *config, u32 id,
		   const struct config *partner);

/* And for I/O ports. */
void plan_boot_ports(struct ledger *next, const struct config *root,
		     const struct platform *platform);
bool plan_check_ports(const struct ledger *ledger, const struct config *config,
		      const struct config *partner, struct jailhouse_diag *why);
void plan_take_ports(struct ledger *next, const struct config *config, u32 id,
		     const struct config *partner);

/* And for cache ways and classes of service. The second checks too. */
void plan_boot_ways(struct ledger *next, const struct config *root);
bool plan_take_ways(struct ledger *next, const struct config *config, u32 id,
		    struct jailhouse_diag *why);
/* A mask of those that a cell owns or shares. */
u64 plan_ways_of(const struct ledger *ledger, u32 id);
/* Its first, or root's, which is 0. */
u32 plan_class_of(const struct ledger *ledger, u32 owner);

/* Takes RAM from running Linux for a cell's snapshot. */
bool plan_donate(struct ledger *next, u32 id, pa_t start, u64 size, const struct limits *limits,
		 struct jailhouse_diag *why);

/*
 * Gives root the page around an address as a device, or the part of it that nobody has, and returns
 * that in span. Fails, changing nothing, for RAM and for what is spoken for. May overflow the
 * ledger.
 */
bool plan_learn(struct ledger *next, const struct config *root, const struct platform *platform,
		u64 address, struct span *span);

/* The same for ports. */
bool plan_learn_ports(struct ledger *next, u32 first, u32 count);

/* Opens a page of the hypervisor's to root, for as long as that cell exists. */
bool plan_share_fifo(struct ledger *next, u32 id, pa_t page, struct jailhouse_diag *why);

/* Gives a span to any owner, which uses it as marks says. May overflow the ledger. */
void plan_move(struct ledger *next, struct span span, u32 owner, u32 marks);

/* Has a span go to its owner's partner in a failover. May overflow the ledger. */
void plan_pair(struct ledger *next, struct span span);

/* These add no entry, so they cannot fail, and the page tables that follow need no page. */
void plan_lend(struct ledger *next, u32 id, bool lent);
void plan_hand_over(struct ledger *next, u32 from, u32 to);
void plan_unpair(struct ledger *next, u32 survivor);
void plan_destroy(struct ledger *next, u32 id);

#endif
