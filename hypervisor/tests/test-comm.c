// SPDX-License-Identifier: GPL-2.0-only
/* The comm region: messages, vetoes and locks. The cells have their caches off. */
#include <string.h>

#include "audit.h"
#include "inmate.h"

#define PASSIVE	 JAILHOUSE_CELL_PASSIVE_COMMREG
#define NO_FORCE JAILHOUSE_CELL_NO_FORCE
#define SHUTDOWN JAILHOUSE_MSG_SHUTDOWN_REQUEST
#define RECONFIG JAILHOUSE_MSG_RECONFIG_COMPLETED

static long (*const stoppers[])(u32 id, u32 flags) = { load, start, destroy };

static struct spec spec;

static void describe(u32 cpu, u32 flags)
{
	if (!fake_is_booted())
		enable();
	driver.meanwhile = inmates_poll;
	spec_init(&spec, (const char[]){ 'a' + cpu, '\0' }, cpu);
	spec.desc.flags = flags;
	add_region(&spec, 0, GIB, 4 * KIB, COMM);
}

static u32 run_cell(u32 cpu, u32 flags, u32 reply)
{
	describe(cpu, flags);

	u32 id = must_run(&spec);

	inmate_replies[id] = reply;
	return id;
}

TEST(contents)
{
	struct jailhouse_comm_region expected = {
		.signature = "JHCOMM",
		.revision = 2,
		.flags = 3,
		.console = { UART, 0x1000, 3, 3, 13, 14, 15 },
		.pci_mmconfig_base = HOLE,
		.gicd_base = FAKE_IRQCHIP,
		.vpci_irq_base = 100,
	};
	struct fake_leaf leaf;

	board.system.platform_info.pci_mmconfig_base = HOLE;
	describe(1, PASSIVE | JAILHOUSE_CELL_VIRTUAL_CONSOLE_ACTIVE);
	spec.desc.console = expected.console;
	spec.desc.vpci_irq_base = 100;
	spec.regions[0].flags |= MEM(IO);

	u32 id = must_run(&spec);
	u8 *page = (u8 *)comm_of(id);

	EXPECT(fake_translate(hypervisor.cells[id], GIB, &leaf) && leaf.flags == RW);
	EXPECT(fake_page(leaf.pa)->behind == page);

	memset(page, 0xee, PAGE_SIZE);
	EXPECT_OK(start(id, 0));
	EXPECT(!memcmp(page, &expected, sizeof(expected)));
	for (u64 i = sizeof(expected); i < PAGE_SIZE; i++)
		EXPECT_EQ(page[i],
			  i == JAILHOUSE_COMM_RECOVERY_OFFSET +
					  __builtin_offsetof(struct jailhouse_comm_recovery,
							     is_active));

	EXPECT_EQ(comm_of(run_cell(2, JAILHOUSE_CELL_VIRTUAL_CONSOLE_PERMITTED, 0))->flags, 1);
	EXPECT_EQ(comm_of(run_cell(3, 0, 0))->flags, 0);
}

TEST(the_page_is_flushed_before_it_is_reused)
{
	struct jailhouse_comm_region *region = comm_of(run_cell(1, PASSIVE, SILENCE));

	((u8 *)region)[PAGE_SIZE - 1] = 1;
	EXPECT_OK(destroy(1, 0));
	EXPECT_EQ(((u8 *)region)[PAGE_SIZE - 1], 0);
}

TEST_EACH(consent, ARRAY_SIZE(stoppers))
{
	static const u32 refusals[] = { DENY, JAILHOUSE_MSG_UNKNOWN, JAILHOUSE_MSG_RECEIVED, ~0U };
	u32 id = run_cell(1, 0, APPROVE);
	struct snapshot before = snapshot();
	u64 kicks = fake_cpus[1].kicks;

	for (u32 i = 0; i < ARRAY_SIZE(refusals); i++) {
		inmate_replies[id] = refusals[i];
		EXPECT_REFUSED(stoppers[variant](id, 0), EPERM, VETO, .other_cell = id,
			       .values = { refusals[i] });
		expect_unchanged(&before);
	}
	EXPECT_EQ(fake_cpus[1].kicks, kicks);

	inmate_replies[id] = APPROVE;
	EXPECT_OK(stoppers[variant](id, 0));
	EXPECT(driver.repeats == 1 && fake_cpus[1].kicks > kicks);
}

