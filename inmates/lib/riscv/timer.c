// SPDX-License-Identifier: BSD-2-Clause
/* The timer, which the program shares with the library's sleeps. */
#include <sbi.h>

#include "../counter-clock.h"
#include "port.h"

unsigned long timer_get_frequency(void)
{
	return comm_region->riscv.ticks_per_s;
}

void timer_apply(void)
{
	const struct cpu *cpu = this_cpu();
	u64 next = cpu->has_timer_irq && cpu->deadline < cpu->alarm ? cpu->deadline : cpu->alarm;

	if (comm_region->flags & JAILHOUSE_COMM_FLAG_SSTC)
		csr_write(STIMECMP, next);
	else
		sbi_call(SBI_TIME, 0, next, 0, 0);
}

void timer_start_at(u64 deadline)
{
	this_cpu()->deadline = deadline;
	timer_apply();
}

void timer_start(u64 ticks)
{
	timer_start_at(timer_get_ticks() + ticks);
}

void timer_stop(void)
{
	timer_start_at(NEVER);
}
