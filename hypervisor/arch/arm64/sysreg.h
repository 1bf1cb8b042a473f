/* SPDX-License-Identifier: GPL-2.0-only */
/* System registers and barriers. Names are those of the Arm Architecture Reference Manual. */
#ifndef ARM64_SYSREG_H
#define ARM64_SYSREG_H

#include "model/base.h"

#define STRING(text) #text

#define read_sysreg(name)                                                       \
	({                                                                      \
		u64 sysreg_value;                                               \
		__asm__ volatile("mrs %0, " STRING(name) : "=r"(sysreg_value)); \
		sysreg_value;                                                   \
	})

#define write_sysreg(name, value) \
	__asm__ volatile("msr " STRING(name) ", %x0" : : "rZ"((u64)(value)) : "memory")

#define isb()	    __asm__ volatile("isb" : : : "memory")
#define dsb(domain) __asm__ volatile("dsb " #domain : : : "memory")
#define dmb(domain) __asm__ volatile("dmb " #domain : : : "memory")
#define tlbi(what)  __asm__ volatile("tlbi " #what : : : "memory")
#define wfi()	    __asm__ volatile("dsb sy; wfi" : : : "memory")

static inline u64 bits(u64 value, u32 high, u32 low)
{
	return value >> low & (BIT(high - low + 1) - 1);
}

/* Registers of extensions, by encoding, so that any assembler takes them. */
#define apdakeyhi_el1	 s3_0_c2_c2_1
#define apdakeylo_el1	 s3_0_c2_c2_0
#define apdbkeyhi_el1	 s3_0_c2_c2_3
#define apdbkeylo_el1	 s3_0_c2_c2_2
#define apgakeyhi_el1	 s3_0_c2_c3_1
#define apgakeylo_el1	 s3_0_c2_c3_0
#define apiakeyhi_el1	 s3_0_c2_c1_1
#define apiakeylo_el1	 s3_0_c2_c1_0
#define apibkeyhi_el1	 s3_0_c2_c1_3
#define apibkeylo_el1	 s3_0_c2_c1_2
#define disr_el1	 s3_0_c12_c1_1
#define fpmr		 s3_3_c4_c4_2
#define gcr_el1		 s3_0_c1_c0_6
#define hcrx_el2	 s3_4_c1_c2_2
#define hfgwtr_el2	 s3_4_c1_c1_5
#define id_aa64mmfr3_el1 s3_0_c0_c7_3
#define id_aa64pfr2_el1	 s3_0_c0_c4_2
#define pir_el1		 s3_0_c10_c2_3
#define pire0_el1	 s3_0_c10_c2_2
#define pmblimitr_el1	 s3_0_c9_c10_0
#define pmscr_el1	 s3_0_c9_c9_0
#define por_el0		 s3_3_c10_c2_4
#define por_el1		 s3_0_c10_c2_4
#define rgsr_el1	 s3_0_c1_c0_5
#define smcr_el1	 s3_0_c1_c2_6
#define smpri_el1	 s3_0_c1_c2_4
#define svcr		 s3_3_c4_c2_2
#define tcr2_el1	 s3_0_c2_c0_3
#define tfsr_el1	 s3_0_c5_c6_0
#define tfsre0_el1	 s3_0_c5_c6_1
#define tpidr2_el0	 s3_3_c13_c0_5
#define trblimitr_el1	 s3_0_c9_c11_0
#define trfcr_el1	 s3_0_c1_c2_1
#define zcr_el1		 s3_0_c1_c2_0

#define HCR_VM	  BIT(0)
#define HCR_SWIO  BIT(1)
#define HCR_FMO	  BIT(3)
#define HCR_IMO	  BIT(4)
#define HCR_AMO	  BIT(5)
#define HCR_TWI	  BIT(13)
#define HCR_TSC	  BIT(19)
#define HCR_TIDCP BIT(20)
#define HCR_TACR  BIT(21)
#define HCR_TTLB  BIT(25)
#define HCR_RW	  BIT(31)
#define HCR_E2H	  BIT(34)
#define HCR_TLOR  BIT(35)
#define HCR_TERR  BIT(36)
#define HCR_APK	  BIT(40)
#define HCR_API	  BIT(41)
#define HCR_ATA	  BIT(56)

