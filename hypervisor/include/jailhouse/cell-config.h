/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The .cell format, revision 14: a header, then the arrays that it counts, in the order of its
 * num_* fields, without gaps. Little-endian, and the same on every architecture.
 * Documentation/config.md explains each field.
 */
#ifndef JAILHOUSE_CELL_CONFIG_H
#define JAILHOUSE_CELL_CONFIG_H

#include <jailhouse/types.h>
#include <jailhouse/console.h>
#include <jailhouse/pci_defs.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

#define JAILHOUSE_SYSTEM_SIGNATURE    "JHSYS"
#define JAILHOUSE_CELL_DESC_SIGNATURE "JHCLL"
#define JAILHOUSE_CONFIG_REVISION     14
#define JAILHOUSE_CONFIG_MAX_SIZE     0x10000
#define JAILHOUSE_CELL_NAME_MAXLEN    31

#define JAILHOUSE_X86	0
#define JAILHOUSE_ARM	1
#define JAILHOUSE_ARM64 2
#define JAILHOUSE_RISCV 3

#define JAILHOUSE_CELL_PASSIVE_COMMREG		 0x00000001
#define JAILHOUSE_CELL_TEST_DEVICE		 0x00000002
#define JAILHOUSE_CELL_AARCH32			 0x00000004
#define JAILHOUSE_CELL_DIRECT_IRQ		 0x00000100
#define JAILHOUSE_CELL_TRUSTED_EOI		 0x00000200
#define JAILHOUSE_CELL_NO_FORCE			 0x00000400 /* --force cannot override its veto */
#define JAILHOUSE_CELL_RECORDS			 0x00000800 /* records follow the last array */
#define JAILHOUSE_CELL_TRUSTED_SGI		 0x00001000
#define JAILHOUSE_CELL_LOCAL_TLBI		 0x00002000
#define JAILHOUSE_CELL_PC_PROFILE		 0x00004000 /* x86: for a kernel that expects a PC */
#define JAILHOUSE_CELL_G_STAGE			 0x00008000 /* RISC-V: under H, though root is behind PMP */
#define JAILHOUSE_CELL_VIRTUAL_CONSOLE_PERMITTED 0x40000000
#define JAILHOUSE_CELL_VIRTUAL_CONSOLE_ACTIVE	 0x80000000

#define CELL_FLAGS_VIRTUAL_CONSOLE_ACTIVE(flags) \
	(((flags) & JAILHOUSE_CELL_VIRTUAL_CONSOLE_ACTIVE) != 0)
#define CELL_FLAGS_VIRTUAL_CONSOLE_PERMITTED(flags) \
	(((flags) & JAILHOUSE_CELL_VIRTUAL_CONSOLE_PERMITTED) != 0)

struct jailhouse_cell_desc {
	char signature[5] JAILHOUSE_NONSTRING;
	__u8 architecture;
	__u16 revision;
	char name[JAILHOUSE_CELL_NAME_MAXLEN + 1];
	__u32 id;
	__u32 flags;
	__u32 cpu_set_size; /* in bytes */
	__u32 num_memory_regions;
	__u32 num_cache_regions;
	__u32 num_irqchips;
	__u32 num_pio_regions;
	__u32 num_pci_devices;
	__u32 num_pci_caps;
	__u32 num_stream_ids;
	__u32 vpci_irq_base;
	__u64 cpu_reset_address;
	__u64 msg_reply_timeout;
	struct jailhouse_console console;
} __attribute__((packed));

#define JAILHOUSE_MEM_READ	     0x0001
#define JAILHOUSE_MEM_WRITE	     0x0002
#define JAILHOUSE_MEM_EXECUTE	     0x0004
#define JAILHOUSE_MEM_DMA	     0x0008
#define JAILHOUSE_MEM_IO	     0x0010
#define JAILHOUSE_MEM_COMM_REGION    0x0020
#define JAILHOUSE_MEM_LOADABLE	     0x0040
#define JAILHOUSE_MEM_ROOTSHARED     0x0080
#define JAILHOUSE_MEM_NO_HUGEPAGES   0x0100
#define JAILHOUSE_MEM_COLORED	     0x0200
#define JAILHOUSE_MEM_VIRTIO	     0x0400 /* root has access, to serve the cell's devices */
#define JAILHOUSE_MEM_POOLED	     0x0800
#define JAILHOUSE_MEM_IO_UNALIGNED   0x8000
#define JAILHOUSE_MEM_IO_WIDTH_SHIFT 16
#define JAILHOUSE_MEM_IO_8	     (1 << JAILHOUSE_MEM_IO_WIDTH_SHIFT)
#define JAILHOUSE_MEM_IO_16	     (2 << JAILHOUSE_MEM_IO_WIDTH_SHIFT)
#define JAILHOUSE_MEM_IO_32	     (4 << JAILHOUSE_MEM_IO_WIDTH_SHIFT)
#define JAILHOUSE_MEM_IO_64	     (8 << JAILHOUSE_MEM_IO_WIDTH_SHIFT)

