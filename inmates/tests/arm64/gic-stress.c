// SPDX-License-Identifier: BSD-2-Clause
/*
 * Random operations, each compared with a model of the architecture. A failure names the seed and
 * the step. Takes seed=, steps= for one CPU, and ms= for the run on all CPUs at once.
 * No priority or mask is more urgent than top=.
 */
#include "gic-test.h"

#define MAX_IRQS  24
#define MAX_DEPTH 32
#define MIN_STEPS 100
#define PHASE	  256 /* steps of mostly taking, then as many of mostly ending */

struct irq {
	unsigned int id;
	u8 priority;
	bool enabled;
	bool pending;
	bool active;
	bool running; /* its priority has not been dropped */
};

struct model {
	u64 random;
	unsigned int seed, step, taken, deepest;
	bool split, failed;
	u8 mask, top;
	struct irq irqs[MAX_IRQS];
	unsigned int depth;
	struct {
		struct irq *irq;
		u8 priority;
	} nest[MAX_DEPTH];
};

static unsigned int roll(struct model *m, unsigned int below)
{
	m->random = m->random * 6364136223846793005 + 1442695040888963407;
	return (m->random >> 33) % below;
}

static void compare(struct model *m, const char *what, unsigned int found, unsigned int expected)
{
	if (found == expected || m->failed)
		return;
	m->failed = true;
	check_equal(found, expected, "seed %u, EOImode %u, step %u: %s", m->seed, m->split, m->step,
		    what);
}

static u8 running_priority(const struct model *m)
{
	return m->depth ? m->nest[m->depth - 1].priority : IDLE_PRIORITY;
}

static bool is_waiting(const struct irq *irq)
{
	return irq->enabled && irq->pending && !irq->active;
}

static void acknowledge(struct model *m)
{
	struct irq *best = NULL;

	/* QEMU's GICv2 needs a write to notice what a guest's deactivation has let through. */
	if (gic_is_v2())
		irq_enable(SPARE_PPI + SPARE_PPIS - 1);
	for (struct irq *irq = m->irqs; irq < m->irqs + MAX_IRQS; irq++)
		if (is_waiting(irq) && (!best || irq->priority < best->priority))
			best = irq;
	if (!best || best->priority >= m->mask || best->priority >= running_priority(m))
		return compare(m, "IAR", gic_acknowledge(), GIC_SPURIOUS);

	unsigned int id = take();

	/* Among equals, the choice is the GIC's. */
	for (struct irq *irq = m->irqs; irq < m->irqs + MAX_IRQS; irq++)
		if (irq->id == id && is_waiting(irq) && irq->priority == best->priority)
			best = irq;
	compare(m, "IAR", id, best->id);
	best->pending = false;
	best->active = best->running = true;
	m->nest[m->depth].irq = best;
	m->nest[m->depth++].priority = best->priority;
	m->taken++;
	if (m->depth > m->deepest)
		m->deepest = m->depth;
}

static void drop_priority(struct model *m)
{
	if (!m->depth)
		return;

	struct irq *irq = m->nest[--m->depth].irq;

	gic_end(irq->id);
	irq->running = false;
	irq->active = m->split;
}

static void deactivate(struct model *m, struct irq *irq)
{
	if (irq->running)
		return;
	if (m->split && irq->active && roll(m, 4))
		gic_deactivate(irq->id);
	else
		write_bit(cpu_id(), GICD_ICACTIVER, irq->id);
	irq->active = false;
}

static void set_priority(struct irq *irq, unsigned int priority)
{
	irq->priority = priority;
	irq_set_priority(irq->id, priority);
}

static void set_enabled(struct irq *irq, bool enabled)
{
	irq->enabled = enabled || !can_disable(irq->id);
	(enabled ? irq_enable : irq_disable)(irq->id);
}

static void set_pending(struct irq *irq, void (*how)(unsigned int id))
{
	irq->pending = how != irq_clear_pending;
	how(irq->id);
}

static void observe(struct model *m, const struct irq *irq)
{
	compare(m, "state", irq->id << 8 | state_on(cpu_id(), irq->id),
		irq->id << 8 | (irq->pending ? PENDING : 0) | (irq->active ? ACTIVE : 0));
	compare(m, "enabled", irq_is_enabled(irq->id), irq->enabled);
	compare(m, "RPR", interface_read(ICC_RPR_EL1, GICC_RPR), running_priority(m));
	compare(m, "PMR", interface_read(ICC_PMR_EL1, GICC_PMR), m->mask);
}

/* Chance alone seldom nests deeper than four. */
static void preempt(struct model *m, struct irq *irq)
{
	if (!irq->active && running_priority(m) >= m->top + PRIORITY_STEP) {
		set_priority(irq, (running_priority(m) & 0xf8) - PRIORITY_STEP);
		set_pending(irq, raise);
	}
	acknowledge(m);
}

