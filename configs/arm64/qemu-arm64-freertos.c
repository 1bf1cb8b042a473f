// SPDX-License-Identifier: BSD-2-Clause
/* A cell for qemu-arm64.c that runs FreeRTOS: the ivshmem demo's, with 2 MiB of RAM. */
#define CELL_NAME "freertos"
#define RAM_SIZE  0x200000

#include "qemu-arm64-ivshmem-demo.c"
