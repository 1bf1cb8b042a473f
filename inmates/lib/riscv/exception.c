// SPDX-License-Identifier: BSD-2-Clause
/* Exceptions other than interrupts. */
#include "port.h"

_Static_assert(__builtin_offsetof(struct exception_frame, sepc) == FRAME_SEPC, "see vectors.S");
_Static_assert(sizeof(struct exception_frame) == FRAME_SIZE, "see vectors.S");

static exception_handler_t installed;

exception_handler_t exception_set_handler(exception_handler_t handler)
{
	return __atomic_exchange_n(&installed, handler, __ATOMIC_ACQ_REL);
}

void exception_dispatch(struct exception_frame *frame)
{
	exception_handler_t handler = __atomic_load_n(&installed, __ATOMIC_ACQUIRE);

	if (handler && handler(frame))
		return;
	printk("Unhandled exception on hart %lu: scause %lu, sepc 0x%lx, stval 0x%lx, ra 0x%lx, sp 0x%lx\n",
	       cpu_id(), frame->scause, frame->sepc, frame->stval, frame->x[1], frame->x[2]);
	inmate_fail(frame->sepc, frame->scause);
}
