// SPDX-License-Identifier: BSD-2-Clause
/* The actions of the puppet that are written in C. */
#include <sbi.h>

#include "../../puppet/puppet.h"

#define MAX_CPUS 8
#define MAX_IRQS 256

#define SSTATUS_SPP 0x100
#define SATP_SV39   (8UL << 60)
#define PTE_TABLE   0x01
#define PTE_LEAF    0xcf

extern const char first_action[], last_action[], give_up[];

static volatile u32 irqs[MAX_CPUS][MAX_IRQS + 8];
static volatile bool stays_in_handler[MAX_CPUS];
static void *acknowledgement;
/* A test may overwrite the comm region, where the library finds the frequency. */
static u64 ticks_per_ms;

static volatile u32 *tally_of(unsigned int irq)
{
	return &irqs[cpu_number()][irq < MAX_IRQS ? irq : MAX_IRQS + irq % 8];
}

static void on_irq(unsigned int irq)
{
	if (stays_in_handler[cpu_number()])
		spin();
	++*tally_of(irq);
	if (irq == TIMER_IRQ)
		timer_stop();
	else if (acknowledgement && irq != IPI_IRQ)
		mmio_write32(acknowledgement, ~0U);
}

/* From now on, a device's interrupt is answered by writing all ones there. */
void acknowledge_at(void *address)
{
	acknowledgement = address;
}

void listen(unsigned int irq, bool is_level)
{
	irq_set_edge_triggered(irq, !is_level);
	irq_enable(irq);
}

u64 irqs_seen(unsigned int irq)
{
	return *tally_of(irq);
}

static bool on_exception(struct exception_frame *frame)
{
	if (frame->sepc < (u64)first_action || frame->sepc >= (u64)last_action)
		return false;
	frame->x[10] = -frame->scause;
	frame->sepc = (u64)give_up;
	frame->sstatus |= SSTATUS_SPP;
	return true;
}

void prepare_naps(void)
{
	ticks_per_ms = timer_ns_to_ticks(NS_PER_MSEC);
	exception_set_handler(on_exception);
	irq_init(on_irq);
	disable_irqs();
	irq_enable(TIMER_IRQ);
	irq_enable(IPI_IRQ);
}

void nap(unsigned long ns)
{
	u32 before = *tally_of(TIMER_IRQ);

	timer_start(ticks_per_ms * ns / NS_PER_MSEC);
	while (*tally_of(TIMER_IRQ) == before)
		serve_next_irq();
}

u64 perform(volatile struct mailbox *mailbox)
{
	const volatile u64 *args = mailbox->args;

	return ((u64(*)(u64, u64, u64, u64))mailbox->function)(args[0], args[1], args[2], args[3]);
}

u64 hvc(u64 number, u64 arg1, u64 arg2)
{
	return jailhouse_call_arg2(number, arg1, arg2);
}

/* The extension is in the lower half of `call`, and the function in the upper. */
static struct sbi_result sbi(u64 call, u64 arg0, u64 arg1, u64 arg2)
{
	return sbi_call((u32)call, call >> 32, arg0, arg1, arg2);
}

long sbi_error(u64 call, u64 arg0, u64 arg1, u64 arg2)
{
	return sbi(call, arg0, arg1, arg2).error;
}

u64 sbi_value(u64 call, u64 arg0, u64 arg1, u64 arg2)
{
	return sbi(call, arg0, arg1, arg2).value;
}

/* The lower half of the addresses stays as it is. That table maps the first GiB of the upper. */
void use_table(u64 table)
{
	static u64 tops[MAX_CPUS][512] __attribute__((aligned(PAGE_SIZE)));
	u64 *top = tops[cpu_number()];

	for (u64 n = 0; n < 256; n++)
		top[n] = n * GIB >> 2 | PTE_LEAF;
	top[256] = table >> 2 | PTE_TABLE;
	csr_write(satp, SATP_SV39 | (u64)top / PAGE_SIZE);
	__asm__ volatile("sfence.vma" : : : "memory");
}

/* Reads a register of the hart's interrupt file, and clears those bits. */
u64 file_word(u64 number, u64 bits)
{
	csr_write(SISELECT, number);
	return csr_clear(SIREG, bits);
}

u64 hart_id(void)
{
	return cpu_id();
}

/* Returns 1 if the call came back before the interrupt that it should wait for. */
long suspend(u32 type, u64 entry)
{
	timer_start(timer_ns_to_ticks(50 * NS_PER_MSEC));

	long error = sbi_call(SBI_HSM, SBI_HART_SUSPEND, type, entry, 0).error;

	return error ?: !irq_is_pending(TIMER_IRQ);
}

/* These never return. The mailbox's result moves once they are under way. */

void sleep_masked(void)
{
	csr_write(sie, 0);
	own_mailbox()->result++;
	stop();
}

void keep_interrupt_active(void)
{
	stays_in_handler[cpu_number()] = true;
	timer_start(0);
	serve_next_irq();
}

void hammer_sbi(u64 call, u64 arg0, u64 arg1)
{
	for (;; own_mailbox()->result++)
		sbi(call, arg0, arg1, 0);
}

/* The vector is an illegal instruction. */
void exception_loop(void)
{
	static const u32 zero;

	csr_write(stvec, &zero);
	own_mailbox()->result++;
	__builtin_trap();
}
