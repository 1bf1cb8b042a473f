// SPDX-License-Identifier: BSD-2-Clause
/* An interrupt is held back by leaving it active. Each address space has an ASID. */
#include <gic.h>

#include "../process.h"

#define TCR_T1SZ	(0x3fUL << 16)
#define TCR_ONE_GIB	(34UL << 16)
#define TCR_A1		(1UL << 22)
#define TCR_NO_TTBR1	(1UL << 23)
#define TCR_CACHED_WALK (1UL << 24 | 1UL << 26 | 3UL << 28)

#define PTE_TABLE     3UL
#define PTE_EL0	      (3UL | 1UL << 6 | 1UL << 10 | 1UL << 11 | 1UL << 53) /* not global; PXN */
#define PTE_CACHED    (MAIR_INDEX_CACHED << 2 | 3UL << 8)
#define PTE_DEVICE    (MAIR_INDEX_DEVICE << 2)
#define PTE_READ_ONLY (1UL << 7)
#define PTE_UXN	      (1UL << 54)

#define ASID_SHIFT 48
#define ESR_SVC	   0x15

extern const char rt_vectors[];

static const u64 no_space[512] __attribute__((aligned(PAGE_SIZE)));
static const struct space *in_use;

void port_interrupt(void);
void port_trap(struct frame *frame, bool is_interrupt);

void port_init(void)
{
	u64 control = read_sysreg(TCR_EL1) & ~(TCR_T1SZ | TCR_NO_TTBR1);

	write_sysreg(TTBR1_EL1, (u64)no_space);
	instruction_barrier();
	write_sysreg(TCR_EL1, control | TCR_ONE_GIB | TCR_A1 | TCR_CACHED_WALK);
	write_sysreg(VBAR_EL1, (u64)rt_vectors);
	__asm__ volatile("isb; tlbi vmalle1; dsb nsh; isb" : : : "memory");
	gic_init();
	irq_set_split_eoi(true);
	irq_enable(TIMER_IRQ);
}

void *port_first_sp(void *top, void (*function)(void))
{
	u64 *saved = memset((u64 *)top - 12, 0, 12 * sizeof(u64));

	saved[11] = (u64)function;
	return saved;
}

void port_interrupt(void)
{
	u64 now = ticks_now();
	unsigned int irq = gic_acknowledge();

	if (irq >= GIC_FIRST_SPECIAL && irq <= GIC_SPURIOUS)
		return;

	bool is_held = on_interrupt(irq, now);

	gic_end(irq);
	if (!is_held)
		gic_deactivate(irq);
	dispatch();
}

void port_trap(struct frame *frame, bool is_interrupt)
{
	u64 syndrome = read_sysreg(ESR_EL1);

	if (is_interrupt)
		port_interrupt();
	else if ((syndrome >> 26 & 0x3f) == ESR_SVC)
		on_call(frame);
	else
		on_fault(frame, syndrome, read_sysreg(FAR_EL1));
	on_return_to_program();
}

void port_irq_enable(unsigned int number, bool is_doorbell)
{
	if (is_doorbell)
		irq_set_edge_triggered(number, true);
	irq_enable(number);
}

void port_irq_mask(unsigned int number)
{
	panic("rt: interrupt %u has come while it was active\n", number);
}

bool port_irq_release(unsigned int number)
{
	gic_deactivate(number);
	return false;
}

unsigned int port_virtio_irq(unsigned int irq)
{
	return irq;
}

/* UXNTable. EL0 could otherwise execute the library's pages, though it cannot read them. */
u64 table_limits(void)
{
	return 1UL << 60;
}

u64 port_table_entry(const u64 *table)
{
	return (u64)table | PTE_TABLE;
}

u64 port_page_entry(u64 address, enum use use)
{
	static const u64 kinds[] = { [USE_CODE] = PTE_CACHED | PTE_READ_ONLY,
				     [USE_DATA] = PTE_CACHED | PTE_UXN,
				     [USE_DEVICE] = PTE_DEVICE | PTE_UXN };

	return address | PTE_EL0 | kinds[use];
}

void port_init_space(struct space *space)
{
	(void)space;
	synchronization_barrier();
}

/* The return to EL0 makes it count. */
void port_use_space(struct space *space, void *stack_end)
{
	(void)stack_end;
	if (space != in_use)
		write_sysreg(TTBR1_EL1, (u64)space->directory | space->tag << ASID_SHIFT);
	in_use = space;
}

void port_forget_space(struct space *space)
{
	if (space == in_use) {
		write_sysreg(TTBR1_EL1, (u64)no_space);
		in_use = NULL;
	}
	__asm__ volatile("isb; tlbi aside1, %0; dsb nsh; isb"
			 :
			 : "r"(space->tag << ASID_SHIFT)
			 : "memory");
}

void port_sync_code(const void *start, size_t size)
{
	cache_flush(start, size);
	__asm__ volatile("ic iallu; dsb nsh; isb" : : : "memory");
}
