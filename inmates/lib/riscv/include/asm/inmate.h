/* SPDX-License-Identifier: BSD-2-Clause */
/* The RISC-V part of <inmate.h>. A program runs without translation. */
#ifndef INMATE_ASM_INMATE_H
#define INMATE_ASM_INMATE_H

#include <asm/csr.h>

/* How far before its return address a call surely is. */
#define CALL_SIZE 2

/* Barriers */

static inline void memory_barrier(void)
{
	__asm__ volatile("fence rw, rw" : : : "memory");
}

static inline void synchronization_barrier(void)
{
	__asm__ volatile("fence iorw, iorw" : : : "memory");
}

static inline void instruction_barrier(void)
{
	__asm__ volatile("fence.i" : : : "memory");
}

/* Writes the range back to memory, and drops it from the data caches, if the hart has Zicbom. */
void cache_flush(const void *start, unsigned long size);

/* MMIO. A store follows earlier ones to memory, and a load precedes later ones from there. */

#define DEFINE_MMIO(bits, load, store)                                    \
	static inline u##bits mmio_read##bits(void *address)              \
	{                                                                 \
		u##bits value;                                            \
                                                                          \
		__asm__ volatile(load " %0, (%1); fence i, ir"            \
				 : "=r"(value)                            \
				 : "r"(address)                           \
				 : "memory");                             \
		return value;                                             \
	}                                                                 \
                                                                          \
	static inline void mmio_write##bits(void *address, u##bits value) \
	{                                                                 \
		__asm__ volatile("fence ow, o; " store " %z0, (%1)"       \
				 :                                        \
				 : "rJ"(value), "r"(address)              \
				 : "memory");                             \
	}

DEFINE_MMIO(8, "lbu", "sb")
DEFINE_MMIO(16, "lhu", "sh")
DEFINE_MMIO(32, "lw", "sw")
DEFINE_MMIO(64, "ld", "sd")

/* This hart */

static inline void enable_irqs(void)
{
	csr_set(sstatus, SSTATUS_SIE);
}

static inline void disable_irqs(void)
{
	csr_clear(sstatus, SSTATUS_SIE);
}

/* Masks interrupts, and returns what irqs_restore() needs to undo that. */
static inline unsigned long irqs_save(void)
{
	return csr_clear(sstatus, SSTATUS_SIE) & SSTATUS_SIE;
}

static inline void irqs_restore(unsigned long flags)
{
	csr_set(sstatus, flags);
}

/* Belongs in every spin loop. */
static inline void cpu_relax(void)
{
	__asm__ volatile(".insn i 0x0f, 0, x0, x0, 0x010" : : : "memory"); /* pause */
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
	disable_irqs();
}

/* What the comm region says of this hart. tp points to it. */
static inline const struct jailhouse_comm_hart *this_hart(void)
{
	const struct jailhouse_comm_hart *hart;

	__asm__("mv %0, tp" : "=r"(hart));
	return hart;
}

/* The hart ID. It is the physical hart's, so a cell's first is seldom 0. */
static inline unsigned long cpu_id(void)
{
	return this_hart()->id;
}

/* Other harts */

/* Stores the cpu_id() of up to `max` other harts of this cell, and returns how many it stored. */
unsigned int smp_other_cpus(unsigned long *ids, unsigned int max);

/*
 * Starts a hart on function(argument), with a stack of its own and interrupts masked. It stops when
 * the function returns, and can then be started again. Returns the SBI's error.
 */
long smp_start(unsigned long id, void (*function)(void *argument), void *argument);

/* Waits until that hart has stopped. Returns false if the time ran out. */
bool smp_join(unsigned long id, unsigned long microseconds);

/*
 * Interrupts. From 1 on they are the sources of the PLIC or the APLIC, and irq_enable() aims one at
 * the calling hart. With the AIA, the identities above those are for messages.
 */

#define IPI_IRQ	  0x1001
#define TIMER_IRQ 0x1005

bool irq_is_pending(unsigned int irq);

/* The target sees what the sender wrote to memory before. */
void irq_send_ipi(unsigned long id);

/* For an APLIC, before irq_enable(). A source starts as a rising edge; otherwise it is a high
 * level. */
void irq_set_edge_triggered(unsigned int irq, bool edge);

/* The timer */

unsigned long timer_get_frequency(void);

static inline u64 timer_get_ticks(void)
{
	return csr_read(time);
}

static inline u64 timer_get_virtual_ticks(void)
{
	return timer_get_ticks();
}

u64 timer_ticks_to_ns(u64 ticks);
u64 timer_ns_to_ticks(u64 ns);

/*
 * Arm it: after so many ticks, or at that time. TIMER_IRQ then stays raised until the timer is
 * armed again or stopped. Without Sstc, each of these is a call of the SBI.
 */
void timer_start(u64 ticks);
void timer_start_at(u64 deadline);
void timer_stop(void);

/* From now on, the first instruction of this hart's trap vector reads the time into gp. */
void irq_stamp_entries(void);

/* That reading, for the latest trap. */
static inline u64 irq_entry_stamp(void)
{
	u64 stamp;

	__asm__ volatile("mv %0, gp" : "=r"(stamp) : : "memory");
	return stamp;
}

/* Exceptions other than interrupts */

struct exception_frame {
	unsigned long x[32];
	unsigned long sepc;
	unsigned long sstatus;
	unsigned long scause;
	unsigned long stval;
};

/*
 * A handler that returns true resumes with the frame's sepc, sstatus and x, apart from sp, gp and
 * tp. Otherwise, or with no handler, the library prints the frame's last words and panics.
 */
typedef bool (*exception_handler_t)(struct exception_frame *frame);

/* For all harts. Returns the previous handler. */
exception_handler_t exception_set_handler(exception_handler_t handler);

/* For a handler that lets the program go on behind the instruction. */
static inline void exception_skip(struct exception_frame *frame)
{
	frame->sepc += (*(u8 *)frame->sepc & 3) == 3 ? 4 : 2;
}

#endif
