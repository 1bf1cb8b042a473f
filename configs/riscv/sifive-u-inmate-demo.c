// SPDX-License-Identifier: BSD-2-Clause
/*
 * A bare-metal cell for sifive-u.c: CPU 3 and 1 MiB of RAM. Its output is in
 * "jailhouse cell console".
 */
#define PMP
#define WITHOUT_UART
#include "qemu-riscv-inmate-demo.c"
