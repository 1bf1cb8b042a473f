// SPDX-License-Identifier: BSD-2-Clause
/* TLB entries that are stale on purpose, and what it takes to be rid of them. */
#include <gic.h>
#include <test.h>

/* In QEMU's TLB, which is direct-mapped, no other page of this program has that slot. */
#define SLOT	  511
#define WINDOW	  ((3UL << 30) + SLOT * PAGE_SIZE)
#define SHARED	  0x74000000UL
#define PTE_TABLE 0x3UL
#define PTE_NG	  (1UL << 11)
#define PTE_BITS  0xfffUL

#define OLD 1
#define NEW 2

#define PATIENCE_US (60 * 1000000UL)
#define SAMPLES	    16
#define WAKE_SGI    1

static u64 middle_table[512] __attribute__((aligned(PAGE_SIZE)));
static u64 last_table[512] __attribute__((aligned(PAGE_SIZE)));
static u64 pages[2][512] __attribute__((aligned(PAGE_SIZE))) = { { OLD }, { NEW } };
static u64 attributes;

static u64 *table_at(u64 entry)
{
	return (u64 *)(entry & PAGE_MASK);
}

/* The page has the attributes of this program's first, and belongs to an ASID. */
static void open_window(void)
{
	u64 *gigabytes = table_at(table_at(read_sysreg(TTBR0_EL1))[0]);

	attributes = (table_at(table_at(gigabytes[0])[0])[0] & PTE_BITS) | PTE_NG;
	middle_table[0] = (u64)last_table | PTE_TABLE;
	synchronization_barrier();
	gigabytes[WINDOW >> 30] = (u64)middle_table | PTE_TABLE;
}

/* Leaves the TLBs as they are. */
static void show(u64 which)
{
	last_table[SLOT] = (u64)pages[which - OLD] | attributes;
	synchronization_barrier();
	instruction_barrier();
}

static u64 look(void)
{
	return *(volatile u64 *)WINDOW;
}

#define DEFINE(name, instruction, operand)                                                  \
	static void name(void)                                                              \
	{                                                                                   \
		__asm__ volatile(instruction "; dsb ish; isb" : : "r"(operand) : "memory"); \
	}

#define BY_ADDRESS(name) DEFINE(name, "tlbi " #name ", %0", WINDOW / PAGE_SIZE)

DEFINE(nothing, "", 0UL)
DEFINE(vmalle1, "tlbi vmalle1", 0UL)
DEFINE(vmalle1is, "tlbi vmalle1is", 0UL)
DEFINE(aside1, "tlbi aside1, %0", 0UL)
DEFINE(aside1is, "tlbi aside1is, %0", 0UL)
BY_ADDRESS(vae1)
BY_ADDRESS(vae1is)
BY_ADDRESS(vale1)
BY_ADDRESS(vale1is)
BY_ADDRESS(vaae1)
BY_ADDRESS(vaae1is)
BY_ADDRESS(vaale1)
BY_ADDRESS(vaale1is)

/* Armv8.4: outer shareable, and a range of two pages that ends with the window. */
#define RANGE (1UL << 46 | (WINDOW / PAGE_SIZE - 1))

DEFINE(vmalle1os, "sys #0, c8, c1, #0", 0UL)
DEFINE(vae1os, "sys #0, c8, c1, #1, %0", WINDOW / PAGE_SIZE)
DEFINE(rvae1is, "sys #0, c8, c2, #1, %0", RANGE)
DEFINE(rvae1os, "sys #0, c8, c5, #1, %0", RANGE)
DEFINE(rvae1, "sys #0, c8, c6, #1, %0", RANGE)

enum {
	BROADCAST = 1,
	ARMV8_4 = 2,
};

#define FORM(name, flags) { #name, name, flags }

static const struct form {
	const char *name;
	void (*run)(void);
	unsigned int flags;
} forms[] = {
	FORM(vmalle1, 0),
	FORM(aside1, 0),
	FORM(vae1, 0),
	FORM(vale1, 0),
	FORM(vaae1, 0),
	FORM(vaale1, 0),
	FORM(vmalle1is, BROADCAST),
	FORM(aside1is, BROADCAST),
	FORM(vae1is, BROADCAST),
	FORM(vale1is, BROADCAST),
	FORM(vaae1is, BROADCAST),
	FORM(vaale1is, BROADCAST),
	FORM(rvae1, ARMV8_4),
	FORM(vmalle1os, ARMV8_4 | BROADCAST),
	FORM(vae1os, ARMV8_4 | BROADCAST),
	FORM(rvae1is, ARMV8_4 | BROADCAST),
	FORM(rvae1os, ARMV8_4 | BROADCAST),
};

