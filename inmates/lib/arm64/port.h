/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of the arm64 port share, C and assembly. */
#ifndef INMATE_PORT_H
#define INMATE_PORT_H

#ifndef CONFIG_INMATE_STACK_SIZE
#define CONFIG_INMATE_STACK_SIZE 8192
#endif

/* MAIR_EL1 has Device-nGnRE at index 0 and write-back memory at index 1. */
#define MAIR_VALUE	  0xff04
#define MAIR_INDEX_DEVICE 0
#define MAIR_INDEX_CACHED 1

#define ADDRESS_BITS 48

/* Offsets in struct exception_frame. */
#define FRAME_X30  (30 * 8)
#define FRAME_ELR  (32 * 8)
#define FRAME_ESR  (34 * 8)
#define FRAME_SIZE (36 * 8)

#ifndef __ASSEMBLER__

#include "../internal.h"

/* TPIDR_EL1 points to this. */
struct cpu {
	void *stack_top; /* first, for secondary_entry */
	unsigned long id;
	struct cpu *next;
	void (*function)(void *argument);
	void *argument;

	struct {
		void *redistributor;
		u8 sgi_sources[16];
		bool split_eoi;
		bool manual_eoi;
	} gic;
};

static inline struct cpu *this_cpu(void)
{
	return (struct cpu *)read_sysreg(TPIDR_EL1);
}

/* A platform says where its images are linked. */
#define ASM_TEXT(value)	   #value
#define LINK_BASE(address) __asm__(".globl inmate_base\n.set inmate_base, " ASM_TEXT(address))

/* The body of smccc_call(), for a platform whose firmware answers that instruction. */
#define SMCCC_CALL(instruction, function, arg1, arg2, arg3)                                        \
	({                                                                                         \
		register unsigned long x0 __asm__("x0") = (function);                              \
		register unsigned long x1 __asm__("x1") = (arg1);                                  \
		register unsigned long x2 __asm__("x2") = (arg2);                                  \
		register unsigned long x3 __asm__("x3") = (arg3);                                  \
                                                                                                   \
		__asm__ volatile(instruction " #0"                                                 \
				 : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3)                          \
				 :                                                                 \
				 : "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", \
				   "x14", "x15", "x16", "x17", "memory");                          \
		x0;                                                                                \
	})

/* Walks the redistributors of the whole machine. Both return NULL after the last. */
void *gic_first_redistributor(void);
void *gic_next_redistributor(void *frame);
unsigned long gic_redistributor_cpu(void *frame);

void gicv2_init(void);
/* Lets gic_interface_of() find the caller. */
void gicv2_introduce_cpu(void);
void gicv2_split_eoi(bool split);
unsigned int gicv2_acknowledge(void);
/* Writes to GICC_EOIR or GICC_DIR what GICC_IAR gave. */
void gicv2_end(unsigned int reg, unsigned int irq);

/* What irq_set_handler() has set, and what irq_dispatch() calls. */
extern irq_handler_t irq_program_handler, irq_first_handler __attribute__((visibility("hidden")));

/* Has this CPU's physical timer call the handler, also while it is stopped. Fails if it is taken.
 */
bool virtio_lend_timer(void (*handler)(void));

/* In assembly */
void secondary_entry(void);

/* Called from assembly */
extern struct cpu boot_cpu;
void paging_init(void);
NORETURN void secondary_start(struct cpu *cpu);
void irq_dispatch(void);
void exception_dispatch(struct exception_frame *frame, unsigned int vector);

#endif /* !__ASSEMBLER__ */

#endif