struct jailhouse_memory {
	__u64 phys_start;
	__u64 virt_start;
	__u64 size;
	__u64 flags;
} __attribute__((packed));

#define JAILHOUSE_SHMEM_SECTION(address, length, writable)               \
	{                                                                \
		.phys_start = (address),                                 \
		.virt_start = (address),                                 \
		.size = (length),                                        \
		.flags = JAILHOUSE_MEM_READ | JAILHOUSE_MEM_ROOTSHARED | \
			 ((writable) ? JAILHOUSE_MEM_WRITE : 0),         \
	}

/* The four regions of one end of a two-peer Ethernet link, in 1 MiB from start. */
#define JAILHOUSE_SHMEM_NET_REGIONS(start, dev_id)                                 \
	JAILHOUSE_SHMEM_SECTION(start, 0x1000, 0), { 0 },                          \
		JAILHOUSE_SHMEM_SECTION((start) + 0x1000, 0x7f000, (dev_id) == 0), \
		JAILHOUSE_SHMEM_SECTION((start) + 0x80000, 0x7f000, (dev_id) == 1)

#define JAILHOUSE_CACHE_L3_CODE	   1
#define JAILHOUSE_CACHE_L3_DATA	   2
#define JAILHOUSE_CACHE_L3	   3
#define JAILHOUSE_CACHE_ROOTSHARED 1

struct jailhouse_cache {
	__u32 start;
	__u32 size;
	__u8 type;
	__u8 padding;
	__u16 flags;
} __attribute__((packed));

struct jailhouse_irqchip {
	__u64 address;
	__u32 id;
	__u32 pin_base;
	__u32 pin_bitmap[4];
} __attribute__((packed));

struct jailhouse_pio {
	__u16 base;
	__u16 length;
} __attribute__((packed));

#define PIO_RANGE(first, count) { .base = (first), .length = (count) }

#define JAILHOUSE_PCI_TYPE_DEVICE  1
#define JAILHOUSE_PCI_TYPE_BRIDGE  2
#define JAILHOUSE_PCI_TYPE_IVSHMEM 3

#define JAILHOUSE_SHMEM_PROTO_UNDEFINED	   0x0000
#define JAILHOUSE_SHMEM_PROTO_VETH	   0x0001
#define JAILHOUSE_SHMEM_PROTO_CUSTOM	   0x4000
#define JAILHOUSE_SHMEM_PROTO_VIRTIO_FRONT 0x8000
#define JAILHOUSE_SHMEM_PROTO_VIRTIO_BACK  0xc000

#define VIRTIO_DEV_NET	   1
#define VIRTIO_DEV_BLOCK   2
#define VIRTIO_DEV_CONSOLE 3

#define JAILHOUSE_IVSHMEM_BAR_MASK_INTX	    { 0xfffff000, 0, 0, 0, 0, 0 }
#define JAILHOUSE_IVSHMEM_BAR_MASK_MSIX	    { 0xfffff000, 0xfffff000, 0, 0, 0, 0 }
#define JAILHOUSE_IVSHMEM_BAR_MASK_INTX_64K { 0xffff0000, 0, 0, 0, 0, 0 }
#define JAILHOUSE_IVSHMEM_BAR_MASK_MSIX_64K { 0xffff0000, 0xffff0000, 0, 0, 0, 0 }

struct jailhouse_pci_device {
	__u8 type;
	__u8 iommu;
	__u16 domain;
	__u16 bdf;
	__u32 bar_mask[6];
	__u16 caps_start;
	__u16 num_caps;
	__u8 num_msi_vectors;
	__u8 msi_64bits : 1;
	__u8 msi_maskable : 1;
	__u16 num_msix_vectors;
	__u16 msix_region_size;
	__u64 msix_address;
	__u32 shmem_regions_start;
	__u8 shmem_dev_id;
	__u8 shmem_peers;
	__u16 shmem_protocol;
} __attribute__((packed));

