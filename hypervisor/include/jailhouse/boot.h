/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How the driver starts the firmware. Both come from one build, so this is no stable interface.
 *
 *  1. Zero hypervisor_memory up to boot_offset, and copy the image to its start.
 *  2. Put a struct jailhouse_boot at boot_offset, and the system config right behind it.
 *  3. Clean and invalidate all of hypervisor_memory to the point of coherency, and invalidate every
 *     CPU's instruction cache.
 *  4. Call entry with JAILHOUSE_ENTRY_SETUP on one CPU. It checks the config and the machine,
 *     builds the root cell, and returns 0, or -errno with diag filled in. Linux is still native.
 *  5. With interrupts off on all CPUs at once, call entry with JAILHOUSE_ENTRY_JOIN and the CPU's
 *     number on each. That cannot fail. From here on, Linux cannot touch hypervisor_memory.
 *  6. To end: with interrupts off on all CPUs at once, JAILHOUSE_HC_DISABLE on each. It fails on
 *     all or on none.
 *
 * On arm64, entry is called through the hyp stub's HVC_SOFT_RESTART, which passes x2 and x3 as the
 * two arguments. It returns its result in x0, and may change x1 to x17.
 *
 * On x86, entry is a C function. It is called at JAILHOUSE_X86_BASE, where the bridge maps
 * hypervisor_memory, and JAILHOUSE_HC_DISABLE is made on the bridge too.
 *
 * On RISC-V, entry is reached in HS-mode with satp 0. a0 and a1 are the arguments, a2 is Linux's
 * satp, and a3 the virtual address to return to, aligned for stvec. It returns its result in a0,
 * and changes stvec, t0 and t1. So does a JAILHOUSE_HC_DISABLE that succeeds, whose next
 * instruction must be aligned likewise.
 */
#ifndef JAILHOUSE_BOOT_H
#define JAILHOUSE_BOOT_H

#define JAILHOUSE_IMAGE_SIGNATURE "Cellblck"
#define JAILHOUSE_IMAGE_REVISION  5

#define JAILHOUSE_ENTRY_SETUP 0
#define JAILHOUSE_ENTRY_JOIN  1

#define JAILHOUSE_X86_BASE 0x40000000

#ifndef __ASSEMBLER__

#include <jailhouse/cell-config.h>
#include <jailhouse/request.h>

/* The first bytes of the image. Offsets count from there. */
struct jailhouse_image {
	char signature[8] JAILHOUSE_NONSTRING;
	__u32 revision;
	__u32 architecture;
	__u32 entry_offset;
	__u32 log_offset; /* of a struct jailhouse_log, to be read once Linux is native again */
	__u32 boot_offset;
	/*
	 * Behind the system config, the firmware needs at least fixed_size + CPUs * cpu_size. With
	 * colours, it needs that and a second copy of all before it, in pages of those.
	 */
	__u32 fixed_size;
	__u32 cpu_size;
	__u32 file_size;
};

#define JAILHOUSE_MAX_HYPERVISOR_MEMORY 0x40000000

#define JAILHOUSE_LOG_SIZE 2048

struct jailhouse_log {
	__u64 written; /* bytes so far; byte n is at text[n % JAILHOUSE_LOG_SIZE] */
	char text[JAILHOUSE_LOG_SIZE];
	__u64 has_panicked; /* for the driver to find after a reset */
};

#define JAILHOUSE_MAX_RAM_RANGES 256

#define JAILHOUSE_RAM_LINUX 0x1 /* Linux may allocate from it */

/* What the driver knows to be RAM. Ranges may overlap and come in any order; flags accumulate. */
struct jailhouse_ram {
	__u64 start;
	__u64 size;
	__u64 flags;
};

/* For arm64. A kernel parameter may deny a feature that the board's firmware has left trapped. */
#define JAILHOUSE_BOOT_SMCCC	  0x1 /* the board's firmware has SMCCC 1.1, through SMC */
#define JAILHOUSE_BOOT_PAUTH	  0x2 /* Linux takes all CPUs to have pointer authentication */
#define JAILHOUSE_BOOT_MTE	  0x4 /* and memory tagging */
#define JAILHOUSE_BOOT_PSEUDO_NMI 0x8 /* Linux masks interrupts by priority */

