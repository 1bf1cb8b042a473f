// SPDX-License-Identifier: GPL-2.0-only
/* CPUs as coroutines, so that a seed reproduces any interleaving; and their clock. */
#include <sanitizer/common_interface_defs.h>
#include <stdlib.h>
#include <ucontext.h>

#include "fake.h"

#define TEST	   JAILHOUSE_MAX_CPUS
#define STACK_SIZE 0x20000
#define MAX_TURNS  1000000

enum activity {
	IN_GUEST,
	IN_HYPERVISOR,
	ASLEEP,
};

struct fiber {
	ucontext_t context;
	const void *stack;
	size_t stack_size;
	enum activity activity;
};

struct fake_cpu fake_cpus[JAILHOUSE_MAX_CPUS];
u64 fake_clock, fake_relax_ticks = 10;
u32 fake_preemption;

static struct fiber fibers[JAILHOUSE_MAX_CPUS + 1];
static u32 current = TEST, num_fibers;

u32 fake_self(void)
{
	return current;
}

/* Every turn of a CPU follows one of the test, so that is the stack that a CPU comes from. */
static void finish_switch(void *sanitizer_state)
{
	bool on_cpu = current != TEST;

	__sanitizer_finish_switch_fiber(sanitizer_state, on_cpu ? &fibers[TEST].stack : NULL,
					on_cpu ? &fibers[TEST].stack_size : NULL);
}

/* Not swapcontext(), which the sanitizer warns about. */
static void switch_to(u32 next)
{
	void *sanitizer_state;
	volatile bool back = false;

	__sanitizer_start_switch_fiber(&sanitizer_state, fibers[next].stack,
				       fibers[next].stack_size);
	getcontext(&fibers[current].context);
	if (!back) {
		back = true;
		current = next;
		setcontext(&fibers[current].context);
	}
	finish_switch(sanitizer_state);
}

static void yield(enum activity activity)
{
	if (current == TEST)
		return;
	fibers[current].activity = activity;
	switch_to(TEST);
}

static void expect_fit_to_run(const struct cpu *self)
{
	const struct fake_cpu *hardware = &fake_cpus[self->id];

	EXPECT(!hardware->suspended && !self->held && self->power == CPU_ON);
	EXPECT(hardware->instance == self->cell->instance);
}

/* A direct cell's CPU hears it only while it idles. */
static bool alarm_rings(u32 cpu)
{
	return fake_cpus[cpu].alarm && fake_clock > fake_cpus[cpu].alarm &&
	       (fibers[cpu].activity == ASLEEP ||
		!cell_has_flag(hypervisor.cpus[cpu]->cell, JAILHOUSE_CELL_DIRECT_IRQ));
}

static void run_cpu(void)
{
	struct cpu *self = hypervisor.cpus[current];
	struct fake_cpu *hardware = &fake_cpus[current];

	for (finish_switch(NULL);; yield(IN_GUEST)) {
		u64 stops = hardware->stops;

		if (hardware->kicked) {
			hardware->kicked = false;
			self->stats[JAILHOUSE_CPU_STAT_VMEXITS_MANAGEMENT]++;
			cpu_handle_events(self);
		} else if (alarm_rings(current)) {
			cpu_handle_events(self);
		} else if (hardware->job && hardware->job(self, hardware->argument) &&
			   hardware->stops == stops) {
			hardware->job = NULL;
		}
		expect_fit_to_run(self);
	}
}

void fake_cpu_join(u32 cpu)
{
	struct fiber *fiber = &fibers[cpu];

	getcontext(&fiber->context);
	fiber->stack = fiber->context.uc_stack.ss_sp = malloc(STACK_SIZE);
	fiber->stack_size = fiber->context.uc_stack.ss_size = STACK_SIZE;
	makecontext(&fiber->context, run_cpu, 0);
	num_fibers = MAX(num_fibers, cpu + 1);
}

static bool is_ready(u32 cpu)
{
	const struct fake_cpu *hardware = &fake_cpus[cpu];
	enum activity activity = fibers[cpu].activity;

	return !hardware->stuck && (activity == IN_HYPERVISOR || hardware->kicked ||
				    alarm_rings(cpu) || (activity == IN_GUEST && hardware->job));
}