TEST_EACH(force, ARRAY_SIZE(stoppers))
{
	u32 stubborn = run_cell(2, NO_FORCE, DENY), id = run_cell(1, 0, DENY);

	EXPECT_EQ(manage_once(JAILHOUSE_REQ_START, id, FORCE), -ERR_EAGAIN);
	EXPECT_EQ(comm_of(id)->msg_to_cell, SHUTDOWN);
	EXPECT_OK(stoppers[variant](id, FORCE));
	for (u32 flags = 0; flags <= FORCE; flags += FORCE)
		EXPECT_REFUSED(stoppers[variant](stubborn, flags), EPERM, VETO_FINAL,
			       .other_cell = stubborn, .values = { DENY });
	inmate_replies[stubborn] = APPROVE;
	EXPECT_OK(stoppers[variant](stubborn, FORCE));
}

TEST(who_is_asked)
{
	static const u32 states[] = { 0, 1, 2, 3, 4, 5, ~0U };
	u32 passive = run_cell(1, PASSIVE, DENY), id = run_cell(2, 0, DENY);

	EXPECT_EQ(comm_of(passive)->msg_to_cell, JAILHOUSE_MSG_NONE);
	EXPECT_OK(load(passive, 0));
	for (u32 i = 0; i < ARRAY_SIZE(states); i++) {
		bool is_over =
			states[i] == JAILHOUSE_CELL_SHUT_DOWN || states[i] == JAILHOUSE_CELL_FAILED;

		comm_of(id)->cell_state = states[i];
		EXPECT_EQ(info_of(id).state, states[i]);
		EXPECT_EQ(fake_call(0, JAILHOUSE_HC_CELL_GET_STATE, id, 0),
			  states[i] <= 4 ? (long)states[i] : -ERR_EINVAL);
		EXPECT_EQ(start(id, 0), is_over ? 0 : -ERR_EPERM);
	}
}

TEST(a_cell_that_says_it_is_down_is_still_stopped)
{
	u32 id = run_cell(1, 0, DENY);

	comm_of(id)->cell_state = JAILHOUSE_CELL_SHUT_DOWN;
	EXPECT_OK(load(id, 0));
	EXPECT_EQ(hypervisor.cpus[1]->power, CPU_OFF);
}

TEST(the_page_of_a_stopped_cell_counts_for_nothing)
{
	u32 id = run_cell(1, 0, DENY);

	comm_of(id)->cell_state = JAILHOUSE_CELL_RUNNING_LOCKED;
	fake_load(1, 0, 1);
	fake_settle();
	EXPECT_EQ(info_of(id).state, JAILHOUSE_CELL_FAILED);
	run_cell(2, 0, APPROVE);
	EXPECT_OK(load(id, 0));
	EXPECT_EQ(info_of(id).state, JAILHOUSE_CELL_SHUT_DOWN);
}

static const struct {
	u64 polls;
	u64 ms;
} timeouts[] = { { 0, 2000 }, { 1, 500 }, { 30000000, 3000 }, { ~0ULL, 10000 } };

TEST_EACH(silence_has_a_deadline, ARRAY_SIZE(timeouts))
{
	describe(1, NO_FORCE);
	spec.desc.msg_reply_timeout = timeouts[variant].polls;

	u32 id = must_run(&spec);

	fake_clock = -1000; /* it wraps meanwhile */
	EXPECT_REFUSED(manage_once(JAILHOUSE_REQ_SET_LOADABLE, id, 0), EAGAIN, AGAIN,
		       .values = { 500 });
	EXPECT_EQ(comm_of(id)->msg_to_cell, SHUTDOWN);
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_SET_LOADABLE, id, 0), -ERR_EAGAIN);
	fake_clock += timeouts[variant].ms * 1000;
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_SET_LOADABLE, id, 0), -ERR_EAGAIN);
	fake_clock++;
	EXPECT_OK(manage_once(JAILHOUSE_REQ_SET_LOADABLE, id, 0));

	struct jailhouse_cell_info info = info_of(id);

	EXPECT(info.num_faults == 1 && info.last_fault.cause == JAILHOUSE_FAULT_NO_REPLY);
	EXPECT(strstr(log_of(id), "fault: no reply to a message"));
	EXPECT_EQ(hypervisor.cpus[1]->power, CPU_OFF);
}

TEST(a_reply_counts_however_late_it_is_fetched)
{
	u32 id = run_cell(1, 0, DENY);

	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
	inmates_poll();
	fake_clock += 60000000;
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EPERM);
}

