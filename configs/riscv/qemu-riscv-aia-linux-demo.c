// SPDX-License-Identifier: BSD-2-Clause
/* The same cell, for qemu-riscv-aia.c. */
#define AIA
#include "qemu-riscv-linux-demo.c"
