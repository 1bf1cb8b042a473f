// SPDX-License-Identifier: GPL-2.0-only
/* Jailhouse's hypercalls, and the frame around requests. */
#include "allocations.h"
#include "audit.h"
#include "core/lifecycle.h"
#include "inmate.h"

#define HC(name)   JAILHOUSE_HC_##name
#define STAT(name) (JAILHOUSE_CPU_INFO_STAT_BASE + JAILHOUSE_CPU_STAT_VMEXITS_##name)

static struct spec spec;

static void begin(void)
{
	enable();
	spec_init(&spec, "cell", 2);
	add_region(&spec, FREE_RAM, 0, MIB, IMAGE);
}

static long call(u64 number, u64 arg)
{
	long result = fake_call(0, number, arg, 0);

	fake_settle();
	return result;
}

static long create_as(u32 id)
{
	spec.desc.id = id;

	struct blob blob = cell_blob(&spec);

	fake_write(BUFFER_AT, blob.bytes, blob.size);
	return call(HC(CELL_CREATE), BUFFER_AT);
}

TEST(a_life_by_the_old_calls)
{
	begin();
	add_record(&spec, 99, JAILHOUSE_RECORD_OPTIONAL, 5);
	spec.desc.flags &= ~JAILHOUSE_CELL_PASSIVE_COMMREG;
	fake_relax_ticks = 10000;

	struct snapshot before = snapshot();

	EXPECT_EQ(create_as(7), 0);
	EXPECT_EQ(call(HC(CELL_GET_STATE), 7), JAILHOUSE_CELL_SHUT_DOWN);
	EXPECT_EQ(call(HC(CELL_SET_LOADABLE), 7), 0);
	EXPECT_EQ(fake_load(0, FREE_RAM, 1).outcome, MMIO_DONE);
	EXPECT_EQ(call(HC(CELL_START), 7), 0);
	EXPECT_EQ(call(HC(CELL_GET_STATE), 7), JAILHOUSE_CELL_RUNNING);
	EXPECT_EQ(call(HC(CELL_DESTROY), 7), 0);
	EXPECT_EQ(fake_page(FREE_RAM + MIB - 1)->cached[0], 0);
	expect_restored(&before);
}

TEST(errors_of_the_old_calls)
{
	static const u64 absent[] = { 2, 64, BIT(32) + 1, ~0U, ~0ULL };
	static const u64 by_id[] = { HC(CELL_START), HC(CELL_SET_LOADABLE), HC(CELL_DESTROY) };

	begin();
	EXPECT_EQ(create_as(0), -ERR_EEXIST);
	EXPECT_EQ(create_as(64), -ERR_E2BIG);
	EXPECT_EQ(create_as(~0U), -ERR_E2BIG);
	EXPECT_EQ(call(HC(CELL_CREATE), HYPERVISOR), -ERR_EINVAL);
	EXPECT_EQ(create_as(1), 0);
	EXPECT_EQ(create_as(2), -ERR_EEXIST);
	spec.desc.name[0]++;
	EXPECT_EQ(create_as(2), -ERR_EBUSY);

	/* Its list of records would begin in the cell's memory. */
	spec.desc.flags = JAILHOUSE_CELL_RECORDS;
	fake_write(FREE_RAM - sizeof(spec.desc), &spec.desc, sizeof(spec.desc));
	EXPECT_EQ(call(HC(CELL_CREATE), FREE_RAM - sizeof(spec.desc)), -ERR_EINVAL);

	for (u32 i = 0; i < ARRAY_SIZE(absent); i++) {
		EXPECT_EQ(call(HC(CELL_GET_STATE), absent[i]), -ERR_ENOENT);
		for (u32 n = 0; n < ARRAY_SIZE(by_id); n++)
			EXPECT_EQ(call(by_id[n], absent[i]), -ERR_ENOENT);
	}
	for (u32 n = 0; n < ARRAY_SIZE(by_id); n++)
		EXPECT_EQ(call(by_id[n], OWNER_ROOT), -ERR_EINVAL);
	EXPECT_EQ(call(HC(CELL_GET_STATE), OWNER_ROOT), JAILHOUSE_CELL_RUNNING);
	EXPECT_EQ(call(9, 0), -ERR_ENOSYS);
	EXPECT_EQ(call(BIT(32) | HC(CELL_DESTROY), 1), -ERR_ENOSYS);
}

static bool job_create_as_root(struct cpu *self, void *size)
{
	u32 id = OWNER_ROOT;

	return !cell_create(self, GPA(BUFFER_AT), *(u64 *)size, 0, &id, &why);
}

/* No call passes both an ID and a diagnostic. */
TEST(a_taken_id_is_named)
{
	begin();

	struct blob blob = cell_blob(&spec);

	fake_write(BUFFER_AT, blob.bytes, blob.size);
	fake_run(0, job_create_as_root, &blob.size);
	EXPECT_DIAG(&why, ID_TAKEN, .other_cell = 0, .values = { 0 });
}

