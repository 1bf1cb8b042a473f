// SPDX-License-Identifier: BSD-2-Clause
/* The arm64 parts of the inmate library. */
#include <gic.h>
#include <psci.h>
#include <test.h>

#define PATIENCE_US 10000000

#define BLOCK (2UL << 20)

#define PAR_FAULT   1
#define PAR_ADDRESS 0xfffffffff000UL
#define ATTR_CACHED 0xff
#define UNMAPPED    (-1)

#define SCTLR_MMU_AND_CACHES 0x1005

static struct exception_frame caught;

static volatile unsigned int trace[8], traced;

static bool skip_instruction(struct exception_frame *frame)
{
	caught = *frame;
	frame->x[21] = 0x5a;
	frame->elr += 4;
	return true;
}

static void test_exceptions(void)
{
	register unsigned long x21 __asm__("x21");
	exception_handler_t previous = exception_set_handler(skip_instruction);
	unsigned long result;

	x21 = 21;
	__asm__ volatile("brk #7; mov %0, x21" : "=r"(result), "+r"(x21) : : "memory");
	check(ESR_EC(caught.esr) == ESR_EC_BRK && caught.x[21] == 21, "the handler sees the frame");
	check_equal(result, 0x5a, "the handler changes a register");

	mmio_read32((void *)0x7000001230);
	check(ESR_EC(caught.esr) == ESR_EC_DATA_ABORT && caught.far == 0x7000001230, "data abort");
	exception_set_handler(previous);
}

/* Asks the MMU, so the address need not belong to the cell. */
static int attribute_of(unsigned long address)
{
	unsigned long par;

	__asm__ volatile("at s1e1r, %0; isb" : : "r"(address) : "memory");
	par = read_sysreg(PAR_EL1);
	if (par & PAR_FAULT || (par & PAR_ADDRESS) != (address & PAGE_MASK))
		return UNMAPPED;
	return par >> 56;
}

static bool is_uncached(unsigned long address)
{
	return attribute_of(address) != UNMAPPED && attribute_of(address) < 0x10;
}

static bool is_cached(unsigned long address)
{
	return attribute_of(address) == ATTR_CACHED;
}

static void test_paging(void)
{
	const unsigned long far = 0x8000000000;
	volatile u32 *page = alloc(PAGE_SIZE, PAGE_SIZE);
	unsigned long heap;

	check_equal(read_sysreg(SCTLR_EL1) & SCTLR_MMU_AND_CACHES, SCTLR_MMU_AND_CACHES,
		    "the MMU and the caches are on");
	check(is_cached((unsigned long)page) && is_cached((unsigned long)comm_region) &&
		      attribute_of(far) == UNMAPPED,
	      "the mappings at the start");

	*page = 0x1234;
	map_range((void *)page, PAGE_SIZE, MAP_UNCACHED);
	check(is_uncached((unsigned long)page) && is_cached((unsigned long)page - 1) &&
		      *page == 0x1234,
	      "a page of the heap changes its type and keeps its data");
	map_range((void *)page, PAGE_SIZE, MAP_CACHED);

	map_range((void *)far, 0, MAP_UNCACHED);
	check(attribute_of(far) == UNMAPPED, "an empty range maps nothing");

	map_range((void *)far + BLOCK - 1, 2, MAP_UNCACHED);
	check(is_uncached(far + BLOCK - 1) && is_uncached(far + BLOCK) &&
		      attribute_of(far + 2 * BLOCK) == UNMAPPED,
	      "a range across two blocks, above 512 GiB");

	heap = heap_pos;
	map_range((void *)far, 100 * BLOCK, MAP_UNCACHED);
	check(is_uncached(far + 100 * BLOCK - 1) && heap_pos == heap, "200 MiB take no new table");

	map_range((void *)far + PAGE_SIZE, PAGE_SIZE, MAP_CACHED);
	check(is_uncached(far) && is_cached(far + PAGE_SIZE) && is_uncached(far + 2 * PAGE_SIZE),
	      "a block is split for a second type");
}

static void note(unsigned int value)
{
	if (traced < ARRAY_SIZE(trace))
		trace[traced++] = value;
}

static void note_irq(unsigned int irq)
{
	if (irq == TIMER_IRQ)
		timer_stop();
	note(irq);
}

static void begin(irq_handler_t handler)
{
	traced = 0;
	irq_init(handler);
}

static void test_timer(void)
{
	u64 start = time_ns(), year = 365ULL * 86400;

	check_equal(timer_ticks_to_ns(year * timer_get_frequency()), year * NS_PER_SEC,
		    "a year of ticks does not overflow");
	delay_us(2000);
	check(time_ns() - start >= 2 * NS_PER_MSEC, "delay_us");

	begin(note_irq);
	irq_enable(TIMER_IRQ);
	start = timer_get_ticks();
	timer_start(timer_get_frequency() / 1000);
	check(wait_until(traced, PATIENCE_US) && trace[0] == TIMER_IRQ &&
		      timer_get_ticks() - start >= timer_get_frequency() / 1000,
	      "the timer interrupts, and not early");
	irq_disable(TIMER_IRQ);
	check(!irq_is_enabled(TIMER_IRQ), "irq_disable");
}

