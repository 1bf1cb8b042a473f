// SPDX-License-Identifier: GPL-2.0-only
/* Finding the tables of the ITS, and giving it commands. */
#include "arm64.h"
#include "gic.h"

#define GITS_CTLR   0x00
#define GITS_TYPER  0x08
#define GITS_CBASER 0x80
#define GITS_BASER  0x100
#define NUM_BASERS  8

#define GITS_CTLR_ENABLED BIT(0)
#define GITS_TYPER_PTA	  BIT(19)
#define GITS_TYPER_CIL	  BIT(36)
#define CREADR_STALLED	  BIT(0)
#define CWRITER_RETRY	  BIT(0)
#define BASER_INDIRECT	  BIT(62)
#define BASER_DEVICES	  1
#define BASER_COLLECTIONS 4

#define GICR_PROPBASER 0x70
#define GICR_PENDBASER 0x78

#define ADDRESS	   (BIT(52) - PAGE_SIZE)
#define MAX_TABLES (JAILHOUSE_MAX_CPUS + 128)
#define TIMEOUT_MS 100

struct its its;

static struct range tables[MAX_TABLES];
static u32 num_tables; /* beyond MAX_TABLES if they do not fit, or one cannot be read */

static u64 get(u32 reg)
{
	return io_read(its.registers + reg, 8);
}

static void add_table(u64 start, u64 size)
{
	for (u32 i = 0; i < MIN(num_tables, MAX_TABLES); i++) {
		if (start == tables[i].start + tables[i].size || start + size == tables[i].start) {
			tables[i] = (struct range){ MIN(start, tables[i].start),
						    tables[i].size + size };
			return;
		}
	}
	if (num_tables < MAX_TABLES)
		tables[num_tables] = (struct range){ start, size };
	num_tables++;
}

static u64 read_memory(u64 address)
{
	const volatile u64 *word = arch_window_open(PA(address), false);

	arch_flush_cache(word, sizeof(*word));

	u64 value = *word;

	if (!arch_window_close())
		num_tables = MAX_TABLES + 1;
	return value;
}

/*
 * Returns how many IDs from 0 on have an entry. Linux writes to a first level that has gaps below
 * the last ID, so such a one is left to it.
 */
static u64 survey(u64 baser, u64 num_ids)
{
	u64 page = PAGE_SIZE << 2 * MIN(bits(baser, 9, 8), 2),
	    size = (bits(baser, 7, 0) + 1) * page;
	u64 start = baser & (BIT(48) - page), per_page = page / (bits(baser, 52, 48) + 1);
	u64 count = MIN(size / sizeof(u64), (num_ids + per_page - 1) / per_page), unbroken = 0;

	if (!(baser & BASER_INDIRECT)) {
		add_table(start, size);
		return MIN(size / page * per_page, num_ids);
	}
	for (u64 i = 0; i < count; i++) {
		u64 link = read_memory(start + i * sizeof(link));

		if (link & ITS_VALID)
			add_table(link & ADDRESS, page);
		unbroken += (link & ITS_VALID) && unbroken == i;
	}
	if (unbroken == count)
		add_table(start, size);
	return MIN(unbroken * per_page, num_ids);
}

/* Returns the number of collections. */
static u64 survey_its(u64 typer)
{
	u64 num_collections = bits(typer, 31, 24), num_devices = BIT(bits(typer, 17, 13) + 1);

	its.num_devices = num_devices;
	for (u32 n = 0; n < NUM_BASERS; n++) {
		u64 baser = get(GITS_BASER + n * sizeof(baser)), type = bits(baser, 58, 56);
		u64 num_ids = BIT(typer & GITS_TYPER_CIL ? bits(typer, 35, 32) + 1 : 16);

		if (!(baser & ITS_VALID))
			continue;
		if (type == BASER_DEVICES)
			its.num_devices = survey(baser, num_devices);
		else if (type == BASER_COLLECTIONS)
			num_collections += survey(baser, num_ids - num_collections);
		else
			survey(baser, BIT(16));
	}
	return num_collections;
}

/* Returns the number of bits in an LPI, or 0 if the redistributors do not agree. */
static u32 survey_redistributors(void)
{
	u64 common = 0;

	for (u64 at = 0; at < gic.redistributors_size; at += gic.stride) {
		u8 *frame = gic.redistributors + at;

		if (!(io_read32(frame + GICR_CTLR) & GICR_CTLR_ENABLE_LPIS))
			continue;

		u64 properties = io_read(frame + GICR_PROPBASER, 8) & (ADDRESS | 0x1f);

		if (common && properties != common)
			return 0;
		common = properties;
		add_table(io_read(frame + GICR_PENDBASER, 8) & (BIT(52) - BIT(16)),
			  pages_for(BIT(bits(common, 4, 0) + 1) / 8) * PAGE_SIZE);
	}
	its.properties = common & ADDRESS;
	return common ? bits(common, 4, 0) + 1 : 0;
}