#define JAILHOUSE_LPI_BITS 16

/*
 * The ITS that Linux drives, if there is just one. The driver has filled the first level of its
 * device table. What Linux writes to the command queue goes to the shadow, which is as large. After
 * the end, the shadow is a bitmap of the LPIs that the hypervisor has taken and Linux has not seen.
 */
struct jailhouse_boot_its {
	__u64 address; /* or 0 */
	__u64 size;
	__u64 shadow;
};

/* By which ACPI has the board reset, sleep or enter its firmware. */
enum jailhouse_acpi_port {
	JAILHOUSE_ACPI_PM1A_CONTROL,
	JAILHOUSE_ACPI_PM1B_CONTROL,
	JAILHOUSE_ACPI_SLEEP_CONTROL,
	JAILHOUSE_ACPI_RESET,
	JAILHOUSE_ACPI_PM2_CONTROL,
	JAILHOUSE_ACPI_SMI_COMMAND,
	JAILHOUSE_NUM_ACPI_PORTS
};

/* For a debug console of type JAILHOUSE_CON_TYPE_EFIFB. */
struct jailhouse_boot_screen {
	__u32 width, height;
	__u32 pitch;	      /* in bytes */
	__u32 glyph_height;   /* or 0 */
	__u8 glyphs[128][16]; /* a byte for each line, with the leftmost pixel in bit 7 */
};

struct jailhouse_boot_x86 {
	__u64 bridge; /* page tables that have both Linux's kernel and the firmware */
	__u32 tsc_khz;
	__u32 apic_khz;	    /* 0 if Linux does not count with that timer */
	__u64 hpet_address; /* or 0 */
	__u16 hpet_source;  /* its requester ID at an IOMMU */
	__u8 has_hpet_source;
	__u8 reset_value;
	__u8 last_bus; /* from which a request can come */
	__u8 reserved[3];
	struct jailhouse_pio acpi_ports[JAILHOUSE_NUM_ACPI_PORTS];
	struct jailhouse_boot_screen screen;
};

/* For RISC-V: what all harts have. */
#define JAILHOUSE_BOOT_SSTC 0x10

/* The board's firmware has the image; see <jailhouse/monitor.h>. */
#define JAILHOUSE_BOOT_MONITOR	     0x20
#define JAILHOUSE_BOOT_ENTRIES_SHIFT 8 /* from there up, how many of PMP all harts have for it */

/* As the device tree has it. */
struct jailhouse_boot_riscv {
	__u32 ticks_per_s;
	__u32 cache_block;		   /* in bytes; 0 without Zicbom */
	__u32 num_sources;		   /* the highest */
	__u32 num_ids;			   /* the highest of an interrupt file; 0 beside a PLIC */
	__u64 files[JAILHOUSE_MAX_CPUS];   /* the page of each CPU's interrupt file for S-mode */
	__u16 indexes[JAILHOUSE_MAX_CPUS]; /* its context at the PLIC, or its index at the APLIC */
};

struct jailhouse_boot {
	__u64 memory_start;
	__u64 memory_size;
	__u32 flags;
	__u32 address_bits; /* the physical address width that all CPUs have */
	__u32 config_size;
	__u32 num_ram_ranges;
	__u32 num_colors; /* of the cache that the CPUs share; 1 if it cannot be coloured */
	__u32 reserved;
	__u64 colors; /* hypervisor_memory's, as a pattern of <jailhouse/colors.h>; or 0 */
	struct jailhouse_boot_its its;
	union {
		struct jailhouse_boot_x86 x86;
		struct jailhouse_boot_riscv riscv;
	};
	struct jailhouse_diag diag;
	__u64 online_cpus[JAILHOUSE_MAX_CPUS / 64];
	__u64 cpu_ids[JAILHOUSE_MAX_CPUS]; /* the affinity fields of MPIDR_EL1, APIC IDs, hart IDs
					    */
	struct jailhouse_ram ram[JAILHOUSE_MAX_RAM_RANGES];
};

#endif /* !__ASSEMBLER__ */

#endif
