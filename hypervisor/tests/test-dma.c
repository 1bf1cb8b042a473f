// SPDX-License-Identifier: GPL-2.0-only
/* Where the DMA of each stream leads, and what is said of that which is blocked. */
#include "allocations.h"
#include "bus.h"

#define STREAM 100

static struct spec spec;

static u32 run_with_stream(u32 cpu, u32 stream)
{
	describe_on_bus(&spec, cpu);
	add_stream(&spec, stream);
	return must_run(&spec);
}

static u64 blocked_in(u32 id)
{
	fake_call(0, JAILHOUSE_HC_HYPERVISOR_GET_INFO, JAILHOUSE_INFO_NUM_EVENTS, 0);
	return info_of(id).num_blocked_dma;
}

TEST(roots_devices_reach_roots_memory_alone)
{
	describe_on_bus(&spec, 1);
	EXPECT_EQ(fake_dma(STREAM, ram_of(1), true), ram_of(1));

	u32 id = must_create(&spec);

	EXPECT_OK(load(id, 0));
	EXPECT_EQ(fake_dma(STREAM, LINUX_RAM, true), LINUX_RAM);
	EXPECT_EQ(fake_dma(STREAM, FAKE_DOORBELL, true), FAKE_DOORBELL);
	EXPECT_EQ(fake_dma(STREAM, ram_of(1), false), FAKE_BLOCKED);
	EXPECT_EQ(fake_dma(STREAM, HYPERVISOR, false), FAKE_BLOCKED);
	EXPECT_EQ(fake_dma(STREAM, IOMMU, true), FAKE_BLOCKED);
	EXPECT(blocked_in(0) == 3 && blocked_in(id) == 0);
	EXPECT_OK(destroy(id, 0));
	EXPECT_EQ(fake_dma(STREAM, ram_of(1), true), ram_of(1));
	audit();
}

TEST(a_stream_leads_into_its_cell_while_that_runs)
{
	describe_on_bus(&spec, 1);
	add_stream(&spec, STREAM);
	add_identity(&spec, SRAM, PAGE_SIZE, MEM(READ));

	u32 id = must_create(&spec);

	EXPECT(fake_dma(STREAM, 8, true) == FAKE_BLOCKED &&
	       fake_dma(STREAM + 1, LINUX_RAM, true) == LINUX_RAM);
	EXPECT_OK(start(id, 0));
	EXPECT(fake_dma(STREAM, 8, true) == ram_of(1) + 8 && fake_dma(STREAM, SRAM, false) == SRAM);

	static const u64 beyond[] = {
		CELL_SIZE, GIB, LINUX_RAM + MIB, HYPERVISOR, SRAM, 1ULL << 39
	};

	for (u32 i = 0; i < ARRAY_SIZE(beyond); i++)
		EXPECT_EQ(fake_dma(STREAM, beyond[i], true), FAKE_BLOCKED);
	audit();
	EXPECT_OK(load(id, 0));
	EXPECT_EQ(fake_dma(STREAM, 8, true), FAKE_BLOCKED);
	audit();
}

/* Nothing resets a device that is not on PCI, and it may go on with what the cell has told it. */
TEST_EACH(a_stream_returns_only_if_root_lists_it, 2)
{
	if (variant)
		add_stream(&board.root, STREAM);
	EXPECT_OK(destroy(run_with_stream(1, STREAM), 0));
	EXPECT_EQ(fake_stream_owner(STREAM), variant ? OWNER_ROOT : OWNER_NOBODY);
	audit();
	run_with_stream(2, STREAM);
	EXPECT_EQ(fake_dma(STREAM, 0, true), ram_of(2));
}

TEST(a_blocked_transfer_is_counted_and_recorded_once)
{
	u32 id = run_with_stream(1, STREAM), other = run_with_stream(2, STREAM + 1);

	for (u32 n = 0; n < 5; n++)
		fake_dma(STREAM, LINUX_RAM + MIB + n, true);
	EXPECT(blocked_in(id) == 5 && !blocked_in(other) && !blocked_in(0));

	struct jailhouse_cell_info info = info_of(id);

	EXPECT(info.num_faults == 1 && info.state == JAILHOUSE_CELL_RUNNING);
	EXPECT_EQ(info.last_fault.cause, JAILHOUSE_FAULT_DMA);
	EXPECT(info.last_fault.address == LINUX_RAM + MIB && info.last_fault.syndrome == STREAM);
	EXPECT_EQ(info.last_fault.access, JAILHOUSE_ACCESS_WRITE);
}