TEST(only_root_manages)
{
	static const u64 numbers[] = { HC(DISABLE),	 HC(CELL_CREATE),
				       HC(CELL_START),	 HC(CELL_SET_LOADABLE),
				       HC(CELL_DESTROY), HC(CELL_GET_STATE),
				       HC(REQUEST) };

	begin();

	u32 id = must_run(&spec);
	struct snapshot before = snapshot();

	for (u32 i = 0; i < ARRAY_SIZE(numbers); i++) {
		EXPECT_EQ(fake_call(2, numbers[i], id, 0), -ERR_EPERM);
		EXPECT_EQ(fake_call(2, numbers[i], REQUEST_AT, 0), -ERR_EPERM);
	}
	expect_unchanged(&before);
}

TEST(hypervisor_info)
{
	begin();
	must_run(&spec);

	const long expected[] = {
		pool.size, pool.used, JAILHOUSE_MAX_CPUS, NUM_CPUS, 2, -ERR_EINVAL
	};

	for (u32 what = 0; what < ARRAY_SIZE(expected); what++)
		for (u32 cpu = 0; cpu <= 2; cpu += 2)
			EXPECT_EQ(fake_call(cpu, HC(HYPERVISOR_GET_INFO), what, 0), expected[what]);
}

TEST(cpu_info)
{
	begin();
	fake_call(2, 9, 0, 0);
	must_run(&spec);
	fake_load(2, FAKE_IRQCHIP, 4);

	/* Counted since it changed hands, this call included. */
	EXPECT_EQ(fake_call(2, HC(CPU_GET_INFO), 2, STAT(HYPERCALL)), 1);
	EXPECT_EQ(fake_call(0, HC(CPU_GET_INFO), 2, STAT(MMIO)), 1);
	hypervisor.cpus[2]->stats[JAILHOUSE_CPU_STAT_VMEXITS_TOTAL] = BIT(31) + 10;
	EXPECT_EQ(fake_call(0, HC(CPU_GET_INFO), 2, STAT(TOTAL)), 12);

	EXPECT_EQ(fake_call(2, HC(CPU_GET_INFO), 0, STAT(TOTAL)), -ERR_EPERM);
	EXPECT_EQ(fake_call(0, HC(CPU_GET_INFO), NUM_CPUS, 0), -ERR_EINVAL);
	EXPECT_EQ(fake_call(0, HC(CPU_GET_INFO), JAILHOUSE_MAX_CPUS, 0), -ERR_EINVAL);
	EXPECT_EQ(fake_call(0, HC(CPU_GET_INFO), BIT(32), 0), -ERR_EINVAL);
	EXPECT_EQ(fake_call(0, HC(CPU_GET_INFO), 0, STAT(TOTAL) - 1), -ERR_EINVAL);
	EXPECT_EQ(fake_call(0, HC(CPU_GET_INFO), 0, STAT(TOTAL) + ARCH_NUM_STATS), -ERR_EINVAL);
}

TEST(disable)
{
	begin();

	u32 id = must_create(&spec);

	EXPECT_EQ(call(HC(DISABLE), 0), -ERR_EBUSY);
	EXPECT_OK(destroy(id, 0));
	EXPECT_EQ(call(HC(DISABLE), 0), -ERR_EBUSY);
	EXPECT(!fake_cpus[0].left);

	power_on(0, 2, 0, 0);
	EXPECT_EQ(fake_call(5, HC(DISABLE), 0, 0), 0);
	EXPECT_EQ(create_as(1), -ERR_EBUSY);
	for (u32 cpu = 0; cpu < NUM_CPUS; cpu++)
		EXPECT(cpu == 5 || !fake_call(cpu, HC(DISABLE), 0, 0));
	for (u32 cpu = 0; cpu < NUM_CPUS; cpu++)
		EXPECT(fake_cpus[cpu].left);
}

TEST(disable_cannot_fail_once_a_cpu_has_left)
{
	enable();
	EXPECT_EQ(fake_call(0, HC(DISABLE), 0, 0), 0);
	fake_run(1, fake_job_cpu_off, NULL);
	fake_settle();
	EXPECT_EQ(fake_call(2, HC(DISABLE), 0, 0), 0);
}

TEST(bad_requests)
{
	begin();

	u32 id = must_run(&spec);
	struct snapshot before = snapshot();

	EXPECT_REFUSED(manage_once(JAILHOUSE_REQ_UNLOCK + 1, id, 0), EINVAL, BAD_REQUEST,
		       .values = { JAILHOUSE_REQ_UNLOCK + 1, 0 });
	EXPECT_REFUSED(destroy(id, 32), EINVAL, BAD_REQUEST,
		       .values = { JAILHOUSE_REQ_DESTROY, 32 });
	EXPECT_REFUSED(destroy(id, DRY_RUN), EINVAL, BAD_REQUEST,
		       .values = { JAILHOUSE_REQ_DESTROY, DRY_RUN });
	for (u32 op = JAILHOUSE_REQ_SET_LOADABLE; op <= JAILHOUSE_REQ_LOCATE; op++)
		EXPECT_REFUSED(manage_once(op, OWNER_ROOT, FORCE), EINVAL, ROOT_CELL);
	for (u32 op = JAILHOUSE_REQ_SET_LOADABLE; op < JAILHOUSE_REQ_LOG; op++)
		EXPECT_REFUSED(manage_once(op, ~0U, 0), ENOENT, NO_SUCH_CELL, .values = { ~0U });
	EXPECT_REFUSED(manage_once(JAILHOUSE_REQ_LOG, 64, 0), ENOENT, NO_SUCH_CELL,
		       .values = { 64 });
	expect_unchanged(&before);
}

