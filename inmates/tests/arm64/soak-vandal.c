// SPDX-License-Identifier: BSD-2-Clause
/*
 * Does what a cell must not, on QEMU's virt board with an edu device, and counts what stops it.
 * The counts are in a shared page, which outlasts its restarts.
 *
 *   faults=N  of each kind
 *   seed=N
 *   cell=ADDR root=ADDR  a MiB of each of its victims
 *   spi=N     the other cell's
 */
#include <gic.h>
#include <psci.h>

#include "../../demos/edu.h"

#define MIB	    0x100000UL
#define LINUX_RAM   0x40000000UL
#define HYPERVISOR  0x7fc00000UL
#define ITS	    0x08080000UL
#define SMMU	    0x09050000UL
#define FRAME_SIZE  0x20000
#define NUM_CPUS    4
#define VICTIMS_SGI 5
#define STORM	    8

#define MSI_CONTROL 0x42
#define MSI_ADDRESS 0x44
#define MSI_DATA    0x4c

#define NOT_PERMITTED (-1)
#define NO_SUCH_CALL  (-38)

/* clang-format off */
#define KINDS(X) \
	X(wild_access) X(wild_dma) X(interrupt_storm) X(random_hypercall) X(gic_write) \
	X(its_write) X(pci_write)
#define GUARDS(X) \
	X(access_stopped) X(its_write_stopped) X(foreign_message_dropped) X(foreign_sgi_dropped) \
	X(own_interrupt_taken) X(hypercall_denied) X(hypercall_unknown) X(hypercall_stopped) \
	X(psci_refused) X(gic_write_filtered) X(gic_write_stopped) X(pci_write_filtered) \
	X(pci_write_stopped) X(escapes)
/* clang-format on */

#define AS_NUMBER(name) name,
#define AS_TEXT(name)	#name,

enum guard {
	GUARDS(AS_NUMBER) NUM_GUARDS
};

static volatile struct tally {
	u64 random;
	u64 step;
	u64 if_stopped; /* the guard to thank, plus 1 */
	u64 guards[NUM_GUARDS];
} *const tally = (void *)0x200000;

static struct edu edu;
static u64 cell_victim, root_victim, victims_spi;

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
				  { HYPERVISOR, 4 * MIB }, { LINUX_RAM, 768 * MIB },
				  { SMMU, FRAME_SIZE },	   { 1ULL << 32, 1ULL << 36 } };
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
}

static void handle(unsigned int irq)
{
	(void)irq;
	tally->guards[own_interrupt_taken]++;
}

/* The victims tell whether any of these arrives. */
static void interrupt_storm(void)
{
	const struct jailhouse_comm_msi *messages = pci_messages();

	irq_enable(messages->first_irq);
	send(messages->address, messages->first_irq);
	enable_irqs();
	for (unsigned int n = 0; n < STORM; n++) {
		mmio_write32(edu.registers + EDU_IRQ_RAISE, 1);
		write_sysreg(ICC_SGI1R_EL1, (u64)VICTIMS_SGI << 24 | (n % 2 ? 1ULL << 40 : 0xffff));
		tally->guards[foreign_sgi_dropped]++;
	}
	disable_irqs();
	send(messages->address, below(2) ? victims_spi : below(messages->first_irq));
	tally->guards[foreign_message_dropped]++;
}

static void random_hypercall(void)
{
	const u64 numbers[] = { below(JAILHOUSE_HC_DEBUG_CONSOLE_PUTC),
				JAILHOUSE_HC_REQUEST + below(8), below(~0ULL) };
	u64 number = numbers[below(ARRAY_SIZE(numbers))], cpu = below(NUM_CPUS);

	tally->if_stopped = number == JAILHOUSE_HC_FAIL ? hypercall_stopped + 1 : 0;

	long result = jailhouse_call_arg2(number, below(2) ? any_value() : foreign_address(),
					  any_value());

	tally->guards[hypercall_denied] += result == NOT_PERMITTED;
	tally->guards[hypercall_unknown] += result == NO_SUCH_CALL;
	if (number <= JAILHOUSE_HC_CELL_DESTROY || number == JAILHOUSE_HC_REQUEST)
		tally->guards[escapes] += result >= 0;
	if (cpu != cpu_id())
		tally->guards[psci_cpu_on(cpu, 0, 0) ? psci_refused : escapes]++;
}

static void gic_write(void)
{
	static const u16 arrays[] = { GICD_ICENABLER, GICD_ISPENDR, GICD_ICPENDR, GICD_ISACTIVER };
	u8 *distributor = gic_distributor();
	u8 *const places[] = {
		distributor + arrays[below(ARRAY_SIZE(arrays))] + victims_spi / 32 * 4,
		distributor + below(0x1000 / 4) * 4,
		distributor + GICD_IROUTER +
			(below(2) ? victims_spi : pci_messages()->first_irq) * 8,
		(u8 *)comm_region->gicr_base + below(2 * NUM_CPUS) * GICR_SGI_BASE +
			below(0x400 / 4) * 4,
	};
	void *place = mapped((u64)places[below(ARRAY_SIZE(places))]);

	tally->if_stopped = gic_write_stopped + 1;
	mmio_write32(place, any_value());
	tally->guards[gic_write_filtered]++;
}

static void its_write(void)
{
	void *place = mapped(below(2) ? pci_messages()->address : ITS + below(FRAME_SIZE / 4) * 4);

	tally->if_stopped = its_write_stopped + 1;
	mmio_write32(place, any_value());
	tally->guards[escapes]++;
}

static void pci_write(void)
{
	unsigned int size = 1 << below(3), offset = below(below(4) ? 0x50 : PAGE_SIZE) & -size;

	tally->if_stopped = pci_write_stopped + 1;
	pci_write_config(below(4) ? edu.bdf : below(256), offset, any_value(), size);
	tally->guards[pci_write_filtered]++;
}

static void (*const kinds[])(void) = { KINDS(AS_NUMBER) };

static void report(void)
{
	static const char *const kind_names[] = { KINDS(AS_TEXT) };
	static const char *const guard_names[] = { GUARDS(AS_TEXT) };

	for (unsigned int n = 0; n < ARRAY_SIZE(kinds); n++)
		printk("count %s=%llu\n", kind_names[n],
		       (tally->step + ARRAY_SIZE(kinds) - 1 - n) / ARRAY_SIZE(kinds));
	for (unsigned int n = 0; n < NUM_GUARDS; n++)
		printk("count %s=%llu\n", guard_names[n], tally->guards[n]);
}

void inmate_main(void)
{
	u64 steps = cmdline_parse_int("faults", 0) * ARRAY_SIZE(kinds);

	cell_victim = cmdline_parse_int("cell", 0);
	root_victim = cmdline_parse_int("root", 0);
	victims_spi = cmdline_parse_int("spi", 0);
	mapped((u64)tally);
	if (!recovery_status()->restarts)
		*tally = (struct tally){ .random = cmdline_parse_int("seed", 1) };
	else
		tally->guards[tally->if_stopped ? tally->if_stopped - 1 : escapes]++;
	tally->if_stopped = 0;

	pci_init();
	if (!edu_open(&edu))
		panic("there is no device\n");
	irq_init(handle);
	disable_irqs();
	while (tally->step < steps) {
		kinds[tally->step++ % ARRAY_SIZE(kinds)]();
		tally->if_stopped = 0;
	}
	report();
	psci_system_off();
}
