// SPDX-License-Identifier: GPL-2.0-only
/* The entries of PMP that follow from a ledger, read as the privileged specification has it. */
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "model/fence.h"

#define ALL	 (FENCE_READ | FENCE_WRITE | FENCE_EXECUTE)
#define FIRMWARE 0x02000000ULL
#define BUS	 0x0b000000ULL
#define LINK	 (HYPERVISOR - MIB)

static const struct range firmware[] = { { FIRMWARE, 64 * KIB }, { LINUX_RAM, 2 * MIB } };
static const struct platform platform = {
	.irqchips = { { FAKE_IRQCHIP, 6 * MIB } },
	.ecam = { BUS, MIB },
	.firmware = firmware,
	.num_firmware = ARRAY_SIZE(firmware),
	.mailbox = { HYPERVISOR, HYPERVISOR_SIZE },
};

static struct limits limits;
static struct ledger ledger, next;
static struct config configs[NUM_CPUS]; /* by ID, which is the cell's CPU; desc is NULL if absent */
static struct spec spec;

static struct view view_of(const struct ledger *of, u32 id)
{
	const struct jailhouse_memory *comm = config_comm_region(&configs[id]);

	return (struct view){ of, &configs[id], id, PA(comm ? comm->virt_start : 0), false };
}

static bool plan_fence(struct fence *fence, const struct ledger *of, u32 id)
{
	struct view view = view_of(of, id);

	return fence_plan(fence, &view, &platform, &why);
}

static struct fence fence_of(u32 id)
{
	struct fence fence;

	EXPECT(plan_fence(&fence, &ledger, id));
	return fence;
}

static void begin(u32 entries, bool has_link)
{
	hypervisor.boot = &board.boot;
	limits = arch_limits(&board.system);
	limits.fence_entries = entries;
	limits.ecam_size = platform.ecam.size;
	if (has_link)
		add_link(&board.root, 0, LINK, 0, 3);

	struct blob blob = system_blob(&board.system, &board.root);

	EXPECT(config_parse_system(&configs[0], blob.bytes, blob.size, &limits, &why));
	EXPECT(plan_boot(&ledger, &configs[0], &board.boot, &platform, &why));
}

static void forget(u32 id)
{
	free((void *)configs[id].desc);
	configs[id].desc = NULL;
}

static bool try_create(u32 id, const struct config *partner)
{
	struct blob blob = cell_blob(&spec);
	struct fence fence;

	((struct jailhouse_cell_desc *)blob.bytes)->id = id;
	ledger_copy(&next, &ledger);
	if (config_parse_cell(&configs[id], blob.bytes, blob.size, &limits, &why) &&
	    plan_create(&next, &configs[id], id, partner, &why) && plan_fence(&fence, &next, 0) &&
	    plan_fence(&fence, &next, id)) {
		ledger_copy(&ledger, &next);
		return true;
	}
	forget(id);
	return false;
}

static u8 rights_at(const struct fence *fence, u64 address)
{
	u8 rights = 0;

	for (u32 i = fence->count; i--;) {
		u64 start = i ? fence->addresses[i - 1] << 2 : 0, end = fence->addresses[i] << 2;

		if (fence->kinds[i] >> 3 == 3) {
			u64 size = 8ULL << __builtin_ctzll(~fence->addresses[i]);

			start = end & -size;
			end = start + size;
		}
		EXPECT(fence->kinds[i] >> 3 != 2 && fence->kinds[i] >> 3 < 4);
		EXPECT((fence->kinds[i] & (FENCE_READ | FENCE_WRITE)) != FENCE_WRITE);
		if (fence->kinds[i] >> 3 && address >= start && address < end)
			rights = fence->kinds[i] & ALL;
	}
	EXPECT_EQ(fence_rights_at(fence, address), rights);
	return rights;
}

static void expect_cell_at(const struct fence *fence, u32 id, u64 page)
{
	struct view view = view_of(&ledger, id);
	struct extent extent = view_page(&view, GPA(page));
	u64 flags = extent.flags & MEM(COMM_REGION) ? IMAGE : extent.flags;

	/* The low flags of a region are those of PMP. */
	EXPECT_EQ(rights_at(fence, page + random_below(PAGE_SIZE)),
		  extent_has(extent, MEM(READ)) ? flags & ALL : 0);
}

