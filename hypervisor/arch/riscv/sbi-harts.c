// SPDX-License-Identifier: GPL-2.0-only
/* The SBI's extensions for the state of harts and for resetting the system. */
#include "core/seal.h"
#include "core/spares.h"
#include "sbi.h"

enum {
	HART_START,
	HART_STOP,
	HART_STATUS,
	HART_SUSPEND
};

enum {
	STARTED,
	STOPPED,
	START_PENDING
};

#define SUSPEND_LOSES_STATE    0x80000000
#define SUSPEND_FIRST_OF_BOARD 0x10000000

enum {
	SHUTDOWN,
	COLD_REBOOT,
	WARM_REBOOT
};

/* Whichever cell has it now, if it is a spare. */
static struct cpu *find_hart(const struct cell *cell, u64 hart)
{
	for (u32 id = 0; id < JAILHOUSE_MAX_CPUS; id++) {
		struct cpu *cpu = hypervisor.cpus[id];

		if (cpu && cpu->arch.hart == hart &&
		    (load_acquire(cpu->cell) == cell || config_is_spare(&cell->config, id)))
			return cpu;
	}
	return NULL;
}

static long start(struct cpu *self, u64 hart, u64 entry, u64 context)
{
	static const s8 errors[] = {
		[CPU_STARTING] = SBI_ALREADY_THERE,
		[CPU_ON] = SBI_ALREADY_THERE,
		[CPU_FAILED] = SBI_FAILED,
	};
	struct cpu *cpu = find_hart(self->cell, hart);

	if (!cpu)
		return SBI_INVALID_PARAM;
	if (entry % 2 || entry >> hypervisor.limits.address_bits)
		return SBI_INVALID_ADDRESS;
	if (config_is_spare(&self->cell->config, cpu->id) && !spares_claim(self, cpu))
		return SBI_NO_RETURN;
	if (load_acquire(cpu->cell) != self->cell)
		return SBI_FAILED;
	return errors[cpu_power_on(cpu, GPA(entry), context)];
}

static struct sbi_result status(const struct cpu *self, u64 hart)
{
	const struct cpu *cpu = find_hart(self->cell, hart);

	if (!cpu)
		return SBI_ERROR(SBI_INVALID_PARAM);

	enum cpu_power power =
		load_acquire(cpu->cell) == self->cell ? load_acquire(cpu->power) : CPU_OFF;

	return SBI_VALUE(power == CPU_ON	 ? STARTED
			 : power == CPU_STARTING ? START_PENDING
						 : STOPPED);
}

/* Any state is only a wait for an interrupt: a deeper one would lose the hypervisor's registers. */
static long suspend(struct cpu *self, u32 type, u64 entry, u64 context)
{
	u32 kind = type & ~SUSPEND_LOSES_STATE;

	if (kind && kind < SUSPEND_FIRST_OF_BOARD)
		return SBI_INVALID_PARAM;
	wfi();
	if (!(type & SUSPEND_LOSES_STATE))
		return 0;
	hart_enter_at(self, GPA(entry), context);
	return SBI_NO_RETURN;
}

struct sbi_result sbi_harts(struct cpu *self, u64 function, const u64 *args)
{
	switch (function) {
	case HART_START:
		return SBI_ERROR(start(self, args[0], args[1], args[2]));
	case HART_STOP:
		cell_has_spares(self->cell) ? spares_power_off(self) : cpu_power_off(self);
		return SBI_ERROR(SBI_NO_RETURN);
	case HART_STATUS:
		return status(self, args[0]);
	case HART_SUSPEND:
		return SBI_ERROR(suspend(self, args[0], args[1], args[2]));
	default:
		return SBI_ERROR(SBI_NOT_SUPPORTED);
	}
}

/* For root, the system is the board. */
struct sbi_result sbi_reset(struct cpu *self, u64 function, const u64 *args)
{
	u32 type = args[0];
	bool was_locked = false;

	if (function)
		return SBI_ERROR(SBI_NOT_SUPPORTED);
	if (type > WARM_REBOOT)
		return SBI_ERROR(SBI_INVALID_PARAM);
	if (!cell_is_root(self->cell)) {
		recovery_begin(self,
			       type == SHUTDOWN ? JAILHOUSE_EV_POWER_OFF : JAILHOUSE_EV_RESET);
		return SBI_ERROR(SBI_NO_RETURN);
	}
	if (HAS_RECOVERY && !seal_erase(self, &was_locked))
		return SBI_ERROR(SBI_NO_RETURN);
	/* The board may refuse a reason, and root would have stopped the cells with it. */
	return BOARD_CALL(SBI_SRST, 0, type, was_locked ? 0 : args[1]);
}
