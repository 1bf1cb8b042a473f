// SPDX-License-Identifier: GPL-2.0-only
/* CPUs that run at once, and lose their turn at any branch in the core. */
#include <string.h>

#include "audit.h"
#include "inmate.h"

#define REGISTERS (DEVICES + 0x100)

static struct spec spec;
static bool winding_down;

static void begin(u32 variant)
{
	enable();
	fake_preemption = 2 << variant;
	/* Time stands still, so a wait that only its deadline would end fails the test. */
	fake_relax_ticks = 0;
	driver.hasty = true;
}

static void wind_down(void)
{
	winding_down = true;
	audit();
	winding_down = false;
}

static void let_run(u32 turns)
{
	while (turns-- && fake_step())
		;
}

static void live(u32 cpu)
{
	spec_init(&spec, "passing", cpu);
	add_region(&spec, HIGH_RAM + 4 * KIB, 0, 8 * KIB, IMAGE);
	add_identity(&spec, REGISTERS + 0x20, 8, DEVICE | MEM(IO_32));
	add_irqs(&spec, 50, 51);

	u32 id = must_create(&spec);

	EXPECT_OK(load(id, 0));
	EXPECT_OK(start(id, 0));
	EXPECT_OK(destroy(id, 0));
}

static bool job_hold_siblings(struct cpu *self, void *argument)
{
	(void)argument;
	if (cpu_hold_siblings(self)) {
		for (u32 look = 0; look < 3; look++, arch_relax())
			for_each_cpu(cpu, self->cell)
				EXPECT(cpu == self || fake_cpus[cpu->id].suspended);
		cpu_release_siblings(self);
	}
	return winding_down;
}

TEST_EACH(siblings_and_the_manager_hold_each_other, 4)
{
	begin(variant);

	struct snapshot before = snapshot();

	fake_post(1, job_hold_siblings, NULL);
	fake_post(2, job_hold_siblings, NULL);
	for (u32 round = 0; round < 4; round++)
		live(5);
	wind_down();
	expect_restored(&before);
}

static bool job_start_siblings(struct cpu *self, void *argument)
{
	(void)argument;
	for_each_cpu(cpu, self->cell)
		cpu_power_on(cpu, GPA(0), 0);
	return winding_down;
}

static void post_mischief(u32 cpu)
{
	static fake_job_t *const jobs[] = { job_hold_siblings, job_start_siblings, fake_job_cpu_off,
					    fake_job_cell_off, fake_job_access };
	static struct fake_access accesses[NUM_CPUS];

	if (fake_cpus[cpu].job)
		return;
	accesses[cpu].mmio = (struct mmio){ .address = GPA(GIB), .size = 1 };
	fake_post(cpu, PICK(jobs), &accesses[cpu]);
}

TEST_EACH(a_cell_is_stopped_whatever_it_is_doing, 4)
{
	begin(variant);

	struct snapshot before = snapshot();

	spec_init(&spec, "busy", 3);
	spec.cpus[0] = 0x38;
	for (u32 round = 0; round < 10; round++) {
		u32 id = must_create(&spec);

		for (u32 run = 0; run < 4; run++) {
			EXPECT_OK(start(id, 0));
			fake_post(3, job_start_siblings, NULL);
			post_mischief(4);
			post_mischief(5);
			let_run(random_below(200));
		}
		EXPECT_OK(destroy(id, 0));
		for (u32 cpu = 3; cpu < 6; cpu++)
			EXPECT(!fake_cpus[cpu].job && hypervisor.cpus[cpu]->power == CPU_OFF);
	}
	expect_restored(&before);
}

TEST_EACH(cpus_that_end_at_once_end_the_cell, 4)
{
	struct fake_access accesses[2] = { { .mmio.size = 1 }, { .mmio.size = 1 } };

	begin(variant / 2);
	spec_init(&spec, "pair", 2);
	bitmap_set(spec.cpus, 3);

	u32 id = must_create(&spec);

	for (u32 round = 0; round < 40; round++) {
		EXPECT_OK(start(id, 0));
		power_on(2, 3, 0, 0);
		for (u32 i = 0; i < 2; i++)
			fake_post(2 + i, variant % 2 ? fake_job_access : fake_job_cell_off,
				  &accesses[i]);
		fake_settle();
		EXPECT_EQ(hypervisor.cells[id]->state,
			  variant % 2 ? JAILHOUSE_CELL_FAILED : JAILHOUSE_CELL_SHUT_DOWN);
	}
	audit();
}

