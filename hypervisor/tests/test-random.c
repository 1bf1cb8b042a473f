// SPDX-License-Identifier: GPL-2.0-only
/* Random lives of random cells on random boards, compared with the reference after every step. */
#include "allocations.h"
#include "audit.h"
#include "conformance.h"
#include "generate.h"
#include "inmate.h"

#define BOARDS	       24
#define STEPS	       250
#define STAMP	       0x5a
#define MAX_STEP_PAGES 64

static struct snapshot before;
static u32 cells_created;

static u32 random_cell(void)
{
	u32 id = 1 + random_below(NUM_CPUS - 1);

	return reference[id].exists ? id : OWNER_ROOT;
}

/* Returns NUM_CPUS if none of the cell's CPUs is on. */
static u32 running_cpu_of(u32 id)
{
	for (u32 i = 0, offset = random_below(NUM_CPUS); i < NUM_CPUS; i++) {
		u32 cpu = (i + offset) % NUM_CPUS;

		if (reference_cpu_owner(cpu) == id && hypervisor.cpus[cpu]->power == CPU_ON)
			return cpu;
	}
	return NUM_CPUS;
}

static void expect_verdict(struct jailhouse_diag verdict)
{
	bool is_conflict = (verdict.code >= JAILHOUSE_DIAG_MEM_TAKEN &&
			    verdict.code <= JAILHOUSE_DIAG_MEM_LINUX) ||
			   verdict.code == JAILHOUSE_DIAG_MEM_COLORED;

	if (is_conflict && why.values[2] <= verdict.values[2] && verdict.values[2] <= why.values[3])
		memcpy(&verdict.values[2], &why.values[2], 2 * sizeof(u64));
	expect_diag(__FILE__, __LINE__, &why, &verdict);
}

static void step_create(void)
{
	static struct spec spec;
	u32 flags = one_in(8) ? DRY_RUN : 0, id = 1;

	generate_cell(&spec);

	struct jailhouse_diag verdict = reference_verdict(&spec);

	if (!verdict.code && !flags && bitmap_test(spec.cpus, driver.cpu))
		REFUSE(&verdict, CPU_CALLER, .values = { driver.cpu });
	failing_allocation = one_in(10) ? allocations + 1 + random_below(6) : 0;
	create(&spec, flags);
	if (failing_allocation && allocations >= failing_allocation)
		EXPECT_EQ(why.code, JAILHOUSE_DIAG_NO_MEMORY);
	else
		expect_verdict(verdict);
	failing_allocation = 0;
	if (why.code || flags)
		return expect_unchanged(&before);

	while (reference[id].exists)
		id++;
	EXPECT_EQ(driver.created, id);
	reference[id].exists = true;
	reference[id].lent = false;
	reference[id].spec = spec;
	cells_created++;
}

/* Any descriptor is unfit with one of these changes. */
static void step_create_malformed(void)
{
	static const struct jailhouse_memory malformed[] = {
		{ HIGH_RAM, 0, ~0ULL - 4095, RAM },
		{ BIT(56) + HIGH_RAM, 0, PAGE_SIZE, RAM },
		{ HIGH_RAM, BIT(48), PAGE_SIZE, RAM },
		{ HIGH_RAM + 8, 0, PAGE_SIZE, DEVICE | MEM_WIDTHS },
		{ 0, 0, 2 * PAGE_SIZE, RW | MEM(COMM_REGION) },
		{ HYPERVISOR, 0, PAGE_SIZE, RAM | EXTENT_LATENT },
	};
	static struct spec spec;

	generate_cell(&spec);
	spec.regions[spec.desc.num_memory_regions++] = PICK(malformed);
	EXPECT_EQ(create(&spec, FORCE), -ERR_EINVAL);
	EXPECT_EQ(why.item, spec.desc.num_memory_regions - 1);
	expect_unchanged(&before);
}

static void meanwhile(void)
{
	static u64 windows;

	/* Each repeat also copies the request three times, on two pages, and may log. */
	EXPECT(driver.repeats == 1 || fake_windows - windows <= MAX_STEP_PAGES + 7);
	windows = fake_windows;
	if (why.values[0] && one_in(2))
		fake_clock += 300000;
	inmates_poll();
}

/* Returns whether the cell let it happen. */
static bool manage(long (*operation)(u32 id, u32 flags), u32 id, u32 flags)
{
	static const u32 replies[] = { APPROVE, APPROVE, DENY, SILENCE };
	u32 cell_flags = reference[id].spec.desc.flags;
	bool is_final = cell_flags & JAILHOUSE_CELL_NO_FORCE;
	bool has_a_say = hypervisor.cells[id]->state == JAILHOUSE_CELL_RUNNING &&
			 !(cell_flags & JAILHOUSE_CELL_PASSIVE_COMMREG) &&
			 (is_final || !(flags & FORCE));

	inmate_replies[id] = PICK(replies);
	operation(id, flags);
	if (!has_a_say || inmate_replies[id] != DENY) {
		EXPECT_DIAG(&why, NONE);
		return true;
	}
	EXPECT_EQ(why.code, is_final ? JAILHOUSE_DIAG_VETO_FINAL : JAILHOUSE_DIAG_VETO);
	expect_unchanged(&before);
	return false;
}

