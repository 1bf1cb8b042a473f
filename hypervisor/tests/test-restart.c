// SPDX-License-Identifier: GPL-2.0-only
/* Policies, and the snapshot that a restart comes from. */
#include "allocations.h"
#include "core/spares.h"
#include "failing.h"

#define DONATED (LINUX_RAM + 64 * MIB + PAGE_SIZE)

static struct spec spec;

static void describe(u32 cpu, u32 limit, u32 backoff_ms)
{
	describe_failing(&spec, cpu);
	ADD_RECORD(&spec, recovery,
		   JAILHOUSE_RECOVERY(RESTART, RESTART, RESTART, RESTART, limit, backoff_ms));
}

static u32 run(u32 limit, u32 backoff_ms)
{
	describe(1, limit, backoff_ms);
	add_snapshot(&spec, 1);
	return run_loaded(&spec);
}

static bool is_intact(u32 id)
{
	return has_pattern(id, IMAGE_AT, IMAGE_SIZE);
}

static long donate(u32 id, u64 address, u64 size)
{
	return request(&(struct jailhouse_request){
		.op = JAILHOUSE_REQ_DONATE, .cell = id, .address = address, .size = size });
}

TEST_EACH(each_end_restarts_without_root_or_a_neighbour, 4)
{
	const u32 how = EV(FAILED) + variant;

	describe(1, 0, 0);
	bitmap_set(spec.cpus, 2);
	add_snapshot(&spec, 1);
	ADD_RECORD(&spec, watchdog, JAILHOUSE_WATCHDOG(0, 1000, 0));

	u32 id = run_loaded(&spec);

	describe_failing(&spec, 3);
	must_run(&spec);
	power_on(1, 2, 0, 0);
	damage(id, IMAGE_AT, IMAGE_SIZE);
	EXPECT_EVENTS(id, EV(STARTED));

	u64 resets = fake_cpus[1].resets, kicks = fake_cpus[0].kicks + fake_cpus[3].kicks;

	/* A root that keeps the lock for ever. */
	lock_take(&hypervisor.lock);
	end_run(2, how);
	lock_give(&hypervisor.lock);

	EXPECT(is_intact(id) && fake_cpus[1].resets == resets + 1);
	EXPECT(hypervisor.cpus[1]->power == CPU_ON && hypervisor.cpus[2]->power == CPU_OFF);
	EXPECT_EQ(fake_cpus[0].kicks + fake_cpus[3].kicks, kicks);
	EXPECT(status_of(id)->restarts == 1 && status_of(id)->cause == how);
	EXPECT(info_of(id).state == JAILHOUSE_CELL_RUNNING && info_of(id).num_restarts == 1);
	if (how <= EV(WATCHDOG))
		EXPECT_EVENTS(id, EV(FAULT), how, EV(RESTARTED));
	else
		EXPECT_EVENTS(id, how, EV(RESTARTED));
	audit();
}

TEST_EACH(an_end_that_the_policy_leaves_out_stops_the_cell, 3)
{
	static const u32 ends[] = { EV(FAILED), EV(WATCHDOG), EV(POWER_OFF) };

	describe_failing(&spec, 1);
	add_snapshot(&spec, 1);
	ADD_RECORD(&spec, recovery, JAILHOUSE_RECOVERY(.on_reset = RESTART));
	ADD_RECORD(&spec, watchdog, JAILHOUSE_WATCHDOG(0, 1000, 0));

	u32 id = run_loaded(&spec);

	end_run(1, ends[variant]);
	EXPECT_EQ(info_of(id).state,
		  variant < 2 ? JAILHOUSE_CELL_FAILED : JAILHOUSE_CELL_SHUT_DOWN);
	EXPECT_EQ(info_of(id).num_restarts, 0);
	audit();
}

TEST_EACH(only_a_policy_lets_one_cpu_end_the_run, 2)
{
	describe_failing(&spec, 1);
	bitmap_set(spec.cpus, 2);
	ADD_RECORD(&spec, recovery,
		   JAILHOUSE_RECOVERY(.on_fault = variant ? JAILHOUSE_DO_STOP : 0));

	u32 id = must_run(&spec);

	power_on(1, 2, 0, 0);
	end_run(2, EV(FAILED));
	EXPECT_EQ(hypervisor.cpus[1]->power, variant ? CPU_OFF : CPU_ON);
	EXPECT_EQ(info_of(id).state, variant ? JAILHOUSE_CELL_FAILED : JAILHOUSE_CELL_RUNNING);
	EXPECT_EQ(info_of(id).failed_cpus[0], BIT(2));
}

