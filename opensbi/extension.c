// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cellblock's extension of the SBI. It carries the monitor's image, and sleeps until the driver
 * calls it; from then on, a hart's traps go to the monitor. This is the only file that sees
 * OpenSBI's headers, and it uses internals of version 1.6.
 */
#include <sbi/riscv_asm.h>
#include <sbi/riscv_barrier.h>
#include <sbi/riscv_locks.h>
#include <sbi/sbi_domain.h>
#include <sbi/sbi_ecall.h>
#include <sbi/sbi_error.h>
#include <sbi/sbi_hart.h>
#include <sbi/sbi_hfence.h>
#include <sbi/sbi_ipi.h>
#include <sbi/sbi_string.h>
#include <sbi/sbi_timer.h>
#include <sbi/sbi_trap.h>
#include <sbi/sbi_version.h>

#include "cellblock.h"

_Static_assert(OPENSBI_VERSION_MAJOR == 1 && OPENSBI_VERSION_MINOR == 6,
	       "the monitor is written for OpenSBI 1.6");
_Static_assert(sizeof(struct sbi_trap_context) == CONTEXT_WORDS * 8 &&
		       __builtin_offsetof(struct sbi_trap_context, trap) == CONTEXT_FIRST_INFO * 8,
	       "OpenSBI's record of a trap has changed");

_Static_assert(MONITOR_MEMORY >= 0xc0000, "the image, its ledgers and a config need more memory");

#define MOST_ENTRIES  16
#define VENDOR_T_HEAD 0x5b7
#define PAGE_ORDER    12

extern const char cellblock_image[], cellblock_image_end[];

static char memory[MONITOR_MEMORY] __aligned(1 << PAGE_ORDER);

static DEFINE_SPIN_LOCK(lock);
static bool is_set_up;
static struct sbi_hartmask joined; /* these may be running what is in memory */

static void set_timer(unsigned long ticks)
{
	sbi_timer_get_device()->timer_event_start(ticks);
}

static unsigned long index_of(unsigned long hart)
{
	u32 index = sbi_hartid_to_hartindex(hart);

	return hart == (u32)hart && sbi_hartindex_valid(index) ? index : ~0UL;
}

static void interrupt(unsigned long index)
{
	sbi_ipi_raw_send(index);
}

static void pass_on(unsigned long *context)
{
	sbi_trap_handler((struct sbi_trap_context *)context);
}

static void redirect(unsigned long *context)
{
	struct sbi_trap_context *trap = (struct sbi_trap_context *)context;

	sbi_trap_redirect(&trap->regs, &trap->trap);
}

static void note_joined(void)
{
	sbi_hartmask_set_hartindex(current_hartindex(), &joined);
	sbi_trap_set_context(sbi_scratch_thishart_ptr(), NULL);
	spin_unlock(&lock);
}

static struct monitor_services services = {
	.memory_size = sizeof(memory),
	.ticks = sbi_timer_value,
	.set_timer = set_timer,
	.set_guests_time_offset = sbi_timer_set_delta,
	.index_of = index_of,
	.interrupt = interrupt,
	.acknowledge = sbi_ipi_process,
	.pass_on = pass_on,
	.redirect = redirect,
	.joined = note_joined,
};

static bool is_open(const struct sbi_domain_memregion *region)
{
	return (region->flags & SBI_DOMAIN_MEMREGION_SU_READABLE) &&
	       (region->flags & SBI_DOMAIN_MEMREGION_SU_WRITABLE);
}

/* A hart may turn such an entry off instead, and what it should shut would be open. */
static bool has_top_of_range(unsigned int entry)
{
	int csr = CSR_PMPCFG0 + entry / 8 * 2;
	unsigned long before = csr_read_num(csr), shift = entry % 8 * 8;

	/* The monitor names that cause. */
	if (before >> shift & PMP_L)
		return true;
	csr_write_num(csr, (before & ~((unsigned long)PMP_A << shift)) | (unsigned long)PMP_A_TOR
										 << shift);

	bool is_kept = (csr_read_num(csr) >> shift & PMP_A) == PMP_A_TOR;

	csr_write_num(csr, before);
	__asm__ volatile("sfence.vma" : : : "memory");
	if (misa_extension('H'))
		__sbi_hfence_gvma_all();
	return is_kept;
}