static void expect_root_at(const struct fence *fence, u64 address)
{
	const struct holding *entry = ledger_find(&ledger, address);
	struct view view = view_of(&ledger, 0);
	struct extent page = view_page(&view, GPA(address & -PAGE_SIZE));
	u8 rights = rights_at(fence, address);
	bool is_others = entry->owner == OWNER_NOBODY ? entry->sharers : entry->owner != OWNER_ROOT;

	if (address - HYPERVISOR < HYPERVISOR_SIZE)
		EXPECT_EQ(rights, ALL);
	else if (extent_has(page, MEM(READ)))
		EXPECT_EQ(rights & RW, page.flags & RW);
	else if (is_others || (configs[0].num_ivshmem && address - BUS < MIB + PAGE_SIZE))
		EXPECT_EQ(rights, 0);
}

static void expect_fences(void)
{
	for (u32 id = 0; id < NUM_CPUS; id++) {
		if (!configs[id].desc)
			continue;

		struct fence fence = fence_of(id);

		EXPECT(fence.count <= limits.fence_entries);
		ledger_for_each(entry, &ledger, span_of_space(JAILHOUSE_SPACE_MEMORY)) {
			u64 last = MIN(holding_last(entry), BIT(40));
			u64 places[] = { entry->key, last,
					 entry->key + random_below(last - entry->key + 1) };

			for (u32 i = 0; i < ARRAY_SIZE(places); i++)
				id ? expect_cell_at(&fence, id, places[i] & -PAGE_SIZE)
				   : expect_root_at(&fence, places[i]);
		}
	}
}

static void add_random_region(void)
{
	static const u64 places[] = { FREE_RAM, SPARE_RAM, DEVICES, FAKE_IRQCHIP + 6 * MIB };
	static const u64 kinds[] = {
		IMAGE, IMAGE, RW, MEM(READ), DEVICE, DEVICE | SHARED, RW | MEM(VIRTIO), MEM(WRITE)
	};
	u64 start = PICK(places) + random_below(24) * PAGE_SIZE, flags = PICK(kinds);
	u64 size = (1 + random_below(4)) * PAGE_SIZE;

	if (one_in(8) && (flags & MEM(IO)))
		add_identity(&spec, start + random_below(4) * KIB, KIB, flags | MEM(IO_32));
	else
		add_identity(&spec, start, size, flags);
	if (flags == IMAGE && one_in(3))
		add_region(&spec, 0, start + random_below(size / PAGE_SIZE) * PAGE_SIZE, PAGE_SIZE,
			   COMM);
	if (flags & MEM(VIRTIO)) {
		add_virtio(&spec, 0x20000000, 1, 40 + spec.desc.name[0] % 8, 100);
		add_irqs(&spec, 40 + spec.desc.name[0] % 8, 40 + spec.desc.name[0] % 8);
	}
}

TEST_EACH(fences_say_what_the_ledger_says_and_no_destroy_makes_one_longer, 4)
{
	u32 created = 0, full = 0;

	begin(variant & 1 ? 16 : 12, variant & 2);
	for (u32 turn = 0; turn < 3000; turn++) {
		u32 id = 1 + random_below(NUM_CPUS - 1), before = fence_of(0).count;

		if (configs[id].desc) {
			plan_destroy(&ledger, id);
			forget(id);
			EXPECT(fence_of(0).count <= before);
		} else {
			spec_init(&spec, (char[]){ '0' + id, 0 }, id);
			for (u32 left = 1 + random_below(3); left--;)
				add_random_region();
			if (try_create(id, NULL))
				created++;
			else
				full += why.code == JAILHOUSE_DIAG_ROOT_FENCE_FULL;
		}
		expect_fences();
	}
	EXPECT(created > 300 && full);
}

TEST(an_aligned_cell_takes_one_entry_of_roots)
{
	begin(8, false);
	EXPECT_EQ(fence_of(0).count, 4); /* the firmware's two, the controller, and all the rest */
	spec_init(&spec, "cell", 1);
	add_identity(&spec, FREE_RAM, MIB, IMAGE);
	add_region(&spec, 0, FREE_RAM + MIB / 2, PAGE_SIZE, COMM);
	EXPECT(try_create(1, NULL));
	EXPECT_EQ(fence_of(0).count, 5);
	EXPECT_EQ(fence_of(1).count, 2);
	EXPECT_EQ(fence_of(1).kinds[0], 0); /* for each hart's context */
}

