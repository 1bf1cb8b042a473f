// SPDX-License-Identifier: GPL-2.0-only
/* A physical PCI function in a cell. */
#include "bus.h"
#include "devices/pci-hardware.h"

#define BDF	8
#define CONFIG	config_of(BDF)
#define CONTROL (EXPRESS_CAP + EXPRESS_CONTROL)

static struct spec spec;

static u32 run_with_function(void)
{
	describe_on_bus(&spec, 1);
	add_function(&spec, BDF);
	return must_run(&spec);
}

static u32 read_config(u32 cpu, u32 offset)
{
	struct fake_access access = fake_load(cpu, CONFIG + offset, 4);

	EXPECT(access.trapped && access.outcome == MMIO_DONE);
	return access.mmio.value;
}

static void write_config(u32 offset, u32 size, u32 value)
{
	EXPECT_EQ(fake_store(1, CONFIG + offset, size, value).outcome, MMIO_DONE);
}

static bool is_stopped(void)
{
	return (u16)*register_of(BDF, 4) == PCI_COMMAND_NO_INTX &&
	       !(*register_of(BDF, MSI_CAP) >> 16);
}

/* As the hardware would. */
static bool finish_reset(void)
{
	bool has_begun = *register_of(BDF, CONTROL) & EXPRESS_CONTROL_FLR;

	*register_of(BDF, CONTROL) = *register_of(BDF, 0x10) = 0;
	return has_begun;
}

TEST(it_leaves_root_stopped_and_comes_back)
{
	enable_with_bus();

	struct snapshot before = snapshot();
	u32 id = run_with_function();

	EXPECT(is_stopped() && fake_message_owner(BDF) == id);
	EXPECT(read_config(1, 0) == 0x11e81234 && read_config(0, 0) == ~0U);
	EXPECT_EQ(fake_load(1, config_of(2 * BDF), 4).mmio.value, ~0U);
	EXPECT(!fake_load(0, config_of(2 * BDF), 4).trapped);
	write_config(4, 2, 6);
	EXPECT_OK(destroy(id, 0));
	EXPECT(is_stopped() && *register_of(BDF, 0x10) == bar_of(BDF));
	expect_restored(&before);
}

TEST(a_cell_sizes_the_bars_and_moves_none)
{
	run_with_function();
	EXPECT_EQ(read_config(1, 0x10), bar_of(BDF));
	for (u32 offset = 0x10; offset <= 0x30; offset += offset == 0x24 ? 12 : 4) {
		write_config(offset, 4, ~0U);
		EXPECT_EQ(read_config(1, offset), offset == 0x10 ? -(u32)BAR_SIZE : 0);
		EXPECT_EQ(*register_of(BDF, offset), offset == 0x10 ? bar_of(BDF) : 0);
	}
}

TEST(bits_that_reach_beyond_the_function_are_withheld)
{
	run_with_function();
	write_config(4, 2, PCI_COMMAND_SERR | 6);
	write_config(5, 1, PCI_COMMAND_SERR >> 8);
	write_config(CONTROL, 4, EXPRESS_CONTROL_PHANTOM | EXPRESS_CONTROL_ERRORS | 0x10);
	EXPECT((u16)*register_of(BDF, 4) == 6 && *register_of(BDF, CONTROL) == 0x10);
	write_config(CONTROL + 1, 1, EXPRESS_CONTROL_PHANTOM >> 8);
	write_config(0x100, 4, 1);
	write_config(MSI_CAP + 4, 4, 0x1000);
	EXPECT(*register_of(BDF, CONTROL) == 0x10 && !*register_of(BDF, 0x100));
	EXPECT_EQ(*register_of(BDF, MSI_CAP + 4), 0x1000);
}

TEST_EACH(intx_stays_off_unless_the_cell_has_its_line, 2)
{
	describe_on_bus(&spec, 1);
	add_function(&spec, BDF);
	add_irqs(&spec, 40, 40);
	ADD_RECORD(&spec, function,
		   JAILHOUSE_FUNCTION(.bdf = BDF, .irq = 40 + variant, .config_address = CONFIG));
	must_run(&spec);
	write_config(4, 2, 6);
	write_config(5, 1, 0);
	EXPECT_EQ((u16)*register_of(BDF, 4), variant ? 6 | PCI_COMMAND_NO_INTX : 6);
}

TEST_EACH(other_writes_fault, 5)
{
	static const u32 offsets[] = { 0, 0x34, MSI_CAP + 12, 0x108, BDF * PAGE_SIZE + 4 };

	run_with_function();

	u32 before =
		*register_of(BDF + offsets[variant] / PAGE_SIZE, page_offset(offsets[variant]));

	EXPECT_EQ(fake_store(1, CONFIG + offsets[variant], 4, 7).outcome,
		  JAILHOUSE_FAULT_PERMISSION);
	EXPECT_EQ(*register_of(BDF + offsets[variant] / PAGE_SIZE, page_offset(offsets[variant])),
		  before);
}

