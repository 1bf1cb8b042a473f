// SPDX-License-Identifier: GPL-2.0-only
/*
 * The RISC-V IOMMU, version 1.0, with its second stage alone. All leaves of its directory are one
 * table that leads to root, until a cell lists a stream in one.
 */
#include "core/iommu.h"
#include "core/pool.h"
#include "drivers/io.h"
#include "riscv.h"

#define CAPABILITIES 0x00
#define FCTL	     0x08
#define DDTP	     0x10
#define CQB	     0x18
#define CQH	     0x20
#define CQT	     0x24
#define FQB	     0x28
#define FQH	     0x30
#define FQT	     0x34
#define CQCSR	     0x48
#define FQCSR	     0x4c

#define HAS_SV39X4   BIT(17)
#define HAS_SV48X4   BIT(18)
#define HAS_MSI_FLAT BIT(22) /* and so contexts of twice the size */

#define FCTL_WIRED BIT(1)

#define DDTP_MODE	  0xf
#define DDTP_OFF	  0
#define DDTP_BARE	  1
#define DDTP_TWO_LEVELS	  3
#define DDTP_THREE_LEVELS 4
#define DDTP_BUSY	  BIT(4)

#define QUEUE_ENABLE BIT(0)
#define QUEUE_ERRORS (BIT(8) | BIT(9))
#define QUEUE_ON     BIT(16)
#define QUEUE_BUSY   BIT(17)

#define CONTEXT_VALID BIT(0)
#define CONTEXT_MUTED BIT(4)

#define FORGET_PAGES	(1 | 1 << 7) /* IOTINVAL.GVMA */
#define FORGET_CONTEXTS 3	     /* IODIR.INVAL_DDT */
#define OF_ONE		BIT(33)
#define FENCE		(2 | BIT(12) | BIT(13)) /* IOFENCE.C, behind devices' reads and writes */
#define DOMAIN_SHIFT	44
#define DEVICE_SHIFT	40

#define FAULT_OF_READ  2
#define FAULT_OF_WRITE 3

#define STREAM_BITS  16
#define COMMAND_BITS 8 /* a page of each */
#define FAULT_BITS   7
#define PATIENCE_MS  1000

_Static_assert(BIT(FAULT_BITS) <= IOMMU_MAX_FAULTS, "the core takes them all");

static struct unit {
	u8 *registers;
	u32 leaf_bits;
	u64 native_ddtp;
	bool is_on;
	u64 *roots;
	u64 *links; /* to the leaves, in one or two pages side by side */
	u64 *top;   /* above those two */
	u64 (*commands)[2];
	u64 (*faults)[4];
	u32 produced, consumed;
} units[JAILHOUSE_MAX_IOMMU_UNITS];

#define for_each_unit(unit) \
	for (struct unit *unit = units; unit < units + ARRAY_SIZE(units) && unit->registers; unit++)

static u32 get(const struct unit *unit, u32 reg)
{
	return io_read32(unit->registers + reg);
}

static void set(const struct unit *unit, u32 reg, u32 value)
{
	fence(rw, o);
	io_write32(unit->registers + reg, value);
}

static bool await(const struct unit *unit, u32 reg, u32 mask, u32 value)
{
	deadline_t deadline = deadline_in_ms(PATIENCE_MS);

	for (;; arch_relax()) {
		bool is_late = deadline_passed(deadline);

		if ((get(unit, reg) & mask) == value)
			return true;
		if (is_late)
			return false;
	}
}

static u64 link_to(const void *table)
{
	return arch_pte_table(arch_virt_to_phys(table), 0, true);
}

static bool set_directory(const struct unit *unit, u64 ddtp)
{
	if (!await(unit, DDTP, DDTP_BUSY, 0))
		return false;
	fence(rw, o);
	io_write(unit->registers + DDTP, 8, ddtp);
	return await(unit, DDTP, DDTP_BUSY, 0) &&
	       (get(unit, DDTP) & DDTP_MODE) == (ddtp & DDTP_MODE);
}

static void store(u64 *word, u64 value)
{
	store_release(*word, value);
	arch_clean_dma_table(word, sizeof(*word));
}

static void push(struct unit *unit, u64 command)
{
	store(unit->commands[unit->produced], command);
	unit->produced = (unit->produced + 1) % BIT(COMMAND_BITS);
}

static bool try_command(struct unit *unit, u64 command)
{
	push(unit, command);
	push(unit, FENCE);
	set(unit, CQT, unit->produced);

	bool is_done = await(unit, CQH, ~0U, unit->produced);

	fence(i, rw);
	return is_done;
}

static void command(struct unit *unit, u64 word)
{
	if (!unit->is_on || try_command(unit, word))
		return;
	/* It would go on with tables that are about to be freed. */
	unit->is_on = false;
	set_directory(unit, DDTP_OFF);
	log_event(root_cell(),
		  "error: the IOMMU at %#llx has stopped (cqcsr %#llx), so its DMA is blocked",
		  (u64)unit->registers, (u64)get(unit, CQCSR));
}