TEST_EACH(a_refusal_names_the_first_range_that_does_not_fit, 2)
{
	begin(8, false);
	spec_init(&spec, "cell", 1);
	for (u32 i = 0; i < 5; i++)
		add_identity(&spec, FREE_RAM + i * 4 * MIB, 3 * MIB, variant ? RW | SHARED : RW);
	EXPECT(!try_create(1, NULL));
	if (variant)
		EXPECT_DIAG(&why, FENCE_FULL,
			    .values = { 11, 8, FREE_RAM + 12 * MIB, FREE_RAM + 15 * MIB - 1 });
	else
		EXPECT_DIAG(&why, ROOT_FENCE_FULL,
			    .values = { 14, 8, FREE_RAM + 8 * MIB, FREE_RAM + 11 * MIB - 1 });
}

TEST(a_failover_changes_rights_and_takes_no_entry)
{
	begin(16, false);
	for (u32 id = 1; id <= 2; id++) {
		struct jailhouse_partner_record partner = JAILHOUSE_PARTNER("", 0);

		spec_init(&spec, id == 1 ? "a" : "b", id);
		partner.name[0] = 'a' + 2 - id;
		add_whole_record(&spec, &partner, sizeof(partner));
		add_identity(&spec, DEVICES + 2 * id * PAGE_SIZE - PAGE_SIZE, PAGE_SIZE, DEVICE);
		add_identity(&spec, DEVICES + 2 * PAGE_SIZE, PAGE_SIZE, DEVICE);
		EXPECT(try_create(id, id == 2 ? &configs[1] : NULL));
	}

	struct fence before[] = { fence_of(0), fence_of(1), fence_of(2) };

	EXPECT_EQ(rights_at(&before[2], DEVICES + 2 * PAGE_SIZE), 0);
	plan_hand_over(&ledger, 1, 2);
	expect_fences();
	for (u32 id = 0; id < ARRAY_SIZE(before); id++)
		EXPECT_EQ(fence_of(id).count, before[id].count);
}

TEST(a_cell_cannot_have_the_firmware_or_a_translation)
{
	begin(16, false);
	spec_init(&spec, "cell", 1);
	add_identity(&spec, FIRMWARE, PAGE_SIZE, DEVICE | SHARED);
	EXPECT(!try_create(1, NULL));
	EXPECT_DIAG(&why, MEM_FIRMWARE,
		    .values = { FIRMWARE, FIRMWARE + PAGE_SIZE - 1, FIRMWARE,
				FIRMWARE + 64 * KIB - 1 });
	spec.regions[0] = (struct jailhouse_memory){ FREE_RAM, 0, MIB, IMAGE };
	EXPECT(!try_create(1, NULL));
	EXPECT_DIAG(&why, FENCE_TRANSLATED, .values = { 0, FREE_RAM });
	spec.regions[0].flags |= COLORED;
	EXPECT(!try_create(1, NULL));
	EXPECT_DIAG(&why, FENCE_SCATTERED);
}

/* The hypervisor writes there, whatever the fence says. */
TEST_EACH(the_comm_region_lies_in_the_cells_own_ram, 6)
{
	static const u64 hosts[] = {
		IMAGE | SHARED, RAM, IMAGE & ~MEM(WRITE), IMAGE, IMAGE, IMAGE
	};
	u64 at = variant == 3 ? LINUX_RAM : FREE_RAM;

	begin(16, false);
	spec_init(&spec, "cell", 1);
	add_identity(&spec, FREE_RAM, MIB, hosts[variant]);
	add_region(&spec, 0, at, PAGE_SIZE, COMM);
	if (variant == 4)
		add_identity(&spec, FREE_RAM, PAGE_SIZE, IMAGE);
	if (variant == 5)
		add_region(&spec, 0, at + PAGE_SIZE, PAGE_SIZE, COMM);
	EXPECT(!try_create(1, NULL));
	EXPECT_DIAG(&why, FENCE_COMM_REGION, .item = 1, .values = { at });
}
