// SPDX-License-Identifier: GPL-2.0-only
/* ivshmem and the virtual PCI bus. The numbers are spelled out as guests' drivers have them. */
#include <string.h>

#include "allocations.h"
#include "audit.h"

#define ECAM  0x0b000000ULL
#define BAR0  (ECAM + MIB)
#define BAR1  (BAR0 + 4 * KIB)
#define BDF   0x28 /* device 5, so INTB */
#define SPACE (ECAM + BDF * 4 * KIB)
#define TABLE (HIGH_RAM + 8 * MIB)
#define PEERS 3

enum {
	ID = 0x00,
	MAX_PEERS = 0x04,
	CONTROL = 0x08,
	DOORBELL = 0x0c,
	STATE = 0x10
};

#define MEMORY	0x0002
#define MASTER	0x0004
#define NO_INTX 0x0400

static struct spec spec;

/* Peer n runs on CPU n, and has eight interrupts from here on. Root is peer 0. */
static u32 first_irq(u32 peer)
{
	return 100 + 8 * peer;
}

static u32 intx(u32 peer)
{
	return first_irq(peer) + 1;
}

static u64 get(u32 cpu, u64 address, u32 size)
{
	struct fake_access access = fake_load(cpu, address, size);

	EXPECT(access.trapped && access.outcome == MMIO_DONE);
	return access.mmio.value;
}

static void put(u32 cpu, u64 address, u32 size, u64 value)
{
	EXPECT_EQ(fake_store(cpu, address, size, value).outcome, MMIO_DONE);
}

static void describe_root(void)
{
	board.system.platform_info.pci_mmconfig_base = ECAM;
	board.system.platform_info.pci_is_virtual = true;
	board.root.desc.vpci_irq_base = first_irq(0) - 32;
	add_link(&board.root, BDF, TABLE, 0, PEERS);
}

static struct jailhouse_pci_device *describe(u32 peer)
{
	if (!fake_is_booted()) {
		describe_root();
		enable();
	}
	spec_init(&spec, (const char[]){ 'a' + peer, '\0' }, peer);
	spec.desc.vpci_irq_base = first_irq(peer) - 32;
	add_irqs(&spec, first_irq(peer), first_irq(peer) + 7);
	return add_link(&spec, BDF, TABLE, peer, PEERS);
}

static void bring_up(u32 cpu)
{
	put(cpu, SPACE + 0x10, 4, BAR0);
	put(cpu, SPACE + 0x14, 4, BAR1);
	put(cpu, SPACE + 0x04, 2, MEMORY | MASTER);
	put(cpu, BAR0 + CONTROL, 4, 1);
}

static u32 run_peer(u32 peer, u32 vectors)
{
	describe(peer)->num_msix_vectors = vectors;

	u32 id = must_run(&spec);

	bring_up(peer);
	return id;
}

static void run_all(void)
{
	run_peer(1, 0);
	run_peer(2, 0);
	bring_up(0);
}

/* These, and no others, were raised once each since the last call. 0 stands for none. */
static void expect_raised(u32 one, u32 another)
{
	for (u32 irq = 1; irq < MAX_IRQS; irq++)
		if (fake_irqs[irq].raised != (irq == one || irq == another))
			FAIL("interrupt %u was raised %llu times", irq, fake_irqs[irq].raised);
	memset(fake_irqs, 0, sizeof(fake_irqs));
}

static void expect_ring(u32 from, u32 to, u32 vector, u32 irq)
{
	put(from, BAR0 + DOORBELL, 4, to << 16 | vector);
	expect_raised(irq, 0);
}

/* As a cell with its caches off finds it. */
static u32 state_of(u32 peer)
{
	return ((u32 *)fake_page(TABLE)->behind)[peer];
}