TEST(the_wait_doubles_until_the_limit)
{
	u32 id = run(4, 100);

	end_run(1, EV(RESET));
	for (u64 count = 1, wait = 100 * MS; count < 4; count++, wait *= 2) {
		end_run(1, EV(RESET));
		pass_time(wait - MS);
		EXPECT(info_of(id).num_restarts == count &&
		       info_of(id).status == JAILHOUSE_STATUS_RESTARTING &&
		       info_of(id).state == JAILHOUSE_CELL_RUNNING);
		pass_time(2 * MS);
		EXPECT(info_of(id).num_restarts == count + 1 && !info_of(id).status);
	}
	EXPECT_EVENTS(id, EV(STARTED), EV(RESET), EV(RESTARTED), EV(RESET), EV(RESTARTED),
		      EV(RESET), EV(RESTARTED), EV(RESET), EV(RESTARTED));
	end_run(1, EV(RESET));
	pass_time(100000 * MS);
	EXPECT_EVENTS(id, EV(RESET), EV(GAVE_UP));
	EXPECT_EQ(info_of(id).state, JAILHOUSE_CELL_FAILED);

	EXPECT_OK(start(id, 0));
	end_run(1, EV(RESET));
	EXPECT(info_of(id).num_restarts == 5 && status_of(id)->restarts == 1);
}

TEST(a_long_run_ends_the_row)
{
	u32 id = run(1, 100);

	for (u32 count = 1; count < 4; count++) {
		end_run(1, EV(FAILED));
		EXPECT_EQ(info_of(id).num_restarts, count);
		pass_time(10001 * MS);
	}
}

TEST_EACH(root_can_end_a_wait, 3)
{
	static long (*const operations[])(u32 id, u32 flags) = { load, start, destroy };
	u32 id = run(0, 100);

	end_run(1, EV(RESET));
	end_run(1, EV(RESET));
	EXPECT_OK(operations[variant](id, 0));

	u64 resets = fake_cpus[1].resets;

	pass_time(1000 * MS);
	EXPECT_EQ(fake_cpus[1].resets, resets);
	audit();
}

TEST(nobody_reaches_the_snapshot)
{
	const u64 at = SNAPSHOT_AT + MIB;
	u32 id = run(0, 0);

	for (u32 is_lent = 0; is_lent < 2; is_lent++) {
		EXPECT_EQ(fake_store(0, at, 4, 0).outcome, JAILHOUSE_FAULT_UNMAPPED);
		EXPECT_OK(load(id, 0));
	}
	describe_failing(&spec, 2);
	add_identity(&spec, at, PAGE_SIZE, RAM | SHARED);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, MEM_TAKEN, .item = 2, .other_cell = id,
		       .values = { at, at + PAGE_SIZE - 1, at, at + CELL_SIZE - 1 });

	describe(2, 0, 0);
	ADD_RECORD(&spec, snapshot, JAILHOUSE_SNAPSHOT(ram_of(2) - PAGE_SIZE, 2 * PAGE_SIZE));
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SNAPSHOT_ON_REGION,
		       .values = { ram_of(2) - PAGE_SIZE, ram_of(2) + PAGE_SIZE - 1 });
}

TEST(a_snapshot_takes_nothing_that_is_in_use)
{
	const u64 places[] = { LINUX_RAM, HYPERVISOR, FAKE_IRQCHIP, ram_of(1), SNAPSHOT_AT + MIB };

	run(0, 0);

	struct snapshot before = snapshot();

	for (u32 i = 0; i < ARRAY_SIZE(places); i++) {
		describe(2, 0, 0);
		ADD_RECORD(&spec, snapshot, JAILHOUSE_SNAPSHOT(places[i], PAGE_SIZE));
		EXPECT(create(&spec, 0) == -ERR_EBUSY && why.code == JAILHOUSE_DIAG_SNAPSHOT_TAKEN);
	}
	describe(2, 0, 0);
	ADD_RECORD(&spec, snapshot, JAILHOUSE_SNAPSHOT(HOLE, PAGE_SIZE));
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SNAPSHOT_ABSENT,
		       .values = { HOLE, HOLE + PAGE_SIZE - 1 });
	expect_unchanged(&before);
}

TEST(a_snapshot_that_is_too_small_is_refused_at_the_start)
{
	describe(1, 0, 0);
	ADD_RECORD(&spec, snapshot, JAILHOUSE_SNAPSHOT(SNAPSHOT_AT, PAGE_SIZE));

	u32 id = must_create(&spec);

	load_pattern(id, PAGE_SIZE - 64, 128);

	struct snapshot before = snapshot();

	EXPECT_REFUSED(start(id, 0), ENOMEM, SNAPSHOT_TOO_SMALL, .other_cell = id,
		       .values = { 2 * PAGE_SIZE, PAGE_SIZE });
	expect_unchanged(&before);
}

