// SPDX-License-Identifier: GPL-2.0-only
/* Virtio slots. The test plays root's driver, on the FIFO as root maps it. */
#include <string.h>

#include "allocations.h"
#include "audit.h"
#include "inmate.h"

#define AT	    0x1c100000ULL
#define SLOT(n)	    (AT + (n) * JAILHOUSE_VIRTIO_SLOT_SIZE)
#define IRQ	    70
#define ROOT_IRQ    90
#define WINDOW	    (FREE_RAM + 8 * MIB)
#define WINDOW_SEEN 0x20000000ULL
#define PATIENCE_US 5000000

enum {
	MAGIC = 0x00,
	QUEUE_SEL = 0x30,
	NOTIFY = 0x50,
	INTERRUPT_STATUS = 0x60,
	INTERRUPT_ACK = 0x64,
	STATUS = 0x70,
	CONFIG = 0x100
};

static struct spec spec;
static struct jailhouse_virtio_fifo *fifo;
static u64 fifo_address;

static void describe(u64 address, u32 slots, u32 irq, u32 root_irq)
{
	if (!fake_is_booted())
		enable();
	spec_init(&spec, "guest", 1);
	bitmap_set(spec.cpus, 2);
	add_region(&spec, FREE_RAM, 0, 64 * KIB, IMAGE);
	add_region(&spec, WINDOW, WINDOW_SEEN, 16 * KIB, RW | MEM(VIRTIO));
	add_irqs(&spec, IRQ, IRQ + 2);
	add_virtio(&spec, address, slots, irq, root_irq);
}

static void begin(void)
{
	struct jailhouse_virtio_info info;
	struct fake_leaf leaf;

	describe(AT, 3, IRQ, ROOT_IRQ);
	query(JAILHOUSE_REQ_VIRTIO, must_run(&spec), &info, sizeof(info));
	EXPECT(info.num_slots == 3 && info.root_irq == ROOT_IRQ);
	EXPECT(info.window.address == WINDOW_SEEN && info.window.size == 16 * KIB);
	fifo_address = info.fifo;
	EXPECT(fake_translate(root_cell(), fifo_address, &leaf) && leaf.size == PAGE_SIZE);
	fifo = arch_phys_to_virt(PA(fifo_address));
	fake_irqs[ROOT_IRQ].raised = 0;
}

static struct jailhouse_virtio_access consume(u32 answer)
{
	u32 position = fifo->consumed;
	struct jailhouse_virtio_access access = fifo->entries[position % ARRAY_SIZE(fifo->entries)];

	EXPECT(fifo->produced != position);
	if (access.size)
		fifo->answers[access.cpu] = (u64)position << 32 | answer;
	fifo->consumed++;
	return access;
}

static struct fake_access *begin_access(u32 cpu, u64 address, u32 size, bool is_write, u32 value)
{
	static struct fake_access accesses[NUM_CPUS];

	accesses[cpu] =
		(struct fake_access){ .mmio = { GPA(address), value, size, is_write, NULL } };
	fake_post(cpu, fake_job_access, &accesses[cpu]);
	while (fake_cpus[cpu].job && accesses[cpu].retries < 3)
		fake_step();
	return &accesses[cpu];
}

/* As an interrupt does, whose handler may never come back to the instruction. */
static void abandon(u32 cpu)
{
	fake_cpus[cpu].job = NULL;
	fake_settle();
}

static u64 load_at_once(u64 address)
{
	struct fake_access access = fake_load(1, address, 4);

	EXPECT(access.outcome == MMIO_DONE && !access.retries);
	return access.mmio.value;
}

static void store_at_once(u64 address, u32 value)
{
	struct fake_access access = fake_store(1, address, 4, value);

	EXPECT(access.outcome == MMIO_DONE && !access.retries);
}

static long raise_for(u32 caller, u64 cell, u64 slot, u32 causes)
{
	return fake_call(caller, JAILHOUSE_HC_VIRTIO_RAISE, cell, slot << 8 | causes);
}

TEST(notifications_never_wait_and_interrupt_root_only_when_the_fifo_was_empty)
{
	begin();
	for (u32 n = 0; n < JAILHOUSE_VIRTIO_FIFO_SIZE + 5; n++)
		store_at_once(SLOT(n % 3) + NOTIFY, n);
	EXPECT(fake_irqs[ROOT_IRQ].raised == 1 && fifo->overflows == 5);
	for (u32 n = 0; n < JAILHOUSE_VIRTIO_FIFO_SIZE; n++) {
		struct jailhouse_virtio_access access = consume(0);

		EXPECT(!access.size && access.value == n &&
		       AT + access.offset == SLOT(n % 3) + NOTIFY);
	}
	EXPECT_EQ(fifo->produced, fifo->consumed);
	store_at_once(SLOT(0) + NOTIFY, 0);
	EXPECT(fake_irqs[ROOT_IRQ].raised == 2 && fake_irqs[ROOT_IRQ].raised_for == OWNER_ROOT);
}

