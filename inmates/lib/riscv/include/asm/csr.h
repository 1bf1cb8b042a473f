/* SPDX-License-Identifier: BSD-2-Clause */
/* Control and status registers. Those that an assembler may not know go by their numbers. */
#ifndef INMATE_ASM_CSR_H
#define INMATE_ASM_CSR_H

#define STIMECMP 0x14d
#define SISELECT 0x150
#define SIREG	 0x151
#define STOPEI	 0x15c

#define SSTATUS_SIE 0x2
#define SSTATUS_FS  0x6000

/* In sie and sip. */
#define SIE_SOFTWARE 0x2
#define SIE_TIMER    0x20
#define SIE_EXTERNAL 0x200

#define CAUSE_FETCH_ACCESS 1
#define CAUSE_ILLEGAL	   2
#define CAUSE_BREAKPOINT   3
#define CAUSE_LOAD_ACCESS  5
#define CAUSE_STORE_ACCESS 7

#ifndef __ASSEMBLER__

#define CSR_NAME(csr) #csr

#define CSR_EXCHANGE(op, csr, value)                              \
	({                                                        \
		unsigned long csr_;                               \
                                                                  \
		__asm__ volatile(op " %0, " CSR_NAME(csr) ", %z1" \
				 : "=r"(csr_)                     \
				 : "rJ"((unsigned long)(value))   \
				 : "memory");                     \
		csr_;                                             \
	})

/* Each returns what was there. */
#define csr_read(csr)	      CSR_EXCHANGE("csrrs", csr, 0)
#define csr_write(csr, value) CSR_EXCHANGE("csrrw", csr, value)
#define csr_set(csr, mask)    CSR_EXCHANGE("csrrs", csr, mask)
#define csr_clear(csr, mask)  CSR_EXCHANGE("csrrc", csr, mask)

#endif
#endif
