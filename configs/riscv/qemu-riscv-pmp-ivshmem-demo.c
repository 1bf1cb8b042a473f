// SPDX-License-Identifier: BSD-2-Clause
/* qemu-riscv-ivshmem-demo.c, for harts without H: the monitor fences cells with PMP. */
#define PMP
#include "qemu-riscv-ivshmem-demo.c"