/* Visits each page of memory in and beside the cell's regions. */
static void visit_pages(u32 id, void (*visit)(u32 id, u64 pa, struct fake_page *page))
{
	for (u32 i = 0; i < reference[id].spec.desc.num_memory_regions; i++) {
		const struct jailhouse_memory *region = &reference[id].spec.regions[i];
		u64 start = region->phys_start & -PAGE_SIZE;
		u64 size = reference_last(&reference[id].spec, region) + 1 - region->phys_start;

		if (start >= HOLE || start == HYPERVISOR)
			continue;
		for (u64 pa = start - PAGE_SIZE; pa <= start + size; pa += PAGE_SIZE)
			if (fake_page(pa) && reference_byte(pa).owner != OWNER_HYPERVISOR)
				visit(id, pa, fake_page(pa));
	}
}

static void stamp(u32 id, u64 pa, struct fake_page *page)
{
	(void)id, (void)pa;
	page->cached[0] = page->cached[PAGE_SIZE - 1] = STAMP;
	page->behind[0] = ~STAMP;
}

static void expect_stamped(u32 id, u64 pa, struct fake_page *page)
{
	if (page->cached[0] != STAMP || page->cached[PAGE_SIZE - 1] != STAMP)
		FAIL("%#llx has changed with cell %u", pa, id);
}

static void expect_scrubbed_if_due(u32 id, u64 pa, struct fake_page *page)
{
	static const u8 zeros[PAGE_SIZE];
	struct reference_byte byte = reference_byte(pa);

	if (byte.user != id || !byte.is_scrubbed)
		expect_stamped(id, pa, page);
	else if (memcmp(page->cached, zeros, PAGE_SIZE) || memcmp(page->behind, zeros, PAGE_SIZE))
		FAIL("%#llx of cell %u is not zeroed", pa, id);
}

static void expect_cleaned_if_due(u32 id, u64 pa, struct fake_page *page)
{
	struct reference_byte byte = reference_byte(pa);

	expect_stamped(id, pa, page);
	if (byte.user == id && byte.is_scrubbed && page->behind[0] != STAMP)
		FAIL("%#llx of cell %u lingers in the caches", pa, id);
}

static u32 swept_cell;

static void expect_window_on_swept_cell(pa_t address)
{
	struct reference_byte byte = reference_byte(address.raw);

	EXPECT(byte.user == swept_cell || (!byte.is_colored && (byte.sharers & BIT(swept_cell))) ||
	       address.raw == UART || address.raw - REQUEST_AT < sizeof(struct jailhouse_request));
}

static bool manage_with_sweep(long (*operation)(u32 id, u32 flags), u32 id, u32 flags)
{
	visit_pages(id, stamp);
	swept_cell = id;
	fake_before_window = expect_window_on_swept_cell;

	bool done = manage(operation, id, flags);

	fake_before_window = NULL;
	return done;
}

static void step_start(u32 id, u32 flags)
{
	if (!manage_with_sweep(start, id, flags))
		return;
	visit_pages(id, expect_cleaned_if_due);
	reference[id].lent = false;

	u32 cpu = running_cpu_of(id);

	EXPECT_EQ(cpu, __builtin_ctzll(reference[id].spec.cpus[0]));
	EXPECT_EQ(fake_cpus[cpu].entry, reference[id].spec.desc.cpu_reset_address);
}

static void step_destroy(u32 id, u32 flags)
{
	bool done = manage_with_sweep(destroy, id, flags);

	visit_pages(id, done && !(flags & KEEP_MEMORY) ? expect_scrubbed_if_due : expect_stamped);
	reference[id].exists = !done;
}

static u64 address_near_an_edge(u32 id)
{
	struct run runs[MAX_CUTS];
	u32 count = reference_runs(id, runs);
	const struct run *run = &runs[count ? random_below(count) : 0];

	if (!count)
		return 0;
	if (one_in(8))
		return run->start - 1;
	return one_in(4) ? run->end - random_below(9) : run->start + random_below(9);
}

static void step_access(u32 id)
{
	struct mmio access = { GPA(address_near_an_edge(id)), random_bits(), 1 << random_below(4),
			       one_in(2), NULL };
	u64 address = access.address.raw, pa = 0, in_memory = 0;
	u32 cpu = running_cpu_of(id);

	if (cpu == NUM_CPUS || page_offset(address) + access.size > PAGE_SIZE ||
	    address - FAKE_IRQCHIP < FAKE_IRQCHIP_SIZE)
		return;

	int expected = reference_access(id, &access, &pa);
	u64 faults = info_of(id).num_faults;

	/* What a cell writes to its comm region would change the outcome of later steps. */
	if (access.is_write && reference_byte(pa).owner == OWNER_HYPERVISOR)
		return;

	struct fake_access done = access.is_write
					  ? fake_store(cpu, address, access.size, access.value)
					  : fake_load(cpu, address, access.size);

	EXPECT_EQ(done.outcome, expected);
	EXPECT_EQ(info_of(id).num_faults, faults + (expected != MMIO_DONE));
	if (expected == MMIO_DONE) {
		fake_read(&in_memory, pa, access.size);
		EXPECT_EQ(done.mmio.value & (~0ULL >> (64 - 8 * access.size)), in_memory);
	}
}

