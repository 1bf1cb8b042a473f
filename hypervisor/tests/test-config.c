// SPDX-License-Identifier: GPL-2.0-only
/* The form of a descriptor. */
#include <stdlib.h>
#include <string.h>

#include "audit.h"

#define HEADER_SIZE 132

static struct spec spec;

/* With one good region, so that a bad one has an index to show. */
static void begin(void)
{
	if (!fake_is_booted())
		enable();
	spec_init(&spec, "cell", 1);
	add_region(&spec, FREE_RAM, 0, 64 * KIB, IMAGE);
}

static long create_with(u64 phys, u64 virt, u64 size, u64 flags)
{
	begin();
	add_region(&spec, phys, virt, size, flags);
	return create(&spec, DRY_RUN);
}

static void use_every_array(void)
{
	spec.desc.num_cache_regions = spec.desc.num_pio_regions = 1;
	spec.desc.num_pci_caps = spec.desc.num_stream_ids = 1;
	add_link(&spec, 0, HIGH_RAM, 0, 1);
	add_irqs(&spec, 40, 41);
	add_record(&spec, 99, JAILHOUSE_RECORD_OPTIONAL, 3);
}

TEST(every_truncation_is_refused)
{
	begin();
	use_every_array();

	struct blob whole = cell_blob(&spec);
	u64 records_at = whole.size - spec.records_size;
	struct snapshot before = snapshot();

	for (u64 size = 0; size < whole.size; size++) {
		u64 needed = size < HEADER_SIZE	 ? HEADER_SIZE
			     : size < records_at ? records_at
						 : whole.size;

		EXPECT_REFUSED(create_from((struct blob){ whole.bytes, size }, 0), EINVAL,
			       TRUNCATED, .values = { size, needed });
	}
	expect_unchanged(&before);
	EXPECT_OK(create_from(whole, 0));
	EXPECT(fake_irq_owners[40] == 1 && fake_irq_owners[41] == 1 && fake_irq_owners[42] == 0);
}

TEST(config_comes_back_with_its_id_and_without_trailing_bytes)
{
	begin();
	use_every_array();

	struct blob blob = cell_blob(&spec);
	u8 answer[1 * KIB];

	blob.bytes = realloc(blob.bytes, blob.size + 56);
	EXPECT_OK(create_from((struct blob){ blob.bytes, blob.size + 56 }, 0));
	((struct jailhouse_cell_desc *)blob.bytes)->id = driver.created;
	EXPECT_EQ(query(JAILHOUSE_REQ_CONFIG, driver.created, answer, sizeof(answer)), blob.size);
	EXPECT(!memcmp(answer, blob.bytes, blob.size));
}

TEST(size_limit)
{
	begin();

	struct blob blob = cell_blob(&spec);
	u64 used = blob.size;

	blob.bytes = realloc(blob.bytes, 0x10001);
	EXPECT_REFUSED(create_from((struct blob){ blob.bytes, 0x10001 }, 0), E2BIG, OVERSIZED,
		       .values = { 0x10001, 0x10000 });
	EXPECT_OK(create_from((struct blob){ blob.bytes, 0x10000 }, DRY_RUN));

	/* 2^27 regions are 0 bytes in 32 bits. */
	((struct jailhouse_cell_desc *)blob.bytes)->num_memory_regions += BIT(27);
	EXPECT_REFUSED(create_from(blob, 0), E2BIG, OVERSIZED,
		       .values = { used + BIT(32), 0x10000 });
}

TEST(preamble)
{
	begin();
	EXPECT_REFUSED(create_from(system_blob(&board.system, &board.root), 0), EINVAL, IS_SYSTEM);
	spec.desc.architecture = JAILHOUSE_X86;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, ARCHITECTURE,
		       .values = { JAILHOUSE_X86, JAILHOUSE_ARM64 });
	spec.desc.revision = 15;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, REVISION, .values = { 15, 14 });
	spec.desc.signature[4] = 'X';
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SIGNATURE);

	memcpy(&spec.desc, "JHCELL", 6);
	spec.desc.revision = 13;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, REVISION, .values = { 13, 14 });
	spec.desc.revision = 14;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SIGNATURE);
}

TEST(names)
{
	begin();
	spec.desc.name[0] = '\0';
	EXPECT_REFUSED(create(&spec, 0), EINVAL, NAME_EMPTY);

	/* Neither what follows a NUL nor the last byte is part of a name. */
	memcpy(spec.desc.name, "root\0junk", 9);
	EXPECT_REFUSED(create(&spec, 0), EEXIST, NAME_TAKEN, .other_cell = 0);
	memset(spec.desc.name, 'n', sizeof(spec.desc.name));
	EXPECT_EQ(strlen(info_of(must_create(&spec)).name), 31);
	spec.desc.name[31] = 'x';
	EXPECT_REFUSED(create(&spec, 0), EEXIST, NAME_TAKEN, .other_cell = 1);
}

