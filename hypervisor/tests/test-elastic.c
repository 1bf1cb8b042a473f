// SPDX-License-Identifier: GPL-2.0-only
/* Pooled memory and spare CPUs. */
#include "allocations.h"
#include "audit.h"
#include "core/spares.h"
#include "inmate.h"

#define POOL	  (FREE_RAM + 4 * MIB)
#define SEEN	  0x40000000ULL
#define PAGES(n)  ((n) * PAGE_SIZE)
#define POOL_SIZE PAGES(150)
#define MOST	  100
#define LEAST	  20
#define POOLED	  (IMAGE | MEM(POOLED))
#define SPARES	  (BIT(4) | BIT(5))

static struct spec spec;

/* The cell of CPU n gets the ID n, if they are made in order. */
static void describe(u32 cpu)
{
	if (!fake_is_booted())
		enable();
	spec_init(&spec, (const char[]){ 'a' + cpu, 0 }, cpu);
}

static void describe_pooled(u32 cpu)
{
	describe(cpu);
	add_region(&spec, POOL, SEEN, PAGES(MOST), POOLED);
	add_pool(&spec, POOL_SIZE, PAGES(LEAST));
}

static long set(u32 op, u32 id, u64 size)
{
	return request(&(struct jailhouse_request){ .op = op, .cell = id, .size = size });
}

static struct jailhouse_elastic_info elastic(u32 id)
{
	struct jailhouse_elastic_info info;

	query(JAILHOUSE_REQ_ELASTIC, id, &info, sizeof(info));
	return info;
}

static bool move_page(u32 op, u32 id, u64 address)
{
	struct jailhouse_request move = { .op = op, .cell = id, .buffer = BUFFER_AT, .size = 8 };

	fake_write(BUFFER_AT, &address, sizeof(address));
	EXPECT_OK(request(&move));
	fake_tlb_check();
	return move.size;
}

static void shrink(u32 id, u64 pages)
{
	EXPECT_OK(set(JAILHOUSE_REQ_SET_MEMORY, id, PAGES(pages)));
	for (u64 page = pages; page < MOST; page++)
		move_page(JAILHOUSE_REQ_TAKE_PAGES, id, SEEN + PAGES(page));
}

static bool has_page(u32 id, u64 page)
{
	struct fake_leaf leaf;

	return fake_translate(hypervisor.cells[id], SEEN + PAGES(page), &leaf);
}

static void fill_pages(u32 id, u64 value)
{
	for (u64 page = 0; page < MOST; page++)
		if (has_page(id, page))
			fake_store(id, SEEN + PAGES(page) + 8, 8, value);
}

TEST(a_page_that_is_given_up_is_unmapped_zeroed_and_serves_another)
{
	describe_pooled(1);

	struct snapshot before = snapshot();

	must_run(&spec);
	fill_pages(1, 0x5ec7e7);
	describe_pooled(2);
	EXPECT_REFUSED(create(&spec, 0), ENOMEM, POOL_EXHAUSTED,
		       .values = { PAGES(100), PAGES(50) });
	shrink(1, 50);
	must_run(&spec);
	audit();
	for (u64 page = 0; page < MOST; page++) {
		u64 found = fake_load(2, SEEN + PAGES(page) + 8, 8).mmio.value;

		EXPECT(found != 0x5ec7e7 && has_page(1, page) == (page < 50));
	}
	EXPECT(elastic(1).memory == PAGES(50) && elastic(2).room == PAGES(100));
	EXPECT_EQ(fake_load(1, SEEN + PAGES(49) + 8, 8).mmio.value, 0x5ec7e7);
	EXPECT_EQ(fake_load(1, SEEN + PAGES(50), 8).outcome, JAILHOUSE_FAULT_UNMAPPED);
	EXPECT(!destroy(1, 0) && !destroy(2, 0));
	expect_restored(&before);
}

TEST(a_cell_leaves_nothing_in_the_pool_even_if_its_memory_is_kept)
{
	describe_pooled(1);
	must_run(&spec);
	fill_pages(1, 0x5ec7e7);
	EXPECT_OK(destroy(1, KEEP_MEMORY));
	for (u64 page = 0; page < MOST; page++)
		EXPECT_EQ(*(u64 *)(fake_page(POOL + PAGES(page))->behind + 8), 0);
}