bool iommu_setup(struct platform *platform, u32 item, struct jailhouse_diag *why)
{
	u64 address = hypervisor.config->platform_info.iommu_units[item].base;
	u32 width = hypervisor.limits.address_bits;
	struct unit *unit = units;

	for (; unit->registers; unit++)
		if ((u64)unit->registers == address)
			return true;
	if (page_offset(address) || address >> width)
		return REFUSE(why, RISCV_IOMMU_ABSENT, .item = item, .values = { address });

	u64 has = io_read((u8 *)arch_window_open(PA(address), true) + CAPABILITIES, 8);

	if (!arch_window_close() || bits(has, 7, 4) != 1)
		return REFUSE(why, RISCV_IOMMU_ABSENT, .item = item, .values = { address });
	unit->registers = (u8 *)address;
	unit->leaf_bits = has & HAS_MSI_FLAT ? 6 : 7;
	unit->native_ddtp = get(unit, DDTP) & DDTP_MODE;
	if (!(has & (width > SV39X4_BITS ? HAS_SV48X4 : HAS_SV39X4)))
		return REFUSE(why, RISCV_IOMMU_UNFIT, .values = { address, has, width });
	if (unit->native_ddtp > DDTP_BARE || (get(unit, CQCSR) & QUEUE_ON))
		return REFUSE(why, RISCV_IOMMU_IN_USE, .values = { address });
	hypervisor.limits.num_streams = BIT(STREAM_BITS);
	hypervisor.limits.dma_bits = width;
	/* As a hart's, its TLB may hold both forms, and then uses either. */
	hypervisor.limits.dma_needs_no_break = true;
	platform->iommus[unit - units] = (struct range){ address, PAGE_SIZE };
	return true;
}

static u64 *context_in(const struct unit *unit, u64 *leaf, u32 stream)
{
	return leaf + stream % BIT(unit->leaf_bits) * (PAGE_SIZE / sizeof(u64) >> unit->leaf_bits);
}

static u64 iohgatp_of(const struct iommu_domain *domain)
{
	return hgatp_for(domain->table) | (u64)domain->id << DOMAIN_SHIFT;
}

static bool build_tables(struct unit *unit, const struct iommu_domain *root,
			 struct jailhouse_diag *why)
{
	u64 num_links = BIT(STREAM_BITS - unit->leaf_bits),
	    pages = num_links * sizeof(u64) / PAGE_SIZE;
	u64 *all = unit->roots = pool_alloc(4 + pages, 1, why);

	if (!all)
		return false;
	unit->commands = (void *)((u8 *)all + PAGE_SIZE);
	unit->faults = (void *)((u8 *)all + 2 * PAGE_SIZE);
	unit->top = (void *)((u8 *)all + 3 * PAGE_SIZE);
	unit->links = (void *)((u8 *)all + 4 * PAGE_SIZE);
	for (u32 stream = 0; stream < BIT(unit->leaf_bits); stream++) {
		context_in(unit, unit->roots, stream)[0] = CONTEXT_VALID;
		context_in(unit, unit->roots, stream)[1] = iohgatp_of(root);
	}
	for (u64 i = 0; i < num_links; i++)
		unit->links[i] = link_to(unit->roots);
	for (u64 i = 0; i < pages; i++)
		unit->top[i] = link_to((u8 *)unit->links + i * PAGE_SIZE);
	arch_clean_dma_table(all, (4 + pages) * PAGE_SIZE);
	return true;
}

/* A queue's base has the logarithm of its length, less 1, where a link has its flag. */
static bool start_queue(const struct unit *unit, u32 base, u32 control, const void *entries,
			u32 length_bits)
{
	u64 wanted = link_to(entries) - PTE_VALID + length_bits - 1;

	io_write(unit->registers + base, 8, wanted);
	/* A unit may allow only shorter queues. */
	if (io_read(unit->registers + base, 8) != wanted)
		return false;
	set(unit, control, QUEUE_ENABLE | QUEUE_ERRORS);
	return await(unit, control, QUEUE_ON | QUEUE_BUSY, QUEUE_ON);
}

/* Until the last step, devices bypass it; and then they find the same addresses. */
static bool turn_on(struct unit *unit)
{
	bool has_top = unit->top[1];

	set(unit, FCTL, get(unit, FCTL) & FCTL_WIRED);
	set(unit, CQT, 0);
	set(unit, FQH, 0);
	unit->is_on = start_queue(unit, CQB, CQCSR, unit->commands, COMMAND_BITS) &&
		      start_queue(unit, FQB, FQCSR, unit->faults, FAULT_BITS) &&
		      try_command(unit, FORGET_CONTEXTS) && try_command(unit, FORGET_PAGES) &&
		      set_directory(unit, link_to(has_top ? unit->top : unit->links) - PTE_VALID +
						  (has_top ? DDTP_THREE_LEVELS : DDTP_TWO_LEVELS));
	return unit->is_on;
}

