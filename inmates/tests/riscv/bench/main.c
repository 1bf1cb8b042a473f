// SPDX-License-Identifier: BSD-2-Clause
/*
 * Counts the instructions on the paths through the hypervisor, the monitor, KVM or OpenSBI, under
 * --icount. Documentation/performance.md has the method. For each path it prints
 *
 *	count: NAME min=N median=N max=N [exit counter=increase ...]
 *
 * It needs the real-time clock of QEMU's virt board, and a second hart.
 *
 *   settle-ms=N   sleep first, until root has gone idle
 *   kvm=1         it is the guest of ci/bench/riscv/vmm.c, and has neither
 */
#include <sbi.h>

#include "../../exits.h"

#define TICK	    100
#define SAMPLES	    (2 * TICK)
#define LEAD_TICKS  100 /* enough to set the timer through any firmware, and fall asleep */
#define PATIENCE_US 10000000

#define RTC	      ((void *)0x101000)
#define RTC_SOURCE    11
#define RTC_ALARM_LOW 0x08
#define RTC_ENABLE    0x10
#define RTC_CLEAR     0x1c

u64 clock_before(void), clock_after(void);
void slide(unsigned long instructions);
extern char clock_vector[];

volatile u64 entered;

static unsigned long first_hart, second_hart;
static u64 clock_cost;
static u32 counts[SAMPLES];
static bool is_in_cell;
static volatile bool receiver_is_ready, receiver_may_go;
static volatile unsigned int device_irqs;

static void handle_irq(unsigned int irq)
{
	if (irq == TIMER_IRQ)
		timer_stop();
	if (irq == RTC_SOURCE) {
		mmio_write32(RTC + RTC_CLEAR, 1);
		device_irqs++;
	}
}

/* Lets the library end what clock_vector has only timed. */
static void serve(void)
{
	enable_irqs();
	disable_irqs();
}

/* Interrupts are masked outside this, and are taken right behind those instructions. */
#define take_irq_after(instructions, ...)                                    \
	__asm__ volatile(instructions "; csrsi sstatus, 2; csrci sstatus, 2" \
			 :                                                   \
			 : __VA_ARGS__                                       \
			 : "t0", "t1", "t2", "t3", "t4", "memory")

static unsigned long use_clock_vector(void)
{
	entered = 0;
	return csr_write(stvec, clock_vector);
}

static u64 await_entry(unsigned long library_vector)
{
	while (!entered)
		take_irq_after("wfi", "i"(0));

	u64 time = entered;

	csr_write(stvec, library_vector);
	return time;
}

/* QEMU's deadline is as far behind a tick as the write was, so of all phases the least counts. */
static u32 timer(unsigned int sample)
{
	unsigned long vector = use_clock_vector();
	u64 deadline = clock_before() / TICK + LEAD_TICKS;

	slide(sample % TICK);
	timer_start_at(deadline);

	u32 count = await_entry(vector) - deadline * TICK;

	serve();
	return count;
}

static u32 sbi_version(unsigned int sample __attribute__((unused)))
{
	u64 start = clock_before();

	sbi_call(SBI_BASE, 0, 0, 0, 0);
	return clock_after() - start - clock_cost;
}

static u32 hypercall(unsigned int sample __attribute__((unused)))
{
	u64 start = clock_before();

	jailhouse_call_arg1(JAILHOUSE_HC_HYPERVISOR_GET_INFO, JAILHOUSE_INFO_NUM_CELLS);
	return clock_after() - start - clock_cost;
}

static u32 set_timer(unsigned int sample __attribute__((unused)))
{
	u64 start = clock_before();

	timer_stop();
	return clock_after() - start - clock_cost;
}

static u32 ipi_to_self(unsigned int sample __attribute__((unused)))
{
	unsigned long vector = use_clock_vector();
	u64 start = clock_before();

	irq_send_ipi(first_hart);

	u32 count = await_entry(vector) - start - clock_cost;

	serve();
	return count;
}

static void receive(void *argument __attribute__((unused)))
{
	irq_init(handle_irq);
	disable_irqs();
	irq_enable(IPI_IRQ);
	while (!receiver_may_go) {
		unsigned long vector = csr_write(stvec, clock_vector);

		receiver_is_ready = true;
		irq_send_ipi(first_hart);
		take_irq_after("wfi", "i"(0));
		csr_write(stvec, vector);
		serve();
	}
}

