// SPDX-License-Identifier: GPL-2.0-only
/* A guest's calls of the SBI. A list of harts reaches only those of the caller's cell. */
#include "core/hypercall.h"
#include "sbi.h"

#define VERSION_2_0 0x2000000
#define ALL_HARTS   (~0ULL)

#define BASE_LAST_FUNCTION 6

#define PMU_LAST_HARMLESS  6 /* the later ones take physical addresses */
#define PMU_GUEST_INHIBITS 0x18
#define PMU_HOST_INHIBITS  0x60

static inline bool is_listed(const struct cpu *cpu, u64 mask, u64 base)
{
	u64 bit = cpu->arch.hart - base;

	return base == ALL_HARTS || (bit < 64 && (mask >> bit & 1));
}

/* Others are skipped and are no error: Linux lists harts that it has given away. */
static struct sbi_result send_ipi(struct cpu *self, u64 function, const u64 *args)
{
	struct cpu *cpu = self;

	if (function)
		return SBI_ERROR(SBI_NOT_SUPPORTED);
	while ((cpu = cpu->next) != self)
		if (is_listed(cpu, args[0], args[1]) && cpu->power == CPU_ON)
			hart_post(cpu, MAIL_IPI);
	if (is_listed(self, args[0], args[1]))
		guest_raise(IRQ_SOFTWARE);
	return SBI_VALUE(0);
}

/* A hart that is off fences everything when it starts. */
long sbi_fence_harts(const struct cell *cell, u64 function, const u64 *args)
{
	u64 mask = 0, base = 0;
	long error = 0;

	/* Between the caller's changes and the look at a hart's state. */
	fence(rw, rw);
	for_each_cpu(cpu, cell) {
		if (!is_listed(cpu, args[0], args[1]) || load_acquire(cpu->power) != CPU_ON)
			continue;
		if (mask && cpu->arch.hart - base >= 64) {
			error |= BOARD_CALL(SBI_RFENCE, function, mask, base, args[2], args[3],
					    args[4])
					 .error;
			mask = 0;
		}
		if (!mask)
			base = cpu->arch.hart & -64;
		mask |= BIT(cpu->arch.hart - base);
	}
	if (mask)
		error |= BOARD_CALL(SBI_RFENCE, function, mask, base, args[2], args[3], args[4])
				 .error;
	return error ? SBI_FAILED : 0;
}

static struct sbi_result remote_fence(struct cpu *self, u64 function, const u64 *args)
{
	static const u8 for_guest[] = { RFENCE_I, RFENCE_VVMA, RFENCE_VVMA_ASID };

	if (!is_under_g_stage(self) && function <= (has_h() ? RFENCE_VVMA : RFENCE_VMA_ASID))
		return SBI_ERROR(sbi_fence_harts(self->cell, function, args));
	return SBI_ERROR(function < ARRAY_SIZE(for_guest)
				 ? sbi_fence_harts(self->cell, for_guest[function], args)
				 : SBI_NOT_SUPPORTED);
}

static struct sbi_result set_timer(struct cpu *self, u64 function, const u64 *args)
{
	if (function)
		return SBI_ERROR(SBI_NOT_SUPPORTED);
	timer_set_for_guest(self, args[0]);
	return SBI_VALUE(0);
}

/* What root says of U-mode and S-mode is meant for the modes that it now has in their place. */
static struct sbi_result count_events(UNUSED struct cpu *self, u64 function, const u64 *args)
{
	u64 flags = args[2];

	if (function > PMU_LAST_HARMLESS)
		return SBI_ERROR(SBI_NOT_SUPPORTED);
	if (function == PMU_CONFIGURE && !IS_MONITOR)
		flags = (flags & ~PMU_GUEST_INHIBITS) | (flags & PMU_HOST_INHIBITS) >> 2;
	return BOARD_CALL(SBI_PMU, function, args[0], args[1], flags, args[3], args[4], args[5]);
}

static struct sbi_result pass_on(struct cpu *self, u64 function, const u64 *args)
{
	return board_call(self->arch.x[A7], function, args);
}

static sbi_handler_t base;

static sbi_handler_t *handler_of(const struct cpu *self, u64 extension)
{
	bool is_root = cell_is_root(self->cell);

	switch (extension) {
	case SBI_BASE:
		return base;
	case SBI_TIME:
		return set_timer;
	case SBI_IPI:
		return send_ipi;
	case SBI_RFENCE:
		return remote_fence;
	case SBI_HSM:
		return sbi_harts;
	case SBI_SRST:
		return sbi_reset;
	case SBI_DBCN:
		return sbi_console;
	case SBI_PMU:
		return is_root ? count_events : NULL;
	case SBI_CPPC:
	case SBI_FIRST_VENDOR ... SBI_LAST_VENDOR:
		return is_root ? pass_on : NULL;
	default:
		return NULL;
	}
}

static bool has_extension(const struct cpu *self, u64 extension)
{
	sbi_handler_t *handler = handler_of(self, extension);

	if (handler == pass_on || handler == count_events)
		return board_has(extension);
	return handler || extension == JAILHOUSE_SBI_EXTENSION || extension == SBI_PUTCHAR ||
	       extension == SBI_GETCHAR;
}

/* The identities of the firmware and of the hart are the board's, since errata go by them. */
static struct sbi_result base(struct cpu *self, u64 function, const u64 *args)
{
	if (function == BASE_VERSION)
		return SBI_VALUE(VERSION_2_0);
	if (function == BASE_PROBE)
		return SBI_VALUE(has_extension(self, args[0]));
	return function <= BASE_LAST_FUNCTION ? BOARD_CALL(SBI_BASE, function, 0)
					      : SBI_ERROR(SBI_NOT_SUPPORTED);
}

/* The calls of version 0.1 return a0 alone. */
static u64 legacy_console(struct cpu *self, u64 extension, u8 byte)
{
	if (cell_is_root(self->cell))
		return BOARD_CALL(extension, 0, byte).error;
	if (extension == SBI_GETCHAR)
		return sbi_console_read(self->cell, &byte, 1) ? byte : -1;
	sbi_console_write(self->cell, &byte, 1);
	return 0;
}

/* Not inlined: its stack frame would slow down hypercalls. */
static __attribute__((noinline)) void standard_call(struct cpu *self)
{
	u64 *x = self->arch.x;
	sbi_handler_t *handler = handler_of(self, x[A7]);
	struct sbi_result result = SBI_ERROR(SBI_NOT_SUPPORTED);

	self->stats[JAILHOUSE_CPU_STAT_VMEXITS_SBI]++;
	if (handler)
		result = handler(self, x[A6], &x[A0]);
	else if (x[A7] == SBI_PUTCHAR || x[A7] == SBI_GETCHAR)
		result.error = legacy_console(self, x[A7], x[A0]);
	if (handler && result.error == SBI_NO_RETURN)
		return;
	x[A0] = result.error;
	if (x[A7] >= SBI_BASE)
		x[A1] = result.value;
	self->arch.pc += 4;
}

void sbi_call(struct cpu *self)
{
	u64 *x = self->arch.x;

	if (x[A7] != JAILHOUSE_SBI_EXTENSION)
		return standard_call(self);

	long result = hypercall(x[A6], x[A0], x[A1], self);

	if (result == HYPERCALL_REPEAT)
		return;
	x[A0] = 0;
	x[A1] = result;
	self->arch.pc += 4;
}