TEST(a_target_is_a_promise_that_others_cannot_break)
{
	describe_pooled(1);
	must_run(&spec);
	shrink(1, 30);
	describe_pooled(2);
	must_run(&spec);
	EXPECT_REFUSED(set(JAILHOUSE_REQ_SET_MEMORY, 1, PAGES(51)), ENOMEM, POOL_EXHAUSTED,
		       .values = { PAGES(51), PAGES(50) });
	shrink(2, 60);
	EXPECT_OK(set(JAILHOUSE_REQ_SET_MEMORY, 1, PAGES(89)));
	EXPECT(move_page(JAILHOUSE_REQ_GIVE_PAGES, 2, SEEN + PAGES(60)));
	EXPECT(!move_page(JAILHOUSE_REQ_GIVE_PAGES, 2, SEEN + PAGES(61)) && !has_page(2, 61));
	for (u64 page = 30; page < 89; page++)
		EXPECT(move_page(JAILHOUSE_REQ_GIVE_PAGES, 1, SEEN + PAGES(page)) &&
		       has_page(1, page));
	audit();

	static const u64 wrong[] = { PAGES(LEAST - 1), PAGES(MOST + 1), PAGES(LEAST) + 1 };

	for (u32 n = 0; n < ARRAY_SIZE(wrong); n++)
		EXPECT_REFUSED(set(JAILHOUSE_REQ_SET_MEMORY, 1, wrong[n]), ERANGE, POOL_TARGET,
			       .other_cell = 1, .values = { wrong[n], PAGES(LEAST), PAGES(MOST) });
	EXPECT_REFUSED(set(JAILHOUSE_REQ_SET_MEMORY, 0, 0), EINVAL, NOT_POOLED);
}

TEST(a_cell_starts_again_with_all_its_memory_or_not_at_all)
{
	u64 size = 8;

	describe_pooled(1);
	must_run(&spec);
	shrink(1, 30);
	describe_pooled(2);
	must_run(&spec);

	struct snapshot before = snapshot();

	EXPECT_REFUSED(start(1, 0), ENOMEM, POOL_EXHAUSTED, .values = { PAGES(100), PAGES(50) });
	expect_unchanged(&before);
	EXPECT_OK(load(1, JAILHOUSE_REQ_STOP_ONLY));
	EXPECT(elastic(1).memory == PAGES(30));
	EXPECT(write_image(1, SEEN + PAGES(99), &(u64){ 8 }) < 0);
	shrink(2, 50);
	EXPECT_OK(request(&(struct jailhouse_request){
		.op = JAILHOUSE_REQ_LOCATE, .cell = 1, .address = SEEN + PAGES(99), .size = 8 }));
	EXPECT_OK(load(1, 0));
	move_page(JAILHOUSE_REQ_TAKE_PAGES, 1, SEEN + PAGES(99));
	fake_write(BUFFER_AT, "an image", size);
	EXPECT_OK(write_image(1, SEEN + PAGES(99), &size));
	EXPECT_OK(start(1, 0));
	EXPECT(!memcmp(&(u64){ fake_load(1, SEEN + PAGES(99), 8).mmio.value }, "an image", size));
	EXPECT(elastic(1).memory == PAGES(MOST) && elastic(1).target == PAGES(MOST));
	audit();
}

TEST_EACH(root_has_a_pool_only_if_it_serves_its_cells, 2)
{
	struct fake_leaf leaf;

	describe_pooled(1);
	spec.regions[0].flags |= variant ? MEM(VIRTIO) : 0;
	add_virtio(&spec, 0x1c100000, 1, 0, 90);
	EXPECT_OK(load(must_create(&spec), 0));
	EXPECT_EQ(fake_translate(root_cell(), POOL, &leaf), variant);
	describe_pooled(2);
	spec.regions[0].flags |= variant ? 0 : MEM(VIRTIO);
	add_virtio(&spec, 0x1c100000, 1, 0, 90);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, POOL_MISMATCH, .other_cell = 1,
		       .values = { POOL, POOL + POOL_SIZE - 1, POOL, POOL + POOL_SIZE - 1 });
}

TEST(nothing_else_lies_in_a_pool)
{
	const u64 last = POOL + POOL_SIZE - 1, end = last + 1 - PAGE_SIZE;

	describe_pooled(1);
	add_identity(&spec, end, PAGE_SIZE, RW | SHARED);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, POOL_OVERLAP, .values = { POOL, last, 1 });
	describe_pooled(1);
	must_run(&spec);
	shrink(1, LEAST);
	describe(2);
	add_identity(&spec, end, PAGE_SIZE, RW | SHARED);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, MEM_POOLED, .other_cell = 1,
		       .values = { end, last, POOL, last });
	describe_pooled(2);
	spec.regions[0].phys_start += PAGE_SIZE;
	EXPECT_REFUSED(create(&spec, 0), EBUSY, POOL_MISMATCH, .other_cell = 1,
		       .values = { POOL + PAGE_SIZE, last + PAGE_SIZE, POOL, last });
}

