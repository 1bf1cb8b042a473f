/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The ivshmem link of the QEMU configs, 00:00.0 on the virtual bus. Peer 0 is root, 1 a bare-metal
 * or FreeRTOS cell, and 2 a Linux cell.
 */
#define LINK_PEERS	 3
#define LINK_NUM_REGIONS (2 + LINK_PEERS)

/* The state table, the common section, and an output section that only its peer may write. */
#define LINK_REGIONS(peer)                                                 \
	JAILHOUSE_SHMEM_SECTION(0x7fbc0000, 0x1000, 0),                    \
		JAILHOUSE_SHMEM_SECTION(0x7fbc1000, 0xf000, 1),            \
		JAILHOUSE_SHMEM_SECTION(0x7fbd0000, 0x10000, (peer) == 0), \
		JAILHOUSE_SHMEM_SECTION(0x7fbe0000, 0x10000, (peer) == 1), \
		JAILHOUSE_SHMEM_SECTION(0x7fbf0000, 0x10000, (peer) == 2)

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
