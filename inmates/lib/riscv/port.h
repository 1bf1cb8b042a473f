/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of the RISC-V port share, C and assembly. */
#ifndef INMATE_PORT_H
#define INMATE_PORT_H

#ifndef CONFIG_INMATE_STACK_SIZE
#define CONFIG_INMATE_STACK_SIZE 8192
#endif

/* Offsets in struct exception_frame. */
#define FRAME_SEPC    (32 * 8)
#define FRAME_SSTATUS (33 * 8)
#define FRAME_SCAUSE  (34 * 8)
#define FRAME_STVAL   (35 * 8)
#define FRAME_SIZE    (36 * 8)

#ifndef __ASSEMBLER__

#include "../internal.h"

#define NEVER (~0ULL)

#define PRIORITY_OF_PROGRAM 1
#define PRIORITY_OF_LIBRARY 2

/* tp points to this. A started hart has its stack right below. */
struct cpu {
	struct jailhouse_comm_hart hart; /* first, for this_hart() */
	struct cpu *next;
	void (*function)(void *argument);
	void *argument;

	u64 deadline; /* the program's */
	u64 alarm;    /* the library's */
	bool has_timer_irq, has_controller;
	unsigned int handlers_running;
} __attribute__((aligned(16)));

static inline struct cpu *this_cpu(void)
{
	return (struct cpu *)this_hart();
}

static inline bool has_aia(void)
{
	return comm_region->riscv.num_ids;
}

static inline const struct jailhouse_comm_hart *all_harts(void)
{
	return (void *)((u8 *)comm_region + JAILHOUSE_COMM_HARTS_OFFSET);
}

/* NULL unless it is the cell's. */
const struct jailhouse_comm_hart *find_hart(unsigned long id);

static inline void *file_of(const struct jailhouse_comm_hart *hart)
{
	return (u8 *)comm_region->riscv.imsic_base + hart->page * PAGE_SIZE;
}

/* Sets the hardware's timer to the earlier of the hart's two. */
void timer_apply(void);

/* The external interrupts of the calling hart. claim() returns 0 if there is none. */
struct controller {
	void (*init)(void);
	void (*enable)(unsigned int irq, unsigned int priority);
	void (*disable)(unsigned int irq);
	unsigned int (*claim)(void);
	void (*complete)(unsigned int irq);
	bool (*is_pending)(unsigned int irq);
	/* Ends one of the library's if it is pending, and says so. */
	bool (*take)(unsigned int irq);
};

extern const struct controller plic, aia;

static inline const struct controller *controller(void)
{
	return has_aia() ? &aia : &plic;
}

/* The part of irq_init() that may be repeated. */
void irq_init_hart(void);
/* If the program links a part of the library that has interrupts: whether that has taken it. */
extern bool (*irq_filter)(unsigned int irq);

/* In assembly */
void secondary_entry(void);

/* Called from assembly */
extern struct cpu boot_cpu;
/* With what a2 was. Sets comm_region, before any code that takes it for a constant. */
void platform_find(void *given);
NORETURN void boot_start(unsigned long hart);
NORETURN void secondary_start(struct cpu *cpu);
void irq_dispatch(unsigned long cause);
void exception_dispatch(struct exception_frame *frame);

#endif /* !__ASSEMBLER__ */
#endif