TEST(other_accesses_come_behind_notifications_and_once)
{
	begin();
	store_at_once(SLOT(1) + NOTIFY, 4);

	struct fake_access *load = begin_access(1, SLOT(1) + CONFIG + 2, 2, false, 0);

	EXPECT(fifo->produced == 2 && fake_cpus[1].job && !consume(0).size);

	struct jailhouse_virtio_access seen = consume(0x12345678);

	EXPECT(AT + seen.offset == SLOT(1) + CONFIG + 2 && seen.size == 2 && !seen.is_write);
	fake_wait(1);
	EXPECT(load->outcome == MMIO_DONE && load->mmio.value == 0x5678 && fifo->produced == 2);
}

TEST(an_access_waits_for_room_in_the_fifo)
{
	begin();
	for (u32 n = 0; n < JAILHOUSE_VIRTIO_FIFO_SIZE; n++)
		store_at_once(SLOT(0) + NOTIFY, n);
	begin_access(1, SLOT(0) + QUEUE_SEL, 4, true, 7);
	for (u32 n = 0; n < JAILHOUSE_VIRTIO_FIFO_SIZE; n++)
		EXPECT_EQ(consume(0).value, n);
	while (fifo->produced == fifo->consumed)
		fake_step();
	EXPECT_EQ(consume(0).value, 7);
	fake_wait(1);
}

TEST(an_answer_that_was_left_lying_is_not_used_after_another_write)
{
	begin();
	power_on(1, 2, 0, 0);
	begin_access(1, SLOT(0) + QUEUE_SEL, 4, true, 0);
	abandon(1);
	consume(0);
	begin_access(2, SLOT(0) + QUEUE_SEL, 4, true, 1);
	consume(0);
	fake_wait(2);
	begin_access(1, SLOT(0) + QUEUE_SEL, 4, true, 0);
	EXPECT_EQ(consume(0).value, 0);
	fake_wait(1);
}

TEST(the_interrupt_status_needs_no_root)
{
	begin();
	EXPECT_OK(raise_for(0, 1, 2, JAILHOUSE_VIRTIO_USED));
	EXPECT_OK(raise_for(0, 1, 2, JAILHOUSE_VIRTIO_CONFIG));
	EXPECT(fake_irqs[IRQ + 2].raised == 2 && !fake_irqs[IRQ].raised);
	EXPECT(load_at_once(SLOT(2) + INTERRUPT_STATUS) == 3 &&
	       !load_at_once(SLOT(0) + INTERRUPT_STATUS));
	store_at_once(SLOT(2) + INTERRUPT_ACK, JAILHOUSE_VIRTIO_USED);
	EXPECT_EQ(load_at_once(SLOT(2) + INTERRUPT_STATUS), JAILHOUSE_VIRTIO_CONFIG);
	EXPECT(!fifo->produced && !fake_irqs[ROOT_IRQ].raised);

	u32 stops = fifo->stops;

	EXPECT_OK(start(1, 0));
	EXPECT(!load_at_once(SLOT(2) + INTERRUPT_STATUS) && fifo->stops == stops + 1);
}

TEST(only_root_raises_and_only_for_a_slot_of_a_running_cell)
{
	begin();
	EXPECT_EQ(raise_for(1, 1, 0, JAILHOUSE_VIRTIO_USED), -ERR_EPERM);
	EXPECT_EQ(raise_for(0, 1, 3, JAILHOUSE_VIRTIO_USED), -ERR_ENOENT);
	for (u64 cell = 0; cell < 200; cell += 2)
		EXPECT_EQ(raise_for(0, cell, 0, JAILHOUSE_VIRTIO_USED), -ERR_ENOENT);
	EXPECT_OK(load(1, 0));
	EXPECT_OK(raise_for(0, 1, 0, JAILHOUSE_VIRTIO_USED));
	EXPECT(!fake_irqs[IRQ].raised);
}