static u64 written_page;

static void expect_window_for_write(pa_t address)
{
	EXPECT((address.raw & -PAGE_SIZE) == written_page ||
	       address.raw - REQUEST_AT < sizeof(struct jailhouse_request) ||
	       address.raw - BUFFER_AT < PAGE_SIZE);
}

/* Returns NULL if that address is in no region that takes an image. */
static const struct run *loadable_run(const struct run *runs, u32 count, u64 address)
{
	const u64 needed = MEM(WRITE) | MEM(LOADABLE);

	for (const struct run *run = runs; run < &runs[count]; run++)
		if (address >= run->start && address < run->end &&
		    (run->flags & (needed | MEM(COMM_REGION))) == needed)
			return run;
	return NULL;
}

static void step_write(u32 id)
{
	static u8 image[PAGE_SIZE], expected[PAGE_SIZE];
	struct run runs[MAX_CUTS];
	u64 address = address_near_an_edge(id), size = 1 + random_below(2 * PAGE_SIZE);
	u64 step = MIN(size, PAGE_SIZE - page_offset(address));
	const struct run *run = loadable_run(runs, reference_runs(id, runs), address);

	written_page =
		run && reference[id].lent ? (run->pa + address - run->start) & -PAGE_SIZE : 1;

	struct fake_page *page = written_page != 1 ? fake_page(written_page) : NULL;

	for (u64 i = 0; i < PAGE_SIZE; i++)
		image[i] = random_bits();
	fake_write(BUFFER_AT, image, PAGE_SIZE);
	if (page)
		memcpy(expected, page->cached, PAGE_SIZE);

	fake_before_window = expect_window_for_write;
	write_image(id, address, &size);
	fake_before_window = NULL;

	if (!reference[id].lent)
		EXPECT_DIAG(&why, NOT_LOADABLE, .other_cell = id);
	else if (!run)
		EXPECT_DIAG(&why, IMAGE_OUTSIDE, .other_cell = id, .values = { address });
	else if (address + step > run->end)
		EXPECT_EQ(why.code, JAILHOUSE_DIAG_IMAGE_TOO_LARGE);
	else if (!(run->flags & SHARED))
		EXPECT_EQ(why.code, page ? JAILHOUSE_DIAG_NONE : JAILHOUSE_DIAG_IMAGE_NO_MEMORY);
	if (!why.code) {
		EXPECT_EQ(size, step);
		memcpy(expected + page_offset(address), image, step);
	}
	EXPECT(!page || !memcmp(page->cached, expected, PAGE_SIZE));
}

static void step_power(u32 id)
{
	u32 caller = running_cpu_of(id), cpu = random_below(NUM_CPUS);

	if (caller != NUM_CPUS && id != OWNER_ROOT && one_in(4))
		fake_run(caller, one_in(2) ? fake_job_cell_off : fake_job_cpu_off, NULL);
	else if (caller != NUM_CPUS && reference_cpu_owner(cpu) == id)
		power_on(caller, cpu, 0, 0);
}

static void step(void)
{
	u32 id = random_cell(), flags = one_in(3) ? FORCE : 0, choice = random_below(10);

	driver.cpu = running_cpu_of(OWNER_ROOT);
	if (choice < 3) {
		step_power(id);
		for (u32 i = 0; i < 4; i++)
			step_access(id);
	} else if (id == OWNER_ROOT) {
		one_in(12) ? step_create_malformed() : step_create();
	} else if (choice < 5) {
		reference[id].lent |= manage(load, id, flags);
	} else if (choice < 8) {
		step_start(id, flags);
	} else {
		step_destroy(id, flags | (one_in(4) ? KEEP_MEMORY : 0));
	}
	for (u32 i = 0; choice >= 3 && reference[id].exists && i < 4; i++)
		step_write(id);
}

static void check(void)
{
	before = snapshot();
	expect_conformance();
}

TEST_EACH(random_lives, BOARDS)
{
	generate_board();
	enable();
	check();

	struct snapshot baseline = before;

	driver.meanwhile = meanwhile;
	for (u32 i = 0; i < STEPS; i++) {
		step();
		check();
	}
	for (u32 id = 1; id < NUM_CPUS; id++) {
		while (reference[id].exists) {
			step_destroy(id, 0);
			check();
		}
	}
	EXPECT(cells_created);
	expect_restored(&baseline);
}