TEST(a_storm_costs_no_exit_and_does_not_drown_others)
{
	u32 id = run_with_stream(1, STREAM), other = run_with_stream(2, STREAM + 1);
	u64 kicks = fake_cpus[0].kicks + fake_cpus[1].kicks + fake_cpus[2].kicks;

	for (u32 round = 0; round < 3; round++) {
		for (u32 n = 0; n < 1000; n++)
			EXPECT_EQ(fake_dma(STREAM, HYPERVISOR, true), FAKE_BLOCKED);
		if (round)
			fake_dma(STREAM + 1, HYPERVISOR, true);
		EXPECT(blocked_in(id) == IOMMU_MAX_FAULTS && blocked_in(other) == round);
	}
	EXPECT_EQ(fake_cpus[0].kicks + fake_cpus[1].kicks + fake_cpus[2].kicks, kicks);
	EXPECT_EQ(fake_dma(STREAM, 0, true), ram_of(1));

	pass_time(1001 * MS);
	blocked_in(id);
	fake_dma(STREAM, HYPERVISOR, true);
	EXPECT_EQ(blocked_in(id), IOMMU_MAX_FAULTS + 1);
}

TEST(streams_that_cannot_be_had)
{
	u32 id = run_with_stream(1, STREAM);
	struct snapshot before = snapshot();

	describe_on_bus(&spec, 2);
	add_stream(&spec, 1);
	add_stream(&spec, STREAM);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, STREAM_TAKEN, .item = 1, .other_cell = id,
		       .other_name = "b", .values = { STREAM });
	spec.streams[1] = FAKE_NUM_STREAMS;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, STREAM_RANGE, .item = 1,
		       .values = { FAKE_NUM_STREAMS, FAKE_NUM_STREAMS - 1 });
	spec.desc.num_stream_ids = MAX_STREAMS + 1;
	EXPECT_REFUSED(create(&spec, 0), E2BIG, STREAMS_TOO_MANY, .values = { MAX_STREAMS });
	describe_on_bus(&spec, 2);
	add_identity(&spec, IOMMU, PAGE_SIZE, DEVICE);
	EXPECT(create(&spec, 0) && why.code == JAILHOUSE_DIAG_MEM_IOMMU);
	expect_unchanged(&before);
}

TEST(each_allocation_can_fail)
{
	describe_on_bus(&spec, 1);
	add_function(&spec, 8);
	add_function(&spec, 16);
	add_stream(&spec, STREAM);

	struct snapshot before = snapshot();
	u32 step = 1;

	for (; failing_allocation = allocations + step, create(&spec, 0); step++) {
		EXPECT_EQ(why.code, JAILHOUSE_DIAG_NO_MEMORY);
		expect_unchanged(&before);
		EXPECT_EQ(*register_of(8, 4) & 0xffff, 6);
	}
	EXPECT(step > 10);
}

static void create_at_random(u32 cpu)
{
	struct jailhouse_partner_record partner = JAILHOUSE_PARTNER("", 0);
	u8 actions = one_in(2) ? RESTART : JAILHOUSE_DO_STOP;

	describe_on_bus(&spec, cpu);
	if (one_in(2))
		add_function(&spec, 8 * (1 + random_below(3)));
	for (u32 n = random_below(3); n; n--)
		add_stream(&spec, 60 + random_below(8));
	if (actions == RESTART)
		add_snapshot(&spec, cpu);
	if (one_in(2)) {
		partner.name[0] = 'a' + ((cpu - 1) ^ 1) + 1;
		add_whole_record(&spec, &partner, sizeof(partner));
		actions |= FAIL_OVER;
	}
	ADD_RECORD(&spec, recovery, JAILHOUSE_RECOVERY(actions, actions, actions, actions));

	struct snapshot before = snapshot();

	if (create(&spec, 0))
		expect_unchanged(&before);
}

TEST_EACH(devices_follow_their_cells_through_random_lives, 4)
{
	u32 num_open = 0;

	for (u32 stream = 60; stream < 68; stream++)
		add_stream(&board.root, stream);
	enable_with_bus();

	struct snapshot fresh = snapshot();

	for (u32 step = 0; step < 150; step++) {
		u32 cpu = 1 + random_below(4), id = hypervisor.cpus[cpu]->cell->id;

		if (!id)
			create_at_random(cpu);
		else if (one_in(4))
			EXPECT_OK(destroy(id, FORCE));
		else if (one_in(4))
			EXPECT_OK(load(id, FORCE));
		else if (hypervisor.cpus[cpu]->power == CPU_ON)
			end_run(cpu, one_in(2) ? EV(FAILED) : EV(RESET));
		else
			EXPECT_OK(start(id, FORCE));
		pass_time(101 * MS);
		audit();
		for (u32 bdf = 8; bdf <= 24; bdf += 8)
			EXPECT_EQ(fake_message_owner(bdf),
				  ledger_find(ledger_now(), config_of(bdf))->owner);
		num_open += id && fake_has_streams(id);
	}
	for (u32 id = 1; id <= 4; id++)
		if (hypervisor.cells[id])
			EXPECT_OK(destroy(id, FORCE));
	expect_restored(&fresh);
	EXPECT(num_open > 5);
}