/* Of an ivshmem device's BAR 0. Root's virtual host bridge has a window of twice that for each. */
static inline __u32 ivshmem_bar_size(const struct jailhouse_pci_device *device)
{
	return device->bar_mask[0] & -device->bar_mask[0];
}

#define JAILHOUSE_PCI_EXT_CAP	 0x8000
#define JAILHOUSE_PCICAPS_WRITE	 0x0001
#define JAILHOUSE_PCICAPS_IGNORE 0x0100 /* a write is dropped, and is no fault */

struct jailhouse_pci_capability {
	__u16 id;
	__u16 start;
	__u16 len;
	__u16 flags;
} __attribute__((packed));

union jailhouse_stream_id {
	__u32 id;
	struct {
		__u16 id;
		__u16 mask_out;
	} __attribute__((packed)) mmu500;
} __attribute__((packed));

#define JAILHOUSE_RECORD_OPTIONAL 0x0001 /* a firmware that does not know it may skip it */

/*
 * With JAILHOUSE_CELL_RECORDS, the last array is followed by a __u32 and by that many bytes of
 * records. Each is this header and its payload.
 */
struct jailhouse_record {
	__u16 type;
	__u16 flags;
	__u32 length; /* of the payload */
} __attribute__((packed));

#define JAILHOUSE_RECORD_UART	   1
#define JAILHOUSE_RECORD_SMC	   2
#define JAILHOUSE_RECORD_COLORS	   3
#define JAILHOUSE_RECORD_BUDGET	   4
#define JAILHOUSE_RECORD_VIRTIO	   5
#define JAILHOUSE_RECORD_POOL	   6
#define JAILHOUSE_RECORD_SPARES	   7
#define JAILHOUSE_RECORD_RECOVERY  8
#define JAILHOUSE_RECORD_SNAPSHOT  9
#define JAILHOUSE_RECORD_WATCHDOG  10
#define JAILHOUSE_RECORD_PARTNER   11
#define JAILHOUSE_RECORD_FUNCTION  12
#define JAILHOUSE_RECORD_MSI	   13
#define JAILHOUSE_RECORD_MSR	   14
#define JAILHOUSE_RECORD_BANDWIDTH 15

/* An emulated PL011 on Arm, or else a 16550, which "jailhouse cell console" reads and writes. */
struct jailhouse_uart_record {
	struct jailhouse_record header;
	__u64 address; /* of its one page, as the cell sees it; on x86, of its eight ports */
	__u32 irq;     /* an SPI's INTID that no device uses and irqchips grants; or 0 */
} __attribute__((packed));

#define JAILHOUSE_UART(at, intid)                                    \
	{ .header = { .type = JAILHOUSE_RECORD_UART, .length = 12 }, \
	  .address = (at),                                           \
	  .irq = (intid) }

/*
 * SMC function IDs that reach the board's firmware: SiP calls, or those to a trusted application or
 * OS. Root may make all of them unless it has such a record, and other cells none.
 */
struct jailhouse_smc_record {
	struct jailhouse_record header;
	__u32 first;
	__u32 last; /* included */
} __attribute__((packed));

#define JAILHOUSE_SMC_ALLOW(first_id, last_id)                     \
	{ .header = { .type = JAILHOUSE_RECORD_SMC, .length = 8 }, \
	  .first = (first_id),                                     \
	  .last = (last_id) }

/* x86: MSRs that the cell may write beyond the usual ones. They are not erased when it ends. */
struct jailhouse_msr_record {
	struct jailhouse_record header;
	__u32 first;
	__u32 last; /* included */
} __attribute__((packed));

#define JAILHOUSE_MSR_ALLOW(first_msr, last_msr)                   \
	{ .header = { .type = JAILHOUSE_RECORD_MSR, .length = 8 }, \
	  .first = (first_msr),                                    \
	  .last = (last_msr) }

#define JAILHOUSE_BANDWIDTH_STEP_MB 125

/* x86: a limit on memory bandwidth. The CPU's vendor decides which counts; the other may be 0. */
struct jailhouse_bandwidth_record {
	struct jailhouse_record header;
	__u32 percent;	/* Intel: for each of its cores */
	__u32 mb_per_s; /* AMD: for all of its CPUs that share an L3 cache, in whole steps */
} __attribute__((packed));

