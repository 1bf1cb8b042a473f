// SPDX-License-Identifier: BSD-2-Clause
/* SGIs to every kind of target, and round a ring of all CPUs. Needs three CPUs or more. */
#include "../gic-test.h"

#define XZR	    31
#define TARGET_LIST (gic_is_v2() ? 0xff0000UL : 0xffffUL)
#define TO_OTHERS   (gic_is_v2() ? GICD_SGIR_OTHERS : ICC_SGI1R_OTHERS)
#define LAPS	    100

/* Loads x0 to x30, writes register n to sgir or else to ICC_SGI1R_EL1, and stores them back. */
void send_from_register(u64 x[XZR], unsigned long n, void *sgir);

static unsigned long cpus[MAX_CPUS]; /* the first runs the tests */
static unsigned int num_cpus, num_ready;
static unsigned int received[MAX_CPUS][NUM_SGIS], due[MAX_CPUS][NUM_SGIS];

static unsigned int own_index(void)
{
	unsigned int index = 0;

	while (cpus[index] != cpu_id())
		index++;
	return index;
}

static void count(unsigned int sgi)
{
	__atomic_fetch_add(&received[own_index()][sgi], 1, __ATOMIC_RELEASE);
}

static void prepare_sgis(void)
{
	gic_init();
	for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++)
		prepare(sgi, MIDDLE_PRIORITY + (sgi ^ own_index()) % 8 * PRIORITY_STEP);
}

static void listen(void *argument UNUSED)
{
	prepare_sgis();
	__atomic_fetch_add(&num_ready, 1, __ATOMIC_RELEASE);
	sleep_until(false);
}

static void begin(void)
{
	irq_set_handler(count);
	if (num_cpus)
		return;
	cpus[0] = cpu_id();
	num_cpus = 1 + smp_other_cpus(cpus + 1, MAX_CPUS - 1);
	if (num_cpus < 3)
		panic("FAIL: this test needs three CPUs\n");
	prepare_sgis();
	for (unsigned int n = 1; n < num_cpus; n++)
		smp_start(cpus[n], listen, NULL);
	check(eventually(load(num_ready) == num_cpus - 1), "%u CPUs run", num_cpus);
}

/* A stray SGI that is late shows in the next comparison. */
static void expect_counts(void)
{
	enable_irqs();
	for (unsigned int n = 0; n < num_cpus; n++) {
		for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++) {
			eventually(load(received[n][sgi]) >= due[n][sgi]);
			if (!expect(received[n][sgi] == due[n][sgi],
				    "CPU %lu has had SGI %u %u times, not %u", cpus[n], sgi,
				    due[n][sgi], received[n][sgi]))
				due[n][sgi] = received[n][sgi];
		}
	}
	disable_irqs();
}

static void test_single(void)
{
	begin();
	for (unsigned int n = 0; n < num_cpus; n++) {
		for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++) {
			irq_send_sgi(cpus[n], sgi);
			due[n][sgi]++;
		}
		expect_counts();
	}
	verdict("all 16 reach each CPU, and no other");
}

/* Each SGI names another subset of the first four CPUs. */
static void test_lists(void)
{
	begin();
	for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++) {
		u64 value = gic_sgi_value(cpu_id(), sgi) & ~TARGET_LIST;

		for (unsigned int n = 0; n < num_cpus; n++) {
			if (sgi >> n & 1) {
				value |= gic_sgi_value(cpus[n], sgi);
				due[n][sgi]++;
			}
		}
		gic_send_sgi_value(value);
	}
	expect_counts();
	verdict("a list reaches those that it names");
}

static void test_broadcast(void)
{
	begin();
	for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++) {
		/* The list is ignored, even if it names the sender. */
		gic_send_sgi_value(gic_sgi_value(cpus[sgi % num_cpus], sgi) | TO_OTHERS);
		for (unsigned int n = 1; n < num_cpus; n++)
			due[n][sgi]++;
	}
	expect_counts();
	verdict("a broadcast reaches all but the sender");
}

static void test_other_cluster(void)
{
	static const unsigned int affinity_shifts[] = { 16, 32, 48 };

	if (gic_is_v2())
		return;
	begin();
	for (unsigned int n = 0; n < ARRAY_SIZE(affinity_shifts); n++) {
		gic_send_sgi_value(gic_sgi_value(cpu_id(), n) | 0x80UL << affinity_shifts[n]);
		gic_send_sgi_value(gic_sgi_value(cpu_id(), n) | 0x80UL << affinity_shifts[n] |
				   TARGET_LIST);
	}
	expect_nothing();
	expect_counts();
	verdict("each affinity level has to match");
}

/* The other registers hold values that would send SGI 15. */
static void send_from(unsigned int source, u64 value)
{
	u64 before[XZR], after[XZR];

	for (u64 n = 0; n < XZR; n++)
		before[n] = n == source ? value : gic_sgi_value(cpu_id(), 15) | n << 56;
	memcpy(after, before, sizeof(after));
	send_from_register(after, source, gic_is_v2() ? gic_distributor() + GICD_SGIR : NULL);
	expect(!memcmp(before, after, sizeof(after)), "sending from x%u changes no register",
	       source);
}

static void test_registers(void)
{
	begin();
	for (unsigned int source = 0; source < XZR; source++) {
		unsigned int sgi = source % 15;

		send_from(source, gic_sgi_value(cpus[0], sgi));
		expect_once(sgi);
		send_from(source, gic_sgi_value(cpus[0], sgi) | gic_sgi_value(cpus[1], sgi));
		expect_once(sgi);
		due[1][sgi]++;
		if (sgi == 14)
			expect_counts();
	}
	send_from(XZR, 0);
	expect_nothing();
	expect_counts();
	verdict("any register can be the source");
}

/* Each SGI is a token. Whoever has it passes it on, so one that is lost or doubled shows. */
static unsigned int holders[NUM_SGIS], tokens_home;

static void pass_on(unsigned int sgi)
{
	unsigned int self = own_index(), next = (self + (sgi % 2 ? 1 : num_cpus - 1)) % num_cpus;

	enable_irqs();
	count(sgi);
	expect(holders[sgi] == self, "token %u is CPU %lu's", sgi, cpu_id());
	holders[sgi] = next;
	if (self || received[0][sgi] < due[0][sgi])
		irq_send_sgi(cpus[next], sgi);
	else
		__atomic_fetch_add(&tokens_home, 1, __ATOMIC_RELAXED);
}

static void test_ring(void)
{
	begin();
	irq_set_handler(pass_on);
	for (unsigned int sgi = 0; sgi < NUM_SGIS; sgi++) {
		for (unsigned int n = 0; n < num_cpus; n++)
			due[n][sgi] += n ? LAPS : LAPS + 1;
		raise(sgi);
	}
	sleep_until(load(tokens_home) == NUM_SGIS);
	expect_counts();
	verdict("16 tokens go round 100 times, both ways, through nested handlers");
}

TEST_MAIN(TEST("single", test_single), TEST("lists", test_lists), TEST("broadcast", test_broadcast),
	  TEST("cluster", test_other_cluster), TEST("registers", test_registers),
	  TEST("ring", test_ring))
