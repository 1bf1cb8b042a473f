/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of a guest that has trapped, for trap.c and aarch32.c. */
#ifndef ARM64_TRAP_H
#define ARM64_TRAP_H

#include "arm64.h"

#define XZR 31

static inline u64 class_of(u64 esr)
{
	return bits(esr, 31, ESR_EC_SHIFT);
}

static inline bool from_el1(void)
{
	return read_sysreg(spsr_el2) & PSR_MODE;
}

static inline u64 get_register(const struct cpu *self, u64 n)
{
	return n == XZR ? 0 : self->arch.x[n];
}

static inline void set_register(struct cpu *self, u64 n, u64 value)
{
	if (n != XZR)
		self->arch.x[n] = value;
}

static inline u64 it_state(u64 psr)
{
	return bits(psr, 15, 10) << 2 | bits(psr, 26, 25);
}

/* Thumb code: the next instruction of an IT block gets its own condition, or the block ends. */
static inline void advance_it_block(u64 psr)
{
	u64 it = it_state(psr);

	it = it & 7 ? (it & 0xe0) | (it << 1 & 0x1f) : 0;
	write_sysreg(spsr_el2, (psr & ~PSR_IT) | it >> 2 << 10 | (it & 3) << 25);
}

static inline __attribute__((always_inline)) void skip_instruction(u64 esr)
{
	u64 psr = read_sysreg(spsr_el2);

	if (__builtin_expect(psr & PSR_AARCH32, 0)) {
		advance_it_block(psr);
		guest_advance(esr & ESR_IL ? 4 : 2);
	} else {
		guest_advance(4);
	}
}

#endif
