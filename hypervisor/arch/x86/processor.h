/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers and instructions that both vendors have, named as in their manuals. */
#ifndef X86_PROCESSOR_H
#define X86_PROCESSOR_H

#include "model/base.h"

enum gpr {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	NUM_GPRS = 16
};

enum vector {
	VECTOR_DB = 1,
	VECTOR_NMI = 2,
	VECTOR_UD = 6,
	VECTOR_GP = 13,
	VECTOR_AC = 17,
	VECTOR_MC = 18
};

#define CR0_PE BIT(0)
#define CR0_ET BIT(4)
#define CR0_NE BIT(5)
#define CR0_NW BIT(29)
#define CR0_CD BIT(30)
#define CR0_PG BIT(31)

#define CR4_PSE	    BIT(4)
#define CR4_PAE	    BIT(5)
#define CR4_MCE	    BIT(6)
#define CR4_OSFXSR  BIT(9)
#define CR4_LA57    BIT(12)
#define CR4_VMXE    BIT(13)
#define CR4_OSXSAVE BIT(18)
#define CR4_PKE	    BIT(22)
#define CR4_CET	    BIT(23)

#define EFER_SCE  BIT(0)
#define EFER_LME  BIT(8)
#define EFER_LMA  BIT(10)
#define EFER_NXE  BIT(11)
#define EFER_SVME BIT(12)

#define RFLAGS_TF BIT(8)
#define RFLAGS_IF BIT(9)

/* What a reset leaves. */
#define RESET_CR0    (CR0_CD | CR0_NW | CR0_ET)
#define RESET_RFLAGS 0x2
#define RESET_DR6    0xffff0ff0
#define RESET_DR7    0x400
#define RESET_PAT    0x0007040600070406

#define MSR_APIC_BASE	  0x1b
#define MSR_SPEC_CTRL	  0x48
#define MSR_PRED_CMD	  0x49
#define MSR_FLUSH_CMD	  0x10b
#define MSR_SYSENTER_CS	  0x174
#define MSR_SYSENTER_ESP  0x175
#define MSR_SYSENTER_EIP  0x176
#define MSR_MCG_STATUS	  0x17a
#define MSR_DEBUGCTL	  0x1d9
#define MSR_PAT		  0x277
#define MSR_MTRR_DEF_TYPE 0x2ff
#define MSR_S_CET	  0x6a2
#define MSR_X2APIC	  0x800
#define MSR_XSS		  0xda0
#define MSR_EFER	  0xc0000080
#define MSR_FS_BASE	  0xc0000100
#define MSR_GS_BASE	  0xc0000101

#define CPUID_1_ECX_XSAVE   BIT(26)
#define CPUID_EXTENDED	    0x80000000
#define CPUID_EXTENDED_BITS 0x80000001
#define CPUID_MORE_EXTENDED 0x80000021

#define PTE_PRESENT  BIT(0)
#define PTE_WRITABLE BIT(1)
#define PTE_USER     BIT(2)
#define PTE_UNCACHED (BIT(3) | BIT(4)) /* entry 3 of the PAT, which Linux leaves as it was */
#define PTE_ACCESSED BIT(5)
#define PTE_DIRTY    BIT(6)
#define PTE_LARGE    BIT(7)
#define PTE_NX	     BIT(63)
#define PTE_ADDRESS  (BIT(52) - PAGE_SIZE)

struct table_register {
	u16 limit;
	u64 base;
} __attribute__((packed));

struct cpuid {
	u32 eax, ebx, ecx, edx;
};

#define read_sysreg(name)                                               \
	({                                                              \
		u64 value_;                                             \
		__asm__ volatile("mov %%" #name ", %0" : "=r"(value_)); \
		value_;                                                 \
	})

#define write_sysreg(name, value) \
	__asm__ volatile("mov %0, %%" #name : : "r"((u64)(value)) : "memory")

static inline u64 bits(u64 value, u32 high, u32 low)
{
	return value >> low & (~0ULL >> (63 - high + low));
}

static inline u64 mask_of_size(u32 bytes)
{
	return ~0ULL >> (64 - 8 * bytes);
}

static inline struct cpuid cpuid(u32 leaf, u32 subleaf)
{
	struct cpuid out;

	__asm__ volatile("cpuid"
			 : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
			 : "a"(leaf), "c"(subleaf));
	return out;
}

#define has_leaf(leaf) (cpuid(CPUID_EXTENDED & (leaf), 0).eax >= (leaf))

static inline u64 read_msr(u32 msr)
{
	u32 low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return (u64)high << 32 | low;
}

static inline void write_msr(u32 msr, u64 value)
{
	__asm__ volatile("wrmsr" : : "c"(msr), "a"((u32)value), "d"((u32)(value >> 32)) : "memory");
}

/* These return false if the CPU refuses. */
bool try_read_msr(u32 msr, u64 *value);
bool try_write_msr(u32 msr, u64 value);
bool try_xsetbv(u32 index, u64 value);

static inline u32 port_read(u16 port, u32 size)
{
	u32 value = 0;

	if (size == 1)
		__asm__ volatile("inb %1, %b0" : "+a"(value) : "Nd"(port) : "memory");
	else if (size == 2)
		__asm__ volatile("inw %1, %w0" : "+a"(value) : "Nd"(port) : "memory");
	else
		__asm__ volatile("inl %1, %0" : "+a"(value) : "Nd"(port) : "memory");
	return value;
}

static inline void port_write(u16 port, u32 size, u32 value)
{
	if (size == 1)
		__asm__ volatile("outb %b0, %1" : : "a"(value), "Nd"(port) : "memory");
	else if (size == 2)
		__asm__ volatile("outw %w0, %1" : : "a"(value), "Nd"(port) : "memory");
	else
		__asm__ volatile("outl %0, %1" : : "a"(value), "Nd"(port) : "memory");
}

#endif
