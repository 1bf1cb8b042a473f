/* SPDX-License-Identifier: BSD-2-Clause */
/* The arm64 part of <inmate.h>. */
#ifndef INMATE_ASM_INMATE_H
#define INMATE_ASM_INMATE_H

#include <asm/sysregs.h>

#define COMM_REGION_BASE 0x80000000UL

/* How far before its return address a call begins. */
#define CALL_SIZE 4

/* A program may define this: bits for each table descriptor, which limit all pages below it. */
u64 table_limits(void);

/* Barriers */

static inline void memory_barrier(void)
{
	__asm__ volatile("dmb ish" : : : "memory");
}

static inline void synchronization_barrier(void)
{
	__asm__ volatile("dsb ish" : : : "memory");
}

static inline void instruction_barrier(void)
{
	__asm__ volatile("isb" : : : "memory");
}

/* Writes the range back to memory, and drops it from the data caches. */
void cache_flush(const void *start, unsigned long size);

/* MMIO. In assembly, because a hypervisor can emulate only plain loads and stores. */

#define DEFINE_MMIO(bits, suffix, width)                                  \
	static inline u##bits mmio_read##bits(void *address)              \
	{                                                                 \
		u##bits value;                                            \
                                                                          \
		__asm__ volatile("ldr" suffix " %" width "0, [%1]"        \
				 : "=r"(value)                            \
				 : "r"(address)                           \
				 : "memory");                             \
		return value;                                             \
	}                                                                 \
                                                                          \
	static inline void mmio_write##bits(void *address, u##bits value) \
	{                                                                 \
		__asm__ volatile("str" suffix " %" width "0, [%1]"        \
				 :                                        \
				 : "rZ"(value), "r"(address)              \
				 : "memory");                             \
	}

DEFINE_MMIO(8, "b", "w")
DEFINE_MMIO(16, "h", "w")
DEFINE_MMIO(32, "", "w")
DEFINE_MMIO(64, "", "x")

/* This CPU */

static inline void enable_irqs(void)
{
	__asm__ volatile("msr daifclr, #2" : : : "memory");
}

static inline void disable_irqs(void)
{
	__asm__ volatile("msr daifset, #2" : : : "memory");
}

/* Masks interrupts, and returns what irqs_restore() needs to undo that. */
static inline unsigned long irqs_save(void)
{
	unsigned long flags = read_sysreg(DAIF);

	disable_irqs();
	return flags;
}

static inline void irqs_restore(unsigned long flags)
{
	write_sysreg(DAIF, flags);
}

/* Belongs in every spin loop: an emulator may run no other CPU until this one yields. */
static inline void cpu_relax(void)
{
	__asm__ volatile("yield" : : : "memory");
}

/* Sleeps until an interrupt is pending, even a masked one. */
static inline void halt(void)
{
	__asm__ volatile("wfi" : : : "memory");
}

/* With interrupts masked: sleeps until one comes, lets its handler run, and masks them again. */
static inline void serve_next_irq(void)
{
	halt();
	enable_irqs();
	instruction_barrier();
	disable_irqs();
}

/* The affinity fields of MPIDR_EL1. They are the physical CPU's, so a cell's first is seldom 0. */
static inline unsigned long cpu_id(void)
{
	return read_sysreg(MPIDR_EL1) & MPIDR_AFFINITY_MASK;
}

/* Other CPUs */

/* Stores the cpu_id() of up to `max` other CPUs of this cell, and returns how many it stored. */
unsigned int smp_other_cpus(unsigned long *ids, unsigned int max);

/*
 * Starts a CPU on function(argument), with a stack of its own, paging on and interrupts masked. It
 * powers off when the function returns, and can then be started again. Returns PSCI's result.
 */
long smp_start(unsigned long id, void (*function)(void *argument), void *argument);

/* Waits until that CPU is off. Returns false if the time ran out. */
bool smp_join(unsigned long id, unsigned long microseconds);

/* Timers */

#define TIMER_IRQ      27 /* the virtual timer */
#define PHYS_TIMER_IRQ 30

static inline unsigned long timer_get_frequency(void)
{
	return read_sysreg(CNTFRQ_EL0);
}

/* The physical counter. Without the barrier, the CPU may read it ahead of time. */
static inline u64 timer_get_ticks(void)
{
	instruction_barrier();
	return read_sysreg(CNTPCT_EL0);
}

static inline u64 timer_get_virtual_ticks(void)
{
	instruction_barrier();
	return read_sysreg(CNTVCT_EL0);
}

u64 timer_ticks_to_ns(u64 ticks);
u64 timer_ns_to_ticks(u64 ns);

/*
 * Arm the virtual timer: after so many ticks, or at that value of the virtual counter. TIMER_IRQ
 * then stays raised until the timer is armed again or stopped.
 */
void timer_start(u64 ticks);
void timer_start_at(u64 deadline);
void timer_stop(void);

/*
 * From now on, the first instruction of this CPU's interrupt vector reads the virtual counter. It
 * does so into x18, which no code that runs with interrupts unmasked may then use. What
 * Makefile.lib compiles does not.
 */
void irq_stamp_entries(void);

/* That reading, for the latest interrupt. A handler must fetch it before it unmasks interrupts. */
static inline u64 irq_entry_stamp(void)
{
	u64 stamp;

	__asm__ volatile("mov %0, x18" : "=r"(stamp) : : "memory");
	return stamp;
}

/* Exceptions other than interrupts */

struct exception_frame {
	unsigned long x[31];
	unsigned long sp;
	unsigned long elr;
	unsigned long spsr;
	unsigned long esr;
	unsigned long far;
};

/*
 * A handler that returns true resumes with the frame's x, elr and spsr; adding 4 to elr skips an
 * instruction. Otherwise, or with no handler, the library prints ESR, ELR and FAR and panics.
 */
typedef bool (*exception_handler_t)(struct exception_frame *frame);

/* For all CPUs. Returns the previous handler. */
exception_handler_t exception_set_handler(exception_handler_t handler);

#endif
