/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CORE_HYPERCALL_H
#define CORE_HYPERCALL_H

#include "core/cpu.h"

/*
 * No result yet: the port leaves the guest's registers as they are and has it make the call again.
 * So a long call looks like one to the caller, which takes its interrupts between the steps.
 */
#define HYPERCALL_REPEAT (-4096L)

long hypercall(u64 number, u64 arg1, u64 arg2, struct cpu *self);

#endif