/* The monitor replaces the first 16, so OpenSBI must have used no more. */
static long usable_entries(void)
{
	struct sbi_scratch *scratch = sbi_scratch_thishart_ptr();
	const struct sbi_domain_memregion *region;
	const struct sbi_domain *domain;
	unsigned long used = 0, shut = 0;

	/* Then M-mode could not even run the image, which lies in writable memory. */
	if (sbi_hart_has_extension(scratch, SBI_HART_EXT_SMEPMP))
		return JAILHOUSE_MONITOR_LOCKED;
	if (csr_read(CSR_MVENDORID) == VENDOR_T_HEAD)
		return JAILHOUSE_MONITOR_T_HEAD;
	sbi_domain_for_each(domain) if (domain != &root) return 0;
	sbi_domain_for_each_memregion(&root, region)
	{
		used++;
		shut += !is_open(region);
	}
	if (used > MOST_ENTRIES || shut > MAX_FIRMWARE_RANGES ||
	    sbi_hart_pmp_log2gran(scratch) > PAGE_ORDER || !sbi_timer_get_device() ||
	    !sbi_ipi_get_device())
		return 0;

	unsigned int count = MIN(sbi_hart_pmp_count(scratch), MOST_ENTRIES);

	for (unsigned int entry = 0; entry < count; entry++)
		if (!has_top_of_range(entry))
			return JAILHOUSE_MONITOR_NO_TOR;
	return count;
}

static long enter(const void *what, unsigned long argument, unsigned long step)
{
	u32 offset = *(const u32 *)(memory + IMAGE_ENTRY_FIELD);

	RISCV_FENCE_I;
	return ((monitor_entry_t *)(memory + offset))(what, argument, step);
}

static long set_up(unsigned long mailbox)
{
	const struct sbi_domain_memregion *region;

	services.pmp_entries = usable_entries();
	services.pmp_address_bits = sbi_hart_pmp_addrbits(sbi_scratch_thishart_ptr()) + 2;
	services.has_sstc = sbi_hart_has_extension(sbi_scratch_thishart_ptr(), SBI_HART_EXT_SSTC);
	services.num_ranges = 0;
	sbi_domain_for_each_memregion(&root, region)
	{
		if (is_open(region) || services.num_ranges == MAX_FIRMWARE_RANGES)
			continue;
		services.ranges[services.num_ranges][0] = region->base;
		services.ranges[services.num_ranges++][1] = BIT(region->order);
	}
	sbi_memset(memory, 0, sizeof(memory));
	sbi_memcpy(memory, cellblock_image, cellblock_image_end - cellblock_image);
	return enter(&services, mailbox, JAILHOUSE_ENTRY_SETUP);
}

static bool any_has_joined(void)
{
	u32 index;

	sbi_hartmask_for_each_hartindex(index, &joined) return true;
	return false;
}

static int serve(unsigned long function, struct sbi_trap_regs *regs, unsigned long *value)
{
	bool has_joined = sbi_hartmask_test_hartindex(current_hartindex(), &joined);

	if (function == JAILHOUSE_MONITOR_REVISION) {
		*value = JAILHOUSE_IMAGE_REVISION;
	} else if (function == JAILHOUSE_MONITOR_ENTRIES) {
		*value = usable_entries();
	} else if (function == JAILHOUSE_MONITOR_SETUP && !any_has_joined() &&
		   usable_entries() > 0) {
		*value = set_up(regs->a0);
		is_set_up = !*value;
	} else if (function == JAILHOUSE_MONITOR_JOIN && is_set_up) {
		*value = enter(regs, regs->a0, JAILHOUSE_ENTRY_JOIN);
	} else if (function == JAILHOUSE_HC_DISABLE && has_joined) {
		sbi_hartmask_clear_hartindex(current_hartindex(), &joined);
	} else {
		return SBI_ENOTSUPP;
	}
	return SBI_OK;
}

static int handle(unsigned long extension, unsigned long function, struct sbi_trap_regs *regs,
		  struct sbi_ecall_return *out)
{
	spin_lock(&lock);

	int error = serve(function, regs, &out->value);

	spin_unlock(&lock);
	return error;
}

struct sbi_ecall_extension ecall_cellblock;

static int register_extension(void)
{
	return sbi_ecall_register_extension(&ecall_cellblock);
}

struct sbi_ecall_extension ecall_cellblock = {
	.name = "cellblk",
	.extid_start = JAILHOUSE_SBI_EXTENSION,
	.extid_end = JAILHOUSE_SBI_EXTENSION,
	.experimental = true,
	.register_extensions = register_extension,
	.handle = handle,
};