#define JAILHOUSE_BANDWIDTH(intel_percent, amd_mb_per_s)                 \
	{ .header = { .type = JAILHOUSE_RECORD_BANDWIDTH, .length = 8 }, \
	  .percent = (intel_percent),                                    \
	  .mb_per_s = (amd_mb_per_s) }

/*
 * The cache colours of the regions that have JAILHOUSE_MEM_COLORED. Such a region has its size in
 * the pages of those colours from phys_start on. In a system config, it is hypervisor_memory's.
 */
struct jailhouse_colors_record {
	struct jailhouse_record header;
	__u64 mask;
	__u32 count; /* of its bits: a power of two, and no more than the cache has colours */
} __attribute__((packed));

#define JAILHOUSE_COLORS(colors, out_of)                               \
	{ .header = { .type = JAILHOUSE_RECORD_COLORS, .length = 12 }, \
	  .mask = (colors),                                            \
	  .count = (out_of) }

#define JAILHOUSE_BUDGET_MIN_PERIOD_US 20
#define JAILHOUSE_BUDGET_MAX_PERIOD_US 100000

/* Some of Arm's numbers for what a PMU counts. */
#define JAILHOUSE_EVENT_INST_RETIRED	 0x08
#define JAILHOUSE_EVENT_CPU_CYCLES	 0x11
#define JAILHOUSE_EVENT_L2D_CACHE_REFILL 0x17
#define JAILHOUSE_EVENT_BUS_ACCESS	 0x19
#define JAILHOUSE_EVENT_L3D_CACHE_REFILL 0x2a

/* How many events the cell may cause in each period. Its CPUs get equal shares. */
struct jailhouse_budget_record {
	struct jailhouse_record header;
	__u32 event;
	__u32 count;
	__u32 period_us;
} __attribute__((packed));

#define JAILHOUSE_BUDGET(of_event, at_most, microseconds)              \
	{ .header = { .type = JAILHOUSE_RECORD_BUDGET, .length = 12 }, \
	  .event = (of_event),                                         \
	  .count = (at_most),                                          \
	  .period_us = (microseconds) }

/*
 * Slots for virtio devices that root serves, 0x200 bytes apart. The cell's first region that has
 * JAILHOUSE_MEM_VIRTIO and is not loadable is its window.
 */
struct jailhouse_virtio_record {
	struct jailhouse_record header;
	__u64 address; /* of the first, as the cell sees it */
	__u32 num_slots;
	__u32 first_irq;   /* slot n raises first_irq + n % num_irqs: unused SPIs of irqchips */
	__u32 num_irqs;	   /* may be 0 */
	__u32 root_irq;	   /* an unused SPI that root has and keeps; cells may name the same */
	__u32 patience_ms; /* how long an access waits for root; 0 means 5000 */
} __attribute__((packed));

#define JAILHOUSE_VIRTIO(at, slots, first_intid, root_intid)           \
	{ .header = { .type = JAILHOUSE_RECORD_VIRTIO, .length = 28 }, \
	  .address = (at),                                             \
	  .num_slots = (slots),                                        \
	  .first_irq = (first_intid),                                  \
	  .num_irqs = (first_intid) ? (slots) : 0,                     \
	  .root_irq = (root_intid) }

#define JAILHOUSE_MAX_POOL_SIZE 0x10000000000ULL

/*
 * The region that has JAILHOUSE_MEM_POOLED consists of any pages of a pool, which begins at its
 * phys_start and which other cells may name too. Its size is the most that the cell can have.
 */
struct jailhouse_pool_record {
	struct jailhouse_record header;
	__u64 size;    /* of the pool */
	__u64 minimum; /* that the cell can be asked to keep */
} __attribute__((packed));

#define JAILHOUSE_POOL(pool_size, at_least)                          \
	{ .header = { .type = JAILHOUSE_RECORD_POOL, .length = 16 }, \
	  .size = (pool_size),                                       \
	  .minimum = (at_least) }

/* Those of its CPUs that the cell has only from powering one on until it powers it off. */
struct jailhouse_spares_record {
	struct jailhouse_record header;
	__u64 cpus[4];
	__u32 limit; /* how many of them it may have at a time */
} __attribute__((packed));