bool fake_step(void)
{
	u32 ready[JAILHOUSE_MAX_CPUS], count = 0;

	EXPECT(current == TEST);
	for (u32 cpu = 0; cpu < num_fibers; cpu++)
		if (is_ready(cpu))
			ready[count++] = cpu;
	if (count)
		switch_to(ready[random_below(count)]);
	return count;
}

void fake_post(u32 cpu, fake_job_t *job, void *argument)
{
	EXPECT(!fake_cpus[cpu].job);
	fake_cpus[cpu].job = job;
	fake_cpus[cpu].argument = argument;
}

void fake_wait(u32 cpu)
{
	for (u32 turns = 0; fake_cpus[cpu].job; turns++)
		if (!fake_step() || turns == MAX_TURNS)
			FAIL("CPU %u does not finish its job", cpu);
}

void fake_settle(void)
{
	for (u32 turns = 0; fake_step(); turns++)
		EXPECT(turns < MAX_TURNS);
}

void fake_preempt(void)
{
	if (fake_preemption && current != TEST && one_in(fake_preemption))
		yield(IN_HYPERVISOR);
}

/* With -fsanitize-coverage=trace-pc, the compiler calls this in every basic block. */
void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
	fake_preempt();
}

void arch_relax(void)
{
	fake_clock += fake_relax_ticks;
	yield(IN_HYPERVISOR);
}

u64 arch_ticks(void)
{
	return fake_clock;
}

static struct fake_cpu *own_hardware(const struct cpu *cpu)
{
	EXPECT(cpu->id == current);
	return &fake_cpus[current];
}

void arch_cpu_kick(struct cpu *cpu)
{
	EXPECT(!fake_cpus[cpu->id].left);
	EXPECT(cpu->cell->arch.recalls || cpu->power == CPU_STARTING);
	fake_cpus[cpu->id].kicked = true;
	fake_cpus[cpu->id].kicks++;
}

void arch_cpu_urge(struct cpu *cpu)
{
	EXPECT(cpu->holders && cpu->cell->arch.recalls);
}

void arch_cell_recall(struct cell *cell, bool begin)
{
	EXPECT(begin || cell->arch.recalls);
	cell->arch.recalls += begin ? 1 : -1;
}

void arch_cpu_suspend(struct cpu *cpu)
{
	own_hardware(cpu)->suspended = true;
}

void arch_cpu_resume(struct cpu *cpu)
{
	EXPECT(own_hardware(cpu)->suspended);
	own_hardware(cpu)->suspended = false;
}

void arch_cpu_park(struct cpu *cpu)
{
	cpu_handle_events(cpu);
}

void arch_cpu_set_alarm(struct cpu *cpu, u64 ticks)
{
	own_hardware(cpu)->alarm = ticks;
}

u64 arch_cpu_pc(const struct cpu *cpu)
{
	return FAKE_PC + cpu->id;
}

void arch_cpu_describe(const struct cpu *cpu, struct jailhouse_registers *registers)
{
	EXPECT(cpu->held);
	registers->pc = arch_cpu_pc(cpu);
}

void arch_cpu_idle(struct cpu *cpu)
{
	EXPECT(own_hardware(cpu)->suspended);
	yield(ASLEEP);
	own_hardware(cpu)->kicked = false;
}

void arch_cpu_reset(struct cpu *cpu, gpa_t entry, u64 context)
{
	struct fake_cpu *hardware = own_hardware(cpu);

	EXPECT(hardware->suspended);
	hardware->resets++;
	hardware->instance = cpu->cell->instance;
	hardware->entry = entry.raw;
	hardware->context = context;
}

void arch_cpu_leave(struct cpu *cpu)
{
	own_hardware(cpu)->left = true;
}

void arch_cpu_stop(struct cpu *cpu)
{
	struct fake_cpu *hardware = &fake_cpus[cpu->id];

	EXPECT(hardware->suspended && (cpu->id == current || (cpu->held && cpu->holders)));
	hardware->stops++;
	hardware->instance = ~0ULL;
	hardware->job = NULL;
}