static void await_receiver(void)
{
	while (!receiver_is_ready)
		serve_next_irq();
	receiver_is_ready = false;
}

/* QEMU runs one hart at a time, so the receiver wakes only when the sender sleeps. */
static u32 ipi_to_other(unsigned int sample __attribute__((unused)))
{
	u64 start = clock_before();

	irq_send_ipi(second_hart);
	await_receiver();
	return entered - start - clock_cost;
}

/* An alarm for a time that is past rings at once. */
static u32 time_device(bool to_its_end)
{
	unsigned int before = device_irqs;
	unsigned long vector = to_its_end ? 0 : use_clock_vector();
	u64 start = clock_before(), end;

	if (to_its_end) {
		mmio_write32(RTC + RTC_ALARM_LOW, 0);
		serve();
		end = clock_after();
	} else {
		take_irq_after("sw zero, (%0)", "r"(RTC + RTC_ALARM_LOW));
		end = await_entry(vector);
		serve();
	}
	if (device_irqs != before + 1)
		panic("bench: the device's interrupt came %u times\n", device_irqs - before);
	return end - start - clock_cost;
}

static u32 device(unsigned int sample __attribute__((unused)))
{
	return time_device(false);
}

static u32 device_served(unsigned int sample __attribute__((unused)))
{
	return time_device(true);
}

static void measure(const char *name, u32 (*path)(unsigned int sample))
{
	static const char *const counters[JAILHOUSE_NUM_CPU_STATS] = {
		"total", "mmio",     "management", "hypercall",
		"sbi",	 "virt_irq", "virt_ipi",   "virt_timer",
	};
	struct exits exits = read_exits(is_in_cell);

	for (unsigned int i = 0, j; i < SAMPLES; i++) {
		u32 value = path(i);

		for (j = i; j && counts[j - 1] > value; j--)
			counts[j] = counts[j - 1];
		counts[j] = value;
	}
	exits = exits_since(&exits);
	printk("count: %s min=%u median=%u max=%u", name, counts[0], counts[SAMPLES / 2],
	       counts[SAMPLES - 1]);
	print_exits(&exits, counters);
}

static void measure_across(void)
{
	if (!smp_other_cpus(&second_hart, 1) || smp_start(second_hart, receive, NULL))
		panic("bench: this needs a second hart\n");
	await_receiver();
	measure("ipi-other", ipi_to_other);
	receiver_may_go = true;
	irq_send_ipi(second_hart);
	if (!smp_join(second_hart, PATIENCE_US))
		panic("bench: the second hart stays on\n");
	serve();
}

/* The clock must count a known number of instructions exactly. */
static void calibrate(void)
{
	u64 least[2] = { ~0ULL, ~0ULL };

	for (unsigned int i = 0; i < 20; i++) {
		u64 start = clock_before();

		slide(i % 2 * 37);

		u64 count = clock_after() - start;

		least[i % 2] = count < least[i % 2] ? count : least[i % 2];
	}
	if (least[1] - least[0] != 37)
		panic("bench: 37 instructions count as %lld; use --icount\n", least[1] - least[0]);
	clock_cost = ~0ULL;
	for (unsigned int i = 0; i < 10; i++) {
		u64 start = clock_before(), count = clock_after() - start;

		clock_cost = count < clock_cost ? count : clock_cost;
	}
}

void inmate_main(void)
{
	bool is_under_kvm = cmdline_parse_bool("kvm", false);
	long long settle_ms = 0;

	if (!cmdline_parse_range("settle-ms", 0, 60000, &settle_ms))
		panic("bench: bad command line\n");
	is_in_cell = hypervisor_present && !is_under_kvm;
	first_hart = cpu_id();
	irq_init(handle_irq);
	disable_irqs();
	irq_enable(TIMER_IRQ);
	irq_enable(IPI_IRQ);
	timer_start(timer_ns_to_ticks(settle_ms * NS_PER_MSEC));
	serve_next_irq();
	calibrate();

	measure("timer", timer);
	measure("set-timer", set_timer);
	measure("sbi", sbi_version);
	if (is_in_cell)
		measure("hypercall", hypercall);
	measure("ipi-self", ipi_to_self);
	if (!is_under_kvm) {
		measure_across();
		irq_enable(RTC_SOURCE);
		mmio_write32(RTC + RTC_ENABLE, 1);
		measure("device", device);
		measure("device-served", device_served);
	}
	printk("bench: done\n");
	if (is_under_kvm)
		system_off();
}