#define JAILHOUSE_SPARE_CPUS(mask, at_most)                            \
	{ .header = { .type = JAILHOUSE_RECORD_SPARES, .length = 36 }, \
	  .cpus = { (mask) },                                          \
	  .limit = (at_most) }

/* Each of these stops the whole cell first. With none, a fault stops only the CPU that made it. */
#define JAILHOUSE_DO_STOP      0x1
#define JAILHOUSE_DO_RESTART   0x2
#define JAILHOUSE_DO_FAIL_OVER 0x4

/* What follows each way in which a run can end. */
struct jailhouse_recovery_record {
	struct jailhouse_record header;
	__u8 on_fault;
	__u8 on_watchdog;
	__u8 on_reset;
	__u8 on_power_off;
	__u32 limit;	  /* of restarts in a row, or 0; then it fails over if it has a partner */
	__u32 backoff_ms; /* before the second in a row; doubles up to six times */
	__u32 stable_ms;  /* a run this long ends the row; 0 means 10000 */
} __attribute__((packed));

#define JAILHOUSE_RECOVERY(...) \
	{ .header = { .type = JAILHOUSE_RECORD_RECOVERY, .length = 16 }, __VA_ARGS__ }

/* RAM for the copy of its images that a cell restarts from. Without this, Linux donates pages. */
struct jailhouse_snapshot_record {
	struct jailhouse_record header;
	__u64 phys_start;
	__u64 size;
} __attribute__((packed));

#define JAILHOUSE_SNAPSHOT(start, bytes)                                 \
	{ .header = { .type = JAILHOUSE_RECORD_SNAPSHOT, .length = 16 }, \
	  .phys_start = (start),                                         \
	  .size = (bytes) }

#define JAILHOUSE_WATCHDOG_SIZE 0x2000
/* A register beyond the SBSA's, to write the whole timeout in ms without knowing a frequency. */
#define JAILHOUSE_WATCHDOG_MS 0x800

struct jailhouse_watchdog_record {
	struct jailhouse_record header;
	__u64 address;	  /* of an emulated SBSA watchdog, as the cell sees it; or 0 */
	__u32 timeout_ms; /* runs from the start, and cannot be turned off; 0 leaves it to the cell
			   */
	__u32 first_ms;	  /* until the first feeding, if that is longer */
} __attribute__((packed));

#define JAILHOUSE_WATCHDOG(at, timeout, first)                           \
	{ .header = { .type = JAILHOUSE_RECORD_WATCHDOG, .length = 16 }, \
	  .address = (at),                                               \
	  .timeout_ms = (timeout),                                       \
	  .first_ms = (first) }

/*
 * Two cells that name each other may list the same JAILHOUSE_MEM_IO regions and interrupts. The one
 * that is created first has them, until it fails over or is destroyed.
 */
struct jailhouse_partner_record {
	struct jailhouse_record header;
	char name[JAILHOUSE_CELL_NAME_MAXLEN + 1];
	__u32 irq; /* an unused SPI of its irqchips, raised when it takes over; or 0 */
} __attribute__((packed));

#define JAILHOUSE_PARTNER(cell, intid)                                  \
	{ .header = { .type = JAILHOUSE_RECORD_PARTNER, .length = 36 }, \
	  .name = cell,                                                 \
	  .irq = (intid) }

/*
 * Where a JAILHOUSE_PCI_TYPE_DEVICE really is. Without this it is where the cell sees it, at a real
 * pci_mmconfig_base, and both of its IDs are its bdf.
 */
struct jailhouse_function_record {
	struct jailhouse_record header;
	__u16 bdf;	      /* of its entry in pci_devices */
	__u16 real_bdf;	      /* in that entry's domain */
	__u32 irq;	      /* of its INTx, which stays disabled unless irqchips has that */
	__u64 config_address; /* of its page of ECAM */
	__u32 stream_id;      /* at the IOMMU; stream_ids has to list it too */
	__u32 device_id;      /* at the ITS, or JAILHOUSE_NO_DEVICE_ID */
} __attribute__((packed));

#define JAILHOUSE_NO_DEVICE_ID 0xffffffff

#define JAILHOUSE_FUNCTION(...) \
	{ .header = { .type = JAILHOUSE_RECORD_FUNCTION, .length = 24 }, __VA_ARGS__ }

#define JAILHOUSE_MAX_MSIS 64

