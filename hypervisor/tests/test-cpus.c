// SPDX-License-Identifier: GPL-2.0-only
/* Power states, faults and holds, one thing at a time. */
#include <string.h>

#include "audit.h"
#include "inmate.h"

static struct spec spec;

/* On CPUs 2 and 3, both on. */
static u32 run_pair(void)
{
	enable();
	spec_init(&spec, "pair", 2);
	bitmap_set(spec.cpus, 3);
	add_region(&spec, FREE_RAM, 0, 64 * KIB, IMAGE);
	add_irqs(&spec, 40, 40);

	u32 id = must_run(&spec);

	EXPECT_EQ(power_on(2, 3, 0x3000, 0xc0de), CPU_OFF);
	return id;
}

static long cpu_state(u32 cpu)
{
	return fake_call(0, JAILHOUSE_HC_CPU_GET_INFO, cpu, JAILHOUSE_CPU_INFO_STATE);
}

TEST(on_and_off)
{
	u32 id = run_pair();

	EXPECT(fake_cpus[3].entry == 0x3000 && fake_cpus[3].context == 0xc0de);
	EXPECT_EQ(power_on(2, 3, 1, 1), CPU_ON);
	EXPECT_EQ(fake_cpus[3].resets, 1);

	fake_run(2, fake_job_cpu_off, NULL);
	EXPECT_EQ(info_of(id).state, JAILHOUSE_CELL_RUNNING);
	fake_cpus[2].stuck = true;
	EXPECT_EQ(power_on(3, 2, 0x2000, 2), CPU_OFF);
	EXPECT_EQ(power_on(3, 2, 1, 1), CPU_STARTING);
	fake_cpus[2].stuck = false;
	audit();
	EXPECT(fake_cpus[2].entry == 0x2000 && fake_cpus[2].context == 2);
}

TEST(a_cell_powers_itself_off)
{
	u32 id = run_pair(), stops = hypervisor.cells[id]->arch.stops;

	fake_run(3, fake_job_cell_off, NULL);
	audit();
	EXPECT_EQ(info_of(id).state, JAILHOUSE_CELL_SHUT_DOWN);
	EXPECT_EQ(hypervisor.cells[id]->arch.stops, stops + 1);
	EXPECT_OK(start(id, 0));
	EXPECT(hypervisor.cpus[2]->power == CPU_ON && hypervisor.cpus[3]->power == CPU_OFF);
}

TEST(root_gets_its_cpus_back_off_and_can_start_them)
{
	u32 id = run_pair();

	EXPECT_OK(destroy(id, 0));
	EXPECT_EQ(power_on(0, 3, LINUX_RAM, 0), CPU_OFF);
	EXPECT_EQ(fake_load(3, LINUX_RAM, 1).outcome, MMIO_DONE);
}

TEST(a_cell_fails_with_its_last_cpu)
{
	const struct jailhouse_fault expected = {
		JAILHOUSE_FAULT_UNMAPPED, 3, JAILHOUSE_ACCESS_WRITE, 2, FAKE_PC, HYPERVISOR, 0,
	};
	u32 id = run_pair();

	fake_store(3, HYPERVISOR, 2, 0);

	struct jailhouse_cell_info info = info_of(id);

	EXPECT(info.state == JAILHOUSE_CELL_RUNNING && info.failed_cpus[0] == BIT(3));
	EXPECT(info.num_faults == 1 && !memcmp(&info.last_fault, &expected, sizeof(expected)));
	EXPECT(!strcmp(
		log_of(id),
		"Cell \"pair\": fault on CPU 3 at PC 0x1234: write at 0x7fc00000: outside the cell\n"));
	EXPECT(cpu_state(2) == JAILHOUSE_CPU_RUNNING && cpu_state(3) == JAILHOUSE_CPU_FAILED);
	EXPECT_EQ(power_on(2, 3, 0, 0), CPU_FAILED);

	fake_load(2, MIB, 1);
	fake_settle();
	info = info_of(id);
	EXPECT(info.state == JAILHOUSE_CELL_FAILED && info.failed_cpus[0] == 0xc);

	EXPECT_OK(start(id, 0));
	info = info_of(id);
	EXPECT(info.state == JAILHOUSE_CELL_RUNNING && !info.failed_cpus[0] &&
	       info.num_faults == 2);
}

