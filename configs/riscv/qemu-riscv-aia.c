// SPDX-License-Identifier: BSD-2-Clause
/* qemu-riscv.c, for the machine options aia=aplic-imsic,aia-guests=1. */
#define AIA
#include "qemu-riscv.c"