#define HCRX_MSCEN  BIT(11)
#define HCRX_TCR2EN BIT(14)
#define HCRX_ENFPM  BIT(23)

#define HFGWTR_NPIR_EL1 BIT(58)
#define HFGWTR_NPOR_EL1 BIT(60)

#define CPTR_TZ	 BIT(8)
#define CPTR_TSM BIT(12)
#define CPTR_TTA BIT(20)
#define CPTR_TAM BIT(30)

#define MDCR_TPM   BIT(6)
#define MDCR_TDOSA BIT(10)
#define MDCR_E2PB  (3ULL << 12)
#define MDCR_TPMS  BIT(14)
#define MDCR_TTRF  BIT(19)
#define MDCR_E2TB  (3ULL << 24)

#define SCTLR_EL1_RES1 0x30d00800
#define SCTLR_SPAN     BIT(23)
#define SCTLR_DSSBS    BIT(44)

#define CPACR_FPEN (3ULL << 20)

#define PSR_EL1H    0x5
#define PSR_SP_ELX  BIT(0)
#define PSR_MODE    0xf /* 0 at EL0, in either state */
#define PSR_AARCH32 BIT(4)
#define PSR_DAIF    (0xfULL << 6)
#define PSR_IT	    (0x3fULL << 10 | 3ULL << 25) /* AArch32 */
#define PSR_SSBS    BIT(12)
#define PSR_PAN	    BIT(22)
#define PSR_DIT	    BIT(24)
#define PSR_TCO	    BIT(25)
#define PSR_NZCV    (0xfULL << 28)

#define MPIDR_AFFINITY 0xff00ffffffULL

#define ESR_EC_SHIFT  26
#define ESR_IL	      BIT(25)
#define EC_UNKNOWN    0x00
#define EC_WFX	      0x01
#define EC_CP15	      0x03
#define EC_CP15_PAIR  0x04
#define EC_CP14	      0x05
#define EC_CP14_PAIR  0x0c
#define EC_HVC32      0x12
#define EC_SMC32      0x13
#define EC_HVC64      0x16
#define EC_SMC64      0x17
#define EC_SYSREG     0x18
#define EC_IABT_LOWER 0x20
#define EC_DABT_LOWER 0x24
#define EC_DABT_SAME  0x25
#define EC_SERROR     0x2f

#define ISS_WFX_KIND 3 /* 0 for WFI */
#define ISS_WNR	     BIT(6)
#define ISS_S1PTW    BIT(7)
#define ISS_SF	     BIT(15)
#define ISS_SSE	     BIT(21)
#define ISS_SAS	     (3ULL << 22)
#define ISS_SAS_WORD (2ULL << 22)
#define ISS_ISV	     BIT(24)

/* The fault status code, whose two low bits are a level for some. */
#define FSC_KIND	0x3c
#define FSC_TRANSLATION 0x04
#define FSC_PERMISSION	0x0c
#define FSC_EXTERNAL	0x10
#define FSC_ALIGNMENT	0x21

/* A trapped system register, as ESR_EL2 names it. */
#define ISS_SYSREG(op0, op1, crn, crm, op2) \
	((op0) << 20 | (op2) << 17 | (op1) << 14 | (crn) << 10 | (crm) << 1)
#define ISS_SYSREG_MASK ISS_SYSREG(3, 7, 15, 15, 7)
#define ISS_SYSREG_READ BIT(0)

#define ISS_ACTLR_EL1	  ISS_SYSREG(3, 0, 1, 0, 1)
#define ISS_PMUSERENR	  ISS_SYSREG(3, 0, 9, 14, 0) /* AArch32's, as aarch32.c encodes it */
#define ISS_PMUSERENR_EL0 ISS_SYSREG(3, 3, 9, 14, 0)
#define ISS_ICC_PMR_EL1	  ISS_SYSREG(3, 0, 4, 6, 0)
#define ISS_ICC_DIR_EL1	  ISS_SYSREG(3, 0, 12, 11, 1)
#define ISS_ICC_RPR_EL1	  ISS_SYSREG(3, 0, 12, 11, 3)
#define ISS_ICC_SGI1R_EL1 ISS_SYSREG(3, 0, 12, 11, 5)
#define ISS_ICC_CTLR_EL1  ISS_SYSREG(3, 0, 12, 12, 4)

#endif
