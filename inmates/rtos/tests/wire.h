/* SPDX-License-Identifier: BSD-2-Clause */
/* Channels whose other end is the test's, so that each order of events can be had. */
#include "../kernel/channel.h"
#include "cases.h"

struct wire {
	struct port port;
	rt_handle handle;
	struct ring far;
	u32 state, registers[16];
	void (*after_vain_look)(void);
};

struct wire *wire_make(size_t capacity);
/* At first, the far end does not say that it is there. */
void wire_set_up(struct wire *wire);

/* At the far end. These ring the doorbell if the channel has asked for it. */
void wire_put(struct wire *wire, const void *message, size_t size);
long wire_take(struct wire *wire, void *buffer, size_t size);