static u64 seen_by_sibling;
static bool sibling_has_duty;

/* It sleeps with interrupts masked, which must not keep an invalidation from it. */
static void serve(void *unused)
{
	(void)unused;
	gic_init();
	irq_enable(WAKE_SGI);
	for (;;) {
		seen_by_sibling = look();
		__atomic_store_n(&sibling_has_duty, false, __ATOMIC_RELEASE);
		while (gic_acknowledge() != WAKE_SGI)
			halt();
		gic_end(WAKE_SGI);
	}
}

static void await_sibling(void)
{
	if (!wait_until(!__atomic_load_n(&sibling_has_duty, __ATOMIC_ACQUIRE), PATIENCE_US))
		panic("the other CPU does not answer\n");
}

static void start_sibling(unsigned long cpu)
{
	sibling_has_duty = true;
	smp_start(cpu, serve, NULL);
	await_sibling();
}

static u64 look_from(unsigned long cpu)
{
	sibling_has_duty = true;
	irq_send_sgi(cpu, WAKE_SGI);
	await_sibling();
	return seen_by_sibling;
}

static void test_forms(void)
{
	bool has_armv8_4 = (read_sysreg(ID_AA64ISAR0_EL1) >> 56 & 0xf) >= 2;
	unsigned long other;

	gic_init();
	open_window();
	show(OLD);
	smp_other_cpus(&other, 1);
	start_sibling(other);
	for (const struct form *form = forms; form < &forms[ARRAY_SIZE(forms)]; form++) {
		if ((form->flags & ARMV8_4) && !has_armv8_4)
			continue;
		show(OLD);
		vmalle1is();
		look();
		look_from(other);
		show(NEW);
		check(look() == OLD && look_from(other) == OLD, "stale before %s", form->name);
		form->run();
		check_equal(look(), NEW, "%s here", form->name);
		check_equal(look_from(other), form->flags & BROADCAST ? NEW : OLD, "%s there",
			    form->name);
	}
}

/* Shows root what it sees, and counts the times. */
static void keep_stale_entry(void)
{
	volatile u64 *shared = (void *)SHARED;

	map_range((void *)SHARED, PAGE_SIZE, MAP_UNCACHED);
	open_window();
	show(OLD);
	look();
	show(NEW);
	for (;; shared[1]++) {
		shared[0] = look();
		cpu_relax();
	}
}

/* Shows root how many broadcasts have completed. */
static void flood(void)
{
	volatile u64 *shared = (void *)SHARED;
	unsigned long other;

	map_range((void *)SHARED, PAGE_SIZE, MAP_UNCACHED);
	gic_init();
	open_window();
	show(OLD);
	smp_other_cpus(&other, 1);
	start_sibling(other);
	for (;; shared[1]++)
		vae1is();
}

static u64 least_ticks(void (*run)(void))
{
	u64 least = ~0ULL;

	for (unsigned int n = 0; n < SAMPLES; n++) {
		delay_us(10);

		u64 start = timer_get_virtual_ticks();

		run();

		u64 ticks = timer_get_virtual_ticks() - start;

		least = ticks < least ? ticks : least;
	}
	return least;
}

static u64 cost_of(void (*run)(void))
{
	return least_ticks(run) - least_ticks(nothing);
}

/* For the instruction clock. The other CPUs join one by one. */
static void measure(void)
{
	unsigned long others[8];
	unsigned int count = smp_other_cpus(others, ARRAY_SIZE(others));

	gic_init();
	open_window();
	show(OLD);
	for (unsigned int n = 0; n <= count; n++) {
		if (n)
			start_sibling(others[n - 1]);
		printk("cpus=%u local=%llu broadcast=%llu\n", n + 1, cost_of(vae1),
		       cost_of(vae1is));
	}
	printk("measured\n");
}

TEST_MAIN(TEST("forms", test_forms), TEST_ON_REQUEST("keep", keep_stale_entry),
	  TEST_ON_REQUEST("flood", flood), TEST_ON_REQUEST("measure", measure))
