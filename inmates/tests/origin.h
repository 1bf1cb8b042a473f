/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef ORIGIN_H
#define ORIGIN_H

/* Where the cell sees its RAM. Behind PMP, that is not 0. */
#ifdef __riscv
extern char image_start[];
#define ORIGIN image_start
#else
#define ORIGIN 0
#endif

#endif
