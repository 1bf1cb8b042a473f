// SPDX-License-Identifier: BSD-2-Clause
/* The generic timer. */
#include "../counter-clock.h"

void timer_start_at(u64 deadline)
{
	write_sysreg(CNTV_CVAL_EL0, deadline);
	write_sysreg(CNTV_CTL_EL0, CNT_CTL_ENABLE);
	instruction_barrier();
}

void timer_start(u64 ticks)
{
	timer_start_at(timer_get_virtual_ticks() + ticks);
}

void timer_stop(void)
{
	write_sysreg(CNTV_CTL_EL0, 0);
	instruction_barrier();
}
