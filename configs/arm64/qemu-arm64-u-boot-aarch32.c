// SPDX-License-Identifier: BSD-2-Clause
/* The cell of qemu-arm64-u-boot.c, for U-Boot's 32-bit qemu_arm build. */
#define EXECUTION_STATE JAILHOUSE_CELL_AARCH32
#include "qemu-arm64-u-boot.c"