TEST(donated_pages_leave_linux_and_come_back_zeroed)
{
	const u64 needed = 76 * PAGE_SIZE, pieces[] = { DONATED + 8 * MIB, DONATED };

	describe(1, 0, 0);

	struct snapshot before = snapshot();
	u32 id = must_create(&spec);

	load_pattern(id, IMAGE_AT, IMAGE_SIZE);
	for (u32 i = 0; i < 2; i++) {
		EXPECT_REFUSED(start(id, 0), ENOMEM, SNAPSHOT_MEMORY, .other_cell = id,
			       .values = { needed, i * needed / 2 });
		EXPECT_OK(donate(id, pieces[i], needed / 2));
		EXPECT_EQ(fake_load(0, pieces[i], 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
	}
	EXPECT_OK(start(id, 0));
	damage(id, IMAGE_AT, IMAGE_SIZE);
	end_run(1, EV(FAILED));
	EXPECT(is_intact(id));
	audit();

	EXPECT_OK(destroy(id, KEEP_MEMORY));
	EXPECT_EQ(fake_load(0, DONATED + 64, 8).mmio.value, 0);
	expect_restored(&before);
}

TEST(only_linuxs_own_ram_can_be_donated)
{
	const struct range bad[] = { { DONATED + 1, PAGE_SIZE },  { DONATED, 0 },
				     { DONATED, -PAGE_SIZE },	  { HYPERVISOR, PAGE_SIZE },
				     { DEVICES, PAGE_SIZE },	  { ram_of(1), PAGE_SIZE },
				     { DONATED + MIB, PAGE_SIZE } };
	u32 id = run(0, 0);

	EXPECT_REFUSED(donate(id, DONATED, PAGE_SIZE), EINVAL, NOT_LOADABLE, .other_cell = id);
	EXPECT_OK(load(id, 0));
	EXPECT_OK(donate(id, DONATED + MIB, PAGE_SIZE));

	struct snapshot before = snapshot();

	for (u32 i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_REFUSED(donate(id, bad[i].start, bad[i].size), EINVAL, DONATION,
			       .values = { bad[i].start, bad[i].size });
	pool_exhaust(0);
	EXPECT_EQ(donate(id, DONATED + 8 * MIB, PAGE_SIZE), -ERR_ENOMEM);
	pool_refill();
	expect_unchanged(&before);

	for (u32 n = 2; n < JAILHOUSE_MAX_DONATIONS; n++)
		EXPECT_OK(donate(id, DONATED + n * PAGE_SIZE, PAGE_SIZE));
	EXPECT_REFUSED(donate(id, DONATED, PAGE_SIZE), ENOMEM, SNAPSHOT_PIECES, .other_cell = id,
		       .values = { JAILHOUSE_MAX_DONATIONS });
}

TEST(every_start_has_the_images_as_they_were_loaded)
{
	const u64 second = CELL_SIZE - PAGE_SIZE;
	u32 id = run(0, 0);

	damage(id, IMAGE_AT, IMAGE_SIZE);
	EXPECT_OK(load(id, JAILHOUSE_REQ_STOP_ONLY));
	EXPECT(!is_intact(id));
	EXPECT_OK(start(id, 0));
	EXPECT(is_intact(id));

	damage(id, IMAGE_AT, IMAGE_SIZE);
	load_pattern(id, second, PAGE_SIZE);
	EXPECT_OK(start(id, 0));
	damage(id, 0, CELL_SIZE);
	end_run(1, EV(FAILED));
	EXPECT(is_intact(id) && has_pattern(id, second, PAGE_SIZE));
	/* What is no image stays, for the next run to examine. */
	EXPECT_EQ(fake_page(ram_of(1) + second - PAGE_SIZE)->behind[0],
		  (u8) ~((second - PAGE_SIZE) % 251));
}

TEST_EACH(any_number_of_images_in_any_order_comes_back, 4)
{
	struct range images[100];

	describe(1, 0, 0);
	spec.regions[0].size = MIB;
	ADD_RECORD(&spec, snapshot, JAILHOUSE_SNAPSHOT(SNAPSHOT_AT, MIB));

	u32 id = must_create(&spec);

	for (u32 i = 0; i < ARRAY_SIZE(images); i++) {
		images[i].size = 64 + random_below(variant * 40 + 1) * 64;
		images[i].start = variant ? random_below((MIB - images[i].size) / 64) * 64
					  : i * 2 * PAGE_SIZE;
		load_pattern(id, images[i].start, images[i].size);
	}
	EXPECT_OK(start(id, 0));
	damage(id, 0, MIB);
	end_run(1, EV(FAILED));
	for (u32 i = 0; i < ARRAY_SIZE(images); i++)
		EXPECT(has_pattern(id, images[i].start, images[i].size));
}

TEST_EACH(a_restart_waits_for_roots_devices_but_not_for_ever, 2)
{
	describe(1, 0, 0);
	add_snapshot(&spec, 1);
	add_virtio(&spec, 0x1c100000, 1, 0, 90);

	u32 id = run_loaded(&spec);
	struct jailhouse_virtio_fifo *fifo = hypervisor.cells[id]->fifo;

	end_run(1, EV(RESET));
	pass_time(4000 * MS);
	EXPECT_EQ(info_of(id).num_restarts, 0);
	if (variant)
		fifo->stops_done = fifo->stops;
	pass_time(variant ? 2 * MS : 1001 * MS);
	EXPECT_EQ(info_of(id).num_restarts, 1);
}

static bool job_claim(struct cpu *self, void *wanted)
{
	return spares_claim(self, wanted);
}

TEST_EACH(an_elastic_cell_restarts_with_all_its_memory_and_no_spare, 2)
{
	const u64 address = 8 * PAGE_SIZE;

	describe(1, 0, 0);
	spec.regions[0].flags |= MEM(POOLED);
	bitmap_set(spec.cpus, 5);
	add_pool(&spec, CELL_SIZE, PAGE_SIZE);
	add_spares(&spec, BIT(5), 1);
	add_snapshot(&spec, 1);

	u32 id = run_loaded(&spec);

	fake_run(1, job_claim, hypervisor.cpus[5]);
	power_on(1, 5, 0, 0);
	fake_write(BUFFER_AT, &address, sizeof(address));
	EXPECT_OK(request(&(struct jailhouse_request){
		.op = JAILHOUSE_REQ_TAKE_PAGES, .cell = id, .buffer = BUFFER_AT, .size = 8 }));
	if (variant) {
		EXPECT_OK(request(&(struct jailhouse_request){
			.op = JAILHOUSE_REQ_SET_MEMORY, .cell = id, .size = PAGE_SIZE }));
		spec_init(&spec, "rival", 2);
		add_region(&spec, ram_of(1), 0, PAGE_SIZE, IMAGE | MEM(POOLED));
		add_pool(&spec, CELL_SIZE, PAGE_SIZE);
		must_run(&spec);
	}
	end_run(5, EV(FAILED));
	EXPECT(hypervisor.cpus[5]->cell == hypervisor.spares);
	EXPECT(variant ? info_of(id).state == JAILHOUSE_CELL_FAILED : is_intact(id));
	audit();
}

TEST(a_question_from_before_a_restart_is_asked_again)
{
	describe(1, 0, 0);
	spec.desc.flags &= ~JAILHOUSE_CELL_PASSIVE_COMMREG;
	add_snapshot(&spec, 1);

	u32 id = run_loaded(&spec);

	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
	end_run(1, EV(RESET));
	inmate_replies[id] = DENY;
	driver.meanwhile = inmates_poll;
	EXPECT_REFUSED(destroy(id, 0), EPERM, VETO, .other_cell = id, .values = { DENY });
}

TEST(a_flood_of_events_costs_only_its_own_cell_the_oldest)
{
	u32 id = run(0, 0);

	describe_failing(&spec, 2);

	u32 other = must_run(&spec);
	struct jailhouse_request read = {
		.op = JAILHOUSE_REQ_EVENTS, .cell = id, .buffer = BUFFER_AT, .size = PAGE_SIZE
	};

	for (u32 n = 0; n < 40; n++)
		fake_call(1, JAILHOUSE_HC_NOTE_FAULT, n, 0);
	EXPECT_OK(request(&read));
	EXPECT_EQ(read.address, 41 - JAILHOUSE_EVENTS_PER_CELL);
	EXPECT_EQ(read.size, JAILHOUSE_EVENTS_PER_CELL * sizeof(struct jailhouse_event));
	EXPECT_EVENTS(other, EV(STARTED));
	EXPECT_EQ(fake_call(0, JAILHOUSE_HC_HYPERVISOR_GET_INFO, JAILHOUSE_INFO_NUM_EVENTS, 0), 42);
	EXPECT_EQ(fake_call(2, JAILHOUSE_HC_HYPERVISOR_GET_INFO, JAILHOUSE_INFO_NUM_EVENTS, 0),
		  -ERR_EPERM);
}