static void nest(unsigned int irq)
{
	note(irq);
	if (irq != 2)
		return;
	irq_send_sgi(cpu_id(), 3);
	irq_send_sgi(cpu_id(), 1);
	enable_irqs();
	wait_until(traced == 2, PATIENCE_US);
	note(100);
}

static void test_nesting(void)
{
	begin(nest);
	for (unsigned int sgi = 1; sgi <= 3; sgi++)
		irq_set_priority(sgi, sgi * 0x20);
	check_equal(irq_get_priority(3), 0x60, "a priority reads back");

	irq_send_sgi(cpu_id(), 2);
	check(wait_until(traced == 4, PATIENCE_US) && trace[0] == 2 && trace[1] == 1 &&
		      trace[2] == 100 && trace[3] == 3,
	      "only a more urgent interrupt pre-empts a handler");
}

static bool raise_ppi(unsigned int irq)
{
	unsigned int before = traced;

	irq_set_pending(irq);
	return wait_until(traced > before, PATIENCE_US);
}

static void test_eoi(void)
{
	const unsigned int ppi = 20; /* no device of the board drives it */

	begin(note_irq);
	irq_set_edge_triggered(ppi, true);
	irq_enable(ppi);
	irq_set_split_eoi(true);
	check(raise_ppi(ppi) && !irq_is_active(ppi) && raise_ppi(ppi), "split and automatic");

	irq_set_auto_eoi(false);
	raise_ppi(ppi);
	gic_end(ppi);
	check(irq_is_active(ppi), "split and manual: active after the priority drop");
	gic_deactivate(ppi);
	check(!irq_is_active(ppi), "split and manual: inactive after deactivation");

	irq_set_auto_eoi(true);
	irq_set_split_eoi(false);
	check(raise_ppi(ppi) && !irq_is_active(ppi), "joined again");
	irq_disable(ppi);
}

struct visit {
	volatile bool ready;
	unsigned long cpu;
	unsigned long stack;
	unsigned long sctlr;
};

static void visit(void *argument)
{
	struct visit *record = argument;

	record->cpu = cpu_id();
	record->stack = (unsigned long)__builtin_frame_address(0);
	record->sctlr = read_sysreg(SCTLR_EL1);
	irq_init(note_irq);
	record->ready = true;
	wait_until(traced, PATIENCE_US);
}

static void test_smp(void)
{
	unsigned long other, heap = 0;

	if (!check(smp_other_cpus(&other, 1) == 1, "there is a second CPU"))
		return;
	begin(note_irq);
	check(smp_start(cpu_id(), visit, NULL) == PSCI_ALREADY_ON, "this CPU is on already");
	check(smp_start(0xfe, visit, NULL) < 0, "a CPU that does not exist");

	for (unsigned int round = 1; round <= 2; round++) {
		struct visit record = { 0 };

		traced = 0;
		check_equal(smp_start(other, visit, &record), PSCI_SUCCESS, "start %u", round);
		wait_until(record.ready, PATIENCE_US);
		irq_send_sgi(other, 15);
		check(smp_join(other, PATIENCE_US) && traced == 1 && trace[0] == 15,
		      "it takes an SGI, returns and powers off");
		check(record.cpu == other && record.stack > (unsigned long)stack_top &&
			      record.sctlr == read_sysreg(SCTLR_EL1),
		      "it had a stack of its own, and caches on");
		if (round == 1)
			heap = heap_pos;
	}
	check_equal(heap_pos, heap, "the second start takes no memory");
}

/* Needs QEMU's pci-serial and virtio-rng-pci, and leaves the UART's registers at port 0x1000. */
static void test_pci(void)
{
	int uart, rng;

	pci_init();
	uart = pci_find_device(0x1b36, 0x0002, 0);
	rng = pci_find_device(0x1af4, PCI_ID_ANY, 0);
	if (uart >= 0) {
		pci_write_config(uart, PCI_CFG_BAR, 0x1000, 4);
		pci_write_config(uart, PCI_CFG_COMMAND, PCI_CMD_IO, 2);
	}
	if (!check(uart >= 0 && rng >= 0, "both devices are found"))
		return;
	check_equal(pci_read_config(rng, PCI_CFG_DEVICE_ID, 2), 0x1005, "device ID");
	check(pci_find_device(0x1af4, PCI_ID_ANY, rng + 1) == -1, "the search goes on from a BDF");
	check(pci_find_cap(rng, PCI_CAP_VENDOR) >= 0x40 && pci_find_cap(rng, PCI_CAP_MSI) == -1 &&
		      pci_find_cap(uart, PCI_CAP_MSI) == -1,
	      "capabilities");
	check_equal(pci_read_config(0x100, PCI_CFG_VENDOR_ID, 2), 0xffff, "an unmapped bus");
}

static void crash(void)
{
	mmio_write32((void *)0x7000001230, 0);
}

TEST_MAIN(TEST("exceptions", test_exceptions), TEST("paging", test_paging),
	  TEST("timer", test_timer), TEST("nesting", test_nesting), TEST("eoi", test_eoi),
	  TEST("smp", test_smp), TEST_ON_REQUEST("pci", test_pci), TEST_ON_REQUEST("crash", crash))
