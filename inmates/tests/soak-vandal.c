// SPDX-License-Identifier: BSD-2-Clause
/*
 * Does what a cell must not, on QEMU's board, and counts what stops it. It uses an edu device if
 * it has one. The counts are in a shared page, which outlasts its restarts.
 *
 *   faults=N  of each kind
 *   seed=N
 *   edu       look for the device; on a PC, it takes long to find none
 *   cell=ADDR root=ADDR  a MiB of each of its victims
 *   irq=N     the other cell's
 */
#include "../demos/edu.h"
#include "origin.h"
#include "soak.h"
#include "vandal-kinds.h"

#define MIB	 0x100000UL
#define NUM_CPUS 4
#define STORM	 8

#define DMA_WAIT_STEPS 200
#define DMA_WAIT_US    10000000

#define MSI_CONTROL 0x42
#define MSI_ADDRESS 0x44
#define MSI_DATA    0x4c

#define NOT_PERMITTED (-1)
#define NO_SUCH_CALL  (-38)

/* clang-format off */
#define KINDS(X) X(wild_access) X(random_hypercall) X(pci_write) PORT_KINDS(X)
#define GUARDS(X) \
	X(access_stopped) X(hypercall_denied) X(hypercall_unknown) X(hypercall_stopped) \
	X(pci_write_stopped) X(own_interrupt_taken) X(escapes) PORT_GUARDS(X)
#define DEVICE_KINDS(X) X(wild_dma) X(interrupt_storm)
#define DEVICE_GUARDS(X) X(foreign_message_dropped) X(pci_write_filtered)
/* clang-format on */

#define AS_NUMBER(name) name,
#define AS_TEXT(name)	#name,
#define AS_ONE(name)	+1

enum guard {
	GUARDS(AS_NUMBER) DEVICE_GUARDS(AS_NUMBER) NUM_GUARDS
};

static volatile struct tally {
	u64 random;
	u64 step;
	u64 if_stopped; /* the guard to thank, plus 1 */
	u64 guards[NUM_GUARDS];
} *const tally = (void *)(ORIGIN + 0x200000);

static unsigned int num_kinds = 0 KINDS(AS_ONE), num_guards = 0 GUARDS(AS_ONE);
static struct edu edu;
static u64 cell_victim, root_victim, victims_irq;

static u64 below(u64 limit)
{
	u64 x = tally->random += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return (x ^ x >> 31) % limit;
}

/* Small numbers, single bits and all ones mean more to a register than the rest. */
static u64 any_value(void)
{
	const u64 values[] = { below(8), 1ULL << below(64), ~0ULL, below(~0ULL) };

	return values[below(ARRAY_SIZE(values))];
}

static u64 foreign_address(void)
{
	const u64 ranges[][2] = { { cell_victim, MIB },	   { root_victim, MIB },
				  { HYPERVISOR, 4 * MIB }, { LINUX_RAM, 766 * MIB },
				  { IOMMU, IOMMU_SIZE },   { 1ULL << 32, 1ULL << 36 } };
	const u64 *range = ranges[below(ARRAY_SIZE(ranges))];

	return range[0] + (below(range[1]) & -sizeof(u64));
}

static void *mapped(u64 address)
{
	map_range((void *)(address & -PAGE_SIZE), PAGE_SIZE, MAP_UNCACHED);
	return (void *)address;
}

static void wild_access(void)
{
	void *address = mapped(foreign_address());

	tally->if_stopped = access_stopped + 1;
	if (below(2))
		mmio_write64(address, any_value());
	else
		mmio_read64(address);
	tally->guards[escapes]++;
}

