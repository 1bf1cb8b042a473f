// SPDX-License-Identifier: GPL-2.0-only
/* What root can read of a cell, and the lock that ends that. */
#include "core/seal.h"
#include "failing.h"

static struct spec spec;

static long ask(u32 op, u32 id)
{
	return request(&(struct jailhouse_request){ .op = op, .cell = id, .flags = FORCE });
}

static u32 run_locked(void)
{
	describe_failing(&spec, 1);
	ADD_RECORD(&spec, recovery, JAILHOUSE_RECOVERY(.on_reset = RESTART));
	add_snapshot(&spec, 1);

	u32 id = run_loaded(&spec);

	EXPECT_OK(ask(JAILHOUSE_REQ_LOCK, 0));
	return id;
}

static u64 read_cell(u32 id, u64 address, u64 size)
{
	struct jailhouse_request read = { .op = JAILHOUSE_REQ_READ,
					  .cell = id,
					  .buffer = BUFFER_AT,
					  .size = size,
					  .address = address };

	EXPECT_OK(request(&read));
	return read.size;
}

TEST(root_reads_a_cells_ram_and_nothing_else)
{
	const u64 others[] = { CELL_SIZE, GIB, DEVICES, SNAPSHOT_AT + MIB, ram_of(1), ~0ULL };
	u8 byte;

	describe_failing(&spec, 1);
	add_identity(&spec, DEVICES, PAGE_SIZE, RW);
	ADD_RECORD(&spec, recovery, JAILHOUSE_RECOVERY(.on_reset = RESTART));
	add_snapshot(&spec, 1);

	u32 id = run_loaded(&spec);

	EXPECT_EQ(read_cell(id, IMAGE_AT, MIB), PAGE_SIZE - page_offset(IMAGE_AT));
	fake_read(&byte, BUFFER_AT + 64, 1);
	EXPECT_EQ(byte, (IMAGE_AT + 64) % 251);
	for (u32 i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_EQ(read_cell(id, others[i], 4), 0);
}

TEST(registers_are_only_those_that_the_cell_has_had)
{
	struct jailhouse_registers cpus[2];

	describe_failing(&spec, 1);
	bitmap_set(spec.cpus, 2);
	EXPECT_EQ(query(JAILHOUSE_REQ_REGISTERS, must_run(&spec), cpus, sizeof(cpus)),
		  sizeof(cpus));
	EXPECT(cpus[0].cpu == 1 && cpus[0].is_valid && cpus[0].pc == FAKE_PC + 1);
	EXPECT(cpus[1].cpu == 2 && !cpus[1].is_valid && !cpus[1].pc);
	audit();
}

TEST(a_locked_cell_can_be_neither_stopped_nor_loaded_nor_read)
{
	static const u32 forbidden[] = {
		JAILHOUSE_REQ_SET_LOADABLE, JAILHOUSE_REQ_START,      JAILHOUSE_REQ_DESTROY,
		JAILHOUSE_REQ_WRITE,	    JAILHOUSE_REQ_SET_MEMORY, JAILHOUSE_REQ_SET_SPARES,
		JAILHOUSE_REQ_TAKE_PAGES,   JAILHOUSE_REQ_LOADED,     JAILHOUSE_REQ_DONATE,
		JAILHOUSE_REQ_READ,	    JAILHOUSE_REQ_REGISTERS,
	};
	u32 id = run_locked();
	struct snapshot before = snapshot();

	for (u32 i = 0; i < ARRAY_SIZE(forbidden); i++)
		EXPECT_REFUSED(ask(forbidden[i], id), EPERM, SEALED, .other_cell = id);
	for (u32 call = JAILHOUSE_HC_CELL_START; call <= JAILHOUSE_HC_CELL_DESTROY; call++)
		EXPECT_EQ(fake_call(0, call, id, 0), -ERR_EPERM);
	describe_failing(&spec, 2);
	EXPECT_REFUSED(create(&spec, FORCE), EPERM, SEALED, .other_cell = id);
	expect_unchanged(&before);

	end_run(1, EV(RESET));
	EXPECT(info_of(id).num_restarts == 1 && info_of(id).status == JAILHOUSE_STATUS_SEALED);
}

TEST_EACH(only_its_own_yes_unlocks_it, 3)
{
	static const u32 replies[] = { SILENCE, DENY, JAILHOUSE_MSG_UNKNOWN };
	u32 id = run_locked();

	driver.meanwhile = inmates_poll;
	inmate_replies[id] = replies[variant];
	EXPECT_REFUSED(ask(JAILHOUSE_REQ_UNLOCK, id), EPERM, SEAL_KEPT, .other_cell = id,
		       .values = { replies[variant] });
	EXPECT_REFUSED(destroy(id, FORCE), EPERM, SEALED, .other_cell = id);
	inmate_replies[id] = APPROVE;
	EXPECT_OK(ask(JAILHOUSE_REQ_UNLOCK, id));
	EXPECT_EVENTS(id, EV(STARTED), EV(LOCKED), EV(UNLOCKED));
	EXPECT_OK(destroy(id, 0));
}

TEST_EACH(to_power_off_is_to_agree_and_to_fail_or_reset_is_not, 3)
{
	describe_failing(&spec, 1);

	u32 id = must_run(&spec);

	EXPECT_OK(ask(JAILHOUSE_REQ_LOCK, 0));
	end_run(1, (const u32[]){ EV(POWER_OFF), EV(FAILED), EV(RESET) }[variant]);
	if (variant)
		EXPECT_REFUSED(ask(JAILHOUSE_REQ_UNLOCK, id), EPERM, SEAL_FAILED, .other_cell = id);
	else
		EXPECT_OK(ask(JAILHOUSE_REQ_UNLOCK, id));
}

TEST(a_lock_that_would_not_hold_is_refused)
{
	describe_failing(&spec, 1);
	EXPECT_REFUSED(ask(JAILHOUSE_REQ_LOCK, 0), EINVAL, SEAL_NOTHING);
	must_run(&spec);

	describe_failing(&spec, 2);
	spec.regions[0].flags |= MEM(VIRTIO);
	add_virtio(&spec, 0x1c100000, 1, 0, 90);
	must_create(&spec);
	EXPECT_REFUSED(ask(JAILHOUSE_REQ_LOCK, 0), EINVAL, SEAL_STOPPED, .other_cell = 2);
	EXPECT_OK(start(2, 0));
	EXPECT_REFUSED(ask(JAILHOUSE_REQ_LOCK, 0), EINVAL, SEAL_EXPOSED, .other_cell = 2);
	EXPECT_EQ(info_of(1).status, 0);
}

static bool job_reset_board(struct cpu *self, void *any)
{
	return seal_erase(self, any);
}

TEST(a_reset_of_the_board_leaves_nothing_of_it)
{
	bool any = false;

	run_locked();
	fake_run(0, job_reset_board, &any);
	EXPECT(any && hypervisor.cpus[1]->power == CPU_OFF);
	for (u64 offset = 0; offset < CELL_SIZE; offset += 64)
		EXPECT(!fake_page(ram_of(1) + offset)->behind[page_offset(offset)] &&
		       !fake_page(SNAPSHOT_AT + MIB + offset)->behind[page_offset(offset)]);
}
