/* SPDX-License-Identifier: BSD-2-Clause */
/* What the cases of rt-test.bin share. They run in a thread of the most urgent VCPU. */
#include <test.h>

#include "../demos/board.h"

/* Waits for its end, destroys its VCPU unless that is 0, and returns its status. */
long finish(rt_handle thread, rt_handle vcpu);

void test_faults(void);
void test_calls(void);
void test_mistakes(void);
void test_restarts(void);
void test_watchdog(void);
void test_replacing(void);
void test_stopping(void);
void test_separation(void);
void test_devices(void);
void test_receiver(void);
void test_inputs(void);
void test_standby(void);
void test_patience(void);
void test_senders(void);

/* Lets the budget of the conductor come back. */
static inline void rest(void)
{
	rt_sleep(RT_MS(2));
}