TEST(mistakes_in_a_pool)
{
	describe_pooled(1);
	spec.records_size = 0;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, POOLED_FORM);
	add_pool(&spec, PAGES(MOST - 1), PAGE_SIZE);
	EXPECT_REFUSED(
		create(&spec, 0), EINVAL, POOL_SIZES,
		.values = { PAGE_SIZE, PAGES(MOST), PAGES(MOST - 1), JAILHOUSE_MAX_POOL_SIZE });
	describe_pooled(1);
	add_region(&spec, POOL + MIB, 0, PAGE_SIZE, POOLED);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, POOLED_FORM);
	describe_pooled(1);
	spec.regions[0].flags = IMAGE;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, POOLED_FORM);
}

TEST_EACH(random_moves_keep_pages_apart, 4)
{
	u64 contents[3][MOST] = { 0 };

	for (u32 id = 1; id < 3; id++) {
		describe_pooled(id);
		must_run(&spec);
		fill_pages(id, 0);
		shrink(id, LEAST);
	}
	for (u32 step = 0; step < 600; step++) {
		u32 id = 1 + random_below(2);
		u64 page = random_below(MOST), address = SEEN + PAGES(page);

		if (one_in(20)) {
			set(JAILHOUSE_REQ_SET_MEMORY, id, PAGES(page));
			move_page(JAILHOUSE_REQ_TAKE_PAGES + one_in(2), id,
				  SEEN + PAGES(MOST) * (one_in(2) ? 1 : -1));
			audit();
		} else if (one_in(4)) {
			move_page(JAILHOUSE_REQ_TAKE_PAGES, id, address + random_below(PAGE_SIZE));
			EXPECT(!has_page(id, page));
			contents[id][page] = 0;
		} else if (move_page(JAILHOUSE_REQ_GIVE_PAGES, id, address)) {
			u64 found = fake_load(id, address + 8, 8).mmio.value;

			/* A page that no cell has had yet is as root left it. */
			EXPECT(found == contents[id][page] ||
			       (!contents[id][page] &&
				found == FAKE_FRESH_BYTE * 0x0101010101010101ULL));
			fake_store(id, address + 8, 8, contents[id][page] = random_bits());
		} else {
			EXPECT(elastic(id).memory >= elastic(id).target);
		}
	}
}

static void describe_with_spares(u32 cpu, u32 limit)
{
	describe(cpu);
	spec.cpus[0] |= SPARES;
	add_spares(&spec, SPARES, limit);
}

/* As PSCI's CPU_ON. */
static bool job_claim(struct cpu *self, void *wanted)
{
	struct cpu *cpu = wanted;

	if (!spares_claim(self, cpu))
		return false;
	if (cpu->cell == self->cell)
		cpu_power_on(cpu, GPA(0x1000), 0);
	return true;
}

/* These end by being stopped. */
static bool job_off(struct cpu *self, void *whole_cell)
{
	whole_cell ? recovery_begin(self, JAILHOUSE_EV_POWER_OFF) : spares_power_off(self);
	return false;
}

static bool claim(u32 id, u32 cpu)
{
	fake_run(id, job_claim, hypervisor.cpus[cpu]);
	fake_settle();
	return hypervisor.cpus[cpu]->cell == hypervisor.cells[id];
}

TEST(a_spare_cpu_moves_between_two_cells_and_nobody_else_notices)
{
	describe_with_spares(1, 2);

	struct snapshot before = snapshot();

	must_run(&spec);
	describe_with_spares(2, 2);
	must_run(&spec);
	describe(3);
	must_run(&spec);
	EXPECT(info_of(1).cpus[0] == BIT(1) && elastic(1).free_cpus[0] == SPARES);

	u64 others_kicks = fake_cpus[0].kicks + fake_cpus[3].kicks, kicks = fake_cpus[1].kicks;

	EXPECT(claim(1, 4) && !claim(2, 4) && !claim(2, 3) && !claim(2, 0));
	EXPECT(fake_cpus[4].resets == 1 && info_of(1).cpus[0] == (BIT(1) | BIT(4)));
	audit();
	fake_run(4, job_off, NULL);
	EXPECT(fake_cpus[1].kicks > kicks);
	kicks = fake_cpus[1].kicks;
	EXPECT(claim(2, 4) && fake_cpus[4].resets == 2 && fake_cpus[1].kicks == kicks);
	EXPECT_EQ(fake_cpus[0].kicks + fake_cpus[3].kicks, others_kicks);

	EXPECT_OK(destroy(1, 0));
	EXPECT(hypervisor.cpus[4]->power == CPU_ON && !(info_of(0).cpus[0] & SPARES));
	audit();
	EXPECT(!destroy(2, 0) && !destroy(3, 0));
	expect_restored(&before);
}