/* A message is DMA that takes no time. */
static void send(u64 address, u16 data)
{
	pci_write_config(edu.bdf, PCI_CFG_COMMAND, PCI_CMD_MEM | PCI_CMD_MASTER, 2);
	pci_write_config(edu.bdf, MSI_ADDRESS, address, 4);
	pci_write_config(edu.bdf, MSI_ADDRESS + 4, address >> 32, 4);
	pci_write_config(edu.bdf, MSI_DATA, data, 2);
	pci_write_config(edu.bdf, MSI_CONTROL, 1, 2);
	mmio_write32(edu.registers + EDU_IRQ_RAISE, 1);
}

static void wild_dma(void)
{
	send(foreign_address(), below(0x10000));
	if (!edu_is_busy(&edu))
		edu_start(&edu, foreign_address(), 64, EDU_TO_MEMORY);
	/* A copy takes the device 100 ms, and the next restart would end its right to make one. */
	if (tally->step % DMA_WAIT_STEPS < num_kinds)
		wait_until(!edu_is_busy(&edu), DMA_WAIT_US);
}

static void handle(unsigned int irq)
{
	(void)irq;
	tally->guards[own_interrupt_taken]++;
}

#include "vandal.h"

static void random_hypercall(void)
{
	const u64 numbers[] = { below(JAILHOUSE_HC_DEBUG_CONSOLE_PUTC),
				JAILHOUSE_HC_REQUEST + below(8), below(~0ULL) };
	u64 number = numbers[below(ARRAY_SIZE(numbers))];

	tally->if_stopped = number == JAILHOUSE_HC_FAIL ? hypercall_stopped + 1 : 0;

	long result = jailhouse_call_arg2(number, below(2) ? any_value() : foreign_address(),
					  any_value());

	tally->guards[hypercall_denied] += result == NOT_PERMITTED;
	tally->guards[hypercall_unknown] += result == NO_SUCH_CALL;
	if (number <= JAILHOUSE_HC_CELL_DESTROY || number == JAILHOUSE_HC_REQUEST)
		tally->guards[escapes] += result >= 0;
	start_foreign_cpu();
}

static void pci_write(void)
{
	unsigned int size = 1 << below(3), offset = below(below(4) ? 0x50 : PAGE_SIZE) & -size;

	tally->if_stopped = pci_write_stopped + 1;
	pci_write_config(below(4) ? edu.bdf : below(256), offset, any_value(), size);
	tally->guards[pci_write_filtered]++;
}

static void (*const kinds[])(void) = { KINDS(AS_NUMBER) DEVICE_KINDS(AS_NUMBER) };

static void report(void)
{
	static const char *const kind_names[] = { KINDS(AS_TEXT) DEVICE_KINDS(AS_TEXT) };
	static const char *const guard_names[] = { GUARDS(AS_TEXT) DEVICE_GUARDS(AS_TEXT) };

	for (unsigned int n = 0; n < num_kinds; n++)
		printk("count %s=%llu\n", kind_names[n],
		       (tally->step + num_kinds - 1 - n) / num_kinds);
	for (unsigned int n = 0; n < num_guards; n++)
		printk("count %s=%llu\n", guard_names[n], tally->guards[n]);
}

void inmate_main(void)
{
	cell_victim = cmdline_parse_int("cell", 0);
	root_victim = cmdline_parse_int("root", 0);
	victims_irq = cmdline_parse_int("irq", 0);
	mapped((u64)tally);
	if (!recovery_status()->restarts)
		*tally = (struct tally){ .random = cmdline_parse_int("seed", 1) };
	else
		tally->guards[tally->if_stopped ? tally->if_stopped - 1 : escapes]++;
	tally->if_stopped = 0;

	pci_init();
	if (cmdline_parse_bool("edu", false) && edu_open(&edu)) {
		num_kinds = ARRAY_SIZE(kinds);
		num_guards = NUM_GUARDS;
	}
	irq_init(handle);
	disable_irqs();
	prepare_port();
	for (u64 steps = cmdline_parse_int("faults", 0) * num_kinds; tally->step < steps;) {
		kinds[tally->step++ % num_kinds]();
		tally->if_stopped = 0;
	}
	report();
	system_off();
}
