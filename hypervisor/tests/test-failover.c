// SPDX-License-Identifier: GPL-2.0-only
/* Partners; and all of recovery at once, against a root that manages the cells meanwhile. */
#include "allocations.h"
#include "failing.h"

#define PAIRED	    (DEVICES + 2 * MIB)
#define PAIRED_SIZE (2 * MIB + PAGE_SIZE)
#define PRIVATE	    (PAIRED + PAIRED_SIZE)
#define IRQ	    64
#define TAKEOVER    80 /* plus the CPU */

static struct spec spec;

/* The partner of CPU 1's cell is CPU 2's, and the reverse. */
static void describe(u32 cpu, u8 actions)
{
	struct jailhouse_partner_record partner = JAILHOUSE_PARTNER("", TAKEOVER + cpu);

	describe_failing(&spec, cpu);
	add_region(&spec, PAIRED, (cpu + 1) * GIB, PAIRED_SIZE, DEVICE);
	add_identity(&spec, PRIVATE + (cpu - 1) * PAGE_SIZE, PAGE_SIZE, DEVICE);
	add_irqs(&spec, IRQ, IRQ + 1);
	add_irqs(&spec, partner.irq, partner.irq);
	partner.name[0] = 'a' + 3 - cpu;
	add_whole_record(&spec, &partner, sizeof(partner));
	ADD_RECORD(&spec, recovery, JAILHOUSE_RECOVERY(actions, actions, actions, actions, 1));
	if (actions & RESTART)
		add_snapshot(&spec, cpu);
}

static void run_both(u8 actions)
{
	for (u32 cpu = 1; cpu <= 2; cpu++) {
		describe(cpu, actions);
		run_loaded(&spec);
	}
}

static bool reaches_device(u32 id)
{
	struct fake_leaf leaf;

	return fake_translate(hypervisor.cells[id], (id + 1) * GIB + PAIRED_SIZE - 4, &leaf);
}

static void expect_active(u32 id)
{
	EXPECT(reaches_device(id) && !(info_of(id).status & JAILHOUSE_STATUS_STANDS_BY));
	EXPECT(fake_irq_owners[IRQ] == id && fake_irq_owners[IRQ + 1] == id);
	EXPECT(!hypervisor.cells[3 - id] ||
	       (!reaches_device(3 - id) && (info_of(3 - id).status & JAILHOUSE_STATUS_STANDS_BY)));
	audit();
}

TEST_EACH(the_standby_gets_the_device_and_is_told, 3)
{
	static const u32 ends[] = { EV(FAILED), EV(RESET), EV(POWER_OFF) };

	run_both(FAIL_OVER);
	describe_failing(&spec, 3);
	must_run(&spec);
	expect_active(1);
	EXPECT(status_of(1)->is_active && !status_of(2)->is_active);
	EXPECT_EQ(status_of(2)->takeover_irq, TAKEOVER + 2);

	u64 kicks = fake_cpus[0].kicks + fake_cpus[3].kicks, resets = fake_cpus[2].resets;

	pool_exhaust(0);
	end_run(1, ends[variant]);
	pool_refill();
	expect_active(2);
	EXPECT(status_of(2)->is_active && fake_irqs[TAKEOVER + 2].raised == 1);
	EXPECT(fake_cpus[0].kicks + fake_cpus[3].kicks == kicks && fake_cpus[2].resets == resets);
	EXPECT_EQ(ledger_find(ledger_now(), PRIVATE)->owner, 1);
	EXPECT_EVENTS(2, EV(STARTED), EV(TOOK_OVER));
}

