// SPDX-License-Identifier: BSD-2-Clause
/* Exceptions other than interrupts. */
#include "port.h"

_Static_assert(__builtin_offsetof(struct exception_frame, elr) == FRAME_ELR, "see vectors.S");
_Static_assert(__builtin_offsetof(struct exception_frame, esr) == FRAME_ESR, "see vectors.S");
_Static_assert(sizeof(struct exception_frame) == FRAME_SIZE, "see vectors.S");

enum kind {
	SYNCHRONOUS,
	IRQ,
	FIQ,
	SERROR,
};

static exception_handler_t installed;

exception_handler_t exception_set_handler(exception_handler_t handler)
{
	return __atomic_exchange_n(&installed, handler, __ATOMIC_ACQ_REL);
}

void exception_dispatch(struct exception_frame *frame, unsigned int vector)
{
	static const char *const names[] = { "exception", "IRQ", "FIQ", "SError" };
	exception_handler_t handler = __atomic_load_n(&installed, __ATOMIC_ACQUIRE);
	enum kind kind = vector % ARRAY_SIZE(names);

	if ((kind == SYNCHRONOUS || kind == SERROR) && handler && handler(frame))
		return;
	printk("Unhandled %s on CPU 0x%lx: ESR 0x%lx, ELR 0x%lx, FAR 0x%lx, LR 0x%lx, SP 0x%lx\n",
	       names[kind], cpu_id(), frame->esr, frame->elr, frame->far, frame->x[30], frame->sp);
	inmate_fail(frame->elr, frame->esr);
}
