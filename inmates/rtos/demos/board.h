/* SPDX-License-Identifier: BSD-2-Clause */
/* A device that needs no driver: the CPU's interrupt to itself. */
#ifndef RT_DEMO_BOARD_H
#define RT_DEMO_BOARD_H

#include <rt-kernel.h>

#if defined(__aarch64__)
#include <gic.h>
#define OWN_IRQ		3
#define raise_own_irq() irq_send_sgi(cpu_id(), OWN_IRQ)
#elif defined(__riscv)
#define OWN_IRQ		IPI_IRQ
#define raise_own_irq() csr_set(sip, SIE_SOFTWARE)
#else
#define OWN_IRQ		0x50
#define raise_own_irq() irq_send_ipi(cpu_id(), OWN_IRQ)
#endif

/* Keeps the CPU busy until the thread has run for so long. */
static inline void work(u64 time)
{
	for (u64 end = rt_cpu_time() + time; rt_cpu_time() < end;)
		for (volatile int n = 0; n < 20; n++)
			;
}

static inline rt_handle spawn(const char *name, rt_handle vcpu, long (*function)(long),
			      long argument)
{
	return rt_must(rt_thread_create(&(struct rt_thread_config){
		.name = name, .vcpu = rt_must(vcpu), .function = function, .argument = argument }));
}

#endif
