// SPDX-License-Identifier: BSD-2-Clause
/* The cell's harts. */
#include <sbi.h>

#include "port.h"

struct cpu boot_cpu;

/* Every hart that smp_start() has started, so that its stack serves again. */
static struct cpu *started;
static struct spinlock lock;

const struct jailhouse_comm_hart *find_hart(unsigned long id)
{
	for (unsigned int n = 0; n < comm_region->riscv.num_harts; n++)
		if (all_harts()[n].id == id)
			return &all_harts()[n];
	return NULL;
}

void boot_start(unsigned long id)
{
	const struct jailhouse_comm_hart *hart = find_hart(id);

	boot_cpu = (struct cpu){ .hart = hart ? *hart : boot_cpu.hart,
				 .deadline = NEVER,
				 .alarm = NEVER };
	heap_pos = (unsigned long)stack_top;
	inmate_start();
}

unsigned int smp_other_cpus(unsigned long *ids, unsigned int max)
{
	unsigned int count = 0;

	for (unsigned int n = 0; n < comm_region->riscv.num_harts && count < max; n++)
		if (all_harts()[n].id != cpu_id())
			ids[count++] = all_harts()[n].id;
	return count;
}

static struct cpu *find_or_add(unsigned long id)
{
	struct cpu *cpu;

	for (cpu = started; cpu; cpu = cpu->next)
		if (cpu->hart.id == id)
			return cpu;
	cpu = alloc(CONFIG_INMATE_STACK_SIZE, 16) + CONFIG_INMATE_STACK_SIZE - sizeof(*cpu);
	cpu->next = started;
	return started = cpu;
}

static long start_locked(unsigned long id, void (*function)(void *argument), void *argument)
{
	const struct jailhouse_comm_hart *hart = find_hart(id);
	struct cpu *cpu;

	if (!hart)
		return SBI_INVALID_PARAM;
	/* A hart that has not stopped may be using its struct cpu. */
	if (sbi_hart_status(id) != SBI_HART_STOPPED)
		return SBI_ALREADY_AVAILABLE;
	cpu = find_or_add(id);
	*cpu =
		(struct cpu){ *hart,	cpu->next,	   function,
			      argument, .deadline = NEVER, .alarm = NEVER };
	memory_barrier();
	return sbi_call(SBI_HSM, SBI_HART_START, id, (unsigned long)secondary_entry,
			(unsigned long)cpu)
		.error;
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
	bool has_stopped = wait_until(sbi_hart_status(id) == SBI_HART_STOPPED, microseconds);

	memory_barrier(); /* the caller goes on to read that hart's results */
	return has_stopped;
}

void secondary_start(struct cpu *cpu)
{
	cpu->function(cpu->argument);
	disable_irqs();
	memory_barrier();
	panic("Hart %lu cannot stop: error %ld\n", cpu_id(),
	      sbi_call(SBI_HSM, SBI_HART_STOP, 0, 0, 0).error);
}