TEST(cell_flags)
{
	const u32 known = 0xc0002d03 | FAKE_CELL_FLAGS;
	const u32 trust = JAILHOUSE_CELL_TRUSTED_EOI | JAILHOUSE_CELL_TRUSTED_SGI;

	for (u32 bit = 0; bit < 32; bit++) {
		begin();
		spec.desc.flags = BIT(bit);
		if (known & BIT(bit))
			EXPECT_OK(create(&spec, DRY_RUN));
		else if (trust & BIT(bit))
			EXPECT_REFUSED(create(&spec, 0), EINVAL, TRUST_FLAGS_ALONE);
		else
			EXPECT_REFUSED(create(&spec, 0), EINVAL, CELL_FLAGS,
				       .values = { BIT(bit) });
	}
}

TEST(aarch32)
{
	begin();
	spec.desc.architecture = JAILHOUSE_ARM;
	EXPECT_EQ(hypervisor.cells[must_create(&spec)]->config.is_aarch32, true);
	EXPECT_EQ(root_cell()->config.is_aarch32, false);

	begin();
	hypervisor.limits.cell_flags = 0;
	spec.desc.flags = JAILHOUSE_CELL_AARCH32;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, NO_AARCH32);
}

static void allow_smcs(u32 first, u32 last)
{
	const struct jailhouse_smc_record record = JAILHOUSE_SMC_ALLOW(first, last);

	spec.desc.flags |= JAILHOUSE_CELL_RECORDS;
	memcpy(spec.records + spec.records_size, &record, sizeof(record));
	spec.records_size += sizeof(record);
}

/* Every pair of calling conventions and owners. */
TEST(smc_ranges_hold_only_vendors_calls)
{
	begin();
	for (u32 from = 0; from < 256; from++) {
		for (u32 to = 0; to < 256; to++) {
			bool clean = from <= to;

			for (u32 top = from; top <= to; top++)
				clean &= top % 64 == 2 || top % 64 >= 48;
			spec.records_size = 0;
			allow_smcs(from << 24, to << 24 | 0xffffff);

			struct blob blob = cell_blob(&spec);
			struct config config;

			EXPECT_EQ(config_parse_cell(&config, blob.bytes, blob.size,
						    &hypervisor.limits, &why),
				  clean);
			free(blob.bytes);
		}
	}
}

TEST(smc_records)
{
	begin();
	allow_smcs(0xc2000010, 0xc2000011);
	add_record(&spec, 55, JAILHOUSE_RECORD_OPTIONAL, 3);
	allow_smcs(0x32000004, 0x32000004);

	const struct config *config = &hypervisor.cells[must_create(&spec)]->config;

	for (u32 n = 0; n < 0x20; n++) {
		EXPECT_EQ(config_allows_smc(config, 0xc2000000 + n), n == 0x10 || n == 0x11);
		EXPECT_EQ(config_allows_smc(config, 0x32000000 + n), n == 4);
	}

	begin();
	allow_smcs(0xc2000001, 0xc2000000);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SMC_RANGE, .values = { 0xc2000001, 0xc2000000 });
	begin();
	add_record(&spec, JAILHOUSE_RECORD_SMC, JAILHOUSE_RECORD_OPTIONAL, 4);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, SMC_RECORD, .values = { 4, 8 });
}

TEST(a_stand_in_fills_only_a_gap)
{
	const u64 at = 0x2001000, pa = 0x3000000;

	begin();
	hypervisor.limits.stand_in = (struct stand_in){ GPA(at), PA(pa), 2 * PAGE_SIZE, false, 0 };

	const struct cell *cell = hypervisor.cells[must_create(&spec)];
	struct view view = cell_view(cell, ledger_now());

	EXPECT_EQ(view_at(&view, GPA(at - PAGE_SIZE)).size, PAGE_SIZE);
	EXPECT_EQ(view_at(&view, GPA(at + 4)).pa.raw, pa + 4);
	EXPECT_EQ(view_at(&view, GPA(at + 4)).size, 2 * PAGE_SIZE - 4);
	EXPECT_EQ(view_at(&view, GPA(at + 2 * PAGE_SIZE)).flags, 0);
	EXPECT_EQ(view_at(&view, GPA(at + 2 * PAGE_SIZE)).size, 2 * PAGE_SIZE);

	hypervisor.limits.stand_in.at = GPA(spec.regions[0].virt_start);
	EXPECT_EQ(view_at(&view, hypervisor.limits.stand_in.at).pa.raw, spec.regions[0].phys_start);
}

