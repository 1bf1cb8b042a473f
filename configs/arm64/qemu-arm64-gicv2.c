// SPDX-License-Identifier: BSD-2-Clause
/* The system config of qemu-arm64.c, for "-machine virt,gic-version=2". Its cells fit here too. */
#define GIC_VERSION_2
#include "qemu-arm64.c"