static void change(struct model *m, struct irq *irq)
{
	switch (roll(m, 12)) {
	case 0:
		return set_pending(irq, raise);
	case 1:
		return set_pending(irq, irq_set_pending);
	case 2:
	case 3:
		return set_pending(irq, irq_clear_pending);
	case 4:
	case 5:
		return set_enabled(irq, roll(m, 4));
	case 6:
	case 7:
		return set_priority(irq, (8 + roll(m, 23)) * PRIORITY_STEP);
	case 8:
		m->mask = roll(m, 4) ? 0xf8 : roll(m, 32) * PRIORITY_STEP;
		if (m->top > PRIORITY_STEP && m->mask < m->top)
			m->mask = m->top;
		return irq_set_priority_mask(m->mask);
	case 9:
		irq->active = true;
		return write_bit(cpu_id(), GICD_ISACTIVER, irq->id);
	default:
		if (irq->id >= GIC_FIRST_SPI)
			irq_route(irq->id, cpu_id());
	}
}

static void step(struct model *m)
{
	struct irq *irq = &m->irqs[roll(m, MAX_IRQS)];
	bool climbing = m->step / PHASE % 2;

	switch (roll(m, 8)) {
	case 0:
	case 1:
		return change(m, irq);
	case 2:
	case 3:
		return deactivate(m, irq);
	case 4:
		return observe(m, irq);
	case 5:
		return acknowledge(m);
	case 6:
		return climbing ? preempt(m, irq) : drop_priority(m);
	default:
		if (roll(m, 2))
			return drop_priority(m);
		return climbing ? preempt(m, irq) : set_pending(irq, raise);
	}
}

/* Up to eight CPUs have eight SPIs each, side by side in the registers. */
static void begin(struct model *m, unsigned int seed, unsigned int lane)
{
	*m = (struct model){ .random = seed, .seed = seed, .split = seed % 2, .mask = 0xf8 };
	m->split |= comm_region->flags & JAILHOUSE_COMM_FLAG_SPLIT_EOI;
	m->top = cmdline_parse_int("top", PRIORITY_STEP);
	gic_init();
	irq_set_split_eoi(m->split);
	irq_set_priority_mask(m->mask);
	for (unsigned int n = 0; n < MAX_IRQS; n++) {
		unsigned int id = SPARE_SPI + n * 8 + (lane + n) % 8;

		/* In QEMU's GICv2, one CPU's write to ICPENDR clears the PPI on all. */
		if (n >= 8)
			id = n < 12 && !(lane && gic_is_v2()) ? SPARE_PPI + n - 8 : n - 8;
		m->irqs[n] = (struct irq){ .id = id, .priority = 0xe0, .enabled = true };
		prepare(id, m->irqs[n].priority);
	}
}

/* All that the model has pending must still come. */
static void drain(struct model *m)
{
	while (m->depth)
		drop_priority(m);
	irq_set_priority_mask(m->mask = 0xf8);
	for (struct irq *irq = m->irqs; irq < m->irqs + MAX_IRQS; irq++) {
		deactivate(m, irq);
		set_enabled(irq, true);
	}
	for (unsigned int n = 0; n <= MAX_IRQS && !m->failed; n++) {
		acknowledge(m);
		drop_priority(m);
	}
	check(!m->failed, "seed %u: %u steps, %u interrupts, nested %u deep", m->seed, m->step,
	      m->taken, m->deepest);
}

static void test_alone(void)
{
	unsigned int seed = cmdline_parse_int("seed", 1), steps = cmdline_parse_int("steps", 20000);
	struct model m;

	for (unsigned int n = 0; n < 2; n++) {
		for (begin(&m, seed + n, 0); m.step < steps && !m.failed; m.step++)
			step(&m);
		drain(&m);
		check(m.deepest >= 8, "it nested deeply");
	}
}

static unsigned int num_lanes, num_ready;

static void run_lane(void *argument)
{
	unsigned int lane = (unsigned long)argument;
	struct model m;

	begin(&m, cmdline_parse_int("seed", 1) + 2 + lane, lane);
	__atomic_fetch_add(&num_ready, 1, __ATOMIC_RELEASE);
	eventually(load(num_ready) == num_lanes);

	u64 end = time_ns() + cmdline_parse_int("ms", 2000) * NS_PER_MSEC;

	for (; !m.failed && (m.step < MIN_STEPS || time_ns() < end); m.step++)
		step(&m);
	drain(&m);
}

static void test_together(void)
{
	unsigned long others[7];
	unsigned int count = smp_other_cpus(others, ARRAY_SIZE(others));

	check(count, "there are other CPUs");
	num_lanes = count + 1;
	for (unsigned long n = 0; n < count; n++)
		smp_start(others[n], run_lane, (void *)n + 1);
	run_lane(NULL);
	for (unsigned int n = 0; n < count; n++)
		check(smp_join(others[n], 2 * PATIENCE_US), "CPU %lu is done", others[n]);
}

TEST_MAIN(TEST("alone", test_alone), TEST("together", test_together))
