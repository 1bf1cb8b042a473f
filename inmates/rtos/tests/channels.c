// SPDX-License-Identifier: BSD-2-Clause
/* The cases of rt-test.bin about threads that share a channel. */
#include "wire.h"

static u8 bytes[600];

/* A sender looks once more at its deadline, so a success that late had no doorbell. */
static long send_large(long channel)
{
	u64 deadline = rt_now() + RT_MS(20);
	long error = rt_channel_send(channel, bytes, sizeof(bytes), deadline);

	return rt_now() < deadline ? error : -RT_ETIMEDOUT;
}

void test_senders(void)
{
	struct wire *wire = wire_make(1000);
	rt_handle vcpu = rt_must(rt_vcpu_create(RT_US(200), RT_MS(2), 0));

	rt_must(send_large(wire->handle));

	rt_handle second = spawn("second", vcpu, send_large, wire->handle);

	rest();
	check_equal(rt_channel_send(wire->handle, bytes, 1, 0), 0, "a small message overtakes");
	rest();
	wire_take(wire, bytes, sizeof(bytes));
	check_equal(finish(second, vcpu), 0, "and the large one still gets its doorbell");
}
