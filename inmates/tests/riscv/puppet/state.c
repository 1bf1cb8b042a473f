// SPDX-License-Identifier: BSD-2-Clause
/* Leaving a trace in all that a cell can write in its hart, and looking for one. */
#include "../../puppet/puppet.h"

#define PATTERN 0x5a5a5000

#define SSTATUS_VS 0x600
#define SENVCFG	   0x10a
#define EIE	   0xc0
#define SOME_ID	   100

/* examine() has a bit for each. */
enum trace {
	FLOATS,
	FCSR,
	VECTORS,
	SCRATCH,
	ENVCFG,
	COUNTEREN,
	IDENTITIES,
	IPI
};

#define WITH(extensions, code) ".option push; .option arch, " extensions "; " code "; .option pop"

/* Never returns, so that the IPI stays pending. */
void scribble(bool has_vectors)
{
	const u64 pattern = PATTERN;

	__asm__ volatile(WITH("+d", "fmv.d.x f9, %0; fsrmi 2") : : "r"(pattern));
	if (has_vectors) {
		csr_set(sstatus, SSTATUS_VS);
		__asm__ volatile(WITH("+v", "vsetivli zero, 1, e64, m1, tu, mu; vmv.s.x v27, %0")
				 :
				 : "r"(pattern));
	}
	csr_write(sscratch, pattern);
	csr_write(SENVCFG, 1);
	csr_write(scounteren, 0);
	if (comm_region->riscv.num_ids) {
		csr_write(SISELECT, EIE + SOME_ID / 64 * 2);
		csr_set(SIREG, 1UL << SOME_ID % 64);
		mmio_write32((u8 *)comm_region->riscv.imsic_base + this_hart()->page * PAGE_SIZE,
			     SOME_ID);
	}
	irq_send_ipi(cpu_id());
	csr_set(sip, SIE_SOFTWARE);
	spin();
}

u64 irqs_seen(unsigned int irq);

u64 examine(bool has_vectors)
{
	u64 traces = 0, value, other;

	__asm__ volatile(WITH("+d", "fmv.x.d %0, f9; frcsr %1") : "=r"(value), "=r"(other));
	traces |= !!(u32)value << FLOATS | !!other << FCSR;
	if (has_vectors) {
		csr_set(sstatus, SSTATUS_VS);
		__asm__ volatile(WITH("+v", "vsetivli zero, 1, e64, m1, tu, mu; vmv.x.s %0, v27")
				 : "=r"(value));
		traces |= !!value << VECTORS;
	}
	traces |= !!csr_read(sscratch) << SCRATCH | !!csr_read(SENVCFG) << ENVCFG;
	traces |= !csr_read(scounteren) << COUNTEREN | !!irqs_seen(IPI_IRQ) << IPI;
	if (comm_region->riscv.num_ids) {
		csr_write(SISELECT, EIE + SOME_ID / 64 * 2);
		traces |= (csr_read(SIREG) || irq_is_pending(SOME_ID) || irqs_seen(SOME_ID))
			  << IDENTITIES;
	}
	return traces;
}
