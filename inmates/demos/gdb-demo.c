// SPDX-License-Identifier: BSD-2-Clause
/* Counts primes, and lets gdb attach on a vsock port. With "wait", it waits for gdb first. */
#include <gdb.h>

#define PORT	   1234
#define TIMEOUT_US 10000000
#define PAUSE_US   100000

/* For gdb to change. */
volatile unsigned long candidate = 2, primes;

static __attribute__((noinline)) bool is_prime(unsigned long number)
{
	for (unsigned long divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

static __attribute__((noinline)) void report(unsigned long prime)
{
	primes++;
	printk("%lu is prime\n", prime);
}

void inmate_main(void)
{
	int error = gdb_listen(PORT, TIMEOUT_US);

	if (error)
		panic("Cannot listen for gdb: %s\n", virtio_error_text(error));
	enable_irqs();
	printk("gdb can attach on vsock port %u\n", PORT);
	if (cmdline_parse_bool("wait", false))
		gdb_break();

	for (;; candidate++) {
		if (is_prime(candidate))
			report(candidate);
		for (u64 end = time_ns() + PAUSE_US * NS_PER_USEC; time_ns() < end;)
			halt();
	}
}