TEST_EACH(a_stand_in_may_need_flags, 3)
{
	const u32 needed = JAILHOUSE_CELL_DIRECT_IRQ | JAILHOUSE_CELL_TRUSTED_EOI;
	const u32 flags[] = { 0, JAILHOUSE_CELL_DIRECT_IRQ, needed };
	const u64 at = 0x2001000;
	struct fake_leaf leaf;

	begin();
	hypervisor.limits.stand_in = (struct stand_in){ GPA(at), PA(at), PAGE_SIZE, false, needed };
	spec.desc.flags |= flags[variant];
	EXPECT_EQ(fake_translate(hypervisor.cells[must_create(&spec)], at, &leaf),
		  flags[variant] == needed);
}

TEST(records)
{
	begin();
	add_record(&spec, 55, JAILHOUSE_RECORD_OPTIONAL, 3);
	add_record(&spec, 66, JAILHOUSE_RECORD_OPTIONAL, 4);
	EXPECT_OK(create(&spec, DRY_RUN));
	spec.records_size--;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, RECORD_TRUNCATED, .item = 1, .values = { 11, 12 });
	spec.records_size -= 4;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, RECORD_TRUNCATED, .item = 1, .values = { 7, 8 });
	spec.records_size += 5;
	add_record(&spec, 0x1234, 0, 0);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, RECORD_UNKNOWN, .item = 2, .values = { 0x1234 });

	begin();
	add_record(&spec, 55, JAILHOUSE_RECORD_OPTIONAL, ~0U - 7);
	spec.records_size = 8;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, RECORD_TRUNCATED, .values = { 8, BIT(32) });
}

TEST(cpu_sets)
{
	begin();
	spec.desc.cpu_set_size = 1;
	EXPECT_OK(create(&spec, DRY_RUN));
	spec.desc.cpu_set_size = 0;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, CPU_NONE);
	spec.desc.cpu_set_size = 4097;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, CPU_SET_SIZE, .values = { 4097, 4096 });
	spec.desc.cpu_set_size = 4096;
	bitmap_set(spec.cpus, 256);
	EXPECT_REFUSED(create(&spec, 0), EINVAL, CPU_LIMIT, .values = { 256, 256 });
}

TEST(region_ranges)
{
	const u64 top = BIT(40), end = -PAGE_SIZE;

	EXPECT_OK(create_with(top - PAGE_SIZE, top - PAGE_SIZE, PAGE_SIZE, DEVICE));
	EXPECT_REFUSED(create_with(top - PAGE_SIZE, 0, 8 * KIB, DEVICE), EINVAL, MEM_RANGE,
		       .item = 1, .values = { top - PAGE_SIZE, top + PAGE_SIZE - 1, 40 });
	EXPECT_REFUSED(create_with(HOLE, top, 4 * KIB, DEVICE), EINVAL, MEM_RANGE, .item = 1,
		       .values = { top, top + PAGE_SIZE - 1, 40 });
	EXPECT_REFUSED(create_with(end, 0, 8 * KIB, RAM), EINVAL, MEM_WRAPS, .item = 1,
		       .values = { end, 8 * KIB });
	EXPECT_REFUSED(create_with(HOLE, end, 8 * KIB, RAM), EINVAL, MEM_WRAPS, .item = 1,
		       .values = { end, 8 * KIB });
	EXPECT_OK(create_with(end, end + 1, 0, ~0ULL));
}

TEST(region_alignment)
{
	static const struct jailhouse_memory unaligned[] = {
		{ HIGH_RAM + 8, GIB, 4 * KIB, RAM },
		{ HIGH_RAM, GIB + 8, 4 * KIB, RAM },
		{ HIGH_RAM, GIB, 4 * KIB + 8, RAM },
		{ DEVICES + 8, GIB, 4 * KIB, DEVICE | MEM(IO_32) },
		{ DEVICES, GIB, 8, DEVICE | MEM(IO_32) | MEM(LOADABLE) },
	};

	for (u32 i = 0; i < ARRAY_SIZE(unaligned); i++) {
		struct jailhouse_memory r = unaligned[i];

		EXPECT_REFUSED(create_with(r.phys_start, r.virt_start, r.size, r.flags), EINVAL,
			       MEM_UNALIGNED, .item = 1,
			       .values = { r.phys_start, r.virt_start, r.size });
	}
	EXPECT_OK(create_with(DEVICES, GIB, 8, DEVICE));
	EXPECT_OK(create_with(DEVICES, GIB, 8, RW | MEM(IO_8)));
}