bool iommu_start(const struct iommu_domain *root, struct jailhouse_diag *why)
{
	for_each_unit(unit)
		if (!build_tables(unit, root, why))
			return false;
	for_each_unit(unit) {
		if (!turn_on(unit)) {
			iommu_stop();
			return REFUSE(why, RISCV_IOMMU_SILENT, .values = { (u64)unit->registers });
		}
	}
	return true;
}

void iommu_stop(void)
{
	for_each_unit(unit) {
		set_directory(unit, unit->native_ddtp);
		command(unit, FORGET_CONTEXTS);
		command(unit, FORGET_PAGES);
		unit->is_on = false;
		set(unit, CQCSR, 0);
		set(unit, FQCSR, 0);
		await(unit, CQCSR, QUEUE_ON | QUEUE_BUSY, 0);
		await(unit, FQCSR, QUEUE_ON | QUEUE_BUSY, 0);
	}
}

static u64 *leaf_of(const struct unit *unit, u32 stream)
{
	return arch_phys_to_virt(arch_pte_address(unit->links[stream >> unit->leaf_bits]));
}

/* Both leaves say the same. */
static void relink(struct unit *unit, u32 stream, const u64 *leaf)
{
	arch_clean_dma_table(leaf, PAGE_SIZE);
	store(&unit->links[stream >> unit->leaf_bits], link_to(leaf));
	command(unit, FORGET_CONTEXTS);
}

bool iommu_prepare(u32 stream, struct jailhouse_diag *why)
{
	for_each_unit(unit) {
		if (!unit->is_on)
			return REFUSE(why, RISCV_IOMMU_SILENT, .values = { (u64)unit->registers });
		if (leaf_of(unit, stream) != unit->roots)
			continue;

		u64 *copy = pool_alloc(1, 1, why);

		if (!copy)
			return false;
		relink(unit, stream, memcpy(copy, unit->roots, PAGE_SIZE));
	}
	return true;
}

void iommu_tidy(u32 stream, bool (*is_listed)(u32 first, u32 count))
{
	for_each_unit(unit) {
		u64 *leaf = leaf_of(unit, stream), count = BIT(unit->leaf_bits);

		if (leaf == unit->roots || memcmp(leaf, unit->roots, PAGE_SIZE) ||
		    is_listed(stream & -count, count))
			continue;
		relink(unit, stream, unit->roots);
		if (unit->is_on)
			pool_free(leaf, 1);
	}
}

static void set_word(struct unit *unit, u32 stream, u64 *word, u64 value)
{
	if (*word == value)
		return;
	store(word, value);
	command(unit, FORGET_CONTEXTS | OF_ONE | (u64)stream << DEVICE_SHIFT);
}

/* The unit may read a context's words in any order, so it sees only one change at a time. */
void iommu_attach(u32 stream, const struct iommu_domain *domain)
{
	for_each_unit(unit) {
		u64 *words = context_in(unit, leaf_of(unit, stream), stream);

		if (words[0] && (!domain || words[1] != iohgatp_of(domain))) {
			set_word(unit, stream, &words[0], 0);
			command(unit, FORGET_PAGES | OF_ONE |
					      bits(words[1], 59, DOMAIN_SHIFT) << DOMAIN_SHIFT);
		}
		if (!domain)
			continue;
		set_word(unit, stream, &words[1], iohgatp_of(domain));
		set_word(unit, stream, &words[0],
			 CONTEXT_VALID | (domain->is_muted ? CONTEXT_MUTED : 0));
	}
}

void iommu_flush(const struct iommu_domain *domain)
{
	for_each_unit(unit)
		command(unit, FORGET_PAGES | OF_ONE | (u64)domain->id << DOMAIN_SHIFT);
}

static bool take_fault(struct unit *unit, struct iommu_fault *fault)
{
	/* After an overflow, it reports nothing until that is acknowledged. */
	if (get(unit, FQT) == unit->consumed) {
		if (get(unit, FQCSR) & QUEUE_ERRORS)
			set(unit, FQCSR, QUEUE_ENABLE | QUEUE_ERRORS);
		return false;
	}
	fence(i, r);

	const u64 *record = unit->faults[unit->consumed];

	arch_flush_cache(record, sizeof(unit->faults[0]));

	u32 type = bits(record[0], 39, 34);

	*fault = (struct iommu_fault){ .stream = record[0] >> DEVICE_SHIFT };
	if (type == FAULT_OF_READ || type == FAULT_OF_WRITE) {
		fault->access =
			type == FAULT_OF_READ ? JAILHOUSE_ACCESS_READ : JAILHOUSE_ACCESS_WRITE;
		fault->address = record[2];
	}
	unit->consumed = (unit->consumed + 1) % BIT(FAULT_BITS);
	set(unit, FQH, unit->consumed);
	return true;
}

/* The units take turns. */
bool iommu_next_fault(struct iommu_fault *fault)
{
	static u32 turn;

	for (u32 n = 0; n < ARRAY_SIZE(units); n++) {
		struct unit *unit = &units[turn++ % ARRAY_SIZE(units)];

		if (unit->is_on && take_fault(unit, fault))
			return true;
	}
	return false;
}
