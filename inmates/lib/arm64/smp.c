// SPDX-License-Identifier: BSD-2-Clause
/* The cell's other CPUs. */
#include <gic.h>
#include <psci.h>
#include "port.h"

struct cpu boot_cpu;

/* Every CPU that smp_start() has started, so that its stack serves again. */
static struct cpu *started;
static struct spinlock lock;

/* A GICv2 does not list its CPUs. They are at most eight, and differ in these bits. */
#define NEARBY_AFFINITY 0x010707UL
#define MAX_CELL_CPUS	256

static bool is_sibling(unsigned long id)
{
	return id != cpu_id() && psci_affinity_info(id) >= 0;
}

unsigned int smp_other_cpus(unsigned long *ids, unsigned int max)
{
	unsigned long low = 0;
	unsigned int count = 0;

	if (!gic_is_v2()) {
		for (void *frame = gic_first_redistributor(); frame && count < max;
		     frame = gic_next_redistributor(frame))
			if (is_sibling(gic_redistributor_cpu(frame)))
				ids[count++] = gic_redistributor_cpu(frame);
		return count;
	}
	do {
		unsigned long id = (cpu_id() & ~NEARBY_AFFINITY) | low;

		if (count < max && is_sibling(id))
			ids[count++] = id;
		low = (low - NEARBY_AFFINITY) & NEARBY_AFFINITY; /* counts up in those bits */
	} while (low);
	return count;
}

/* Finding the cell's CPUs causes exits, so it is done once. CPUs that race write the same list. */
static void send_to_each_sibling(unsigned int sgi)
{
	static unsigned long ids[MAX_CELL_CPUS];
	static unsigned int known;
	unsigned int count = __atomic_load_n(&known, __ATOMIC_ACQUIRE);

	if (!count) {
		for (void *frame = gic_first_redistributor(); frame && count < ARRAY_SIZE(ids);
		     frame = gic_next_redistributor(frame))
			if (psci_affinity_info(gic_redistributor_cpu(frame)) >= 0)
				ids[count++] = gic_redistributor_cpu(frame);
		__atomic_store_n(&known, count, __ATOMIC_RELEASE);
	}
	while (count--)
		if (ids[count] != cpu_id())
			irq_send_sgi(ids[count], sgi);
}

void irq_send_sgi_to_others(unsigned int sgi)
{
	if (comm_region->flags & JAILHOUSE_COMM_FLAG_UNFILTERED_SGI)
		send_to_each_sibling(sgi);
	else
		gic_send_sgi_value(gic_sgi_value(cpu_id(), sgi) |
				   (gic_is_v2() ? GICD_SGIR_OTHERS : ICC_SGI1R_OTHERS));
}

static struct cpu *find_or_add(unsigned long id)
{
	struct cpu *cpu;

	for (cpu = started; cpu; cpu = cpu->next)
		if (cpu->id == id)
			return cpu;

	/* In one piece of the stack's size, which leaves the heap aligned for page tables. */
	cpu = alloc(CONFIG_INMATE_STACK_SIZE, 16) + CONFIG_INMATE_STACK_SIZE -
	      align_up(sizeof(*cpu), 16);
	*cpu = (struct cpu){ .stack_top = cpu, .id = id, .next = started };
	started = cpu;
	return cpu;
}

static long start_locked(unsigned long id, void (*function)(void *argument), void *argument)
{
	int state = psci_affinity_info(id);
	struct cpu *cpu;

	/* A CPU that is not off may be using its struct cpu. */
	if (state < 0)
		return state;
	if (state != PSCI_AFFINITY_OFF)
		return state == PSCI_AFFINITY_ON ? PSCI_ALREADY_ON : PSCI_ON_PENDING;

	cpu = find_or_add(id);
	cpu->function = function;
	cpu->argument = argument;
	memset(&cpu->gic, 0, sizeof(cpu->gic));
	synchronization_barrier();
	return psci_cpu_on(id, secondary_entry, (unsigned long)cpu);
}

long smp_start(unsigned long id, void (*function)(void *argument), void *argument)
{
	unsigned long flags = irqs_save();
	long result;

	spin_lock(&lock);
	result = start_locked(id, function, argument);
	spin_unlock(&lock);
	irqs_restore(flags);
	return result;
}

bool smp_join(unsigned long id, unsigned long microseconds)
{
	bool off = wait_until(psci_affinity_info(id) == PSCI_AFFINITY_OFF, microseconds);

	memory_barrier(); /* the caller goes on to read that CPU's results */
	return off;
}

void secondary_start(struct cpu *cpu)
{
	if (gic_is_v2())
		gicv2_introduce_cpu();
	cpu->function(cpu->argument);

	disable_irqs();
	synchronization_barrier();
	panic("CPU 0x%lx cannot power off: error %d\n", cpu_id(), psci_cpu_off());
}