TEST(region_flags)
{
	for (u32 bit = 0; bit < 64; bit++) {
		long result = create_with(HIGH_RAM, GIB, 4 * KIB, BIT(bit));

		if (BIT(bit) & 0xf81ff)
			EXPECT_OK(result);
		else if (BIT(bit) == COLORED)
			EXPECT_REFUSED(result, EINVAL, COLORED_WITHOUT_COLORS, .item = 1);
		else if (BIT(bit) & (MEM(VIRTIO) | MEM(POOLED)))
			EXPECT_REFUSED(result, EINVAL, SHARING_KIND, .item = 1);
		else
			EXPECT_REFUSED(result, EINVAL, MEM_FLAGS, .item = 1,
				       .values = { BIT(bit) });
	}
}

TEST(comm_regions)
{
	EXPECT_OK(create_with(~0ULL, GIB, 4 * KIB, COMM));
	EXPECT_REFUSED(create_with(0, GIB, 8 * KIB, COMM), EINVAL, COMM_REGION, .item = 1,
		       .values = { GIB, 8 * KIB });
	EXPECT_REFUSED(create_with(0, GIB + 8, 4 * KIB, COMM), EINVAL, COMM_REGION, .item = 1,
		       .values = { GIB + 8, 4 * KIB });
}

TEST(irqchips)
{
	begin();
	add_irqs(&spec, 0, 33);
	add_irqs(&spec, 1018, 1023);
	spec.irqchips[1].pin_base = 928;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, IRQ_PIN_BASE, .item = 1, .values = { 928, 896 });
	spec.irqchips[1].pin_base = 33;
	EXPECT_REFUSED(create(&spec, 0), EINVAL, IRQ_PIN_BASE, .item = 1, .values = { 33, 896 });

	spec.irqchips[1].pin_base = 896;
	add_irqs(&spec, 64, 95);
	spec.irqchips[2].address++;
	spec.irqchips[2].pin_base = 65;
	must_create(&spec);
	for (u32 irq = 0; irq < MAX_IRQS; irq++)
		EXPECT_EQ(fake_irq_owners[irq] == 1,
			  irq == 32 || irq == 33 || irq == 1018 || irq == 1019);
}

TEST(pci_devices)
{
	begin();
	add_link(&spec, 0, HIGH_RAM, 0, 1);
	spec.desc.num_pci_devices = 2;
	spec.pci_devices[1] = (struct jailhouse_pci_device){ .type = 2, .bdf = 0x310 };
	EXPECT_REFUSED(create(&spec, 0), EINVAL, PCI_DEVICE, .item = 1, .values = { 0x310 });
	spec.desc.num_pci_devices = 1;
	must_create(&spec);
}

static struct blob versions[2];

static void switch_version(pa_t address)
{
	const struct blob *version = &PICK(versions);

	(void)address;
	fake_write(BUFFER_AT, version->bytes, version->size);
}

/* Root flips it between a harmless and a hostile version, whenever the hypervisor looks away. */
TEST_EACH(descriptor_changes_while_it_is_read, 2)
{
	u32 created = 0, refused = 0;

	begin();
	spec.desc.id = 1;
	versions[0] = cell_blob(&spec);
	spec.regions[0].phys_start = HYPERVISOR;
	add_region(&spec, LINUX_RAM, GIB, MIB, RAM);
	versions[1] = cell_blob(&spec);

	struct snapshot before = snapshot();

	fake_before_window = switch_version;
	for (u32 round = 0; round < 100; round++) {
		if (variant ? fake_call(0, JAILHOUSE_HC_CELL_CREATE, BUFFER_AT, 0)
			    : create_from(versions[1], 0)) {
			refused++;
		} else {
			created++;
			EXPECT_OK(load(1, 0));
			EXPECT_EQ(hypervisor.cells[1]->config.regions[0].phys_start, FREE_RAM);
			audit();
			EXPECT_OK(destroy(1, KEEP_MEMORY));
		}
		expect_restored(&before);
	}
	EXPECT(created && refused);
}

TEST(descriptor_is_read_once)
{
	begin();
	must_run(&spec);
	EXPECT_EQ(fake_page(BUFFER_AT)->windows, 1);
	EXPECT_EQ(fake_page(BUFFER_AT + PAGE_SIZE)->windows, 1);
}