static bool job_keep_reading(struct cpu *self, void *address)
{
	struct fake_access access = { .mmio = { GPA((u64)address), 0, 4, false } };

	if (fake_job_access(self, &access))
		EXPECT(access.outcome == MMIO_DONE && access.mmio.value == 0xa5a5a5a5);
	return winding_down;
}

/* The ledger that they look at is replaced and written over meanwhile. */
TEST_EACH(trapped_accesses_go_on_during_management, 4)
{
	begin(variant);
	spec_init(&spec, "reader", 4);
	add_identity(&spec, REGISTERS + 0x40, 8, DEVICE | MEM(IO_32));
	must_run(&spec);

	fake_post(1, job_keep_reading, (void *)REGISTERS);
	fake_post(2, job_keep_reading, (void *)HIGH_RAM);
	fake_post(4, job_keep_reading, (void *)(REGISTERS + 0x40));
	for (u32 round = 0; round < 3; round++)
		live(5);
	wind_down();
	EXPECT(!info_of(0).num_faults && !info_of(1).num_faults);
}

/* One that looks at a former ledger may find in it a plan that never came true. */
TEST(a_trapped_access_stalls_at_each_point)
{
	enable();
	spec_init(&spec, "neighbour", 4);
	add_identity(&spec, REGISTERS + 0x40, 8, DEVICE | MEM(IO_32));

	u32 id = must_create(&spec);

	spec_init(&spec, "planned", 5);
	add_identity(&spec, REGISTERS, 8, DEVICE | MEM(IO_32));
	for (u32 turns = 1, finished = false; !finished; turns++) {
		struct fake_access access = { .mmio = { GPA(REGISTERS), 0, 4, false } };

		fake_post(1, fake_job_access, &access);
		fake_preemption = 1;
		let_run(turns);
		fake_preemption = 0;
		finished = !fake_cpus[1].job;

		fake_cpus[1].stuck = true;
		EXPECT_OK(load(id, 0));
		EXPECT_OK(create(&spec, DRY_RUN));
		fake_cpus[1].stuck = false;
		fake_settle();
		EXPECT_EQ(access.outcome, MMIO_DONE);
	}
}

/* Under its lock, a CPU decides to run on. A hold must come wholly before that, or after. */
TEST(a_hold_waits_for_the_cpus_lock)
{
	struct cpu *cpu;

	enable();
	cpu = hypervisor.cpus[2];
	lock_take(&cpu->lock);
	fake_post(1, job_hold_siblings, NULL);
	let_run(100);
	EXPECT(!cpu->holders);
	lock_give(&cpu->lock);
	wind_down();
}

static bool job_log(struct cpu *self, void *text)
{
	log_event(self->cell, "%s", (const char *)text);
	return true;
}

TEST_EACH(lines_stay_whole, 3)
{
#define TWO_LINES "Cell \"root\": abcdefgh\nCell \"root\": abcdefgh\n"
	begin(variant);
	for (u32 round = 0; round < 20; round++) {
		fake_post(1, job_log, "abcdefgh");
		fake_post(2, job_log, "abcdefgh");
		fake_settle();
		EXPECT(!strcmp(log_of(OWNER_ROOT) + round * strlen(TWO_LINES), TWO_LINES));
	}
}

TEST_EACH(two_managers_claim_the_same_memory, 4)
{
	struct fake_call calls[2];

	begin(variant);

	struct snapshot before = snapshot();

	for (u32 i = 0; i < 2; i++) {
		spec_init(&spec, i ? "one" : "two", 4 + i);
		spec.desc.id = 1 + i;
		add_region(&spec, HIGH_RAM, 0, MIB, RAM);

		struct blob blob = cell_blob(&spec);

		fake_write(BUFFER_AT + i * MIB, blob.bytes, blob.size);
		calls[i] =
			(struct fake_call){ JAILHOUSE_HC_CELL_CREATE, BUFFER_AT + i * MIB, 0, 1 };
		fake_post(i, fake_job_call, &calls[i]);
	}
	audit();
	EXPECT(!calls[0].result != !calls[1].result);
	EXPECT_EQ(calls[0].result + calls[1].result, -ERR_EBUSY);

	for (u32 i = 0; i < 2; i++) {
		calls[i] = (struct fake_call){ JAILHOUSE_HC_CELL_DESTROY, cell_from(1)->id, 0, 1 };
		fake_post(i, fake_job_call, &calls[i]);
	}
	expect_restored(&before);
	EXPECT_EQ(calls[0].result + calls[1].result, -ERR_ENOENT);
}
