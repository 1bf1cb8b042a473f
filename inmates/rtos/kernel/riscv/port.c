// SPDX-License-Identifier: BSD-2-Clause
/*
 * A PLIC holds an interrupt back until it is completed, and an IMSIC while it is not enabled. Each
 * address space also maps the first 256 GiB to themselves, for the kernel.
 */
#include "../process.h"

#define CAUSE_SOFTWARE 1
#define CAUSE_TIMER    5
#define CAUSE_CALL     8

#define EIE 0xc0

#define SATP_SV39  (8UL << 60)
#define ASID_SHIFT 44
#define LAST_TAG   255UL

#define PTE_TABLE  0x01
#define PTE_KERNEL 0xef
#define PTE_CODE   0xdb
#define PTE_DATA   0xd7
#define GIB	   (1UL << 30)

extern const char rt_vector[];

static const struct space *in_use;

void port_interrupt(u64 cause);
void port_trap(struct frame *frame);

void port_init(void)
{
	csr_write(sscratch, 0);
	csr_write(stvec, rt_vector);
	irq_init_hart();
	timer_stop();
	irq_enable(TIMER_IRQ);
}

void *port_first_sp(void *top, void (*function)(void))
{
	u64 *saved = memset((u64 *)top - 28, 0, 28 * sizeof(u64));

	saved[1] = (u64)function;
	return saved;
}

static void set_identity(unsigned int id, bool is_enabled)
{
	csr_write(SISELECT, EIE + id / 64 * 2);
	is_enabled ? csr_set(SIREG, 1UL << id % 64) : csr_clear(SIREG, 1UL << id % 64);
}

void port_interrupt(u64 cause)
{
	u64 now = ticks_now();
	unsigned int irq = TIMER_IRQ;

	if ((u8)cause == CAUSE_SOFTWARE) {
		csr_clear(sip, SIE_SOFTWARE);
		csr_clear(sie, SIE_SOFTWARE);
		synchronization_barrier();
		irq = IPI_IRQ;
	} else if ((u8)cause != CAUSE_TIMER) {
		if (!(irq = controller()->claim()))
			return;
		if (has_aia())
			set_identity(irq, false);
		if (irq == comm_region->riscv.num_ids)
			irq = IPI_IRQ;
	}
	on_interrupt(irq, now);
	dispatch();
}

void port_trap(struct frame *frame)
{
	u64 cause = csr_read(scause);

	if ((s64)cause < 0) {
		port_interrupt(cause);
	} else if (cause == CAUSE_CALL) {
		frame->pc += 4;
		on_call(frame);
	} else {
		on_fault(frame, cause, csr_read(stval));
	}
	on_return_to_program();
}

void port_irq_enable(unsigned int number, bool is_doorbell)
{
	(void)is_doorbell;
	irq_enable(number);
}

/* A call of the SBI can send an IPI beside the IMSIC's, and that is held back by now too. */
void port_irq_mask(unsigned int number)
{
	(void)number;
}

bool port_irq_release(unsigned int number)
{
	if (has_aia())
		set_identity(number == IPI_IRQ ? comm_region->riscv.num_ids : number, true);
	if (number == IPI_IRQ)
		csr_set(sie, SIE_SOFTWARE);
	else
		controller()->complete(number);
	return false;
}

unsigned int port_virtio_irq(unsigned int irq)
{
	return irq;
}

u64 port_table_entry(const u64 *table)
{
	return (u64)table >> 2 | PTE_TABLE;
}

u64 port_page_entry(u64 address, enum use use)
{
	return address >> 2 | (use == USE_CODE ? PTE_CODE : PTE_DATA);
}

/* A hart may remember entries that were not valid. */
void port_init_space(struct space *space)
{
	for (u64 n = 0; n < 256; n++)
		space->tables[n] = n * GIB >> 2 | PTE_KERNEL;
	space->tables[511] = port_table_entry(space->directory);
	__asm__ volatile("sfence.vma" : : : "memory");
}

/* A hart with too few bits of ASID has to forget the last space. */
void port_use_space(struct space *space, void *stack_end)
{
	static enum {
		UNKNOWN,
		ENOUGH,
		TOO_FEW
	} asids;
	u64 satp = SATP_SV39 | (u64)space->tables / PAGE_SIZE;

	(void)stack_end;
	if (space == in_use)
		return;
	in_use = space;
	if (asids == UNKNOWN) {
		csr_write(satp, satp | LAST_TAG << ASID_SHIFT);
		asids = (csr_read(satp) >> ASID_SHIFT & LAST_TAG) == LAST_TAG ? ENOUGH : TOO_FEW;
		csr_write(satp, 0);
		__asm__ volatile("sfence.vma" : : : "memory");
	}
	csr_write(satp, satp | (asids == ENOUGH ? space->tag << ASID_SHIFT : 0));
	if (asids == TOO_FEW)
		__asm__ volatile("sfence.vma" : : : "memory");
}

void port_forget_space(struct space *space)
{
	if (space == in_use) {
		csr_write(satp, 0);
		in_use = NULL;
	}
	__asm__ volatile("sfence.vma" : : : "memory");
}

void port_sync_code(const void *start, size_t size)
{
	(void)start, (void)size;
	instruction_barrier();
}