/* Linux hands out its LPIs from the lowest up, and gets at least as many as we take. */
static void divide(u32 lpi_bits, u64 num_collections)
{
	u32 num_lpis = bits(io_read32(gic.distributor + GICD_TYPER), 15, 11);

	its.lpi_end = num_lpis ? MIN(BIT(lpi_bits), FIRST_LPI + BIT(num_lpis + 1)) : BIT(lpi_bits);
	for (u32 id = 0; id < JAILHOUSE_MAX_CPUS; id++)
		if (bitmap_test(boot_info.online_cpus, id))
			its.first_own_collection = id + 1;
	if (its.lpi_end < FIRST_LPI + 2 * NUM_OWN_LPIS ||
	    num_collections < 2 * its.first_own_collection)
		return;
	its.first_own_lpi = its.lpi_end - NUM_OWN_LPIS;
	add_table(its.properties + its.first_own_lpi - FIRST_LPI, NUM_OWN_LPIS);
}

bool its_setup(struct platform *platform, struct jailhouse_diag *why)
{
	const struct jailhouse_boot_its *given = &boot_info.its;
	u64 doorbell = given->address + GITS_CONTROL_SIZE;

	its.registers = mmu_map_device(PA(given->address), PAGE_SIZE, why);
	if (!its.registers)
		return false;

	u64 typer = get(GITS_TYPER), queue = get(GITS_CBASER);
	u32 lpi_bits = survey_redistributors();

	its.queue = queue & ADDRESS;
	its.queue_size = (bits(queue, 7, 0) + 1) * PAGE_SIZE;
	its.event_bits = bits(typer, 12, 8) + 1;
	its.entry_size = bits(typer, 7, 4) + 1;
	its.targets_by_address = typer & GITS_TYPER_PTA;
	add_table(its.queue, its.queue_size);
	add_table(given->shadow, its.queue_size);
	divide(lpi_bits, survey_its(typer));
	if (lpi_bits)
		its.priority = read_memory(its.properties) & PRIORITY_MASK;
	if (num_tables > MAX_TABLES || BIT(lpi_bits) <= FIRST_LPI ||
	    lpi_bits > JAILHOUSE_LPI_BITS || its.queue_size < BIT(JAILHOUSE_LPI_BITS) / 8 ||
	    !(queue & ITS_VALID) || !(io_read32(its.registers + GITS_CTLR) & GITS_CTLR_ENABLED))
		return REFUSE(why, ITS_TABLES, .values = { given->address, MAX_TABLES });

	platform->irqchips[2] = (struct range){ given->address, given->size };
	platform->tables = tables;
	platform->num_tables = num_tables;
	hypervisor.limits.shadow =
		(struct stand_in){ GPA(its.queue), PA(given->shadow), its.queue_size, false, 0 };
	hypervisor.limits.doorbell =
		(struct stand_in){ GPA(doorbell), PA(doorbell), PAGE_SIZE, false, 0 };
	return true;
}

/* Linux writes a command and announces it with its interrupts off, so it is not between the two. */
void its_join(void)
{
	its.next = its.roots_next =
		get(GITS_CWRITER) % its.queue_size & -sizeof(struct its_command);
}

u64 its_target(const struct cpu *cpu)
{
	u8 *frame = cpu->arch.redistributor;

	if (its.targets_by_address)
		return hypervisor.config->platform_info.arm.gicr_base +
		       (frame - gic.redistributors);
	return bits(io_read32(frame + GICR_TYPER), 23, 8) << 16;
}

/* The ITS may not look into the caches. */
static void put_command(u32 offset, const struct its_command *command)
{
	void *slot = arch_window_open(PA(its.queue + offset), false);

	memcpy(slot, command, sizeof(*command));
	arch_flush_cache(slot, sizeof(*command));
	arch_window_close();
}

static struct its_command sync_with(const struct cpu *cpu)
{
	return (struct its_command){ .opcode = ITS_SYNC, .third = its_target(cpu) };
}

/* Some stall at a command that is wrong, such as one of root's for an event that it never mapped.
 */
static void drain(void)
{
	deadline_t deadline = deadline_in_ms(TIMEOUT_MS);

	io_write(its.registers + GITS_CWRITER, 8, its.next);
	for (bool is_late = false; !is_late; arch_relax()) {
		is_late = deadline_passed(deadline);

		u32 reader = get(GITS_CREADR);

		if (reader == its.next) {
			dsb(sy);
			return;
		}
		if (reader & CREADR_STALLED) {
			struct its_command harmless = sync_with(root_cell()->first_cpu);

			put_command((reader & ~CREADR_STALLED) % its.queue_size, &harmless);
			io_write(its.registers + GITS_CWRITER, 8, its.next | CWRITER_RETRY);
		}
	}
	its.is_stuck = true;
	log_event(root_cell(), "error: the ITS takes no more commands");
}

/* The queue is emptied at each page's end, and so never fills up. */
void its_send(struct its_command command)
{
	if (its.is_stuck)
		return;
	put_command(its.next, &command);
	its.next = (its.next + sizeof(command)) % its.queue_size;
	if (!page_offset(its.next))
		drain();
}

void its_complete(const struct cpu *cpu)
{
	its_send(sync_with(cpu));
	if (!its.is_stuck)
		drain();
}

void its_leave(void)
{
	struct its_command filler = sync_with(root_cell()->first_cpu);

	while (its.next != its.roots_next && !its.is_stuck)
		its_send(filler);
	if (!its.is_stuck)
		drain();
	its_report_aside();
}
