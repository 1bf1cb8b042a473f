/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A machine that exists only in a host process, for tests of the model and the core. It ends the
 * process as soon as the core breaks a rule of core/arch.h.
 */
#ifndef FAKE_FAKE_H
#define FAKE_FAKE_H

#include "core/hypercall.h"
#include "core/hypervisor.h"

#define FAIL(...)	  fake_fail(__FILE__, __LINE__, __VA_ARGS__)
#define EXPECT(condition) ((condition) ? (void)0 : FAIL("expected %s", #condition))

_Noreturn void fake_fail(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* All chance comes from here, so a seed decides a whole run. */
void random_seed(u64 seed);
u64 random_bits(void);

static inline u64 random_below(u64 limit)
{
	return random_bits() % limit;
}

static inline bool one_in(u64 count)
{
	return !random_below(count);
}

/* The machine */

#define FAKE_IRQCHIP	  0x08000000
#define FAKE_IRQCHIP_SIZE 0x10000
#define FAKE_FIRST_IRQ	  32
#define FAKE_LAST_IRQ	  1019
#define FAKE_CELL_FLAGS	  JAILHOUSE_CELL_AARCH32

/* In every cell, a register of the interrupt controller reads as its offset plus this. */
#define FAKE_IRQCHIP_READS 0x1c000000

/* A test may give the machine I/O ports before it boots. */
extern u32 fake_num_ports;

/* And each CPU a page in a controller of its own. Its cell finds the next page there. */
extern bool fake_has_cpu_pages;

#define FAKE_CPU_PAGE(cpu) (0x08200000 + 2 * PAGE_SIZE * (cpu))

/* Which owner each interrupt reaches. */
extern u8 fake_irq_owners[MAX_IRQS];

/* What emulated devices have done to each. They can drive none beyond this one. */
#define FAKE_LAST_WIRED_IRQ 287

struct fake_irq {
	u64 raised;
	bool pending;
	u8 raised_for; /* its owner, the last time */
};

extern struct fake_irq fake_irqs[MAX_IRQS];

/* Sets the hypervisor up as a port would. Once in a process, as the firmware is loaded once. */
bool fake_boot(const struct jailhouse_boot *boot, const void *config, struct jailhouse_diag *why);
bool fake_is_booted(void);

/* Physical memory. Where nothing was added, the bus refuses accesses. */

#define FAKE_FRESH_BYTE 0xa5

struct fake_page {
	u8 *cached;	/* as seen through the caches; also the registers of a device */
	u8 *behind;	/* as seen with the caches off */
	u8 *clean;	/* the former when it was last flushed; for the hypervisor's own pages */
	u64 windows;	/* how often the hypervisor has mapped it */
	bool as_device; /* the last time */
};

extern u64 fake_windows;
/* Called before each window opens, to play whoever else writes to memory. */
extern void (*fake_before_window)(pa_t address);

void fake_add_memory(u64 start, u64 size);
void *fake_add_hypervisor_memory(u64 start, u64 size);
/* From then on it consists of the pages of those colours. Returns how many they are. */
u64 fake_color_hypervisor_memory(u64 pattern);
/* NULL in a hole. */
struct fake_page *fake_page(u64 address);
/* Through the caches. */
void fake_read(void *to, u64 address, u64 size);
void fake_write(u64 address, const void *from, u64 size);

/* The MMU */

struct fake_leaf {
	u64 address; /* guest-physical */
	u64 size;
	u64 pa;
	u64 flags; /* of PTE_FLAGS */
};

typedef void fake_visitor_t(const struct fake_leaf *leaf, void *context);

bool fake_translate(const struct cell *cell, u64 address, struct fake_leaf *leaf);
/* Visits the leaves in order, if there is a visitor. Returns how many pages the tables take. */
u64 fake_walk(const struct cell *cell, fake_visitor_t *visitor, void *context);
/* No TLB may hold what the tables no longer say. Then each loads all that it could. */
void fake_tlb_check(void);

/* The IOMMU. The machine has it, and a doorbell for messages, if the config lists an SMMUv3. */

#define FAKE_NUM_STREAMS 256
#define FAKE_DOORBELL	 0x08090000
#define FAKE_BLOCKED	 (~0ULL)

extern bool fake_iommu_is_on;

/* As their namesakes above. */
bool fake_translate_dma(const struct cell *cell, u64 address, struct fake_leaf *leaf);
u64 fake_walk_dma(const struct cell *cell, fake_visitor_t *visitor, void *context);
void fake_flush_dma(u32 id);

/* Where a device's access ends up. */
u64 fake_dma(u32 stream, u64 address, bool is_write);
/* Whose memory it leads to; OWNER_NOBODY if it is blocked. */
u32 fake_stream_owner(u32 stream);
bool fake_has_streams(u32 id);
u32 fake_message_owner(u32 device_id);
/* With an IOMMU of Intel's, streams are implied and messages filtered. This is what a slot raises.
 */
u32 fake_message_vector(u32 device_id, u32 slot);
#define FAKE_MESSAGE(cpu) (0xfee00000 + 4 * (cpu))
/* Taken from the pool. */
u64 fake_iommu_pages(void);

/* CPUs. They take turns in an order that chance decides, while the test waits in fake_step(). */

/* What a guest does, up to and including one exit. Is called until it returns true. */
typedef bool fake_job_t(struct cpu *self, void *argument);

struct fake_cpu {
	bool stuck; /* a test sets this: the CPU makes no progress, and ignores kicks */
	bool kicked;
	bool suspended;
	bool left;
	u64 alarm;
	u64 kicks;
	u64 stops;
	u64 resets;
	u64 instance; /* of the cell that it last entered */
	u64 entry;
	u64 context;
	fake_job_t *job; /* dropped if the CPU is stopped */
	void *argument;
};

extern struct fake_cpu fake_cpus[JAILHOUSE_MAX_CPUS];

/* In microseconds. It moves when a CPU waits, and when a test moves it. */
extern u64 fake_clock;
extern u64 fake_relax_ticks;
/* A CPU in the core loses its turn at one branch in so many. With 0, only when it waits. */
extern u32 fake_preemption;

void fake_cpu_join(u32 cpu);
/* The running CPU's number, or JAILHOUSE_MAX_CPUS for the test itself. */
u32 fake_self(void);
void fake_preempt(void);

void fake_post(u32 cpu, fake_job_t *job, void *argument);
/* Gives one CPU a turn. Returns false if none has anything to do. */
bool fake_step(void);
void fake_wait(u32 cpu);
void fake_settle(void);

/* Guests */

struct fake_call {
	u64 number;
	u64 arg1;
	u64 arg2;
	long result;
};

struct fake_access {
	struct mmio mmio;
	int outcome;
	u64 retries;
	bool trapped;
};

#define FAKE_PC 0x1234

/* Jobs, which take the two structs above, or nothing. */
fake_job_t fake_job_call, fake_job_access, fake_job_cpu_off, fake_job_cell_off;

/* These wait for the job to end. */
void fake_run(u32 cpu, fake_job_t *job, void *argument);
long fake_call(u32 cpu, u64 number, u64 arg1, u64 arg2);
struct fake_access fake_load(u32 cpu, u64 address, u32 size);
struct fake_access fake_store(u32 cpu, u64 address, u32 size, u64 value);

#endif