TEST_EACH(configuration_space, 2)
{
	u32 expected[0x80 / 4] = {
		[0x00 / 4] = 0x4106110a, [0x04 / 4] = 0x00100000, [0x08 / 4] = 0xff400100,
		[0x2c / 4] = 0x4106110a, [0x34 / 4] = 0x40,	  [0x3c / 4] = 0x0200,
		[0x40 / 4] = 0x00200009, [0x44 / 4] = 0x1000,	  [0x48 / 4] = 0x2000,
		[0x50 / 4] = 0x3000,	 [0x58 / 4] = 0x1000,	  [0x5c / 4] = 5,
	};
	struct jailhouse_pci_device *device = describe(1);

	device->shmem_protocol = 0x4001;
	spec.regions[0].virt_start = 0x500001000;
	if (variant) {
		device->num_msix_vectors = 3;
		expected[0x3c / 4] = 0;
		expected[0x40 / 4] = 0x00206009;
		memcpy(&expected[0x60 / 4], (const u32[]){ 0x00020011, 0x001, 0x101 }, 12);
	}
	must_run(&spec);

	for (u32 size = 1; size <= 4; size *= 2) {
		for (u32 offset = 0; offset < sizeof(expected); offset += size) {
			u32 value = 0;

			memcpy(&value, (u8 *)expected + offset, size);
			EXPECT_EQ(get(1, SPACE + offset, size), value);
		}
		EXPECT_EQ(get(1, SPACE + 0x80, size), BIT(8 * size) - 1);
		EXPECT_EQ(get(1, SPACE + 4 * KIB, size), BIT(8 * size) - 1);
		EXPECT_EQ(get(1, ECAM + MIB - 4, size), BIT(8 * size) - 1);
	}
	EXPECT_EQ(fake_load(0, SPACE, 8).outcome, JAILHOUSE_FAULT_WIDTH);
	EXPECT_EQ(fake_load(0, ECAM, 8).outcome, JAILHOUSE_FAULT_WIDTH);
}

/* By root, which survives its faults. */
TEST_EACH(what_can_be_written, 2)
{
	u8 changes[0x84] = { [0x04] = 0x06, [0x05] = 0x04, [0x11] = 0xf0, 0xff, 0xff, [0x43] = 1 };

	describe_root();
	board.root.pci_devices[0].num_msix_vectors = variant;
	board.root.pci_devices[0].bar_mask[1] = variant ? 0xffff0000 : 0;
	changes[0x16] = changes[0x17] = variant ? 0xff : 0;
	changes[0x63] = variant ? 0xc0 : 0;
	enable();

	for (u32 at = 0; at < sizeof(changes); at++) {
		bool allowed = (at >= 0x04 && at <= 0x07) || (at >= 0x0c && at <= 0x27) ||
			       (at >= 0x30 && at <= 0x33) || at == 0x3c ||
			       (at >= 0x40 && at < 0x80);
		u8 before = get(0, SPACE + at, 1);

		EXPECT_EQ(fake_store(0, SPACE + at, 1, (u8)~before).outcome,
			  allowed ? MMIO_DONE : JAILHOUSE_FAULT_PERMISSION);
		EXPECT_EQ(get(0, SPACE + at, 1), before ^ changes[at]);
	}
	EXPECT_EQ(fake_store(0, SPACE + 0x3c, 2, 0).outcome, JAILHOUSE_FAULT_PERMISSION);
	EXPECT_EQ(fake_store(0, ECAM + 4, 2, 0).outcome, JAILHOUSE_FAULT_PERMISSION);
}