#define READ_ONLY  (HIGH_RAM + MIB)
#define WRITE_ONLY (HIGH_RAM + 2 * MIB)
#define SUBPAGE	   (HIGH_RAM + 3 * MIB)

static long with_buffer(u32 op, u64 buffer, u64 size)
{
	return request(&(struct jailhouse_request){ .op = op, .buffer = buffer, .size = size });
}

static void begin_with_odd_memory(void)
{
	add_identity(&board.root, READ_ONLY, 4 * KIB, MEM(READ));
	add_identity(&board.root, WRITE_ONLY, 4 * KIB, MEM(WRITE));
	add_identity(&board.root, SUBPAGE, 2 * KIB, RW | MEM_WIDTHS);
	add_identity(&board.root, HOLE, 4 * KIB, RAM);
	begin();
}

TEST(buffers_must_be_roots_ram)
{
	static const u64 bad[] = {
		FREE_RAM, FREE_RAM - 8, HYPERVISOR,   HYPERVISOR - 8, DEVICES, SPARE_RAM,
		SUBPAGE,  HOLE,		FAKE_IRQCHIP, BIT(56),	      -8ULL,
	};

	begin_with_odd_memory();
	must_run(&spec);
	for (u32 i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(call(HC(REQUEST), bad[i]), -ERR_EINVAL);
		EXPECT_REFUSED(with_buffer(JAILHOUSE_REQ_CREATE, bad[i], 16), EINVAL, BAD_BUFFER,
			       .values = { bad[i], 16 });
		for (u32 op = JAILHOUSE_REQ_INFO; op <= JAILHOUSE_REQ_HOLDINGS; op++)
			EXPECT_REFUSED(with_buffer(op, bad[i], 16), EINVAL, BAD_BUFFER,
				       .values = { bad[i], 16 });
	}
	EXPECT_REFUSED(with_buffer(JAILHOUSE_REQ_INFO, READ_ONLY, 16), EINVAL, BAD_BUFFER,
		       .values = { READ_ONLY, 16 });
	EXPECT_REFUSED(with_buffer(JAILHOUSE_REQ_CREATE, WRITE_ONLY, 16), EINVAL, BAD_BUFFER,
		       .values = { WRITE_ONLY, 16 });
	EXPECT(fake_page(FREE_RAM)->cached[0] == FAKE_FRESH_BYTE && !fake_page(DEVICES)->windows);
	audit();
}

TEST(a_buffer_ends_where_a_cell_has_part_of_its_page)
{
	begin();
	add_identity(&spec, HIGH_RAM + 8, 8, RW | MEM_WIDTHS);
	must_create(&spec);
	EXPECT_REFUSED(with_buffer(JAILHOUSE_REQ_INFO, HIGH_RAM, 9), EINVAL, BAD_BUFFER,
		       .values = { HIGH_RAM, 9 });
	EXPECT_EQ(fake_page(HIGH_RAM)->cached[8], FAKE_FRESH_BYTE);
}

TEST(a_request_that_cannot_be_answered_is_not_run)
{
	begin_with_odd_memory();

	struct jailhouse_request request = { .op = JAILHOUSE_REQ_SET_LOADABLE,
					     .cell = must_run(&spec) };
	struct snapshot before = snapshot();

	fake_write(READ_ONLY, &request, sizeof(request));
	EXPECT_EQ(call(HC(REQUEST), READ_ONLY), -ERR_EINVAL);
	expect_unchanged(&before);
}

TEST(an_answer_is_cut_to_its_buffer)
{
	u8 whole[512], part[512];

	enable();
	for (u32 op = JAILHOUSE_REQ_INFO; op <= JAILHOUSE_REQ_HOLDINGS; op++) {
		u64 size = query(op, OWNER_ROOT, whole, sizeof(whole));

		for (u64 room = 0; room <= size; room++) {
			fake_write(BUFFER_AT, memset(part, 0xee, sizeof(part)), sizeof(part));
			EXPECT_EQ(query(op, OWNER_ROOT, part, room), size);
			fake_read(part, BUFFER_AT, sizeof(part));
			EXPECT(!memcmp(part, whole, room) && part[room] == 0xee);
			EXPECT(!memcmp(part + room, part + room + 1, sizeof(part) - room - 1));
		}
	}
}