TEST(a_cell_has_no_more_spares_than_its_limit_and_only_those_that_it_lists)
{
	describe_with_spares(1, 1);
	must_run(&spec);
	describe(2);
	spec.cpus[0] |= BIT(4);
	add_spares(&spec, BIT(4), 5);
	must_run(&spec);
	EXPECT(!claim(2, 5) && claim(1, 5) && !claim(1, 4));
	EXPECT_OK(set(JAILHOUSE_REQ_SET_SPARES, 1, 2));
	EXPECT(claim(1, 4) && elastic(1).spare_limit == 2);
	EXPECT_REFUSED(set(JAILHOUSE_REQ_SET_SPARES, 0, 2), EINVAL, NO_SPARES);
}

TEST_EACH(a_cell_that_stops_returns_its_spares, 3)
{
	describe_with_spares(1, 2);
	must_run(&spec);
	EXPECT(claim(1, 4) && claim(1, 5));
	if (variant)
		fake_run(variant == 1 ? 1 : 5, job_off, &spec);
	else
		EXPECT_OK(start(1, 0));
	audit();
	EXPECT(elastic(1).free_cpus[0] == SPARES && info_of(1).cpus[0] == BIT(1));
}

TEST(mistakes_with_spares)
{
	describe(1);
	add_spares(&spec, BIT(4), 1);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SPARE_UNLISTED, .values = { 4 });
	describe_with_spares(4, 1);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SPARE_ALL);
	describe_with_spares(1, 1);
	spec.desc.flags |= JAILHOUSE_CELL_DIRECT_IRQ;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SPARE_REAL_TIME);
	describe_with_spares(1, 1);
	must_run(&spec);
	describe(4);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, CPU_SPARE, .other_cell = 1, .values = { 4 });
	describe(2);
	spec.cpus[0] |= BIT(1);
	add_spares(&spec, BIT(1), 1);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, CPU_TAKEN, .other_cell = 1, .values = { 1 });
}

TEST_EACH(a_cell_lets_root_go_first_only_if_a_cell_has_kept_it_waiting, 2)
{
	describe_with_spares(1, 2);
	must_run(&spec);

	struct fake_call call = { JAILHOUSE_HC_CELL_GET_STATE, 1, 0, 0 };

	lock_take(&hypervisor.lock);
	hypervisor.is_locked_by_cell = variant;
	fake_post(0, fake_job_call, &call);
	while (call.result != HYPERCALL_REPEAT)
		fake_step();
	fake_cpus[0].stuck = true;
	lock_give(&hypervisor.lock);

	u64 began = fake_clock;

	fake_run(1, job_claim, hypervisor.cpus[4]);
	EXPECT((fake_clock - began >= 9000) == variant);
}

TEST_EACH(claims_race_with_each_other_and_with_management, 12)
{
	describe_with_spares(1, 2);

	struct snapshot before = snapshot();

	must_run(&spec);
	describe_with_spares(2, 2);
	must_run(&spec);
	fake_preemption = 1 + random_below(30);
	fake_relax_ticks = 200;
	driver.hasty = true;
	for (u32 step = 0; step < 3000; step++) {
		u32 cpu = PICK(((const u32[]){ 1, 2, 4, 5 }));
		struct cpu *self = hypervisor.cpus[cpu];

		if (!fake_cpus[cpu].job && self->power == CPU_ON && !self->holders) {
			if (cpu > 2 && one_in(2))
				fake_post(cpu, job_off, NULL);
			else
				fake_post(cpu, job_claim, hypervisor.cpus[4 + one_in(2)]);
		}
		if (one_in(400))
			EXPECT_OK(start(1 + one_in(2), 0));
		fake_step();
	}
	EXPECT(fake_cpus[4].resets + fake_cpus[5].resets);
	EXPECT(!destroy(1, 0) && !destroy(2, 0));
	expect_restored(&before);
}

TEST(creating_an_elastic_cell_fails_cleanly_at_each_allocation)
{
	describe_with_spares(1, 2);
	add_region(&spec, POOL, SEEN, PAGES(MOST), POOLED | MEM(VIRTIO));
	add_pool(&spec, POOL_SIZE, PAGES(LEAST));
	add_virtio(&spec, 0x1c100000, 1, 0, 90);

	struct snapshot before = snapshot();

	for (u32 nth = 1;; nth++) {
		failing_allocation = allocations + nth;
		if (!create(&spec, 0))
			break;
		EXPECT_EQ(why.code, JAILHOUSE_DIAG_NO_MEMORY);
		expect_unchanged(&before);
	}
	audit();
	pool_exhaust(0);
	EXPECT_OK(destroy(1, 0));
	expect_restored(&before);
}
