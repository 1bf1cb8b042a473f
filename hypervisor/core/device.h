/* SPDX-License-Identifier: GPL-2.0-only */
/* What the core asks of each kind of device that a cell can have. devices/ has them. */
#ifndef CORE_DEVICE_H
#define CORE_DEVICE_H

#include "core/arch.h"

struct device_kind {
	/* Allocates and registers what the config asks for. No other cell notices it yet. */
	bool (*create)(struct cell *cell, struct jailhouse_diag *why);
	/* Also after a create that failed or never ran. */
	void (*free)(struct cell *cell);
	/* After each change of what the cell owns, the first included. */
	void (*update)(struct cell *cell);
	/* While the cell's CPUs are held. Afterwards it raises no interrupt until told to. */
	void (*reset)(struct cell *cell);
	/* After a reset: whether it has stopped writing to the cell's memory. Must come true. */
	bool (*is_quiet)(const struct cell *cell);
	/* Right before each run. */
	void (*start)(struct cell *cell);
};

/* Ends with NULL. */
extern const struct device_kind *const device_kinds[];

#ifdef CONFIG_NO_IVSHMEM
#define HAS_IVSHMEM false
#else
#define HAS_IVSHMEM true
#endif

/* A short cut past mmio_access() for a 32-bit store. Returns false if it is to no doorbell. */
bool ivshmem_doorbell(const struct cell *cell, gpa_t address, u32 value);

/* Whether its PCI devices are through with their resets. Must come true. */
bool functions_are_ready(const struct cell *cell);

#define for_each_device_kind(kind) \
	for (const struct device_kind *const *at = device_kinds, *kind; (kind = *at); at++)

#define devices_call(hook, cell)   \
	for_each_device_kind(kind) \
		if (kind->hook)    \
	kind->hook(cell)

#endif