TEST(after_a_cells_own_reset_the_bars_and_the_access_control_are_back)
{
	enable_with_bus();
	*register_of(BDF, 0x100) = PCI_EXT_CAP_ID_ACS | 0x200 << 20;
	*register_of(BDF, 0x104) = 0x000c000c;
	*register_of(BDF, 0x200) = PCI_EXT_CAP_ID_REBAR;
	*register_of(BDF, 0x208) = 0x320;
	run_with_function();
	write_config(CONTROL, 2, EXPRESS_CONTROL_FLR);
	EXPECT(finish_reset());
	*register_of(BDF, 0x104) = *register_of(BDF, 0x208) = 0;

	u64 began = fake_clock;

	read_config(1, 0);
	EXPECT(fake_clock >= began + 99 * MS && *register_of(BDF, 0x10) == bar_of(BDF));
	EXPECT(*register_of(BDF, 0x104) == 0x000c000c && *register_of(BDF, 0x208) == 0x320);
}

TEST(a_restart_waits_for_the_reset)
{
	describe_on_bus(&spec, 1);
	add_function(&spec, BDF);
	add_snapshot(&spec, 1);
	ADD_RECORD(&spec, recovery, JAILHOUSE_RECOVERY(RESTART));

	u32 id = run_loaded(&spec);
	u64 began = fake_clock;

	write_config(4, 2, 6);
	write_config(0x10, 4, 0);
	post_end(1, EV(FAILED));
	while (!(*register_of(BDF, CONTROL) & EXPRESS_CONTROL_FLR))
		EXPECT(fake_step());
	EXPECT(finish_reset() && is_stopped());
	while (status_of(id)->restarts == 0)
		if (!fake_step())
			fake_clock += MS;
	fake_settle();
	EXPECT(fake_clock >= began + 100 * MS && *register_of(BDF, 0x10) == bar_of(BDF));
	EXPECT(read_config(1, 0x10) == bar_of(BDF) && fake_dma(BDF, 0, true) == ram_of(1));
}

TEST(a_standby_gets_the_function_its_stream_and_its_messages)
{
	for (u32 cpu = 1; cpu <= 2; cpu++) {
		struct jailhouse_partner_record partner = JAILHOUSE_PARTNER("", 0);

		describe_on_bus(&spec, cpu);
		add_function(&spec, BDF);
		partner.name[0] = 'a' + 3 - cpu;
		add_whole_record(&spec, &partner, sizeof(partner));
		ADD_RECORD(&spec, recovery, JAILHOUSE_RECOVERY(FAIL_OVER));
		must_run(&spec);
	}
	write_config(4, 2, 6);
	EXPECT(read_config(2, 0) == ~0U && fake_dma(BDF, 0, true) == ram_of(1));
	end_run(1, EV(FAILED));
	EXPECT(is_stopped() && read_config(2, 0) == 0x11e81234);
	EXPECT(fake_dma(BDF, 0, true) == ram_of(2) && fake_message_owner(BDF) == 2);
	audit();
}

TEST(functions_that_cannot_be_had)
{
	u32 id = run_with_function();
	struct snapshot before = snapshot();

	describe_on_bus(&spec, 2);

	struct jailhouse_pci_device *device = add_function(&spec, 2 * BDF);

	device->bdf = BDF;
	EXPECT_REFUSED(create(&spec, 0), EBUSY, FUNCTION_TAKEN, .other_cell = id, .other_name = "b",
		       .values = { CONFIG });
	device->bdf = 0xf8;
	EXPECT_REFUSED(create(&spec, 0), ENODEV, FUNCTION_ABSENT, .values = { config_of(0xf8) });
	device->bdf = 2 * BDF;
	*register_of(2 * BDF, 0xc) = 1 << 16;
	EXPECT_REFUSED(create(&spec, 0), ENODEV, FUNCTION_ABSENT, .values = { config_of(2 * BDF) });

	device->bdf = 3 * BDF;
	*register_of(3 * BDF, 8) = 0x06000000;
	EXPECT_REFUSED(create(&spec, 0), ENODEV, FUNCTION_ABSENT, .values = { config_of(3 * BDF) });

	static const u64 elsewhere[] = { LINUX_RAM, HYPERVISOR, SPARE_RAM, IOMMU, FAKE_IRQCHIP };

	for (u32 i = 0; i < ARRAY_SIZE(elsewhere); i++) {
		device->msix_address = elsewhere[i];
		device->msix_region_size = PAGE_SIZE;
		EXPECT_REFUSED(create(&spec, 0), EINVAL, FUNCTION_MISPLACED,
			       .values = { elsewhere[i] });
	}
	expect_unchanged(&before);
}

TEST(a_list_of_capabilities_that_loops_is_no_hang)
{
	enable_with_bus();
	*register_of(BDF, EXPRESS_CAP) |= MSI_CAP << 8;
	run_with_function();
	EXPECT(is_stopped());
}