TEST(a_silent_root_costs_one_deadline_and_a_reset_tries_again)
{
	begin();
	fake_relax_ticks = 1000;

	u64 began = fake_clock;

	EXPECT_EQ(fake_load(1, SLOT(0) + MAGIC, 4).mmio.value, 0);
	EXPECT(fake_clock - began >= PATIENCE_US && fake_clock - began < PATIENCE_US + 5000);
	EXPECT_EQ(load_at_once(SLOT(0) + STATUS), JAILHOUSE_VIRTIO_NEEDS_RESET);
	EXPECT_EQ(load_at_once(SLOT(0) + INTERRUPT_STATUS), JAILHOUSE_VIRTIO_CONFIG);
	store_at_once(SLOT(0) + STATUS, 1);
	EXPECT(fake_irqs[IRQ].pending && strstr(log_of(1), "not answered for virtio slot 0"));

	consume(0);
	begin_access(1, SLOT(0) + STATUS, 4, true, 0);
	consume(0);
	fake_wait(1);

	struct fake_access *load = begin_access(1, SLOT(0) + STATUS, 4, false, 0);

	consume(0xb);
	fake_wait(1);
	EXPECT_EQ(load->mmio.value, 0xb);
}

TEST(a_cell_that_waits_for_root_can_be_destroyed)
{
	enable();

	struct snapshot before = snapshot();

	begin();
	begin_access(1, SLOT(0) + MAGIC, 4, false, 0);
	driver.hasty = true;
	EXPECT_OK(destroy(1, 0));
	EXPECT(fake_clock < PATIENCE_US);
	expect_restored(&before);
}

TEST(whatever_root_writes_to_the_fifo_the_cell_goes_on)
{
	begin();
	fake_relax_ticks = PATIENCE_US / 3;
	for (u32 round = 0; round < 300; round++) {
		u64 offset = random_below(PAGE_SIZE / 4) * 4;

		for (u32 *word = (u32 *)fifo; word < (u32 *)(fifo + 1); word++)
			*word = one_in(2) ? random_bits() : random_below(round + 1);
		store_at_once(SLOT(random_below(3)) + NOTIFY, random_bits());
		EXPECT_EQ(fake_store(1, AT + offset, 4, one_in(2) * random_bits() >> 32).outcome,
			  MMIO_DONE);
		EXPECT_EQ(fake_load(1, AT + offset, 4).outcome, MMIO_DONE);
	}
	audit();
}

TEST(root_hears_of_no_slot_that_is_not_there)
{
	begin();
	store_at_once(SLOT(3) + NOTIFY, 0);
	store_at_once(SLOT(3) + NOTIFY, 0);
	EXPECT(!load_at_once(SLOT(7) + MAGIC) && !fifo->produced);
}

TEST_EACH(registers_take_their_own_width, 2)
{
	begin();
	EXPECT_EQ(fake_load(1, SLOT(0) + (variant ? CONFIG : STATUS), variant ? 8 : 1).outcome,
		  JAILHOUSE_FAULT_WIDTH);
}

static long resolve(u64 address, u64 *physical)
{
	struct jailhouse_request ask = { .op = JAILHOUSE_REQ_RESOLVE,
					 .cell = 1,
					 .address = address };
	long result = request(&ask);

	*physical = ask.address;
	return result;
}

TEST(root_reaches_the_window_and_the_fifo_and_nothing_else)
{
	struct fake_leaf leaf;
	u64 physical;

	begin();
	EXPECT_EQ(fake_store(0, WINDOW + 8, 8, 42).outcome, MMIO_DONE);
	EXPECT_EQ(fake_load(1, WINDOW_SEEN + 8, 8).mmio.value, 42);
	EXPECT(!fake_translate(root_cell(), FREE_RAM, &leaf));
	for (u64 page = HYPERVISOR; page < HYPERVISOR + HYPERVISOR_SIZE; page += PAGE_SIZE)
		EXPECT_EQ(fake_translate(root_cell(), page, &leaf), page == fifo_address);
	EXPECT(!resolve(WINDOW_SEEN + 8, &physical) && physical == WINDOW + 8);
	EXPECT_REFUSED(resolve(0x1000, &physical), EFAULT, NOT_SERVED, .other_cell = 1,
		       .values = { 0x1000 });

	const struct jailhouse_comm_window *told =
		(void *)((u8 *)comm_of(1) + JAILHOUSE_COMM_WINDOW_OFFSET);

	EXPECT(told->address == WINDOW_SEEN && told->size == 16 * KIB);
	audit();
	EXPECT_OK(destroy(1, 0));
	EXPECT(!fake_translate(root_cell(), fifo_address, &leaf));
	EXPECT_EQ(fake_load(0, WINDOW + 8, 8).mmio.value, 0);
}

