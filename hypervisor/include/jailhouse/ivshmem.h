/* SPDX-License-Identifier: BSD-2-Clause */
/* ivshmem v2 as a guest sees it. Documentation/ivshmem.md has the behaviour. */
#ifndef JAILHOUSE_IVSHMEM_H
#define JAILHOUSE_IVSHMEM_H

#define IVSHMEM_VENDOR_ID   0x110a
#define IVSHMEM_DEVICE_ID   0x4106
#define IVSHMEM_MAX_PEERS   12
#define IVSHMEM_MAX_VECTORS 16

/* From the start of the vendor capability. All but the first two have 64 bits. */
#define IVSHMEM_CAP_CONTROL	0x03
#define IVSHMEM_CAP_STATE_SIZE	0x04
#define IVSHMEM_CAP_COMMON_SIZE 0x08
#define IVSHMEM_CAP_OUTPUT_SIZE 0x10
#define IVSHMEM_CAP_ADDRESS	0x18

#define IVSHMEM_CONTROL_ONE_SHOT 0x01

/* In BAR 0, of 32 bits. */
#define IVSHMEM_REG_ID		0x00
#define IVSHMEM_REG_PEERS	0x04
#define IVSHMEM_REG_INT_CONTROL 0x08
#define IVSHMEM_REG_DOORBELL	0x0c /* the target's ID << 16 | vector */
#define IVSHMEM_REG_STATE	0x10

#endif
