/* SPDX-License-Identifier: GPL-2.0-only */
/* Control and status registers, and instructions that the compiler may not know. */
#ifndef RISCV_CSR_H
#define RISCV_CSR_H

#define SENVCFG	  0x10a
#define SSTATEEN0 0x10c
#define STIMECMP  0x14d
#define SISELECT  0x150
#define SIREG	  0x151
#define STOPEI	  0x15c
#define SCONTEXT  0x5a8

#define VSSTATUS  0x200
#define VSIE	  0x204
#define VSTVEC	  0x205
#define VSSCRATCH 0x240
#define VSEPC	  0x241
#define VSCAUSE	  0x242
#define VSTVAL	  0x243
#define VSTIMECMP 0x24d
#define VSISELECT 0x250
#define VSIREG	  0x251
#define VSATP	  0x280

#define HSTATUS	   0x600
#define HEDELEG	   0x602
#define HIDELEG	   0x603
#define HIE	   0x604
#define HTIMEDELTA 0x605
#define HCOUNTEREN 0x606
#define HGEIE	   0x607
#define HVIEN	   0x608
#define HVICTL	   0x609
#define HENVCFG	   0x60a
#define HSTATEEN0  0x60c
#define HTVAL	   0x643
#define HVIP	   0x645
#define HTINST	   0x64a
#define HGATP	   0x680

#define MENVCFG 0x30a
#define SEED	0x015

#define STATUS_SIE  0x2
#define STATUS_SPIE 0x20
#define STATUS_SPP  0x100
#define STATUS_VS   0x600
#define STATUS_FS   0x6000
#define STATUS_XS   0x18000
#define STATUS_MXR  0x80000
#define STATUS_UXL  0x300000000
#define STATUS_XL64 0x200000000 /* in UXL, and in the VSXL of hstatus */

#define MSTATUS_MPP  0x1800
#define MSTATUS_MPRV 0x20000
#define MSTATUS_GVA  0x4000000000
#define MSTATUS_MPV  0x8000000000
#define MSTATUS_MDT  0x40000000000 /* while it is set, a trap in M-mode is fatal */

#define ENVCFG_PBMTE   0x4000000000000000
#define BASIC_COUNTERS 0x7 /* cycle, time and instret */

#define HSTATUS_SPV	   0x80
#define HSTATUS_SPVP	   0x100
#define HSTATUS_FIRST_FILE 0x1000

/* In sie and sip. A guest's are one bit further up in hvip. */
#define IRQ_SOFTWARE 0x2
#define IRQ_TIMER    0x20
#define IRQ_EXTERNAL 0x200
#define IRQ_OVERFLOW 0x2000
#define GUESTS(irqs) ((irqs) << 1)

#define IRQ_MACHINE_SOFTWARE 0x8
#define IRQ_MACHINE_TIMER    0x80

/* All that a kernel handles without H. Access faults too: a misaligned atomic may cause one. */
#define GUESTS_EXCEPTIONS 0xcb1ff

#define OWN_IRQS (IRQ_SOFTWARE | IRQ_TIMER | IRQ_EXTERNAL)

#define CAUSE_FETCH_ACCESS 1
#define CAUSE_ILLEGAL	   2
#define CAUSE_LOAD_ACCESS  5
#define CAUSE_STORE_ACCESS 7
#define CAUSE_GUEST_CALL   10
#define CAUSE_GUEST_FETCH  20
#define CAUSE_GUEST_LOAD   21
#define CAUSE_VIRTUAL	   22
#define CAUSE_GUEST_STORE  23

#ifndef __ASSEMBLER__

#define CSR_TEXT(csr) #csr

#define csr_read(csr)                                                                    \
	({                                                                               \
		u64 value_;                                                              \
		__asm__ volatile("csrr %0, " CSR_TEXT(csr) : "=r"(value_) : : "memory"); \
		value_;                                                                  \
	})

/* Under a guard. */
#define csr_read_or_0(csr)                                                               \
	({                                                                               \
		u64 value_ = 0;                                                          \
		__asm__ volatile("csrr %0, " CSR_TEXT(csr) : "+r"(value_) : : "memory"); \
		value_;                                                                  \
	})

#define CSR_CHANGE(op, csr, value) \
	__asm__ volatile(op " " CSR_TEXT(csr) ", %0" : : "rK"((u64)(value)) : "memory")

#define csr_write(csr, value) CSR_CHANGE("csrw", csr, value)
#define csr_set(csr, mask)    CSR_CHANGE("csrs", csr, mask)
#define csr_clear(csr, mask)  CSR_CHANGE("csrc", csr, mask)

#define fence(before, after) __asm__ volatile("fence " #before ", " #after : : : "memory")
#define fence_i()	     __asm__ volatile("fence.i" : : : "memory")
#define sfence_vma()	     __asm__ volatile("sfence.vma" : : : "memory")
#define hfence_vvma()	     __asm__ volatile(".insn r 0x73, 0, 0x11, x0, x0, x0" : : : "memory")
#define hfence_gvma()	     __asm__ volatile(".insn r 0x73, 0, 0x31, x0, x0, x0" : : : "memory")
#define pause()		     __asm__ volatile(".insn i 0x0f, 0, x0, x0, 0x010" : : : "memory")
#define wfi()		     __asm__ volatile("wfi" : : : "memory")

#endif
#endif