TEST(reconfiguration_is_announced)
{
	u32 id = run_cell(1, 0, APPROVE);

	describe(2, 0);
	EXPECT_OK(create(&spec, DRY_RUN));
	EXPECT_EQ(comm_of(id)->msg_to_cell, JAILHOUSE_MSG_NONE);

	u32 other = must_create(&spec);

	EXPECT(comm_of(id)->msg_to_cell == RECONFIG && !driver.repeats);
	EXPECT_EQ(root_cell()->message, JAILHOUSE_MSG_NONE);
	inmates_poll();
	EXPECT_OK(load(other, 0));
	EXPECT_EQ(comm_of(id)->msg_to_cell, JAILHOUSE_MSG_NONE);

	/* Posting must not undo what the cell has written beside the message. */
	comm_of(id)->flags = 0x40;
	EXPECT_OK(destroy(other, 0));
	EXPECT(comm_of(id)->msg_to_cell == RECONFIG && !comm_of(id)->reply_from_cell);
	EXPECT_EQ(comm_of(id)->flags, 0x40);
}

TEST(a_request_waits_for_the_reply_to_an_announcement)
{
	u32 id = run_cell(1, 0, APPROVE);

	run_cell(2, PASSIVE, SILENCE);
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
	EXPECT_EQ(comm_of(id)->msg_to_cell, RECONFIG);
	fake_clock += 1900000;
	inmates_poll();

	/* The request has its own time. */
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
	fake_clock += 1900000;
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
	EXPECT_EQ(comm_of(id)->msg_to_cell, SHUTDOWN);
	EXPECT_OK(destroy(id, 0));
}

TEST(an_announcement_does_not_replace_a_request)
{
	u32 id = run_cell(1, 0, DENY);

	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
	inmates_poll();
	run_cell(2, PASSIVE, SILENCE);
	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EPERM);
}

/* A cell clears the message and then writes its reply, and anything can come between the two. */
TEST(a_slow_reply_to_an_announcement_is_no_veto)
{
	u32 id = run_cell(1, 0, APPROVE), other = run_cell(2, PASSIVE, SILENCE);
	struct jailhouse_comm_region *region = comm_of(id);

	region->msg_to_cell = JAILHOUSE_MSG_NONE;
	EXPECT_OK(destroy(other, 0));
	region->reply_from_cell = JAILHOUSE_MSG_RECEIVED;

	u32 next = region->msg_to_cell;

	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
	if (next == RECONFIG)
		jailhouse_send_reply_from_cell(region, JAILHOUSE_MSG_RECEIVED);
	EXPECT_OK(destroy(id, 0));
}

TEST_EACH(locks, 2)
{
	u32 id = run_cell(1, PASSIVE, SILENCE);
	u32 locker = run_cell(2, PASSIVE | (variant ? NO_FORCE : 0), SILENCE);

	comm_of(locker)->cell_state = JAILHOUSE_CELL_RUNNING_LOCKED;
	describe(3, 0);
	EXPECT_OK(load(id, 0));
	EXPECT_OK(start(id, 0));

	struct snapshot before = snapshot();

	if (variant) {
		EXPECT_REFUSED(create(&spec, FORCE), EPERM, LOCKED_FINAL, .other_cell = locker);
		EXPECT_REFUSED(destroy(id, FORCE), EPERM, LOCKED_FINAL, .other_cell = locker);
		expect_unchanged(&before);
	} else {
		EXPECT_REFUSED(create(&spec, DRY_RUN), EPERM, LOCKED, .other_cell = locker);
		EXPECT_REFUSED(destroy(id, 0), EPERM, LOCKED, .other_cell = locker);
		expect_unchanged(&before);
		EXPECT_OK(create(&spec, FORCE));
		EXPECT_OK(destroy(id, FORCE));
	}
	EXPECT_OK(destroy(locker, 0));
}

TEST(a_lock_after_the_question_is_too_late)
{
	u32 locker = run_cell(2, PASSIVE, SILENCE), id = run_cell(1, 0, APPROVE);

	EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
	comm_of(locker)->cell_state = JAILHOUSE_CELL_RUNNING_LOCKED;
	EXPECT_OK(destroy(id, 0));
}

TEST_EACH(a_lock_holds_whatever_was_asked_before, 3)
{
	u32 locker = run_cell(2, PASSIVE, SILENCE), id = run_cell(1, 0, DENY);

	if (variant == 0) {
		EXPECT_EQ(destroy(id, 0), -ERR_EPERM);
		EXPECT_EQ(manage_once(JAILHOUSE_REQ_SET_LOADABLE, id, 0), -ERR_EAGAIN);
	} else {
		EXPECT_EQ(manage_once(JAILHOUSE_REQ_DESTROY, id, 0), -ERR_EAGAIN);
		inmates_poll();
		EXPECT_EQ(load(id, variant == 1 ? FORCE : 0), variant == 1 ? 0 : -ERR_EPERM);
	}
	comm_of(locker)->cell_state = JAILHOUSE_CELL_RUNNING_LOCKED;
	EXPECT_REFUSED(destroy(id, 0), EPERM, LOCKED, .other_cell = locker);
}
