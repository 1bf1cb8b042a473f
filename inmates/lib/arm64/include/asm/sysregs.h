/* SPDX-License-Identifier: BSD-2-Clause */
/* System registers, by the names that the assembler knows. */
#ifndef INMATE_ASM_SYSREGS_H
#define INMATE_ASM_SYSREGS_H

#define SYSREG_NAME(reg) #reg

#define read_sysreg(reg)                                                                    \
	({                                                                                  \
		unsigned long sysreg_;                                                      \
                                                                                            \
		__asm__ volatile("mrs %0, " SYSREG_NAME(reg) : "=r"(sysreg_) : : "memory"); \
		sysreg_;                                                                    \
	})

#define write_sysreg(reg, value)                         \
	__asm__ volatile("msr " SYSREG_NAME(reg) ", %x0" \
			 :                               \
			 : "rZ"((unsigned long)(value))  \
			 : "memory")

#define arm_read_sysreg(reg, variable) ((variable) = read_sysreg(reg))
#define arm_write_sysreg(reg, value)   write_sysreg(reg, value)

#define MPIDR_AFFINITY_MASK 0xff00ffffffUL

#define CNT_CTL_ENABLE	0x1
#define CNT_CTL_IMASK	0x2
#define CNT_CTL_ISTATUS 0x4

#define ESR_EC(esr)	      (((esr) >> 26) & 0x3f)
#define ESR_EC_UNKNOWN	      0x00
#define ESR_EC_SVC	      0x15
#define ESR_EC_PREFETCH_ABORT 0x21
#define ESR_EC_DATA_ABORT     0x25
#define ESR_EC_SERROR	      0x2f
#define ESR_EC_BRK	      0x3c

#endif