TEST(a_standby_that_touches_the_device_early_faults)
{
	run_both(FAIL_OVER);
	EXPECT_EQ(fake_load(2, 3 * GIB, 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
	fake_settle();
	expect_active(1);
	end_run(1, EV(RESET));
	expect_active(1);
	EXPECT_EVENTS(1, EV(STARTED), EV(RESET), EV(NO_STANDBY));
}

TEST(one_that_restarts_stands_by_for_the_other)
{
	run_both(FAIL_OVER | RESTART);
	pool_exhaust(0);
	for (u32 id = 1, round = 0; round < 4; id = 3 - id, round++) {
		end_run(id, EV(FAILED));
		expect_active(3 - id);
		EXPECT(info_of(id).state == JAILHOUSE_CELL_RUNNING && !status_of(id)->is_active);
		pass_time(10001 * MS);
	}
}

TEST(one_that_has_restarted_too_often_fails_over)
{
	run_both(RESTART);
	end_run(1, EV(FAILED));
	expect_active(1);
	end_run(1, EV(FAILED));
	expect_active(2);
}

TEST(a_standby_can_wait_to_be_started)
{
	describe(1, FAIL_OVER);
	must_create(&spec);
	EXPECT_REFUSED(start(1, JAILHOUSE_REQ_STANDBY), EINVAL, NOT_STANDING_BY, .other_cell = 1);
	EXPECT_OK(start(1, 0));
	describe(2, FAIL_OVER);
	load_pattern(must_create(&spec), IMAGE_AT, IMAGE_SIZE);
	EXPECT_OK(start(2, JAILHOUSE_REQ_STANDBY));
	EXPECT(!fake_cpus[2].resets && (info_of(2).status & JAILHOUSE_STATUS_READY));
	EXPECT_EQ(fake_load(0, ram_of(2), 4).outcome, JAILHOUSE_FAULT_UNMAPPED);

	end_run(1, EV(FAILED));
	expect_active(2);
	EXPECT(fake_cpus[2].resets == 1 && has_pattern(2, IMAGE_AT, IMAGE_SIZE));
	EXPECT(status_of(2)->is_active && !info_of(2).status);
}

TEST_EACH(the_device_returns_to_root_with_the_last_of_the_two, 2)
{
	enable();

	struct snapshot before = snapshot();

	run_both(FAIL_OVER);
	EXPECT_OK(destroy(1 + variant, 0));
	expect_active(2 - variant);
	describe(1 + variant, FAIL_OVER);
	must_run(&spec);
	expect_active(2 - variant);
	EXPECT_OK(destroy(1, 0));
	EXPECT_OK(destroy(2, 0));
	expect_restored(&before);
}

TEST(only_whole_devices_pair_and_only_between_cells_that_name_each_other)
{
	describe(1, FAIL_OVER);
	must_run(&spec);

	struct snapshot before = snapshot();

	for (u32 mistake = 0; mistake < 6; mistake++) {
		u32 code = JAILHOUSE_DIAG_PARTNER_REGION;

		describe(2, FAIL_OVER);
		if (mistake == 0) {
			spec.regions[2].size -= PAGE_SIZE;
		} else if (mistake == 1) {
			add_identity(&spec, PAIRED - PAGE_SIZE, 2 * PAGE_SIZE, DEVICE);
		} else if (mistake == 2) {
			spec.regions[2].flags |= SHARED;
		} else if (mistake == 3) {
			spec.desc.name[0] = 'x';
			code = JAILHOUSE_DIAG_MEM_TAKEN;
		} else if (mistake == 4) {
			spec.regions[0].phys_start = ram_of(1);
			code = JAILHOUSE_DIAG_MEM_TAKEN;
		} else {
			add_irqs(&spec, TAKEOVER + 1, TAKEOVER + 1);
			code = JAILHOUSE_DIAG_IRQ_TAKEN;
		}
		EXPECT(create(&spec, 0) == -ERR_EBUSY && why.code == code);
	}
	expect_unchanged(&before);
}

TEST(a_root_that_never_pauses_does_not_hold_a_failover_up)
{
	run_both(FAIL_OVER);
	driver.hasty = true;
	fake_preemption = 3;
	lock_take(&hypervisor.lock);
	post_end(1, EV(FAILED));
	while (hypervisor.cells[1]->recovery.stage != RECOVERY_FAIL_OVER)
		fake_step();
	fake_cpus[1].stuck = true;
	lock_give(&hypervisor.lock);

	struct fake_call call = { JAILHOUSE_HC_CELL_GET_STATE, 1, 0, 0 };

	fake_post(0, fake_job_call, &call);
	for (u32 n = 0; n < 1000; n++)
		fake_step();
	EXPECT_EQ(call.result, HYPERCALL_REPEAT);
	fake_cpus[1].stuck = false;
	fake_settle();
	EXPECT_EQ(call.result, JAILHOUSE_CELL_FAILED);
	expect_active(2);
}

static void create_racer(u32 cpu, u32 flags)
{
	describe(cpu, FAIL_OVER | RESTART);
	bitmap_set(spec.cpus, cpu + 2);
	spec.desc.flags |= flags;
	ADD_RECORD(&spec, watchdog, JAILHOUSE_WATCHDOG(0, 20000, 0));
	EXPECT_EQ(must_create(&spec), cpu);
	load_pattern(cpu, IMAGE_AT, 2 * PAGE_SIZE);
}

static bool job_wake_sibling(struct cpu *self, void *argument)
{
	(void)argument;
	cpu_power_on(self->next, GPA(0), 0);
	return true;
}

static void make_trouble(void)
{
	static const u32 ends[] = { EV(FAILED), EV(RESET), EV(POWER_OFF) };
	u32 cpu = 1 + random_below(4);

	if (hypervisor.cpus[cpu]->power != CPU_ON || cell_is_root(hypervisor.cpus[cpu]->cell) ||
	    fake_cpus[cpu].job)
		return;
	if (one_in(3))
		fake_post(cpu, job_wake_sibling, NULL);
	else
		post_end(cpu, PICK(ends));
}

static void manage_at_random(u32 flags)
{
	u32 id = 1 + random_below(2);

	if (one_in(6)) {
		EXPECT_OK(destroy(id, 0));
		create_racer(id, flags);
	}
	if (one_in(3))
		EXPECT_OK(load(id, one_in(2) ? JAILHOUSE_REQ_STOP_ONLY : 0));
	if (one_in(2) || start(id, JAILHOUSE_REQ_STANDBY))
		EXPECT_OK(start(id, 0));
}

TEST_EACH(any_interleaving_leaves_one_active_and_the_images_whole, 12)
{
	const u32 flags = variant % 2 ? JAILHOUSE_CELL_DIRECT_IRQ : 0;

	create_racer(1, flags);
	create_racer(2, flags);
	fake_preemption = 2 + variant * 4;
	for (u32 round = 0; round < 40; round++) {
		driver.hasty = true;
		driver.meanwhile = make_trouble;
		if (one_in(4))
			fake_clock += 20001 * MS;
		for (u32 n = random_below(4); n; n--) {
			make_trouble();
			for (u32 steps = random_below(60); steps; steps--)
				fake_step();
		}
		manage_at_random(flags);
		driver.hasty = false;
		fake_settle();

		expect_active(hypervisor.cells[1]->stands_by ? 2 : 1);
		for (u32 id = 1; id <= 2; id++) {
			const struct cell *cell = hypervisor.cells[id];

			EXPECT(!cell->recovery.stage && !cell->arch.recalls);
			if (cell->state == JAILHOUSE_CELL_RUNNING) {
				EXPECT_EQ(status_of(id)->is_active, !cell->stands_by);
				EXPECT(has_pattern(id, IMAGE_AT, 2 * PAGE_SIZE));
			}
		}
		EXPECT_EQ(hypervisor.num_failovers, 0);
	}
}