TEST(a_bar_takes_effect_when_decoding_is_switched_on)
{
	describe(1);
	put(0, SPACE + 0x10, 4, BAR0);
	EXPECT_EQ(fake_load(0, BAR0, 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
	put(0, SPACE + 0x04, 2, MEMORY);
	put(0, SPACE + 0x10, 4, BAR1);
	put(0, SPACE + 0x04, 2, MEMORY | MASTER);
	EXPECT_EQ(get(0, BAR0 + MAX_PEERS, 4), PEERS);
	EXPECT_EQ(fake_load(0, BAR1, 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
	put(0, SPACE + 0x04, 2, 0);
	EXPECT_EQ(fake_load(0, BAR0, 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
	put(0, SPACE + 0x04, 2, MEMORY);
	EXPECT_EQ(get(0, BAR1 + MAX_PEERS, 4), PEERS);
}

TEST(registers)
{
	run_all();
	put(2, BAR0 + STATE, 4, 77);
	for (u32 offset = 0; offset < 4 * KIB; offset += 4) {
		static const u32 expected[4 * KIB / 4] = { 2, PEERS, 1, 0, 77 };

		if (offset < CONTROL || offset > STATE)
			put(2, BAR0 + offset, 4, ~0U);
		EXPECT_EQ(get(2, BAR0 + offset, 4), expected[offset / 4]);
	}
	for (u32 size = 1; size <= 8; size *= 2)
		EXPECT_EQ(fake_load(0, BAR0, size).outcome,
			  size == 4 ? MMIO_DONE : JAILHOUSE_FAULT_WIDTH);
}

TEST(doorbells)
{
	run_all();
	for (u32 from = 0; from < PEERS; from++)
		for (u32 to = 0; to < 14; to++)
			expect_ring(from, to, 0, to < PEERS ? intx(to) : 0);
	expect_ring(1, 0xffff, 0, 0);
	expect_ring(1, 2, 1, 0);
	expect_ring(1, 2, 0xffff, 0);

	/* Nothing is held back for later. */
	put(2, BAR0 + CONTROL, 4, 2);
	expect_ring(1, 2, 0, 0);
	put(2, SPACE + 0x04, 2, MEMORY | NO_INTX);
	put(2, BAR0 + CONTROL, 4, 1);
	expect_ring(1, 2, 0, 0);
	put(2, SPACE + 0x04, 2, MEMORY);
	expect_raised(0, 0);

	put(2, SPACE + 0x43, 1, 1);
	expect_ring(1, 2, 0, intx(2));
	EXPECT_EQ(get(2, BAR0 + CONTROL, 4), 0);
	expect_ring(1, 2, 0, 0);
}

TEST(links_are_told_apart_by_bdf)
{
	run_peer(1, 0);
	describe(2)->bdf = BDF + 4 * 8;
	spec.pci_devices[0].shmem_dev_id = 1;
	EXPECT_REFUSED(create(&spec, 0), EBUSY, IVSHMEM_TABLE_TAKEN,
		       .values = { BDF + 4 * 8, BDF });
	spec.regions[0].phys_start += MIB;
	must_run(&spec);
	EXPECT_EQ(get(2, SPACE, 4), ~0U);
	put(2, SPACE + 32 * 4 * KIB + 0x10, 4, BAR0);
	put(2, SPACE + 32 * 4 * KIB + 0x04, 2, MEMORY);
	put(2, BAR0 + CONTROL, 4, 1);
	expect_ring(1, 1, 0, intx(1));
	expect_ring(2, 1, 0, intx(2));
}

TEST(msix)
{
	const u32 irq = first_irq(2) + 5;

	run_peer(1, 2);
	run_peer(2, 3);
	bring_up(0);
	EXPECT_EQ(get(2, BAR1 + 0x18, 8), 1ULL << 32);
	put(2, BAR1 + 0x18, 4, irq);
	put(2, BAR1 + 0x28, 8, irq + 1);

	/* Enabled, function mask, vector mask, bus master. */
	for (u32 state = 0; state < 16; state++) {
		put(2, SPACE + 0x62, 2, (state & 1) << 15 | (state & 2) << 13);
		put(2, BAR1 + 0x1c, 4, state >> 2 & 1);
		put(2, SPACE + 0x04, 2, MEMORY | (state & 8 ? MASTER : 0));
		expect_ring(1, 2, 1, state == 9 ? irq : 0);
	}
	put(2, SPACE + 0x62, 2, 0x8000);
	expect_ring(1, 2, 2, 0);
	expect_ring(2, 2, 2, irq + 1);
	/* What is not delivered does not use up the one shot. */
	put(0, SPACE + 0x43, 1, 1);
	expect_ring(1, 0, 1, 0);
	expect_ring(1, 0, 0, intx(0));
	EXPECT_EQ(get(2, BAR1 + 0x100, 8), 0);
}

static const struct {
	u64 offset;
	u32 size;
	u64 value;
	int outcome;
} msix_faults[] = {
	{ 0x08, 8, 100, JAILHOUSE_FAULT_IRQ_ROUTE }, /* root's */
	{ 0x08, 8, 117, JAILHOUSE_FAULT_IRQ_ROUTE }, /* peer 2's */
	{ 0x08, 8, 27, JAILHOUSE_FAULT_IRQ_ROUTE },
	{ 0x08, 8, 0x10000 + 108, JAILHOUSE_FAULT_IRQ_ROUTE },
	{ 0x20, 4, 0, JAILHOUSE_FAULT_PERMISSION },
	{ 0x100, 4, 0, JAILHOUSE_FAULT_PERMISSION },
	{ 0x02, 4, 0, JAILHOUSE_FAULT_WIDTH },
	{ 0x08, 2, 0, JAILHOUSE_FAULT_WIDTH },
	{ 0x200, 4, 0, JAILHOUSE_FAULT_UNMAPPED },
};

TEST_EACH(msix_faults, ARRAY_SIZE(msix_faults))
{
	run_peer(1, 2);
	run_peer(2, 0);
	put(1, SPACE + 0x62, 2, 0x8000);
	EXPECT_EQ(fake_store(1, BAR1 + msix_faults[variant].offset, msix_faults[variant].size,
			     msix_faults[variant].value)
			  .outcome,
		  msix_faults[variant].outcome);
	expect_ring(2, 1, 0, 0);
}

TEST(a_doorbell_raises_only_what_its_cell_owns)
{
	describe(1);
	spec.desc.vpci_irq_base = 40 - 32;
	EXPECT(strstr(log_of(must_run(&spec)), "pci_devices[0] lacks interrupt 41"));
	bring_up(1);
	bring_up(0);
	expect_ring(0, 1, 0, 0);

	describe(2);
	add_irqs(&spec, intx(0), intx(0));

	u32 borrower = must_run(&spec);

	expect_ring(1, 0, 0, 0);
	EXPECT_OK(destroy(borrower, 0));
	expect_ring(1, 0, 0, intx(0));
}

TEST(states)
{
	run_all();
	put(1, BAR0 + STATE, 4, 5);
	expect_raised(intx(0), intx(2));
	put(1, BAR0 + STATE, 4, 5);
	expect_raised(0, 0);
	put(0, BAR0 + STATE, 4, ~0U);
	expect_raised(intx(1), intx(2));
	EXPECT(state_of(0) == ~0U && state_of(1) == 5 && state_of(2) == 0);
	EXPECT_EQ(fake_store(0, TABLE, 4, 1).outcome, JAILHOUSE_FAULT_PERMISSION);
}

TEST(a_state_rings_only_the_peers_that_its_writer_counts)
{
	run_peer(2, 0);
	describe(1)->shmem_peers = 1;
	must_run(&spec);
	bring_up(1);
	bring_up(0);
	put(1, BAR0 + STATE, 4, 1);
	expect_raised(intx(0), 0);
	EXPECT_EQ(state_of(1), 1);
}

static long power_off(u32 id, u32 flags)
{
	(void)id, (void)flags;
	fake_post(1, fake_job_cell_off, NULL);
	fake_settle();
	return 0;
}

static long (*const endings[])(u32 id, u32 flags) = { load, start, destroy, power_off };

TEST_EACH(a_peer_that_ends_is_reset, 2 * ARRAY_SIZE(endings))
{
	run_all();
	put(1, BAR0 + STATE, 4, 5);
	expect_raised(intx(0), intx(2));
	if (variant % 2 && endings[variant / 2] != power_off) {
		EXPECT_EQ(fake_load(1, HOLE, 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
		fake_settle();
		EXPECT_EQ(state_of(1), 0);
	}

	EXPECT_OK(endings[variant / 2](1, 0));
	EXPECT_EQ(state_of(1), 0);
	expect_raised(intx(0), intx(2));
	expect_ring(2, 1, 0, 0);

	if (endings[variant / 2] == destroy) {
		describe(1);
		must_create(&spec);
	}
	EXPECT_OK(start(1, 0));
	expect_raised(0, 0);
	EXPECT(get(1, SPACE + 0x04, 2) == 0 && get(1, SPACE + 0x10, 4) == 0);
	EXPECT_EQ(fake_load(1, BAR0, 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
}

TEST(the_first_peer_alone_cleans_the_state_table)
{
	static const u8 zeros[PAGE_SIZE];
	struct fake_page *table = fake_page(TABLE);

	board.system.platform_info.pci_mmconfig_base = ECAM;
	enable();
	for (u32 round = 0; round < 2; round++) {
		memset(table->cached, 0xee, PAGE_SIZE);
		describe(1);
		EXPECT_OK(create(&spec, DRY_RUN));
		EXPECT_EQ(table->cached[0], 0xee);
		run_peer(1, 0);
		EXPECT(!memcmp(table->cached, zeros, PAGE_SIZE) &&
		       !memcmp(table->behind, zeros, PAGE_SIZE));
		put(1, BAR0 + STATE, 4, 9);
		run_peer(2, 0);
		EXPECT(state_of(1) == 9 &&
		       fake_page(TABLE + 4 * KIB)->cached[0] == FAKE_FRESH_BYTE);
		EXPECT_OK(destroy(1, 0));
		expect_raised(intx(2), 0);
		EXPECT_OK(destroy(2, 0));
	}
}

TEST(refusals)
{
	u32 holder = run_peer(1, 0);
	struct snapshot before = snapshot();

	describe(2)->shmem_dev_id = 12;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, IVSHMEM_ID, .values = { 12, 12 });
	describe(2)->shmem_dev_id = 1;
	EXPECT_REFUSED(create(&spec, 0), EBUSY, IVSHMEM_ID_TAKEN, .other_cell = holder,
		       .values = { 1, BDF });
	describe(2)->shmem_dev_id = 0;
	EXPECT_REFUSED(create(&spec, 0), EBUSY, IVSHMEM_ID_TAKEN, .values = { 0, BDF });
	describe(2)->num_msix_vectors = 17;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, IVSHMEM_VECTORS, .values = { 17, 16 });
	describe(2)->shmem_peers++;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, IVSHMEM_REGIONS, .values = { 0, 5, 5 });
	describe(2)->shmem_regions_start = ~0U;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, IVSHMEM_REGIONS,
		       .values = { ~0U, BIT(32) + 3, 5 });

	const struct jailhouse_memory tables[] = {
		{ HYPERVISOR, 0, 0, MEM(READ) },
		{ HYPERVISOR, 0, 4 * KIB, COMM },
		{ DEVICES, DEVICES, 2, DEVICE | MEM(IO_8) },
		{ DEVICES, DEVICES, 4 * KIB, DEVICE },
		{ HOLE, 0, 4 * KIB, MEM(READ) },
	};

	for (u32 i = 0; i < ARRAY_SIZE(tables); i++) {
		describe(2);
		spec.regions[0] = tables[i];
		EXPECT_REFUSED(create(&spec, 0), EINVAL, IVSHMEM_STATE_TABLE);
	}

	describe(2);
	add_link(&spec, BDF, TABLE, 3, PEERS);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, IVSHMEM_TWICE, .item = 1, .values = { BDF });
	expect_unchanged(&before);
}

TEST(as_many_links_as_allowed_and_each_allocation_failing)
{
	describe(1);

	struct snapshot before = snapshot();

	for (u32 bdf = 1; bdf <= MAX_IVSHMEM; bdf++)
		add_link(&spec, bdf, TABLE + bdf * MIB, 0, 1)->num_msix_vectors = 1;
	add_uart(&spec, GIB, 0);
	EXPECT_REFUSED(create(&spec, 0), E2BIG, IVSHMEM_TOO_MANY, .values = { 16 });
	spec.desc.num_pci_devices--;

	u32 nth = 0;

	do {
		expect_unchanged(&before);
		failing_allocation = allocations + ++nth;
	} while (create(&spec, 0) == -ERR_ENOMEM);
	EXPECT(!why.code && nth > MAX_IVSHMEM);
	audit();
	EXPECT_OK(destroy(driver.created, 0));
	expect_restored(&before);
}

TEST(no_cell_gets_roots_state_table_for_itself)
{
	describe(1);
	spec_init(&spec, "greedy", 1);
	add_identity(&spec, TABLE, 4 * KIB, RAM);
	EXPECT_REFUSED(create(&spec, 0), EBUSY, MEM_SHARED,
		       .values = { TABLE, TABLE + 0xfff, TABLE, TABLE + 0xfff });
}

TEST_EACH(roots_state_table_harms_nobody, 2)
{
	describe_root();
	board.root.regions[board.root.pci_devices[0].shmem_regions_start].phys_start =
		variant ? HYPERVISOR : LINUX_RAM;
	EXPECT(!try_enable());
	EXPECT_EQ(why.code, variant ? JAILHOUSE_DIAG_MEM_HYPERVISOR : JAILHOUSE_DIAG_MEM_LINUX);
}

TEST(the_virtual_bus_is_cut_out_of_roots_regions)
{
	struct fake_leaf leaf;

	add_identity(&board.root, ECAM, 2 * MIB, DEVICE);
	describe(1);
	EXPECT(strstr(log_of(OWNER_ROOT), "loses 0xb000000-0xb101fff to the hypervisor"));
	EXPECT(fake_translate(root_cell(), BAR1 + 4 * KIB, &leaf));
	bring_up(0);
	EXPECT_EQ(get(0, BAR0 + MAX_PEERS, 4), PEERS);
}

TEST(on_a_real_bus_only_the_function_traps)
{
	struct fake_leaf leaf;

	describe_root();
	board.system.platform_info.pci_is_virtual = false;
	enable();
	EXPECT_EQ(get(0, SPACE, 2), 0x110a);
	EXPECT(fake_translate(root_cell(), SPACE - 1, &leaf));
	EXPECT(fake_translate(root_cell(), SPACE + 4 * KIB, &leaf));
}

TEST(a_device_beyond_the_bus_is_named)
{
	describe(1)->bdf = 0x100;
	spec.regions[0].phys_start += MIB;
	EXPECT(strstr(log_of(must_run(&spec)), "pci_devices[0] is beyond"));
	EXPECT_EQ(fake_load(1, ECAM + MIB, 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
}

static bool is_ringing;

static bool keep_ringing(struct cpu *self, void *argument)
{
	struct fake_access access = { .mmio = { GPA(BAR0 + DOORBELL), 2 << 16, 4, true, NULL } };

	(void)argument;
	fake_job_access(self, &access);
	EXPECT_EQ(access.outcome, MMIO_DONE);
	if (fake_irqs[intx(2)].raised)
		EXPECT_EQ(fake_irqs[intx(2)].raised_for, 2);
	arch_relax();
	return !is_ringing;
}

/* Its interrupt returns to root each time, and no late ring may follow it there. */
TEST(a_peer_comes_and_goes_while_it_is_rung)
{
	run_peer(1, 0);
	fake_preemption = 5;
	driver.hasty = is_ringing = true;
	fake_post(1, keep_ringing, NULL);
	for (u32 round = 0; round < 20; round++) {
		u64 before = fake_irqs[intx(2)].raised;

		describe(2);
		EXPECT_OK(create(&spec, 0));
		EXPECT_OK(start(2, 0));
		while (hypervisor.cpus[2]->power != CPU_ON)
			fake_step();
		bring_up(2);
		while (fake_irqs[intx(2)].raised == before)
			fake_step();
		EXPECT_OK(destroy(2, 0));
	}
	is_ringing = false;
	audit();
}

/* Whatever peer 1 does to its device, it raises only what peers have set up for themselves. */
TEST(random_accesses)
{
	static const u64 bases[] = { SPACE, SPACE + 0x40, BAR0, BAR1, BAR1 + 0xf0 };
	u64 done = 0;

	run_peer(1, 4);
	run_peer(2, 0);
	bring_up(0);
	for (u32 round = 0; round < 20000; round++) {
		u32 size = one_in(4) ? 1 << random_below(4) : 4;
		const u64 values[] = { random_bits(), random_below(130), random_below(4) << 16,
				       1U << 31, 6 };
		struct fake_access access =
			fake_store(1, PICK(bases) + (random_below(0x40) & -size), size,
				   PICK(values) & ~0ULL >> (64 - 8 * size));

		done += access.outcome == MMIO_DONE;
		if (access.outcome == MMIO_DONE)
			continue;
		EXPECT_OK(start(1, 0));
		bring_up(1);
	}
	EXPECT(done > 10000 && fake_irqs[intx(0)].raised && fake_irqs[intx(2)].raised);
	for (u32 irq = 0; irq < MAX_IRQS; irq++)
		EXPECT(!fake_irqs[irq].raised || irq == intx(0) || irq == intx(2) ||
		       fake_irq_owners[irq] == 1);
	EXPECT(state_of(0) == 0 && state_of(2) == 0);
	audit();
}
