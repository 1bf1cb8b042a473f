// SPDX-License-Identifier: BSD-2-Clause
/* An APIC cannot hold one vector back, so a pin is masked if it comes again before its time. */
#include <jailhouse/x86.h>

#include "../process.h"
#include "rt-call.h"

#define MSR_EFER 0xc0000080
#define EFER_NXE (1 << 11)

#define PTE_USER     0x65UL /* present, accessed and dirty */
#define PTE_WRITABLE 0x2
#define PTE_UNCACHED 0x18
#define PTE_NO_CODE  (1UL << 63)
#define LAST_ENTRY   511

#define TSS_SELECTOR  0x30
#define TSS_AVAILABLE 0x89UL
#define GATE_RING_3   0x6000

#define NMI	      2
#define DOUBLE_FAULT  8
#define MACHINE_CHECK 18

/* For all pins, which outnumber the vectors below those of ivshmem and of the timer. */
#define VIRTIO_IRQ 0xbf

extern const char rt_stubs[];

static struct __attribute__((packed)) {
	u32 reserved;
	void *stack;
	u8 unused[90];
	u16 ports;
} tss = { .ports = sizeof(tss) };

static u64 gdt[8] = { [PROGRAM_DS / 8] = 0x00cf93000000ffff,
		      [PROGRAM_CS / 8] = 0x00af9b000000ffff,
		      [USER_DS / 8] = 0x00cff3000000ffff,
		      [USER_CS / 8] = 0x00affb000000ffff };
static struct gate idt[NUM_VECTORS];
static u64 last_table[512] __attribute__((aligned(PAGE_SIZE)));
static const struct space *in_use;
static bool is_masked[NUM_VECTORS];

void port_trap(struct frame *frame);

static void load_segments(void)
{
	const struct __attribute__((packed)) {
		u16 limit;
		const u64 *base;
	} pointer = { sizeof(gdt) - 1, gdt };

	/* The image lies in the first MiB. */
	gdt[TSS_SELECTOR / 8] = TSS_AVAILABLE << 40 | (u64)&tss << 16 | (sizeof(tss) - 1);
	__asm__ volatile("lgdt %0; ltr %w1" : : "m"(pointer), "r"(TSS_SELECTOR) : "memory");
}

void port_init(void)
{
	load_segments();
	for (unsigned int vector = 0; vector < NUM_VECTORS; vector++)
		gate_set(&idt[vector], rt_stubs + vector * STUB_SIZE);
	idt[CALL_VECTOR].type |= GATE_RING_3;
	idt_load(idt);
	write_msr(MSR_EFER, read_msr(MSR_EFER) | EFER_NXE);
	root_table[LAST_ENTRY] = port_table_entry(last_table);
	irq_enable(TIMER_IRQ);
}

/* The function finds the stack as after a call. */
void *port_first_sp(void *top, void (*function)(void))
{
	u64 *saved = memset((u64 *)((u64)top & -16) - 7, 0, 7 * sizeof(u64));

	saved[5] = (u64)function;
	return saved;
}

void port_trap(struct frame *frame)
{
	u64 vector = frame->saved.vector;
	bool is_programs = frame->saved.cs & 3;

	if (vector == CALL_VECTOR && is_programs) {
		on_call(frame);
	} else if (vector >= NUM_EXCEPTIONS && vector != SPURIOUS_VECTOR) {
		on_interrupt(vector, ticks_now());
		write_msr(X2APIC_EOI, 0);
		dispatch();
	} else if (vector < NUM_EXCEPTIONS) {
		if (!is_programs || vector == NMI || vector == DOUBLE_FAULT ||
		    vector == MACHINE_CHECK) {
			frame->saved.gpr[SP] = frame->sp;
			return exception_dispatch(&frame->saved);
		}
		on_fault(frame, vector, read_cr(2));
	}
	if (is_programs)
		on_return_to_program();
}

void port_irq_enable(unsigned int number, bool is_doorbell)
{
	(void)is_doorbell;
	if (number < FIRST_VECTOR || number > LAST_VECTOR)
		panic("rt: there is no interrupt %u; use a vector from %u to %u\n", number,
		      FIRST_VECTOR, LAST_VECTOR);
	irq_enable(number);
}

void port_irq_mask(unsigned int number)
{
	irq_disable(number);
	is_masked[number] = true;
}

bool port_irq_release(unsigned int number)
{
	if (!is_masked[number])
		return false;
	is_masked[number] = false;
	irq_enable(number);
	return true;
}

unsigned int port_virtio_irq(unsigned int pin)
{
	static bool is_routed[JAILHOUSE_IOAPIC_PINS];

	if (!is_routed[pin]) {
		is_routed[pin] = true;
		ioapic_init();
		ioapic_pin_set_vector(pin, TRIGGER_EDGE, VIRTIO_IRQ);
		/* For an edge that has come before. */
		irq_send_ipi(cpu_id(), VIRTIO_IRQ);
	}
	return VIRTIO_IRQ;
}

u64 port_table_entry(const u64 *table)
{
	return (u64)table | PTE_USER | PTE_WRITABLE;
}

u64 port_page_entry(u64 address, enum use use)
{
	static const u64 kinds[] = { [USE_DATA] = PTE_WRITABLE | PTE_NO_CODE,
				     [USE_DEVICE] = PTE_WRITABLE | PTE_NO_CODE | PTE_UNCACHED };

	return address | PTE_USER | kinds[use];
}

void port_init_space(struct space *space)
{
	(void)space;
}

static void install(const struct space *space)
{
	last_table[LAST_ENTRY] = space ? port_table_entry(space->directory) : 0;
	write_cr(3, root_table);
	/* Or the next program would find what the last one has loaded. */
	__asm__ volatile(".irp r, ds, es, fs, gs; mov %k0, %%\\r; .endr" : : "r"(0));
	in_use = space;
}

void port_use_space(struct space *space, void *stack_end)
{
	tss.stack = stack_end;
	if (space != in_use)
		install(space);
}

void port_forget_space(struct space *space)
{
	if (space == in_use)
		install(NULL);
}

void port_sync_code(const void *start, size_t size)
{
	(void)start, (void)size;
}
