// SPDX-License-Identifier: GPL-2.0-only
/* System configs: wrong ones, and the untidy ones that real boards have. */
#include <string.h>

#include "audit.h"
#include "conformance.h"

#define EXPECT_NO_ENABLE(...)                   \
	do {                                    \
		EXPECT(!try_enable());          \
		EXPECT_DIAG(&why, __VA_ARGS__); \
	} while (0)

static void expect_warning(const char *text)
{
	if (!strstr(log_of(OWNER_ROOT), text))
		FAIL("root's log is \"%s\"", log_of(OWNER_ROOT));
}

static void enable_and_compare(void)
{
	enable();
	audit();
	expect_conformance();
}

TEST(a_tidy_config_has_no_warning)
{
	enable_and_compare();
	EXPECT(!*log_of(OWNER_ROOT) && !strcmp(info_of(OWNER_ROOT).name, "root"));
	for (u32 cpu = 0; cpu < NUM_CPUS; cpu++)
		EXPECT_EQ(hypervisor.cpus[cpu]->arch.hardware_id, 0x100 + cpu);
}

TEST(a_cell_is_no_system_config)
{
	memcpy(board.system.signature, JAILHOUSE_CELL_DESC_SIGNATURE, 5);
	EXPECT_NO_ENABLE(IS_CELL);
}

TEST(an_old_system_config)
{
	memcpy(&board.system, "JHSYST", 6);
	board.system.revision = 12;
	EXPECT_NO_ENABLE(REVISION, .values = { 12, 14 });
}

TEST(a_cpu_that_is_offline)
{
	bitmap_set(board.root.cpus, 9);
	EXPECT_NO_ENABLE(ROOT_CPU_OFFLINE, .values = { 9 });
}

TEST(a_cpu_that_is_not_listed)
{
	bitmap_set(board.boot.online_cpus, 200);
	EXPECT_NO_ENABLE(ROOT_CPU_UNLISTED, .values = { 200 });
}

TEST(the_port_refuses_the_machine)
{
	board.system.platform_info.arm.gicd_base = 0x1000;
	EXPECT_NO_ENABLE(GIC_DISTRIBUTOR, .values = { 0x1000 });
}

TEST(the_port_refuses_a_cpu)
{
	board.boot.cpu_ids[3] = ~0ULL;
	EXPECT_NO_ENABLE(GIC_REDISTRIBUTOR, .values = { FAKE_IRQCHIP, 3 });
}

TEST_EACH(linux_would_lose_ram, 5)
{
	static const u64 flags[] = { MEM(READ), MEM(WRITE), DEVICE, RW | MEM(IO_32) };
	u64 size = variant == 3 ? 8 : 4 * KIB;

	if (variant < ARRAY_SIZE(flags)) {
		add_identity(&board.root, LINUX_RAM, size, flags[variant]);
	} else {
		board.root.regions[1].phys_start += size;
		board.root.regions[1].virt_start += size;
	}
	EXPECT_NO_ENABLE(ROOT_RAM_UNLISTED, .values = { LINUX_RAM, LINUX_RAM + size - 1 });
}

TEST_EACH(no_console_answers, 4)
{
	static const u64 addresses[] = { HOLE, BIT(40) + UART, UART + 2, UART + 0xff0 };

	board.system.debug_console.address = addresses[variant];
	EXPECT_NO_ENABLE(CONSOLE_ABSENT, .values = { addresses[variant] });
}

TEST(root_alone_overflows_the_ledger)
{
	while (board.root.desc.num_memory_regions < SPEC_MAX_REGIONS)
		add_identity(&board.root, HOLE + board.root.desc.num_memory_regions * 8 * KIB,
			     4 * KIB, DEVICE);
	EXPECT_NO_ENABLE(LEDGER_FULL, .values = { LEDGER_CAPACITY });
}

TEST(regions_overlap_and_the_later_one_counts)
{
	add_identity(&board.root, HIGH_RAM + MIB, 2 * MIB, DEVICE);
	add_identity(&board.root, DEVICES + 0x100, 0x100, DEVICE | MEM(IO_32));
	add_identity(&board.root, DEVICES + MIB + 0x100, 0x100, DEVICE | MEM(IO_32));
	add_identity(&board.root, DEVICES + MIB, 4 * KIB, DEVICE);
	enable_and_compare();
	EXPECT_EQ(fake_load(0, DEVICES + 0x100, 1).outcome, JAILHOUSE_FAULT_WIDTH);
	EXPECT(!fake_load(0, DEVICES + MIB + 0x100, 1).trapped);
}

TEST(a_region_covers_the_irqchip)
{
	add_identity(&board.root, 0, DEVICES, DEVICE);
	enable_and_compare();
	expect_warning("mem_regions[3] loses 0x8000000-0x800ffff to the hypervisor");
	EXPECT_EQ(fake_load(0, FAKE_IRQCHIP, 4).mmio.value, FAKE_IRQCHIP_READS);
}

TEST(a_region_covers_the_hypervisor)
{
	board.root.regions[1].size = GIB;
	enable_and_compare();
	expect_warning("mem_regions[1] loses 0x7fc00000-0x7fffffff to the hypervisor");
	EXPECT_EQ(fake_load(0, HYPERVISOR, 4).outcome, JAILHOUSE_FAULT_UNMAPPED);
}

TEST(what_has_no_effect_is_named)
{
	add_identity(&board.root, SRAM + 0x100, 0x100, DEVICE);
	add_region(&board.root, SPARE_RAM, 0, MIB, RAM);
	add_region(&board.root, 0, 0, 0, 0);
	add_region(&board.root, HOLE, 0, 4 * KIB, COMM);
	board.root.desc.num_pci_devices = 1;
	board.root.pci_devices[0].type = JAILHOUSE_PCI_TYPE_DEVICE;
	board.system.debug_console.type = JAILHOUSE_CON_TYPE_EFIFB;
	board.system.platform_info.iommu_units[0].base = DEVICES;
	enable_and_compare();
	expect_warning("sub-page mem_regions[3] has no access width");
	expect_warning("mem_regions[4] is at phys_start, not virt_start");
	expect_warning("no driver for debug_console type 1");
	expect_warning("DMA is not confined");
	EXPECT(!*uart_text);
}

TEST_EACH(root_has_a_real_pci_config_space_without_listing_it, 3)
{
	u64 base = variant == 2 ? BIT(40) - MIB : HOLE;
	struct fake_leaf leaf;

	board.system.platform_info.pci_mmconfig_base = base;
	board.system.platform_info.pci_mmconfig_end_bus = 255;
	board.system.platform_info.pci_is_virtual = variant == 1;
	enable();
	audit();
	EXPECT_EQ(fake_translate(root_cell(), base, &leaf), variant == 0);
	EXPECT_EQ(fake_translate(root_cell(), base + 256 * MIB - 1, &leaf), variant == 0);
	EXPECT(!fake_translate(root_cell(), base + 256 * MIB, &leaf));
}

TEST(ram_beyond_the_address_width_is_ignored)
{
	struct jailhouse_boot *boot = &board.boot;

	boot->ram[boot->num_ram_ranges++] =
		(struct jailhouse_ram){ BIT(56), 4, JAILHOUSE_RAM_LINUX };
	boot->ram[boot->num_ram_ranges++] =
		(struct jailhouse_ram){ HOLE, ~0ULL, JAILHOUSE_RAM_LINUX };
	boot->num_ram_ranges = ~0U;
	enable();
	audit();
	EXPECT_EQ(ledger_find(ledger_now(), key_of(JAILHOUSE_SPACE_CPU, 0))->marks,
		  MARK_ROOT_LISTED);
}