static bool job_forbidden_instruction(struct cpu *self, void *argument)
{
	(void)argument;
	cpu_fault(self, &(struct jailhouse_fault){ .cause = JAILHOUSE_FAULT_INSTRUCTION,
						   .syndrome = 0xabc });
	return true;
}

TEST(root_keeps_a_cpu_that_faults)
{
	run_pair();
	EXPECT_EQ(fake_load(1, FREE_RAM, 1).outcome, JAILHOUSE_FAULT_UNMAPPED);
	fake_run(1, job_forbidden_instruction, NULL);
	EXPECT(info_of(OWNER_ROOT).num_faults == 2 && cpu_state(1) == JAILHOUSE_CPU_RUNNING);
	EXPECT(strstr(log_of(OWNER_ROOT),
		      "CPU 1 at PC 0x0: forbidden instruction (syndrome 0xabc)"));
}

TEST(management_leaves_other_cells_alone)
{
	run_pair();

	u64 kicks = fake_cpus[2].kicks + fake_cpus[3].kicks;

	spec_init(&spec, "other", 4);
	add_region(&spec, FREE_RAM + 64 * KIB, 0, 64 * KIB, IMAGE);
	add_irqs(&spec, 41, 41);

	u32 id = must_create(&spec);
	u64 root_kicks = fake_cpus[1].kicks;

	EXPECT_OK(load(id, 0));
	EXPECT_OK(start(id, 0));
	EXPECT_EQ(fake_cpus[1].kicks, root_kicks);
	EXPECT_OK(destroy(id, 0));
	EXPECT_EQ(fake_cpus[2].kicks + fake_cpus[3].kicks, kicks);
}

static void stick(u32 cpu)
{
	fake_cpus[cpu].stuck = true;
	fake_relax_ticks = 10000;
	fake_clock = 0;
}

TEST(a_stuck_cpu_of_root_stops_a_create)
{
	run_pair();
	spec_init(&spec, "other", 4);
	add_region(&spec, HIGH_RAM, 0, 64 * KIB, IMAGE);

	struct snapshot before = snapshot();

	stick(5);
	EXPECT_OK(create(&spec, DRY_RUN));
	EXPECT_REFUSED(create(&spec, 0), EIO, CPU_STUCK, .values = { 5, 5000 });
	EXPECT(fake_clock > 5000000 && fake_clock < 6000000);
	expect_unchanged(&before);
	fake_cpus[5].stuck = false;
	EXPECT_OK(create(&spec, 0));
}

TEST_EACH(a_stuck_cpu_of_the_cell_stops_everything, 3)
{
	static long (*const operations[])(u32 id, u32 flags) = { load, start, destroy };
	u32 id = run_pair();
	struct snapshot before = snapshot();

	stick(3);
	EXPECT_REFUSED(operations[variant](id, FORCE), EIO, CPU_STUCK, .other_cell = id,
		       .values = { 3, 5000 });
	expect_unchanged(&before);
	EXPECT_EQ(fake_load(2, 0, 1).mmio.value, FAKE_FRESH_BYTE);
	fake_cpus[3].stuck = false;
	EXPECT_OK(operations[variant](id, FORCE));
}

TEST(a_stuck_cpu_of_root_leaves_a_destroy_to_be_repeated)
{
	u32 id = run_pair();

	stick(1);
	EXPECT_REFUSED(destroy(id, 0), EIO, CPU_STUCK, .values = { 1, 5000 });
	audit();
	EXPECT_REFUSED(start(id, 0), EBUSY, DYING, .other_cell = id);
	fake_cpus[1].stuck = false;
	EXPECT_OK(destroy(id, 0));
	audit();
}

TEST(a_stuck_sibling_makes_the_guest_try_again)
{
	u32 id = run_pair();

	stick(3);
	fake_post(2, fake_job_cell_off, NULL);
	while (fake_clock < 12000000)
		EXPECT(fake_step());
	EXPECT_EQ(hypervisor.cells[id]->state, JAILHOUSE_CELL_RUNNING);
	fake_cpus[3].stuck = false;
	audit();
	EXPECT_EQ(hypervisor.cells[id]->state, JAILHOUSE_CELL_SHUT_DOWN);
}
