/* SPDX-License-Identifier: BSD-2-Clause */
/* What the configs for QEMU's virt machine share. */
#ifdef AIA
#define IRQCHIP 0x0d000000
#else
#define IRQCHIP 0x0c000000
#endif

/* PMP does not translate. A cell sees its RAM where it is, and the comm region is a page of that.
 */
#ifdef PMP
#define SEEN_AT(start)	 (start)
#define COMM_REGION(end) ((end) - 0x1000)
#else
#define SEEN_AT(start)	 0
#define COMM_REGION(end) 0x80000000
#endif

/*
 * The ivshmem link of the QEMU configs, 00:00.0 on the virtual bus. Peer 0 is root, 1 a bare-metal
 * cell, and 2 a Linux cell.
 */
#define LINK_PEERS	 3
#define LINK_NUM_REGIONS (2 + LINK_PEERS)

/* The state table, the common section, and an output section that only its peer may write. */
#define LINK_REGIONS(peer)                                                 \
	JAILHOUSE_SHMEM_SECTION(0xbfbc0000, 0x1000, 0),                    \
		JAILHOUSE_SHMEM_SECTION(0xbfbc1000, 0xf000, 1),            \
		JAILHOUSE_SHMEM_SECTION(0xbfbd0000, 0x10000, (peer) == 0), \
		JAILHOUSE_SHMEM_SECTION(0xbfbe0000, 0x10000, (peer) == 1), \
		JAILHOUSE_SHMEM_SECTION(0xbfbf0000, 0x10000, (peer) == 2)

/* For a config whose mem_regions begin with LINK_REGIONS(). */
#define LINK_DEVICE(peer)                                          \
	{                                                          \
		.type = JAILHOUSE_PCI_TYPE_IVSHMEM,                \
		.domain = 1,                                       \
		.bdf = 0,                                          \
		.bar_mask = JAILHOUSE_IVSHMEM_BAR_MASK_INTX,       \
		.shmem_regions_start = 0,                          \
		.shmem_dev_id = (peer),                            \
		.shmem_peers = LINK_PEERS,                         \
		.shmem_protocol = JAILHOUSE_SHMEM_PROTO_UNDEFINED, \
	}