TEST(stopping_first_leaves_the_rest_for_the_next_request)
{
	begin();
	EXPECT_OK(start(1, JAILHOUSE_REQ_STOP_ONLY));
	EXPECT_EQ(info_of(1).state, JAILHOUSE_CELL_SHUT_DOWN);
	EXPECT_OK(start(1, 0));
	EXPECT_EQ(info_of(1).state, JAILHOUSE_CELL_RUNNING);
	EXPECT_OK(destroy(1, JAILHOUSE_REQ_STOP_ONLY));
	EXPECT_REFUSED(start(1, 0), EBUSY, DYING, .other_cell = 1);
	EXPECT_OK(destroy(1, 0));
}

TEST(root_can_write_to_a_cells_log)
{
	struct jailhouse_request output = {
		.op = JAILHOUSE_REQ_OUTPUT, .cell = 1, .buffer = BUFFER_AT, .size = 2
	};

	begin();
	fake_write(BUFFER_AT, "hi", 2);
	EXPECT(!request(&output) && output.size == 2 && !strcmp(log_of(1), "hi") && !*uart_text);
}

TEST(no_cell_gets_the_interrupt_that_calls_root)
{
	begin();
	spec_init(&spec, "other", 3);
	add_irqs(&spec, ROOT_IRQ, ROOT_IRQ);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, VIRTIO_IRQ_TAKEN, .other_cell = 1,
		       .values = { ROOT_IRQ });
	spec_init(&spec, "other", 3);
	add_virtio(&spec, AT, 1, 0, IRQ);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, VIRTIO_ROOT_IRQ, .values = { IRQ });
	spec_init(&spec, "other", 3);
	add_virtio(&spec, AT, 1, 0, ROOT_IRQ);
	must_create(&spec);
	audit();
}

#define EXPECT_BAD(...) EXPECT_REFUSED(create(&spec, 0), EINVAL, __VA_ARGS__)

TEST(mistakes_in_the_record)
{
	describe(AT, 0, 0, ROOT_IRQ);

	struct snapshot before = snapshot();

	EXPECT_BAD(VIRTIO_SLOTS, .values = { 0, 0, 16 });
	describe(AT, 17, 0, ROOT_IRQ);
	EXPECT_BAD(VIRTIO_SLOTS, .values = { 17, 0, 16 });
	describe(AT + 0x200, 1, IRQ, ROOT_IRQ);
	EXPECT_BAD(VIRTIO_ADDRESS, .values = { AT + 0x200, 40 });
	describe(-PAGE_SIZE, 16, 0, ROOT_IRQ);
	EXPECT_BAD(VIRTIO_ADDRESS, .values = { -PAGE_SIZE, 40 });
	describe(AT, 4, IRQ, ROOT_IRQ);
	EXPECT_BAD(VIRTIO_IRQ, .values = { IRQ + 3 });
	describe(AT, 1, FAKE_LAST_WIRED_IRQ + 1, ROOT_IRQ);
	add_irqs(&spec, FAKE_LAST_WIRED_IRQ + 1, FAKE_LAST_WIRED_IRQ + 1);
	EXPECT_BAD(VIRTIO_IRQ, .values = { FAKE_LAST_WIRED_IRQ + 1 });
	describe(AT, 1, IRQ, IRQ + 1);
	EXPECT_BAD(VIRTIO_ROOT_IRQ, .values = { IRQ + 1 });
	describe(AT, 1, IRQ, ~0U);
	EXPECT_BAD(VIRTIO_ROOT_IRQ, .values = { ~0U });
	describe(WINDOW_SEEN - PAGE_SIZE, 9, 0, ROOT_IRQ);
	EXPECT_BAD(VIRTIO_ON_REGION, .item = 1, .values = { WINDOW_SEEN - PAGE_SIZE });
	describe(FAKE_IRQCHIP - PAGE_SIZE, 9, 0, ROOT_IRQ);
	EXPECT_BAD(VIRTIO_ON_DEVICE, .values = { FAKE_IRQCHIP - PAGE_SIZE });
	describe(AT, 1, IRQ, ROOT_IRQ);
	spec.regions[1].flags |= SHARED;
	EXPECT_BAD(SHARING_KIND, .item = 1);
	spec.regions[1].flags &= ~(SHARED | MEM(WRITE));
	EXPECT_BAD(SHARING_KIND, .item = 1);
	spec.regions[1].flags |= MEM(WRITE);
	spec.records_size = 0;
	EXPECT_BAD(VIRTIO_WITHOUT_SLOTS, .item = 1);
	expect_unchanged(&before);
}

TEST(root_has_no_slots)
{
	add_virtio(&board.root, AT, 1, 0, ROOT_IRQ);
	EXPECT(!try_enable());
	EXPECT_DIAG(&why, SHARING_ROOT);
}