/* Unused SPIs of its irqchips. A PCI device of the cell raises one by sending its INTID. */
struct jailhouse_msi_record {
	struct jailhouse_record header;
	__u32 first_irq;
	__u32 num_irqs;
} __attribute__((packed));

#define JAILHOUSE_MSI(first_intid, count)                          \
	{ .header = { .type = JAILHOUSE_RECORD_MSI, .length = 8 }, \
	  .first_irq = (first_intid),                              \
	  .num_irqs = (count) }

#define JAILHOUSE_MAX_IOMMU_UNITS 8

#define JAILHOUSE_IOMMU_AMD	   1
#define JAILHOUSE_IOMMU_INTEL	   2
#define JAILHOUSE_IOMMU_SMMUV3	   3
#define JAILHOUSE_IOMMU_PVU	   4
#define JAILHOUSE_IOMMU_ARM_MMU500 5
#define JAILHOUSE_IOMMU_RISCV	   16

struct jailhouse_iommu {
	__u32 type;
	__u64 base;
	__u32 size;
	union {
		struct {
			__u16 bdf;
			__u8 base_cap;
			__u8 msi_cap;
			__u32 features;
		} __attribute__((packed)) amd;
		struct {
			__u64 tlb_base;
			__u32 tlb_size;
		} __attribute__((packed)) tipvu;
	};
} __attribute__((packed));

#define JAILHOUSE_APIC_MODE_AUTO   0
#define JAILHOUSE_APIC_MODE_XAPIC  1
#define JAILHOUSE_APIC_MODE_X2APIC 2

#define JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE 0x0001
#define JAILHOUSE_SYS_LEARN		    0x0100 /* set by "jailhouse enable --learn" */

#define SYS_FLAGS_VIRTUAL_DEBUG_CONSOLE(flags) \
	(((flags) & JAILHOUSE_SYS_VIRTUAL_DEBUG_CONSOLE) != 0)

struct jailhouse_system {
	char signature[5] JAILHOUSE_NONSTRING;
	__u8 architecture;
	__u16 revision;
	__u32 flags;
	struct jailhouse_memory hypervisor_memory;
	struct jailhouse_console debug_console;
	struct {
		__u64 pci_mmconfig_base;
		__u8 pci_mmconfig_end_bus;
		__u8 pci_is_virtual;
		__u16 pci_domain;
		struct jailhouse_iommu iommu_units[JAILHOUSE_MAX_IOMMU_UNITS];
		union {
			struct {
				__u16 pm_timer_address;
				__u8 apic_mode;
				__u8 padding;
				__u32 vtd_interrupt_limit;
				__u32 tsc_khz;
				__u32 apic_khz;
			} __attribute__((packed)) x86;
			struct {
				__u8 maintenance_irq;
				__u8 gic_version;
				__u8 padding[2];
				__u64 gicd_base;
				__u64 gicc_base;
				__u64 gich_base;
				__u64 gicv_base;
				__u64 gicr_base;
			} __attribute__((packed)) arm;
			struct {
				__u64 irqchip_base; /* the PLIC, or the APLIC of S-mode */
				__u64 irqchip_size;
				__u64 imsic_base; /* S-mode's files of all harts; 0 beside a PLIC */
				__u64 imsic_size;
				/* With 0, cells run under H. Else the monitor fences them. */
				__u32 pmp_entries;
			} __attribute__((packed)) riscv;
		};
	} __attribute__((packed)) platform_info;
	struct jailhouse_cell_desc root_cell;
} __attribute__((packed));

/* Bytes of the arrays that follow a descriptor. Counts are 32 bits wide, so this cannot wrap. */
static inline __u64 jailhouse_cell_arrays_size(const struct jailhouse_cell_desc *cell)
{
	return (__u64)cell->cpu_set_size +
	       (__u64)cell->num_memory_regions * sizeof(struct jailhouse_memory) +
	       (__u64)cell->num_cache_regions * sizeof(struct jailhouse_cache) +
	       (__u64)cell->num_irqchips * sizeof(struct jailhouse_irqchip) +
	       (__u64)cell->num_pio_regions * sizeof(struct jailhouse_pio) +
	       (__u64)cell->num_pci_devices * sizeof(struct jailhouse_pci_device) +
	       (__u64)cell->num_pci_caps * sizeof(struct jailhouse_pci_capability) +
	       (__u64)cell->num_stream_ids * sizeof(union jailhouse_stream_id);
}

#endif
